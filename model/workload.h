/* What a sweep is asked to do. org.aiotune.tuner.varlink documents each field. */
#pragma once

#include "consumers/deepspeed/training.h"
#include "consumers/postgres/knobs.h"
#include "proto/setting.h"

enum { MAX_RANKS = 64, MAX_PATHS = 16, MAX_GRID_VALUES = 64, MAX_GRID_SETTINGS = 4096 };
enum { LABEL_SIZE = 201 };
#define MIN_IO_SIZE MIB
#define MAX_IO_SIZE (1024 * GIB)
#define MIN_TIME_USEC SEC
#define MAX_TIME_USEC DAY
#define MIN_WRITE_BYTES (16 * MIB)

typedef enum Engine { ENGINE_LIBAIO = 1, ENGINE_IO_URING } Engine;
typedef enum Mode { MODE_SEARCH = 1, MODE_GRID, MODE_SUSTAINED, MODE_TOGETHER } Mode;
extern const char *const engine_names[], *const mode_names[];

/* Tells one of a consumer's jobs from another. The label is for people, and no part of any key. */
typedef struct WorkloadJob {
    char digest[24];
    char label[96];
} WorkloadJob;

/* With a device's id, the key of a result. */
typedef struct Workload {
    Engine engine;
    uint64_t io_size;
    uint32_t ranks;
    bool read, write;
    Mode mode;
    char consumer[CONSUMER_NAME_SIZE]; /* Empty for the transfer. */
    WorkloadJob job;
} Workload;

/* The parts of a workload that a caller spelled out. */
typedef struct WorkloadOptions {
    Engine engine;
    uint64_t io_size;
    uint32_t ranks;
    Tristate read, write;
    Mode mode;
    char consumer[CONSUMER_NAME_SIZE];
    WorkloadJob job;
} WorkloadOptions;

typedef LIST(uint32_t) NumberList;
typedef LIST(bool) FlagList;

typedef struct Grid {
    NumberList block_size, queue_depth, threads;
    FlagList single_submit, overlap_events;
} Grid;

typedef struct SweepRequest {
    StringList paths;
    WorkloadOptions workload;
    uint64_t time_usec, max_write_bytes;
    bool exhaustive;
    Grid grid;
    TrainingJob training;
    char *pg_bindir;
    bool unless_held;
    char label[LABEL_SIZE];
    char *section;
} SweepRequest;

DECLARE_SCHEMA(WorkloadJob)
DECLARE_SCHEMA(Workload)
DECLARE_SCHEMA(WorkloadOptions)
DECLARE_SCHEMA(Grid)
DECLARE_SCHEMA(SweepRequest)

/* Fills in the defaults. */
Workload workload_from_options(const WorkloadOptions *options);

WorkloadOptions workload_to_options(const Workload *workload);

/* What `top` spells out, and for the rest what `base` does. */
WorkloadOptions workload_overlay(const WorkloadOptions *base, const WorkloadOptions *top);

/* Whether the workload has every value that the options spell out. Options that name no consumer
 * match those with the aio knobs alone, so no consumer is handed another's result. */
bool workload_matches(const Workload *workload, const WorkloadOptions *options);

/* Narrows the options to the workload of this job. */
void training_select(const TrainingJob *job, WorkloadOptions *options);

/* -EINVAL unless the job is sound and is the workload's, or the workload takes none and has none.
 */
int workload_check_job(const Workload *workload, const TrainingJob *job, Error *error);

static inline bool workload_is_postgres(const Workload *workload) {
    return streq(workload->consumer, POSTGRES_CONSUMER);
}

/* -EINVAL if the workload is PostgreSQL's and has options of a transfer, or is not and names the
 * folder of its programs. */
int workload_check_postgres(const Workload *workload, const char *bindir, Error *error);

/* Whether results of the workload are settings of the aio knobs. */
bool workload_has_aio(const Workload *workload);

/* The text that stored results are found by. It must never change for a workload that exists. */
enum { WORKLOAD_KEY_SIZE = 128 };
const char *workload_key(const Workload *workload, char buffer[WORKLOAD_KEY_SIZE]);
#define WORKLOAD_KEY(workload) workload_key((workload), (char[WORKLOAD_KEY_SIZE]){0})

/* Whether both have the same key. */
bool workload_equal(const Workload *a, const Workload *b);

size_t grid_size(const Grid *grid);

/* The workload that a request stands for. -EINVAL if its parts contradict each other. */
int sweep_request_workload(const SweepRequest *request, Workload *ret, Error *error);
