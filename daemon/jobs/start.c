#include "daemon/jobs/start.h"

#include "base/units.h"
#include "daemon/jobs/check.h"
#include "device/device.h"
#include "measure/runner/plan.h"

/* Unless daily_write is set, unattended jobs may write this many sweeps' worth in a day. */
enum { DAILY_SWEEPS = 8 };

static void describe_device(const char *path, Device *device) {
    AUTO_MOUNTS MountTable *table = mounts_read(MOUNTINFO);
    MountEntry *mount = mounts_covering(table, path);
    if (mount)
        device_describe("/sys", table, mount, device, &(Counters){0});
}

int job_start_init(JobStart *start, const OpenJob *open, const Config *config) {
    const JobSpec *spec = &open->spec;
    *start = (JobStart){
        .spec = spec, .queued_on = &open->device, .daily_write_bytes = config->daily_write_bytes};
    if (schema_copy(&Job_schema, &open->job, &start->job) < 0)
        return -ENOMEM;
    free(TAKE(start->job.message));
    start->job.state = JOB_RUNNING;
    start->job.attempts++;
    if (spec->unattended && !open->unlike && !spec->force && spec->type == JOB_TYPE_SWEEP &&
        spec->workload.mode == MODE_SEARCH && workload_has_aio(&spec->workload))
        describe_device(spec->paths.items[0], &start->device);
    return 0;
}

static int find_allowance(JobStart *start, Store *store, Error *error) {
    const JobSpec *spec = start->spec;
    const Result *earlier = start->standing.run ? &start->standing : &start->known;
    uint64_t sweep_bytes =
        MAX(DEFAULT_WRITE_BYTES * spec->workload.ranks, earlier->write.bytes_per_second);
    uint64_t daily_bytes = start->daily_write_bytes ?: DAILY_SWEEPS * sweep_bytes;
    uint64_t charged_bytes = 0;
    int r = store_charged_today(store, spec->device_ids.items[0], &charged_bytes, error);
    if (r < 0)
        return r;

    /* With less than half of its budget, a job is not worth running. */
    uint64_t left_bytes = less_by(daily_bytes, charged_bytes);
    uint64_t budget_bytes = MIN(spec->max_write_bytes ?: sweep_bytes, daily_bytes);
    if (left_bytes < MAX(budget_bytes / 2, MIN_WRITE_BYTES))
        return fail(error, EDQUOT,
                    "unattended jobs wrote %s to it in the last 24 hours, and the limit is %s "
                    "(daily_write); tunectl sweep is not bound by that",
                    SIZE_TEXT(charged_bytes), SIZE_TEXT(daily_bytes));

    /* A search with no figure of its own writes more on a faster device, so it is capped here. */
    start->allowance_bytes = left_bytes;
    if (spec->max_write_bytes)
        start->allowance_bytes =
            MIN(left_bytes,
                spec->max_write_bytes + (spec->type == JOB_TYPE_CHECK ? CONFIRM_WRITE_BYTES : 0));
    else if (spec->workload.mode != MODE_SUSTAINED)
        start->allowance_bytes = MIN(left_bytes, 2 * sweep_bytes);
    return 0;
}

static int find_known(JobStart *start, Store *store, Error *error) {
    if (!start->device.name[0])
        return 0;
    const Result *given = &start->spec->known;
    if (given->status)
        return schema_copy(&Result_schema, given, &start->known) < 0 ? fail_memory(error) : 0;
    if (start->standing.run)
        return 0;
    int r = store_find_like(store, &start->device, &start->spec->workload, &start->known, error);
    return r == -ENODATA ? 0 : r;
}

int job_start_run(JobStart *start, Store *store, Error *error) {
    const JobSpec *spec = start->spec;
    const char *device_id = spec->device_ids.items[0];
    int r = store_find_answer(store, device_id, &spec->workload, spec->inputs.program_folder,
                              &start->standing, error);
    if (r == 0 && spec->device_ids.n == 1)
        r = check_prepare_failure(store, spec, start->queued_on, &start->if_drive_fails, error);
    if (r == 0 && spec->type == JOB_TYPE_CHECK)
        r = check_find_expected(store, spec, &start->expected, error);
    if (r == 0)
        r = find_known(start, store, error);
    if (r == 0 && spec->unattended)
        r = find_allowance(start, store, error);
    if (r < 0)
        return r;

    /* The allowance is charged beforehand, so that a crash cannot hide what was written. */
    JobUpdate update = {.job = &start->job,
                        .charged_device = spec->unattended ? device_id : NULL,
                        .charged_bytes = (int64_t)start->allowance_bytes};
    return store_update_job(store, &update, error);
}

void job_start_done(JobStart *start) {
    Job_clear(&start->job);
    Result_clear(&start->standing);
    Result_clear(&start->known);
}
