/* Sweeps simulated drives, and prints a line of JSON for each. bench/simulated sums them up. */
#include <stdio.h>

#include "base/numbers.h"
#include "base/units.h"
#include "tests/sim/sim.h"

#define PYTHON_START_USEC 2e6 /* ds_nvme_tune starts Python for each transfer. */

/* The noise of a drive's first sweep, of an independent one, and of the first that repeats it. */
enum { FIRST_NOISE = 1, OTHER_NOISE = 1001, REPEAT_NOISE = 2 };

/* ds_nvme_tune's method: its grid, one transfer in each direction, and the best sum. */
static Setting peer_pick(Drive drive) {
    const KnobValues grid[MAX_KNOBS] = {KNOB_VALUES(MIB, 8 * MIB), KNOB_VALUES(32, 128),
                                        KNOB_VALUES(1, 2, 4, 8), KNOB_VALUES(0, 1),
                                        KNOB_VALUES(0, 1)};
    CLEANUP(setting_list_clear) SettingList settings = {0};
    if (knobs_combine(&aio_knobs, grid, &settings) < 0)
        abort();
    CLEANUP(sim_done) Sim sim;
    sim_init(&sim, drive, FIRST_NOISE);
    Setting best = {0};
    double best_sum = 0;
    FOR_EACH(setting, settings) {
        double sum = 0;
        FOR_EACH_DIRECTION(d) {
            if (d == DIRECTION_WRITE && !sim.job.workload.write)
                continue;
            sim.now_usec += PYTHON_START_USEC;
            sim.reserve_bytes = fmin(sim.reserve_bytes + PYTHON_START_USEC * drive.refill_speed,
                                     drive.reserve_bytes);
            TrialRequest request = {.phase = PHASE_RATE,
                                    .direction = d,
                                    .setting = *setting,
                                    .bytes = sim.shape.file_bytes,
                                    .deadline_usec = UINT64_MAX};
            Sample sample;
            sim_trial(&sim, &request, &sample, NULL);
            sum += (double)sample.bytes / (double)sample.usec;
        }
        if (sum > best_sum) {
            best_sum = sum;
            best = *setting;
        }
    }
    return best;
}

static void sweep(Sim *sim, Drive drive, uint64_t noise_seed, Setting standing) {
    sim_init(sim, drive, noise_seed);
    sim->standing = standing;
    Error error;
    if (sim_run(sim, &error) < 0) {
        fprintf(stderr, "drive %ju: %s\n", (uintmax_t)drive.seed, error.message);
        exit(1);
    }
}

static Setting pick_of(Drive drive, uint64_t noise_seed, Setting standing) {
    CLEANUP(sim_done) Sim sim;
    sweep(&sim, drive, noise_seed, standing);
    return sim.result.setting;
}

static void print_pick(const Sim *sim, Optimum optimum) {
    Setting pick = sim->result.setting;
    Aio aio = aio_from_setting(pick);
    double score = sim_true_score(sim, pick);
    double defaults = sim_true_score(sim, knobs_defaults(&aio_knobs));
    printf(", \"setting\": \"%s\", \"costly\": %d", SETTING_TEXT(pick),
           aio.threads > 1 || aio.block_size > MIB);
    printf(", \"pick\": %.4f, \"defaults\": %.4f, \"plain\": %.4f, \"peer\": %.4f",
           score / optimum.score, defaults / optimum.score, optimum.plain_score / optimum.score,
           sim_true_score(sim, peer_pick(sim->drive)) / optimum.score);
    if (sim->drive.grid)
        printf(", \"measured\": %d", measured_has(sim->drive.grid, aio));
    printf(", \"shortlist\": %.4f", optimum.shortlist_score / optimum.score);

    /* Each interval, with the truth between its ends. */
    printf(", \"gain\": [%.9f, %.4f, %.4f]", sim->result.gain.low, score / defaults,
           sim->result.gain.high);
    FOR_EACH_DIRECTION(d) {
        Rate rate = sim->result.rates[d - DIRECTION_READ];
        printf(", \"%s\": [%ju, %.0f, %ju]", direction_names[d], (uintmax_t)rate.low,
               sim_true_rate(sim, pick, d) * drive_noise_factor(&sim->drive), (uintmax_t)rate.high);
    }
}

static void print_cost(const Sim *sim, Optimum optimum) {
    const Runner *runner = &sim->runner;
    printf(", \"seconds\": %.2f, \"predicted\": %.2f, \"written\": %ju, \"budget\": %.0f, "
           "\"trials\": %u",
           sim->now_usec / SEC, (double)sim->predicted_usec / SEC,
           (uintmax_t)runner->cost.written_bytes,
           fmax((double)sim->plan.summary.max_write_bytes, optimum.write_rate),
           runner->cost.trials);
    printf(", \"undecided\": %d", warned(&runner->warnings, "undecided"));
    printf(", \"decided\": %d, \"cliff\": %d, \"unsettled\": %d",
           sim->result.explanation.ending == ENDING_DECIDED, sim->met_cliff,
           warned(&runner->warnings, "unsettled"));
}

static void simulate(Drive drive, uint64_t repeats) {
    const Setting none = {0};
    CLEANUP(sim_done) Sim sim;
    sweep(&sim, drive, FIRST_NOISE, none);
    Optimum optimum = sim_optimum(&sim);
    printf("{\"seed\": %ju, \"kind\": \"%s\"", (uintmax_t)drive.seed, drive_kind_names[drive.kind]);
    print_pick(&sim, optimum);
    print_cost(&sim, optimum);

    Drive quiet = drive_without_noise(drive);
    printf(", \"agrees\": %d",
           setting_equal(sim.result.setting, pick_of(drive, OTHER_NOISE, none)));
    if (repeats > 0)
        printf(", \"agrees_quietly\": %d",
               setting_equal(pick_of(quiet, FIRST_NOISE, none), pick_of(quiet, OTHER_NOISE, none)));

    Setting standing = sim.result.setting;
    uint64_t same = 0;
    for (uint64_t turn = 0; turn < repeats; turn++) {
        Setting pick = pick_of(drive, REPEAT_NOISE + turn, standing);
        same += setting_equal(pick, standing);
        standing = pick;
    }
    printf(", \"repeats\": %ju, \"same\": %ju}\n", (uintmax_t)repeats, (uintmax_t)same);
}

static bool draw_drive(const char *family, const MeasuredGrid *grid, uint64_t seed, Drive *ret) {
    if (streq(family, "usual"))
        *ret = drive_draw(seed);
    else if (streq(family, "quirky"))
        *ret = drive_draw_quirky(seed);
    else if (streq(family, "fitted"))
        *ret = drive_draw_fitted(seed);
    else if (streq(family, "quiet"))
        *ret = drive_made_quiet(drive_draw_fitted(seed));
    else if (streq(family, "ridges"))
        *ret = drive_draw_ridge(seed);
    else if (streq(family, "shared-grid") && grid->n > 0)
        *ret = drive_from_grid(grid, seed);
    else if (streq(family, "idle-grid") && grid->n > 0)
        *ret = drive_without_neighbours(drive_from_grid(grid, seed));
    else
        return false;
    return true;
}

static int usage(void) {
    fputs("usage: simulate usual|quirky|fitted|quiet|ridges FIRST_SEED COUNT REPEATS\n"
          "       simulate idle-grid|shared-grid FIRST_SEED COUNT REPEATS " CELL_USAGE "...\n",
          stderr);
    return 2;
}

int main(int argc, char **argv) {
    enum { FIRST_CELL = 5 };
    uint64_t first;
    uint64_t count;
    uint64_t repeats;
    MeasuredGrid grid;
    if (argc < FIRST_CELL || parse_count(argv[2], &first) < 0 || parse_count(argv[3], &count) < 0 ||
        parse_count(argv[4], &repeats) < 0 || measured_parse(argv + FIRST_CELL, &grid) < 0)
        return usage();
    for (uint64_t seed = first; seed < first + count; seed++) {
        Drive drive;
        if (!draw_drive(argv[1], &grid, seed, &drive))
            return usage();
        simulate(drive, repeats);
    }
    return 0;
}
