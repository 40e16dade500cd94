/* Sweeps simulated drives, and prints a line of JSON for each. bench/simulated sums them up. */
#include <stdio.h>

#include "base/units.h"
#include "stats/estimate.h"
#include "tests/sim/sim.h"

/* ds_nvme_tune's method: its grid, one transfer in each direction, and the best sum. */
static Aio peer_pick(Sim *sim) {
    Grid grid = {{(uint32_t[]){MIB, 8 * MIB}, 2},
                 {(uint32_t[]){32, 128}, 2},
                 {(uint32_t[]){1, 2, 4, 8}, 4},
                 {(bool[]){false, true}, 2},
                 {(bool[]){false, true}, 2}};
    CLEANUP(space_clear) Space space = {0};
    if (space_from_grid(&grid, &space) < 0)
        abort();
    Aio best = {0};
    double most = 0;
    FOR_EACH(setting, space) {
        double sum = 0;
        FOR_EACH_DIRECTION(d) {
            Trial trial = {.phase = PHASE_SCREEN,
                           .direction = d,
                           .setting = setting_from_aio(*setting),
                           .bytes = sim->spec.transfer_bytes};
            sim->now_usec += 2e6; /* It starts Python for each. */
            sim->reserve_bytes =
                fmin(sim->reserve_bytes + 2e6 * sim->drive.refill_speed, sim->drive.reserve_bytes);
            sim_trial(sim, &trial, UINT64_MAX, NULL);
            sum += (double)trial.bytes / (double)trial.duration_usec;
        }
        if (sum > most) {
            most = sum;
            best = *setting;
        }
    }
    return best;
}

static void sweep(Sim *sim, Outcome *ret) {
    Error error;
    if (sim_sweep(sim, ret, &error) < 0) {
        fprintf(stderr, "drive %ju: %s\n", (uintmax_t)sim->drive.seed, error.message);
        exit(1);
    }
}

static void print_first_sweep(Sim *sim, const Outcome *outcome) {
    const Drive *drive = &sim->drive;
    const SweepSpec *spec = &sim->spec;
    double best = drive_best_score(drive, spec), score = drive_score(drive, spec, outcome->aio);
    double defaults = drive_score(drive, spec, DEEPSPEED_DEFAULTS), fastest_write = 0;
    FOR_EACH(setting, spec->space)
        fastest_write = fmax(fastest_write, drive_rate(drive, spec, *setting, DIRECTION_WRITE));

    printf(
        "{\"seed\": %ju, \"kind\": \"%s\", \"setting\": \"%s\", \"pick\": %.4f, \"defaults\": "
        "%.4f, "
        "\"seconds\": %.2f, \"written\": %ju, \"budget\": %.0f, \"trials\": %u, \"decided\": %d, "
        "\"cliff\": %d, \"unsettled\": %d, \"gain\": [%.4f, %.4f, %.4f]",
        (uintmax_t)drive->seed, drive_kind_names[drive->kind], AIO_TEXT(outcome->aio), score / best,
        defaults / best, sim->now_usec / SEC, (uintmax_t)sim->written_bytes,
        fmax((double)spec->max_write_bytes, fastest_write), outcome->cost.trials,
        outcome->explanation.ending == ENDING_DECIDED, sim->met_cliff,
        warned(&outcome->warnings, "unsettled"), outcome->gain.low, score / defaults,
        outcome->gain.high);
    FOR_EACH_DIRECTION(d)
        printf(", \"%s\": [%ju, %.0f, %ju]", direction_names[d], (uintmax_t)outcome->rates[d].low,
               drive_rate(drive, spec, outcome->aio, d) * drive_average_pace(drive),
               (uintmax_t)outcome->rates[d].high);
    printf(", \"peer\": %.4f", drive_score(drive, spec, peer_pick(sim)) / best);
}

static void simulate(uint64_t seed, uint64_t repeats) {
    Aio standing = {0};
    uint64_t same = 0;
    for (uint64_t turn = 0; turn <= repeats; turn++) {
        CLEANUP(sim_done) Sim sim;
        CLEANUP(outcome_clear) Outcome outcome = {0};
        sim_init(&sim, drive_draw(seed), turn + 1);
        sim.spec.standing = standing;
        sweep(&sim, &outcome);
        if (turn == 0)
            print_first_sweep(&sim, &outcome);
        same += aio_equal(outcome.aio, standing);
        standing = outcome.aio;
    }
    printf(", \"repeats\": %ju, \"same\": %ju}\n", (uintmax_t)repeats, (uintmax_t)same);
}

int main(int argc, char **argv) {
    uint64_t first, count, repeats;
    if (argc != 4 || parse_count(argv[1], &first) < 0 || parse_count(argv[2], &count) < 0 ||
        parse_count(argv[3], &repeats) < 0) {
        fputs("usage: simulate FIRST_SEED COUNT REPEATS\n", stderr);
        return 2;
    }
    for (uint64_t seed = first; seed < first + count; seed++)
        simulate(seed, repeats);
    return 0;
}
