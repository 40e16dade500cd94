/* The sweep. It is pure: all that it knows of a device comes through a Bench.
 * docs/method.md explains how it decides. */
#pragma once

#include "daemon/worker/strategies/space.h"
#include "proto/messages.h"

typedef struct Bench {
    /* Runs `trial` as its phase, direction, aio and bytes say, and fills in the rest. At the
     * deadline it sends no more requests, and lowers `bytes`. A fill appends to the files. A
     * setting that fails sets trial->error; a negative return ends the sweep. */
    int (*run)(void *userdata, Trial *trial, uint64_t deadline_usec, Error *error);
    /* Makes the fill durable. */
    int (*flush)(void *userdata, Error *error);
    /* Microseconds since the job began. */
    uint64_t (*now)(void *userdata);
    /* May be NULL. */
    void (*progress)(void *userdata, const Progress *progress);
    void *userdata;
} Bench;

typedef enum Approach {
    APPROACH_SEARCH,
    APPROACH_EXHAUSTIVE, /* Runs each distinct candidate, then searches. */
    APPROACH_GRID,       /* The same, twins included. */
    APPROACH_SUSTAINED,  /* Runs until the rate settles, then searches. */
    APPROACH_VERIFY,     /* Only measures the standing setting. */
} Approach;

typedef struct SweepSpec {
    Approach approach;
    Space space;
    Aio bulk;          /* Fills and soaks. */
    Aio standing;      /* The present recommendation, or zeros. */
    bool defaults_run; /* DeepSpeed's defaults fit the host, so a gain can be measured. */
    bool measures[DIRECTION_END];
    uint32_t clients;
    uint64_t transfer_bytes; /* For each client. */
    uint64_t time_usec;
    uint64_t max_write_bytes;
    /* The write budget grows to what the device writes in this long, up to write_cap_bytes. */
    uint64_t write_usec, write_cap_bytes;
    uint64_t seed;
    Cost filled; /* Set if the files are filled already. */
    double fill_speed;
} SweepSpec;

typedef struct Outcome {
    Aio aio;
    Rate rates[DIRECTION_END];
    Ratio gain;
    Sustained sustained;
    Explanation explanation;
    Cost cost;
    WarningList warnings;
} Outcome;

void outcome_clear(Outcome *outcome);

/* Turns a sweep into a brief measurement of one setting. */
void spec_make_verification(SweepSpec *spec, Aio known);

int tune_sweep(const SweepSpec *spec, const Bench *bench, Outcome *ret, Error *error);

/* The bytes that one client moves when a grid's setting is screened. */
uint64_t screen_trial_bytes(Aio setting, uint64_t transfer_bytes);

/* Requests in flight at the deadline, and the clearing up, take time too. */
static inline uint64_t working_usec(uint64_t budget_usec) {
    return budget_usec - MIN(budget_usec / 20 + 200 * MSEC, 5 * SEC);
}
