#include "proto/workload.h"

#include <stdio.h>

#include "base/text.h"
#include "base/units.h"

const char *const engine_names[] = {"", "libaio", "io_uring", NULL};
const char *const mode_names[] = {"", "search", "grid", "sustained", "together", NULL};

/* clang-format off */
DEFINE_SCHEMA(Aio,
    FIELD(Aio, block_size, AS_INT, .min = MIN_BLOCK_SIZE, .max = MAX_BLOCK_SIZE),
    FIELD(Aio, queue_depth, AS_INT, .min = 1, .max = MAX_QUEUE_DEPTH),
    FIELD(Aio, threads, AS_INT, .min = 1, .max = MAX_THREADS),
    FIELD(Aio, single_submit, AS_BOOL),
    FIELD(Aio, overlap_events, AS_BOOL));

DEFINE_SCHEMA(Workload,
    FIELD(Workload, engine, AS_ENUM, .names = engine_names),
    FIELD(Workload, io_size, AS_INT, .min = MIN_IO_SIZE, .max = MAX_IO_SIZE),
    FIELD(Workload, ranks, AS_INT, .min = 1, .max = MAX_RANKS),
    FIELD(Workload, read, AS_BOOL),
    FIELD(Workload, write, AS_BOOL),
    FIELD(Workload, mode, AS_ENUM, .names = mode_names));

DEFINE_SCHEMA(WorkloadOptions,
    FIELD(WorkloadOptions, engine, AS_ENUM, OPTIONAL, .names = engine_names),
    FIELD(WorkloadOptions, io_size, AS_INT, OPTIONAL, .min = MIN_IO_SIZE, .max = MAX_IO_SIZE),
    FIELD(WorkloadOptions, ranks, AS_INT, OPTIONAL, .min = 1, .max = MAX_RANKS),
    FIELD(WorkloadOptions, read, AS_TRISTATE, OPTIONAL),
    FIELD(WorkloadOptions, write, AS_TRISTATE, OPTIONAL),
    FIELD(WorkloadOptions, mode, AS_ENUM, OPTIONAL, .names = mode_names));

DEFINE_SCHEMA(Grid,
    LIST_FIELD(Grid, block_size, MAX_GRID_VALUES, AS_INT, .min = MIN_BLOCK_SIZE, .max = MAX_BLOCK_SIZE),
    LIST_FIELD(Grid, queue_depth, MAX_GRID_VALUES, AS_INT, .min = 1, .max = MAX_QUEUE_DEPTH),
    LIST_FIELD(Grid, threads, MAX_GRID_VALUES, AS_INT, .min = 1, .max = MAX_THREADS),
    LIST_FIELD(Grid, single_submit, 2, AS_BOOL),
    LIST_FIELD(Grid, overlap_events, 2, AS_BOOL));

DEFINE_SCHEMA(SweepRequest,
    LIST_FIELD(SweepRequest, paths, MAX_PATHS, AS_STRING),
    FIELD(SweepRequest, workload, OF(WorkloadOptions), OPTIONAL),
    FIELD(SweepRequest, time_usec, AS_INT, OPTIONAL, .min = MIN_TIME_USEC, .max = MAX_TIME_USEC),
    FIELD(SweepRequest, max_write_bytes, AS_INT, OPTIONAL, .min = MIN_WRITE_BYTES),
    FIELD(SweepRequest, exhaustive, AS_BOOL, OPTIONAL),
    FIELD(SweepRequest, grid, OF(Grid), OPTIONAL));
/* clang-format on */

Workload workload_from_options(const WorkloadOptions *options) {
    return (Workload){
        .engine = options->engine ? options->engine : ENGINE_LIBAIO,
        .io_size = options->io_size ? options->io_size : 400 * MIB,
        .ranks = options->ranks ? options->ranks : 1,
        .read = options->read != TRISTATE_NO,
        .write = options->write != TRISTATE_NO,
        .mode = options->mode ? options->mode : MODE_SEARCH,
    };
}

WorkloadOptions workload_to_options(const Workload *workload) {
    return (WorkloadOptions){workload->engine,
                             workload->io_size,
                             workload->ranks,
                             workload->read ? TRISTATE_YES : TRISTATE_NO,
                             workload->write ? TRISTATE_YES : TRISTATE_NO,
                             workload->mode};
}

bool workload_matches(const Workload *workload, const WorkloadOptions *options) {
    return (!options->engine || options->engine == workload->engine) &&
           (!options->io_size || options->io_size == workload->io_size) &&
           (!options->ranks || options->ranks == workload->ranks) &&
           (!options->read || (options->read == TRISTATE_YES) == workload->read) &&
           (!options->write || (options->write == TRISTATE_YES) == workload->write) &&
           (!options->mode || options->mode == workload->mode);
}

const char *workload_format(const Workload *workload, char *buffer) {
    snprintf(buffer, WORKLOAD_TEXT_SIZE, "%s, %s transfers", engine_names[workload->engine],
             SIZE_TEXT(workload->io_size));
    if (workload->ranks > 1)
        text_append(buffer, WORKLOAD_TEXT_SIZE, ", %u ranks", workload->ranks);
    if (workload->read != workload->write)
        text_append(buffer, WORKLOAD_TEXT_SIZE, ", %s only", workload->read ? "reads" : "writes");
    if (workload->mode != MODE_SEARCH)
        text_append(buffer, WORKLOAD_TEXT_SIZE, ", %s", mode_names[workload->mode]);
    return buffer;
}

size_t grid_size(const Grid *grid) {
    return grid->block_size.n * grid->queue_depth.n * grid->threads.n * grid->single_submit.n *
           grid->overlap_events.n;
}

int sweep_request_workload(const SweepRequest *request, Workload *ret, Error *error) {
    const Grid *grid = &request->grid;
    Workload workload = workload_from_options(&request->workload);
    bool has_grid = !schema_equal(&Grid_schema, grid, &(Grid){0});

    if (request->paths.n == 0)
        return fail(error, EINVAL, "name at least one directory");
    if (!workload.read && !workload.write)
        return fail(error, EINVAL, "--no-read and --no-write together leave nothing to measure");
    if (has_grid && (grid_size(grid) == 0 || grid_size(grid) > MAX_GRID_SETTINGS))
        return fail(error, EINVAL, "the grid has %zu settings; it must have from 1 to %d",
                    grid_size(grid), MAX_GRID_SETTINGS);
    if (has_grid && request->exhaustive)
        return fail(error, EINVAL,
                    "--exhaustive and --sweep-config are two different grids; choose one");
    if (workload.mode == MODE_SUSTAINED &&
        (has_grid || request->exhaustive || request->paths.n > 1))
        return fail(error, EINVAL, "--sustained does not go with a grid or with --together");
    if (workload.mode == MODE_TOGETHER && request->paths.n < 2)
        return fail(error, EINVAL, "--together needs at least two directories");
    if (workload.mode == MODE_GRID && !has_grid)
        return fail(error, EINVAL, "the mode grid needs a grid");

    if (request->paths.n > 1)
        workload.mode = MODE_TOGETHER;
    else if (has_grid)
        workload.mode = MODE_GRID;
    *ret = workload;
    return 0;
}
