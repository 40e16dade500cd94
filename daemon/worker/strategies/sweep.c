/* The order of the phases, and the warnings that come of them. */
#include "base/units.h"
#include "daemon/worker/strategies/phases.h"
#include "daemon/worker/strategies/search.h"

#define FILL_TIME_SHARE 0.09
#define NOISY_INTERVAL 1.15

#define VERIFY_TIME_USEC (5 * SEC)
#define VERIFY_WRITE_BYTES GIB /* For each rank. */
#define VERIFY_TRANSFER_BYTES (256 * MIB)

void spec_make_verification(SweepSpec *spec, Aio known) {
    spec->approach = APPROACH_VERIFY;
    spec->standing = known;
    spec->time_usec = MIN(spec->time_usec, VERIFY_TIME_USEC);
    spec->transfer_bytes = MIN(spec->transfer_bytes, VERIFY_TRANSFER_BYTES);
    spec->max_write_bytes = MIN(spec->max_write_bytes, VERIFY_WRITE_BYTES * spec->clients);
    spec->write_usec = 0;
}

void outcome_clear(Outcome *outcome) {
    Explanation_clear(&outcome->explanation);
    free(outcome->warnings.items);
    *outcome = (Outcome){0};
}

static void session_done(Session *session) {
    outcome_clear(&session->outcome);
    space_clear(&session->space);
    free(session->paces.items);
}

/* Grows the files in steps, so that a slow device ends up with smaller ones. */
static int fill(Session *session) {
    const SweepSpec *spec = session->spec;
    if (spec->filled.trials > 0) {
        session->outcome.cost = spec->filled;
        session->file_bytes = spec->filled.transfer_bytes;
        session->speed[DIRECTION_READ] = session->speed[DIRECTION_WRITE] = spec->fill_speed;
        return 0;
    }
    /* With no search to pay for, a verification can spend more here. */
    double allowed_usec = (spec->approach == APPROACH_VERIFY ? 2 : 1) * FILL_TIME_SHARE *
                          (double)spec->time_usec,
           spent_usec = 0;
    double step = fmin((double)spec->time_usec / (5 * SEC), 4) * MIB;
    while (session->file_bytes < spec->transfer_bytes && step > (double)session->file_bytes / 20) {
        uint64_t bytes = MIN(MAX(round_down((uint64_t)step, MIB), MIB),
                             spec->transfer_bytes - session->file_bytes);
        Trial trial;
        int r = session_must_run(session, PHASE_FILL, DIRECTION_WRITE, spec->bulk, bytes,
                                 session->end_usec, &trial);
        if (r < 0)
            return r;
        if (r == 0 || trial.bytes != bytes * spec->clients)
            break;
        session->file_bytes += bytes;
        spent_usec += (double)trial.duration_usec;
        double speed = (double)session->file_bytes / spent_usec;
        session->speed[DIRECTION_READ] = session->speed[DIRECTION_WRITE] = speed * spec->clients;
        /* The clock also counts the making of the data. */
        double left_usec =
            fmin(allowed_usec - spent_usec, 2 * allowed_usec - (double)session_now(session));
        /* Half of what is left, in case the device is about to slow down. */
        step = fmin(2 * (double)bytes,
                    fmax(speed, (double)bytes / (double)trial.duration_usec) * left_usec / 2);
    }
    if (session->file_bytes == 0)
        return fail(session->error, ETIMEDOUT, "the device did not write 1 MiB in %s; raise --time",
                    DURATION_TEXT(spec->time_usec));
    return session->bench->flush(session->bench->userdata, session->error);
}

static int prepare_space(Session *session) {
    const SweepSpec *spec = session->spec;
    session->space.items = calloc(spec->space.n, sizeof(Aio));
    if (!session->space.items)
        return fail_memory(session->error);
    session->space.n = spec->space.n;
    memcpy(session->space.items, spec->space.items, spec->space.n * sizeof(Aio));
    if (spec->approach != APPROACH_GRID)
        space_drop_twins(&session->space, session->file_bytes, spec->standing);
    return 0;
}

/* A first look at the ways in which devices differ: depth, request size and threads. */
static int spread_seeds(const Space *space, size_t ret[MAX_SEEDS]) {
    static const Aio seeds[] = {
        {MIB, 2, 1, false, true},        {128 * KIB, 64, 1, false, true},
        {512 * KIB, 4, 4, false, true},  {512 * KIB, 64, 1, false, true},
        {256 * KIB, 8, 16, false, true}, {4 * MIB, 2, 2, false, true},
    };
    int n = 0;
    for (size_t i = 0; i < LENGTH(seeds); i++)
        if ((ret[n] = space_find(space, seeds[i])) != NOWHERE)
            n++;
    return n;
}

static int choose(Session *session) {
    Approach approach = session->spec->approach;
    if (approach == APPROACH_VERIFY) {
        session->outcome.aio = session->best = session->spec->standing;
        session->outcome.explanation = (Explanation){
            .reason = REASON_KNOWN, .ending = ENDING_DECIDED, .candidates = 1, .tried = 1};
        return 0;
    }
    int r = prepare_space(session);
    if (r == 0 && approach == APPROACH_SUSTAINED)
        r = soak_run(session);
    if (r < 0)
        return r;

    size_t seeds[MAX_SEEDS];
    uint32_t screened = 0;
    r = approach == APPROACH_GRID || approach == APPROACH_EXHAUSTIVE
            ? screen_run(session, seeds, &screened)
            : spread_seeds(&session->space, seeds);
    if (r < 0)
        return r;
    /* The other methods' long budgets are meant for their first phase. */
    r = search_run(session, seeds, (size_t)r,
                   approach == APPROACH_SEARCH ? MAX_TIME_USEC : 40 * SEC);
    session->outcome.explanation.tried = MAX(session->outcome.explanation.tried, screened);
    return r;
}

static int add_warnings(Session *session) {
    Outcome *outcome = &session->outcome;
    int r = 0;
    if (outcome->cost.transfer_bytes < session->spec->transfer_bytes)
        r = add_warning(&outcome->warnings, "shrunk_for_time",
                        "transfers were cut from %s to %s to fit the budgets; raise --time or "
                        "--max-write for whole ones",
                        SIZE_TEXT(session->spec->transfer_bytes),
                        SIZE_TEXT(outcome->cost.transfer_bytes));
    for (Direction d = DIRECTION_WRITE; r == 0 && d >= DIRECTION_READ; d--) {
        Cliff cliff = pace_find_recurring_cliff(&session->paces, d);
        const Rate *rate = &outcome->rates[d];
        if (cliff.at_usec)
            r = add_warning(
                &outcome->warnings, "unsettled",
                "%ss slowed by %.0f%% after %s and stayed slow, as when a cache fills or burst "
                "credits run out; %s",
                direction_names[d], 100 * (1 - cliff.ratio), DURATION_TEXT(cliff.at_usec),
                session->spec->approach == APPROACH_SUSTAINED ? "raise --time" : "try --sustained");
        else if ((double)rate->high > NOISY_INTERVAL * (double)rate->bytes_per_second)
            r = add_warning(&outcome->warnings, "noisy",
                            "the device's speed varied during the sweep, so the rates are rough; a "
                            "longer --time narrows them");
    }
    if (r == 0 && outcome->gain.ratio == 0 && session->spec->approach != APPROACH_VERIFY)
        r = add_warning(
            &outcome->warnings, "no_gain",
            "DeepSpeed's defaults could not be measured within the limits, so the gain is unknown");
    return r;
}

int tune_sweep(const SweepSpec *spec, const Bench *bench, Outcome *ret, Error *error) {
    CLEANUP(session_done)
    Session session = {
        .spec = spec,
        .bench = bench,
        .error = error,
        .random = {spec->seed},
        .end_usec = working_usec(spec->time_usec),
        .max_write_bytes = spec->max_write_bytes,
    };
    int r = fill(&session);
    if (r >= 0)
        r = choose(&session);
    if (r >= 0)
        r = confirm_run(&session);
    if (r >= 0)
        r = add_warnings(&session);
    if (r < 0)
        return r == -ENOMEM ? fail_memory(error) : r;
    session.outcome.cost.duration_usec = session_now(&session);
    *ret = session.outcome;
    session.outcome = (Outcome){0};
    return 0;
}
