/* Runs without a break until caches and burst credits are used up and the rate has settled. */
#include "base/units.h"
#include "daemon/worker/strategies/phases.h"
#include "stats/estimate.h"

#define BUDGET_SHARE 0.6
#define STRETCHES 1000 /* The most that the budget is cut into. */

/* A stretch's `expected_usec` holds its bytes here, as if one byte a microsecond were expected. */
static Pace sum_stretches(const PaceList *stretches, uint64_t from_usec, uint64_t to_usec) {
    Pace sum = {0};
    FOR_EACH(stretch, *stretches) {
        if (stretch->start_usec >= from_usec && stretch->start_usec < to_usec) {
            sum.usec += stretch->usec;
            sum.expected_usec += stretch->expected_usec;
        }
    }
    return sum;
}

/* Finds the first and the last cliff. True once the rate has held for long enough after the last.
 */
static bool assess(const PaceList *stretches, uint64_t least_usec, Sustained *sustained) {
    uint64_t first = pace_find_cliff(stretches, sustained->direction, 0).at_usec, last = first;
    for (uint64_t next;
         last && (next = pace_find_cliff(stretches, sustained->direction, last).at_usec);)
        last = next;

    Pace before = sum_stretches(stretches, 0, first ? first : UINT64_MAX);
    /* The first slow stretch may have begun before the cliff. */
    Pace after = sum_stretches(stretches, last ? last + 1 : 0, UINT64_MAX);
    sustained->burst_bytes_per_second = (uint64_t)(before.expected_usec / before.usec * SEC);
    sustained->sustained_bytes_per_second = (uint64_t)(after.expected_usec / after.usec * SEC);
    sustained->cliff_bytes = first ? (uint64_t)before.expected_usec : 0;
    sustained->cliff_usec = first ? (uint64_t)before.usec : 0;
    return first && after.usec >= fmax((double)least_usec, before.usec / 2);
}

int soak_run(Session *session) {
    const SweepSpec *spec = session->spec;
    Direction direction = spec->measures[DIRECTION_WRITE] ? DIRECTION_WRITE : DIRECTION_READ;
    Sustained sustained = {.direction = direction};
    uint64_t end_usec = (uint64_t)(BUDGET_SHARE * (double)session->end_usec);
    double stretch_usec = fmax((double)end_usec / STRETCHES, 100.0 * MSEC);
    PaceList *stretches = &session->paces;

    bool settled = false;
    while (!settled && session_now(session) < end_usec &&
           (direction == DIRECTION_READ || (double)session->outcome.cost.written_bytes <
                                               BUDGET_SHARE * (double)session->max_write_bytes)) {
        double bytes =
            fmin(stretch_usec * session->speed[direction], (double)session->max_write_bytes / 50);
        Trial trial;
        int r =
            session_must_run(session, PHASE_SOAK, direction, spec->bulk,
                             roundup((uint64_t)bytes / spec->clients + 1, MIB), end_usec, &trial);
        if (r < 0)
            return r;
        if (r == 0)
            break;
        Pace *stretch = LIST_APPEND(*stretches);
        if (!stretch)
            return fail_memory(session->error);
        *stretch =
            (Pace){direction, trial.start_usec, (double)trial.duration_usec, (double)trial.bytes};
        sustained.total_bytes += trial.bytes;
        session->speed[direction] =
            (session->speed[direction] + stretch->expected_usec / stretch->usec) / 2;
        settled = assess(stretches, MIN(10 * SEC, end_usec / 4), &sustained);
        if (direction == DIRECTION_WRITE && stretches->n >= 10)
            session_saw_write_speed(session, (double)sustained.burst_bytes_per_second / SEC);
    }
    stretches->n = 0;

    /* The fill used up some of the cache too. */
    if (direction == DIRECTION_WRITE && sustained.cliff_bytes)
        sustained.cliff_bytes += session->file_bytes * spec->clients;
    if (sustained.total_bytes > 0)
        session->outcome.sustained = sustained;
    session->soaked_until_usec = session_now(session);
    if (settled || (sustained.total_bytes > 0 && !sustained.cliff_bytes))
        return 0;
    return add_warning(&session->outcome.warnings, "unsettled",
                       "the rate had not settled after %s; raise --time or --max-write",
                       SIZE_TEXT(sustained.total_bytes));
}
