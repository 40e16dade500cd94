#include "model/workload.h"

#include "base/text.h"
#include "base/units.h"

#define DEFAULT_IO_SIZE (400 * MIB)

Workload workload_from_options(const WorkloadOptions *options) {
    Workload workload = {
        .engine = options->engine ?: ENGINE_LIBAIO,
        .io_size = options->io_size ?: DEFAULT_IO_SIZE,
        .ranks = options->ranks ?: 1,
        .read = options->read != TRISTATE_NO,
        .write = options->write != TRISTATE_NO,
        .mode = options->mode ?: MODE_SEARCH,
    };
    if (!streq(options->job.digest, DEFAULT_JOB))
        workload.job = options->job;
    if (!streq(options->consumer, consumers[0]->name))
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
    TEXT_SET(options.consumer, workload->consumer[0] ? workload->consumer : consumers[0]->name);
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
    return consumer_of(workload)->knobs == &aio_knobs;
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

void job_set_owner(WorkloadJob *job, uint32_t uid) {
    size_t longest = sizeof job->digest - sizeof OWNER_MARK "4294967295";
    job->digest[MIN(strcspn(job->digest, OWNER_MARK), longest)] = '\0';
    TEXT_APPEND(job->digest, "%s" OWNER_MARK "%u", job->digest[0] ? "" : DEFAULT_JOB, uid);
}

bool job_find_owner(const WorkloadJob *job, uint32_t *ret_uid) {
    const char *mark = strstr(job->digest, OWNER_MARK);
    uint64_t uid = 0;
    if (!mark || parse_count(mark + 1, &uid) < 0 || uid > UINT32_MAX)
        return false;
    *ret_uid = (uint32_t)uid;
    return true;
}

size_t grid_size(const Grid *grid) {
    return grid->block_size.n * grid->queue_depth.n * grid->threads.n * grid->single_submit.n *
           grid->overlap_events.n;
}

int workload_check(const Workload *workload, const Inputs *inputs, Error *error) {
    int r = consumer_check(workload->consumer, error);
    FOR_EACH_CONSUMER(any)
        if (r == 0 && any->check_inputs)
            r = any->check_inputs(workload, inputs, error);
    if (r < 0)
        return r;
    const Consumer *consumer = consumer_of(workload);
    if (!workload->read && !workload->write)
        return fail(error, EINVAL, "--no-read and --no-write together leave nothing to measure");

    if (workload->ranks > 1 && !consumer->has_ranks)
        return fail(error, EINVAL, "%s is measured as one process, so it takes no --ranks",
                    consumer->program);

    WorkloadOptions plain = {.ranks = workload->ranks, .job = workload->job};
    TEXT_SET(plain.consumer, workload->consumer);
    Workload usual = workload_from_options(&plain);
    if (!workload_has_aio(workload) && !workload_equal(workload, &usual))
        return fail(error, EINVAL,
                    "%s does its own I/O in one directory, so it takes no --engine, --io-size, "
                    "--no-read, --no-write, --sustained or --together",
                    consumer->program);
    return options_check(consumer->options, consumer->name, &inputs->options, error);
}

int sweep_request_workload(const SweepRequest *request, Workload *ret, Error *error) {
    const Grid *grid = &request->grid;
    WorkloadOptions options = request->workload;
    consumer_identify(&request->inputs, &options);
    Workload workload = workload_from_options(&options);
    bool has_grid = !schema_equal(&Grid_schema, grid, &(Grid){0});
    if (request->paths.n == 0)
        return fail(error, EINVAL, "name at least one directory");
    if (has_grid && !workload_has_aio(&workload))
        return fail(error, EINVAL, "a grid holds aio settings, and the profile %s has other knobs",
                    workload.consumer);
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
    int r = workload_check(&workload, &request->inputs, error);
    if (r < 0)
        return r;
    *ret = workload;
    return 0;
}
