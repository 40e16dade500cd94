#include "daemon/worker/strategies/session.h"

#include "stats/estimate.h"

enum { MOST_FAILURES_IN_A_ROW = 12 };

/* The first window of requests shows the latency; the others, the steady speed. A window that is
 * longer than a trial should be makes do with one fewer. */
#define LEAST_WINDOWS 3

static void report_progress(const Session *session, Phase phase) {
    if (!session->bench->progress)
        return;
    uint64_t now = session_now(session);
    Progress progress = {
        .phase = phase, .elapsed_usec = now, .best = setting_from_aio(session->best)};
    if (session->best.threads) {
        double passes =
            session->spec->measures[DIRECTION_READ] + session->spec->measures[DIRECTION_WRITE];
        double bytes = passes * (double)(session->file_bytes * session->spec->clients);
        progress.best_bytes_per_second = (uint64_t)(bytes / session_round_trip_usec(session) * SEC);
    }
    session->bench->progress(session->bench->userdata, &progress);
}

static int run_trial(Session *session, Trial *trial, uint64_t deadline_usec) {
    Cost *cost = &session->outcome.cost;
    if (trial->direction == DIRECTION_WRITE)
        trial->bytes = MIN(trial->bytes, session_largest_write(session));
    if (trial->bytes == 0)
        return 0;

    report_progress(session, trial->phase);
    int r = session->bench->run(session->bench->userdata, trial,
                                MIN(deadline_usec, session->end_usec), session->error);
    if (r < 0)
        return r;
    cost->trials++;
    *(trial->direction == DIRECTION_WRITE ? &cost->written_bytes : &cost->read_bytes) +=
        trial->bytes;
    if (trial->direction == session->outcome.sustained.direction)
        session->soaked_until_usec = session_now(session);

    if (!trial->error[0]) {
        session->failures_in_a_row = 0;
        return trial->bytes > 0 && trial->duration_usec > 0;
    }
    error_format(session->error, "a %s failed: %s", direction_names[trial->direction],
                 trial->error);
    if (++session->failures_in_a_row == MOST_FAILURES_IN_A_ROW)
        return -EIO;
    return add_warning(&session->outcome.warnings, "skipped", "%s was skipped: %s",
                       SETTING_TEXT(trial->setting), session->error->message);
}

/* A cache drains while we do other things. Filling it again makes the order of trials immaterial.
 */
static int top_up(Session *session) {
    const Sustained *rates = &session->outcome.sustained;
    double burst = (double)rates->burst_bytes_per_second,
           drain = (double)rates->sustained_bytes_per_second;
    double drained = (double)(session_now(session) - session->soaked_until_usec) / SEC * drain;
    uint64_t bytes = (uint64_t)(1.2 * drained * burst / fmax(burst - drain, burst / 5));
    if (bytes < 256 * KIB)
        return 0;
    Trial trial = {.phase = PHASE_SOAK,
                   .direction = rates->direction,
                   .setting = setting_from_aio(session->spec->bulk),
                   .bytes = roundup(bytes, session->spec->clients * MIB)};
    return run_trial(session, &trial, session->end_usec);
}

int session_run(Session *session, Phase phase, Direction direction, Aio setting, uint64_t bytes,
                uint64_t deadline_usec, Trial *ret) {
    const Sustained *sustained = &session->outcome.sustained;
    if (sustained->cliff_bytes && direction == sustained->direction) {
        uint64_t before = session_now(session);
        int r = top_up(session);
        if (r < 0)
            return r;
        deadline_usec += session_now(session) - before;
    }
    *ret = (Trial){.phase = phase,
                   .direction = direction,
                   .setting = setting_from_aio(setting),
                   .bytes = bytes * session->spec->clients};
    return run_trial(session, ret, deadline_usec);
}

int session_must_run(Session *session, Phase phase, Direction direction, Aio setting,
                     uint64_t bytes, uint64_t deadline_usec, Trial *ret) {
    int r = session_run(session, phase, direction, setting, bytes, deadline_usec, ret);
    return r == 0 && ret->error[0] ? -EIO : r;
}

uint64_t session_short_bytes(const Session *session, Aio setting, double total_bytes) {
    double window = (double)aio_window_bytes(setting);
    double windows = round(total_bytes / session->spec->clients / window);
    windows = fmax(windows, windows < 1 ? LEAST_WINDOWS - 1 : LEAST_WINDOWS);
    return (uint64_t)fmin(windows * window, (double)session->file_bytes);
}

double session_foretold_speed(const Session *session, const Trial *trial) {
    double bytes = (double)trial->bytes, usec = (double)trial->duration_usec;
    double whole = fmax(bytes, (double)(session->file_bytes * session->spec->clients));
    double steady_bytes = bytes - (double)trial->warm_bytes,
           steady_usec = usec - (double)trial->warm_usec;
    /* Completions that came in a bunch say nothing about the steady speed. */
    if (steady_bytes < bytes / 4 || steady_usec < usec / 4)
        return bytes / usec;
    return whole / (usec + (whole - bytes) * steady_usec / steady_bytes);
}

double session_round_trip_usec(const Session *session) {
    double usec = 0;
    FOR_EACH_DIRECTION(d)
        if (session->spec->measures[d])
            usec += (double)(session->file_bytes * session->spec->clients) / session->speed[d];
    return usec;
}

void session_saw_write_speed(Session *session, double speed) {
    /* The speed is an estimate, and the budget a promise. */
    uint64_t earned = (uint64_t)(0.9 * speed * (double)session->spec->write_usec);
    session->max_write_bytes =
        MAX(session->max_write_bytes, MIN(earned, session->spec->write_cap_bytes));
}
