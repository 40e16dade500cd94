/* Runs a whole grid in shuffled order, to show the search where to start. */
#include "daemon/worker/strategies/phases.h"
#include "stats/estimate.h"

#define BUDGET_SHARE 0.7

uint64_t screen_trial_bytes(Aio setting, uint64_t transfer_bytes) {
    return MIN(
        MAX(3 * aio_window_bytes(setting), MIN(16 * MIB, 512 * (uint64_t)setting.block_size)),
        transfer_bytes);
}

/* Trials shrink in step where the budgets are too small for them. */
static double affordable_share(const Session *session, const size_t *order, size_t n,
                               uint64_t end_usec, double writes) {
    double bytes = 0;
    for (size_t i = 0; i < n; i++)
        bytes += (double)screen_trial_bytes(session->space.items[order[i]], session->file_bytes);
    double usec = session_round_trip_usec(session) * bytes / (double)session->file_bytes;
    double share = fmin(1, (double)less_by(end_usec, session_now(session)) / (1.5 * usec));
    return session->spec->measures[DIRECTION_WRITE]
               ? fmin(share, writes / (bytes * session->spec->clients))
               : share;
}

/* Returns 1 with the time that a byte takes there and back, or 0 if the setting failed. */
static int screen_one(Session *session, Aio setting, double share, uint64_t deadline_usec,
                      double *ret_time) {
    uint64_t bytes = round_down(
        (uint64_t)(share * (double)screen_trial_bytes(setting, session->file_bytes)), 256 * KIB);
    double time = 0;
    for (Direction d = DIRECTION_WRITE; d >= DIRECTION_READ; d--) {
        if (!session->spec->measures[d])
            continue;
        Trial trial;
        int r = session_run(session, PHASE_SCREEN, d, setting, MAX(bytes, 256 * KIB), deadline_usec,
                            &trial);
        if (r <= 0)
            return r;
        time += 1 / session_foretold_speed(session, &trial);
    }
    *ret_time = time;
    return 1;
}

static int compare_times(const void *a, const void *b, void *times) {
    double left = ((double *)times)[*(const size_t *)a],
           right = ((double *)times)[*(const size_t *)b];
    return (left > right) - (left < right);
}

int screen_run(Session *session, size_t ret_seeds[MAX_SEEDS], uint32_t *ret_screened) {
    size_t n = session->space.n, done = 0, good = 0;
    AUTO_FREE size_t *order = calloc(n, sizeof *order);
    AUTO_FREE double *times = calloc(n, sizeof *times);
    if (!order || !times)
        return fail_memory(session->error);
    for (size_t i = 0; i < n; i++)
        order[i] = i;
    random_shuffle(&session->random, order, n);

    uint64_t end_usec =
        (uint64_t)(BUDGET_SHARE * (double)less_by(session->end_usec, confirm_usec(session)));
    uint64_t kept_writes = confirm_write_bytes(session) +
                           MIN(session->max_write_bytes / 5, 2 * GIB * session->spec->clients);
    for (; done < n; done++) {
        uint64_t now = session_now(session),
                 writes = less_by(session_writes_left(session), kept_writes);
        if (now >= end_usec || (session->spec->measures[DIRECTION_WRITE] && writes == 0))
            break;
        size_t candidate = order[done];
        double share = affordable_share(session, order + done, n - done, end_usec, (double)writes);
        int r =
            screen_one(session, session->space.items[candidate], share,
                       MIN(now + 8 * (end_usec - now) / (n - done), end_usec), &times[candidate]);
        if (r < 0)
            return r;
        if (r > 0)
            order[good++] = candidate;
    }

    qsort_r(order, good, sizeof *order, compare_times, times);
    memcpy(ret_seeds, order, MIN(good, MAX_SEEDS) * sizeof *order);
    *ret_screened = (uint32_t)done;
    if (done < n &&
        add_warning(
            &session->outcome.warnings, "incomplete",
            "the budgets covered %zu of the grid's %zu settings; raise --time or --max-write", done,
            n) < 0)
        return fail_memory(session->error);
    return (int)MIN(good, MAX_SEEDS);
}
