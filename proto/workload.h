/* What a sweep is asked to do. org.aiotune.tuner.varlink documents each field. */
#pragma once

#include "profiles/aio.h"
#include "proto/schema.h"

enum { MAX_RANKS = 64, MAX_PATHS = 16, MAX_GRID_VALUES = 64, MAX_GRID_SETTINGS = 4096 };
#define MIN_IO_SIZE MIB
#define MAX_IO_SIZE (1024 * GIB)
#define MIN_TIME_USEC SEC
#define MAX_TIME_USEC DAY
#define MIN_WRITE_BYTES (16 * MIB)

typedef enum Engine { ENGINE_LIBAIO = 1, ENGINE_IO_URING } Engine;
typedef enum Mode { MODE_SEARCH = 1, MODE_GRID, MODE_SUSTAINED, MODE_TOGETHER } Mode;
extern const char *const engine_names[], *const mode_names[];

/* With a device's id, the key of a result. */
typedef struct Workload {
    Engine engine;
    uint64_t io_size;
    uint32_t ranks;
    bool read, write;
    Mode mode;
} Workload;

/* The parts of a workload that a caller spelled out. */
typedef struct WorkloadOptions {
    Engine engine;
    uint64_t io_size;
    uint32_t ranks;
    Tristate read, write;
    Mode mode;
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
} SweepRequest;

DECLARE_SCHEMA(Aio)
DECLARE_SCHEMA(Workload)
DECLARE_SCHEMA(WorkloadOptions)
DECLARE_SCHEMA(Grid)
DECLARE_SCHEMA(SweepRequest)

/* Fills in the defaults. */
Workload workload_from_options(const WorkloadOptions *options);

WorkloadOptions workload_to_options(const Workload *workload);

/* Whether the workload has every value that the options spell out. */
bool workload_matches(const Workload *workload, const WorkloadOptions *options);

/* "libaio, 400 MiB transfers, 8 ranks", and whatever else is not at its default. */
enum { WORKLOAD_TEXT_SIZE = 112 };
const char *workload_format(const Workload *workload, char *buffer);
#define WORKLOAD_TEXT(workload) workload_format((workload), (char[WORKLOAD_TEXT_SIZE]){0})

size_t grid_size(const Grid *grid);

/* The workload that a request stands for. -EINVAL if its parts contradict each other. */
int sweep_request_workload(const SweepRequest *request, Workload *ret, Error *error);
