/* Fits a job to the space, memory, aio events and budgets that there are. It does no I/O, so the
 * daemon plans a job to refuse it early, and its worker plans it again when it starts. */
#pragma once

#include "device/location.h"
#include "model/job_spec.h"
#include "model/mount.h"

/* What a default sweep may write for each rank, on all but the fastest devices. */
#define DEFAULT_WRITE_BYTES (4 * GIB)

/* The default budgets for getting past a write cache. The bytes grow to what the device writes in
 * the last of these times. */
#define SUSTAINED_TIME_USEC (5 * MINUTE)
#define SUSTAINED_WRITE_BYTES (256 * GIB)
#define SUSTAINED_WRITE_USEC (2 * MINUTE)

typedef struct PlanLimits {
    uint32_t reserve_percent; /* Of a filesystem, never to be used. */
    uint64_t write_cap_bytes; /* Whatever the job asks for. 0: none. */
} PlanLimits;

/* What a job is planned for. */
typedef struct PlanInput {
    const JobSpec *job;
    const Location *locations; /* One for each of the job's paths. */
    const Host *host;
    PlanLimits limits;
} PlanInput;

/* What a workload would like. The files shrink where that cannot be had. */
typedef struct Needs {
    uint64_t file_bytes;
    /* Optional, for a workload whose one file stands for a whole folder: the least that will do,
     * and what messages call its content. */
    uint64_t least_file_bytes;
    const char *file_noun;
    uint32_t files;   /* In all directories together. */
    uint32_t buffers; /* Each as large as a file. */
    uint64_t other_memory_bytes;
    uint64_t aio_events;

    /* Its writes should go round files as large as the space and the write budget allow, so that no
     * cache can absorb them as overwrites. The buffers keep their size. */
    bool spreads_writes;

    /* The write budget must cover the files this many times, beside `other_write_bytes`. With 1,
     * they are filled and then only read. */
    uint32_t passes;
    uint64_t other_write_bytes;

    /* The budgets, unless the job has its own. With `write_usec`, the write budget grows to what
     * the device writes in that time. */
    uint64_t time_usec, write_bytes, write_usec;
} Needs;

typedef struct JobPlan {
    Plan summary;           /* What a dry run shows. Its transfer_bytes is the size of a file. */
    SettingList candidates; /* For a sweep or a check, from the simplest. */
    bool defaults_fit;      /* The consumer's defaults can run here, so a gain can be measured. */
    Setting bulk;           /* Fills the files. It is fast on most drives. */
    uint64_t wanted_file_bytes; /* A slow fill gets more time until the files have this much. */
    uint64_t spread_bytes;      /* The size of a file that writes are spread over, or 0. */
} JobPlan;

void job_plan_clear(JobPlan *plan);

/* Sets the plan's budgets and sizes. The error says what is short, and what to try. */
int plan_fit(const PlanInput *input, const Needs *needs, JobPlan *plan, Error *error);

/* The aio events that a job may take. Half of those that are free stay free for everyone else. */
uint64_t plan_spare_aio_events(const Host *host);
