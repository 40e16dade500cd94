#include "model/workload.h"

#include <stdio.h>

#include "base/text.h"

#define DEFAULT_IO_SIZE (400 * MIB) /* As ds_nvme_tune has it. */

const char *const engine_names[] = {"", "libaio", "io_uring", NULL};
const char *const mode_names[] = {"", "search", "grid", "sustained", "together", NULL};

/* clang-format off */
DEFINE_SCHEMA(WorkloadJob,
    FIELD(WorkloadJob, digest, AS_TEXT),
    FIELD(WorkloadJob, label, AS_TEXT, OPTIONAL));

DEFINE_SCHEMA(Workload,
    FIELD(Workload, engine, AS_ENUM, .names = engine_names),
    FIELD(Workload, io_size, AS_INT, .min = MIN_IO_SIZE, .max = MAX_IO_SIZE),
    FIELD(Workload, ranks, AS_INT, .min = 1, .max = MAX_RANKS),
    FIELD(Workload, read, AS_BOOL),
    FIELD(Workload, write, AS_BOOL),
    FIELD(Workload, mode, AS_ENUM, .names = mode_names),
    NAMED_FIELD("profile", Workload, consumer, AS_TEXT, OPTIONAL),
    FIELD(Workload, job, OF(WorkloadJob), OPTIONAL));

DEFINE_SCHEMA(WorkloadOptions,
    FIELD(WorkloadOptions, engine, AS_ENUM, OPTIONAL, .names = engine_names),
    FIELD(WorkloadOptions, io_size, AS_INT, OPTIONAL, .min = MIN_IO_SIZE, .max = MAX_IO_SIZE),
    FIELD(WorkloadOptions, ranks, AS_INT, OPTIONAL, .min = 1, .max = MAX_RANKS),
    FIELD(WorkloadOptions, read, AS_TRISTATE, OPTIONAL),
    FIELD(WorkloadOptions, write, AS_TRISTATE, OPTIONAL),
    FIELD(WorkloadOptions, mode, AS_ENUM, OPTIONAL, .names = mode_names),
    NAMED_FIELD("profile", WorkloadOptions, consumer, AS_TEXT, OPTIONAL),
    FIELD(WorkloadOptions, job, OF(WorkloadJob), OPTIONAL));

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
    FIELD(SweepRequest, grid, OF(Grid), OPTIONAL),
    FIELD(SweepRequest, training, OF(TrainingJob), OPTIONAL),
    FIELD(SweepRequest, pg_bindir, AS_STRING, OPTIONAL),
    FIELD(SweepRequest, unless_held, AS_BOOL, OPTIONAL),
    FIELD(SweepRequest, label, AS_TEXT, OPTIONAL),
    FIELD(SweepRequest, section, AS_STRING, OPTIONAL));
/* clang-format on */

Workload workload_from_options(const WorkloadOptions *options) {
    Workload workload = {
        .engine = options->engine ?: ENGINE_LIBAIO,
        .io_size = options->io_size ?: DEFAULT_IO_SIZE,
        .ranks = options->ranks ?: 1,
        .read = options->read != TRISTATE_NO,
        .write = options->write != TRISTATE_NO,
        .mode = options->mode ?: MODE_SEARCH,
        .job = options->job,
    };
    if (!streq(options->consumer, transfer_consumer.name))
        TEXT_SET(workload.consumer, options->consumer);
    return workload;
}

WorkloadOptions workload_to_options(const Workload *workload) {
    WorkloadOptions options = {
        .engine = workload->engine,
        .io_size = workload->io_size,
        .ranks = workload->ranks,
        .read = workload->read ? TRISTATE_YES : TRISTATE_NO,
        .write = workload->write ? TRISTATE_YES : TRISTATE_NO,
        .mode = workload->mode,
        .job = workload->job,
    };
    TEXT_SET(options.consumer, workload->consumer[0] ? workload->consumer : transfer_consumer.name);
    return options;
}

WorkloadOptions workload_overlay(const WorkloadOptions *base, const WorkloadOptions *top) {
    WorkloadOptions options = {
        .engine = top->engine ?: base->engine,
        .io_size = top->io_size ?: base->io_size,
        .ranks = top->ranks ?: base->ranks,
        .read = top->read ?: base->read,
        .write = top->write ?: base->write,
        .mode = top->mode ?: base->mode,
        .job = top->job.digest[0] ? top->job : base->job,
    };
    TEXT_SET(options.consumer, top->consumer[0] ? top->consumer : base->consumer);
    return options;
}

bool workload_has_aio(const Workload *workload) {
    const Consumer *consumer = consumer_find(workload->consumer);
    return consumer && consumer->knobs == &aio_knobs;
}

bool workload_matches(const Workload *workload, const WorkloadOptions *options) {
    if (!options->consumer[0] && !workload_has_aio(workload))
        return false;
    /* Only a transfer has a size. */
    if (options->io_size && workload->consumer[0] && !options->consumer[0])
        return false;
    WorkloadOptions own = workload_to_options(workload);
    WorkloadOptions overlaid = workload_overlay(&own, options);
    Workload wanted = workload_from_options(&overlaid);
    return workload_equal(workload, &wanted);
}

const char *workload_key(const Workload *workload, char buffer[WORKLOAD_KEY_SIZE]) {
    snprintf(buffer, WORKLOAD_KEY_SIZE, "%s %ju %u %d %d %s", engine_names[workload->engine],
             (uintmax_t)workload->io_size, workload->ranks, workload->read, workload->write,
             mode_names[workload->mode]);
    if (workload->consumer[0])
        text_append(buffer, WORKLOAD_KEY_SIZE, " %s %s", workload->consumer, workload->job.digest);
    return buffer;
}

bool workload_equal(const Workload *a, const Workload *b) {
    return a->engine == b->engine && a->io_size == b->io_size && a->ranks == b->ranks &&
           a->read == b->read && a->write == b->write && a->mode == b->mode &&
           streq(a->consumer, b->consumer) &&
           (!a->consumer[0] || streq(a->job.digest, b->job.digest));
}

size_t grid_size(const Grid *grid) {
    return grid->block_size.n * grid->queue_depth.n * grid->threads.n * grid->single_submit.n *
           grid->overlap_events.n;
}

void training_select(const TrainingJob *job, WorkloadOptions *options) {
    TEXT_SET(options->consumer, TRAINING_CONSUMER);
    TEXT_SET(options->job.digest, TRAINING_DIGEST(job));
    TEXT_SET(options->job.label, TRAINING_LABEL(job));
}

int workload_check_job(const Workload *workload, const TrainingJob *job, Error *error) {
    if (!streq(workload->consumer, TRAINING_CONSUMER))
        return training_is_set(job)
                   ? fail(error, EINVAL,
                          "only the profile " TRAINING_CONSUMER " takes a training job")
                   : 0;
    if (!training_is_set(job))
        return fail(error, EINVAL,
                    "the profile " TRAINING_CONSUMER " needs a job; give --ds-config FILE");
    if (workload->engine != ENGINE_LIBAIO)
        return fail(error, EINVAL, "DeepSpeed uses libaio, so a job takes no other --engine");
    if (!workload->read || !workload->write)
        return fail(error, EINVAL,
                    "a job reads and writes, so it takes no --no-read or --no-write");
    if (workload->mode == MODE_TOGETHER)
        return fail(error, EINVAL, "a job swaps to one directory, so it takes no --together");
    if (!streq(workload->job.digest, TRAINING_DIGEST(job)))
        return fail(error, EINVAL, "the workload's digest is not that of its training job");
    return training_check(job, error);
}

int workload_check_postgres(const Workload *workload, const char *bindir, Error *error) {
    if (!workload_is_postgres(workload))
        return bindir ? fail(error, EINVAL, "only the profile postgres takes --pg-bindir") : 0;
    Workload plain = workload_from_options(
        &(WorkloadOptions){.consumer = POSTGRES_CONSUMER, .ranks = workload->ranks});
    if (!workload_equal(workload, &plain))
        return fail(error, EINVAL,
                    "PostgreSQL does its own I/O in one directory, so it takes no --engine, "
                    "--io-size, --no-read, --no-write, --sustained or --together");
    if (bindir && bindir[0] != '/')
        return fail(error, EINVAL, "the folder of PostgreSQL's programs must be an absolute path");
    return 0;
}

/* A request with a training job may leave out the consumer and the digest. */
static Workload requested_workload(const SweepRequest *request) {
    WorkloadOptions options = request->workload;
    bool names_another = options.consumer[0] && !streq(options.consumer, TRAINING_CONSUMER);
    if (training_is_set(&request->training) && !names_another)
        training_select(&request->training, &options);
    return workload_from_options(&options);
}

static int check_profile(const Workload *workload, bool has_grid, Error *error) {
    int r = consumer_check(workload->consumer, error);
    if (r < 0)
        return r;
    if (has_grid && !workload_has_aio(workload))
        return fail(error, EINVAL, "a grid holds aio settings, and the profile %s has other knobs",
                    workload->consumer);
    return 0;
}

int sweep_request_workload(const SweepRequest *request, Workload *ret, Error *error) {
    const Grid *grid = &request->grid;
    Workload workload = requested_workload(request);
    bool has_grid = !schema_equal(&Grid_schema, grid, &(Grid){0});

    int r = check_profile(&workload, has_grid, error);
    if (r < 0)
        return r;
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
    r = workload_check_job(&workload, &request->training, error);
    if (r == 0)
        r = workload_check_postgres(&workload, request->pg_bindir, error);
    if (r < 0)
        return r;
    *ret = workload;
    return 0;
}
