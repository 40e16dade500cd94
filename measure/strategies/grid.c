#include "measure/strategies/grid.h"

#include "measure/strategies/confirm.h"

/* Of what the confirmation leaves of the budgets. The rest is the search's. */
#define TIME_SHARE 0.7
#define SEARCH_WRITE_SHARE 0.2
#define MOST_SEARCH_WRITE_BYTES (2 * GIB)

#define SLOWNESS_ALLOWED 1.5 /* Most settings are slower than the fill. */
#define LONGEST_TURN 8       /* Times a candidate's even share of the time that is left. */
#define LEAST_TRIAL_BYTES (256 * KIB)

enum { GUESSES = 8 };

typedef struct Turn {
    Candidate *candidate;
    uint64_t bytes[MAX_STREAMS]; /* If the budgets allow. */
    double work_usec;            /* What its trials predict for a unit of the work. */
} Turn;

typedef struct Demand {
    double usec, write_bytes;
} Demand;

static void demand_add(const Sweep *sweep, const Turn *turn, double times, Demand *demand) {
    FOR_EACH_STREAM(s, sweep) {
        demand->usec += times * SLOWNESS_ALLOWED * (double)turn->bytes[s] / sweep->speeds[s];
        if (sweep_writes(sweep, s))
            demand->write_bytes += times * (double)turn->bytes[s];
    }
}

static int run_turn(Sweep *sweep, Turn *turn, double share, uint64_t deadline_usec) {
    uint64_t unit_bytes = MAX(sweep->runner->write_unit_bytes / 4, LEAST_TRIAL_BYTES);
    double work_usec = 0;
    FOR_EACH_STREAM(s, sweep) {
        TrialRequest request = {.phase = PHASE_SCREEN,
                                .stream = s,
                                .setting = turn->candidate->setting,
                                .bytes = turn->bytes[s],
                                .deadline_usec = deadline_usec};
        if (share < 1)
            request.bytes =
                MAX(round_down((uint64_t)(share * (double)request.bytes), unit_bytes), unit_bytes);
        Sample sample;
        int r = sweep_trial(sweep, request, &sample);
        turn->candidate->failed = r == 0 && sample.error[0];
        if (r <= 0)
            return r;
        work_usec += (double)sweep->workload->streams[s].bytes / sample.speed;
    }
    turn->work_usec = work_usec;
    return 0;
}

/* Returns how many turns ran. The trials shrink in step where the budgets are too small. */
static int run_turns(Sweep *sweep, Turn *turns, size_t n) {
    Runner *runner = sweep->runner;
    uint64_t end_usec =
        runner_now(runner) + (uint64_t)(TIME_SHARE * (double)less_by(sweep_time_left(sweep),
                                                                     confirm_budget(sweep).usec));
    uint64_t kept_bytes =
        confirm_budget(sweep).write_bytes +
        (uint64_t)fmin(SEARCH_WRITE_SHARE * (double)runner->max_write_bytes,
                       (double)(MOST_SEARCH_WRITE_BYTES * runner->job->workload.ranks));
    Demand demand = {0};
    for (size_t i = 0; i < n; i++)
        demand_add(sweep, &turns[i], 1, &demand);

    for (size_t i = 0; i < n; i++) {
        uint64_t usec_left = less_by(end_usec, runner_now(runner));
        double share = (double)usec_left / demand.usec;
        if (sweep_work_write_bytes(sweep) > 0)
            share = fmin(share, (double)less_by(sweep_writes_left(sweep), kept_bytes) /
                                    demand.write_bytes);
        if (share == 0)
            return (int)i;
        runner->expected_end_usec = runner_now(runner) + (uint64_t)(fmin(share, 1) * demand.usec) +
                                    confirm_budget(sweep).usec;
        int r = run_turn(sweep, &turns[i], share,
                         MIN(runner_now(runner) + LONGEST_TURN * usec_left / (n - i), end_usec));
        if (r < 0)
            return r;
        demand_add(sweep, &turns[i], -1, &demand);
    }
    return (int)n;
}

static int compare_turns(const void *a, const void *b) {
    return compare_doubles(&((const Turn *)a)->work_usec, &((const Turn *)b)->work_usec);
}

int grid_run(Candidates *candidates, uint32_t *ret_covered) {
    Sweep *sweep = candidates->sweep;
    size_t n = candidates->n;
    AUTO_FREE size_t *order = runner_shuffle(sweep->runner, n);
    AUTO_FREE Turn *turns = must(calloc(n, sizeof *turns));
    for (size_t i = 0; i < n; i++) {
        turns[i] = (Turn){.candidate = &candidates->items[order[i]], .work_usec = INFINITY};
        FOR_EACH_STREAM(s, sweep)
            turns[i].bytes[s] =
                sweep_trial_bytes(sweep, s, turns[i].candidate->setting, GRID_TRIAL_BYTES);
    }

    int covered = run_turns(sweep, turns, n);
    if (covered < 0)
        return covered;
    qsort(turns, n, sizeof *turns, compare_turns);
    for (unsigned i = 0; i < MIN(n, (size_t)GUESSES) && isfinite(turns[i].work_usec); i++)
        turns[i].candidate->guess = i + 1;
    *ret_covered = (uint32_t)covered;
    if ((size_t)covered < n)
        runner_warn(
            sweep->runner, "incomplete",
            "the budgets covered %d of the grid's %zu settings; raise --time or --max-write",
            covered, n);
    return 0;
}
