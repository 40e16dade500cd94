/* How often check and compare raise a false alarm on simulated drives, and how soon a check catches
 * a lasting loss. */
#include <stdio.h>

#include "base/units.h"
#include "tests/sim/checks.h"
#include "tests/sim/duel.h"

enum { CHECKS = 10, SLOW_CHECKS = 12 };
#define SLOW_SPEED 0.75

/* What the Slurm script gives a check. */
#define SLURM_TIMEOUT_USEC (15 * SEC)

/* A drive is calm if its neighbour slows it by no more than this. */
#define CALM_NEIGHBOUR 0.5

typedef struct Counts {
    unsigned drives, alarms, open;
    unsigned caught[SLOW_CHECKS]; /* By that check. */
    double usec, written_bytes;
} Counts;

static void count_checks(const Patient *swept, uint64_t timeout_usec, Counts *counts) {
    counts->drives++;
    Patient patient = *swept;
    for (size_t i = 0; i < CHECKS; i++) {
        Loss loss = patient_check(&patient, 1, timeout_usec);
        counts->alarms += loss == LOSS_PROVEN;
        counts->open += loss == LOSS_SUSPECTED;
        counts->usec += (double)patient.last_cost.duration_usec;
        counts->written_bytes += (double)patient.last_cost.written_bytes;
    }
    size_t missed = 0;
    while (missed < SLOW_CHECKS && patient_check(&patient, SLOW_SPEED, timeout_usec) != LOSS_PROVEN)
        missed++;
    for (size_t i = missed; i < SLOW_CHECKS; i++)
        counts->caught[i]++;
}

static void add_counts(Counts *sum, const Counts *more) {
    sum->drives += more->drives;
    sum->alarms += more->alarms;
    sum->open += more->open;
    sum->usec += more->usec;
    sum->written_bytes += more->written_bytes;
    for (size_t i = 0; i < SLOW_CHECKS; i++)
        sum->caught[i] += more->caught[i];
}

static void print_counts(const char *title, const Counts *counts) {
    double checks = CHECKS * counts->drives;
    printf("%s: %u false alarms and %u inconclusive in %.0f checks, of %.1f s and %s on average; "
           "a 25%% loss is caught by check 1 in %.1f%%, and by check %d in %.1f%%\n",
           title, counts->alarms, counts->open, checks, counts->usec / checks / SEC,
           SIZE_TEXT(counts->written_bytes / checks), 100.0 * counts->caught[0] / counts->drives,
           SLOW_CHECKS, 100.0 * counts->caught[SLOW_CHECKS - 1] / counts->drives);
}

static unsigned count_false_comparisons(const Patient *swept) {
    unsigned alarms = 0;
    for (size_t turn = 1; turn <= CHECKS; turn++) {
        CLEANUP(sim_done) Sim sim;
        sim_init(&sim, swept->drive, turn);
        Aio aio = aio_from_setting(swept->swept.setting);
        alarms += sim_compare(&sim, aio, aio).verdict <= CONTRAST_SLOWER;
    }
    return alarms;
}

int main(int argc, char **argv) {
    uint64_t first;
    uint64_t count;
    uint64_t ranks;
    if (argc != 4 || parse_count(argv[1], &first) < 0 || parse_count(argv[2], &count) < 0 ||
        parse_count(argv[3], &ranks) < 0 || ranks == 0 || ranks > MAX_RANKS) {
        fputs("usage: alarms FIRST_SEED COUNT RANKS\n", stderr);
        return 2;
    }
    Counts all = {0};
    Counts calm = {0};
    Counts alone = {0};
    Counts in_slurm = {0};
    unsigned comparisons = 0;
    for (uint64_t seed = first; seed < first + count; seed++) {
        Drive drive = drive_draw(seed);
        Patient patient;
        patient_sweep(&patient, drive, (uint32_t)ranks);
        Counts one = {0};
        count_checks(&patient, 0, &one);
        add_counts(&all, &one);
        if (drive.neighbour <= CALM_NEIGHBOUR)
            add_counts(&calm, &one);
        count_checks(&patient, SLURM_TIMEOUT_USEC, &in_slurm);
        comparisons += count_false_comparisons(&patient);

        drive.neighbour = 0;
        patient_sweep(&patient, drive, (uint32_t)ranks);
        count_checks(&patient, 0, &alone);
    }
    print_counts("all drives", &all);
    print_counts("those slowed up to 1.5x", &calm);
    print_counts("all, with no neighbour", &alone);
    print_counts("all, with --timeout 15s", &in_slurm);
    printf("compare: %u false alarms in %ju\n", comparisons, (uintmax_t)(CHECKS * count));
    return 0;
}
