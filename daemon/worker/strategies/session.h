/* What the phases of one sweep share: the budgets, and the running of a trial within them. */
#pragma once

#include "base/random.h"
#include "daemon/worker/strategies/pace.h"
#include "daemon/worker/strategies/sweep.h"

typedef struct Session {
    const SweepSpec *spec;
    const Bench *bench;
    Error *error;
    Outcome outcome;
    Random random;

    uint64_t end_usec, max_write_bytes;
    uint64_t file_bytes; /* For each client: a whole transfer. */
    Space space;

    /* What the best setting so far typically reaches, in bytes a microsecond, all clients together.
     */
    double speed[DIRECTION_END];
    Aio best;
    PaceList paces;

    unsigned failures_in_a_row;
    uint64_t soaked_until_usec; /* The end of the last trial in a sustained sweep's direction. */
} Session;

static inline uint64_t session_now(const Session *session) {
    return session->bench->now(session->bench->userdata);
}

static inline uint64_t session_writes_left(const Session *session) {
    return less_by(session->max_write_bytes, session->outcome.cost.written_bytes);
}

/* The most that a trial may still write, in whole MiB for each client. */
static inline uint64_t session_largest_write(const Session *session) {
    return round_down(session_writes_left(session), session->spec->clients * MIB);
}

/* Moves `bytes` for each client, or what the write budget still allows, and stops early at the
 * deadline. Returns 1 if the trial gave a rate, and 0 if it failed or there was no budget. */
int session_run(Session *session, Phase phase, Direction direction, Aio setting, uint64_t bytes,
                uint64_t deadline_usec, Trial *ret);

/* As session_run(), where a failure leaves no way on. */
int session_must_run(Session *session, Phase phase, Direction direction, Aio setting,
                     uint64_t bytes, uint64_t deadline_usec, Trial *ret);

/* The size for each client of a short trial: about `total_bytes`, but enough to get past the
 * filling of the queue, and never more than a whole transfer. */
uint64_t session_short_bytes(const Session *session, Aio setting, double total_bytes);

/* The speed of a whole transfer, in bytes a microsecond, as a short trial foretells it. */
double session_foretold_speed(const Session *session, const Trial *trial);

/* How long a whole transfer in each measured direction typically takes. */
double session_round_trip_usec(const Session *session);

/* Lets the default write budget grow with the device's speed. */
void session_saw_write_speed(Session *session, double speed);
