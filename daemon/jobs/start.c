/* The store's part in starting a job. */
#include "base/units.h"
#include "daemon/jobs/queue.h"
#include "measure/runner/plan.h"

/* Unless daily_write is set, unattended jobs may write this many sweeps' worth in a day. */
enum { DAILY_SWEEPS = 8 };

static uint64_t find_allowance(Store *store, const Attempt *attempt) {
    const JobSpec *spec = &attempt->open->spec;
    const Result *earlier = attempt->standing.run ? &attempt->standing : &attempt->known;
    uint64_t sweep_bytes =
        MAX(DEFAULT_WRITE_BYTES * spec->workload.ranks, earlier->write.bytes_per_second);
    uint64_t daily_bytes = attempt->daily_write_bytes ?: DAILY_SWEEPS * sweep_bytes;
    uint64_t charged_bytes = store_charged_today(store, spec->device_ids.items[0]);

    /* With less than half of its budget, a job is not worth running. */
    uint64_t left_bytes = less_by(daily_bytes, charged_bytes);
    uint64_t budget_bytes = MIN(spec->max_write_bytes ?: sweep_bytes, daily_bytes);
    if (left_bytes < MAX(budget_bytes / 2, MIN_WRITE_BYTES))
        store_fail(store, EDQUOT,
                   "unattended jobs wrote %s to it in the last 24 hours, and the limit is %s "
                   "(daily_write); tunectl sweep is not bound by that",
                   SIZE_TEXT(charged_bytes), SIZE_TEXT(daily_bytes));

    uint64_t confirm_bytes = spec->type == JOB_TYPE_CHECK ? CONFIRM_WRITE_BYTES : 0;
    if (spec->max_write_bytes)
        return MIN(left_bytes, spec->max_write_bytes + confirm_bytes);
    /* A search with no figure of its own writes more on a faster device, so it is capped here. */
    return spec->workload.mode == MODE_SUSTAINED ? left_bytes : MIN(left_bytes, 2 * sweep_bytes);
}

static void find_known(Store *store, Attempt *attempt) {
    const JobSpec *spec = &attempt->open->spec;
    if (spec->known.status) {
        if (schema_copy(&Result_schema, &spec->known, &attempt->known) < 0)
            store_fail(store, ENOMEM, "out of memory");
    } else if (!attempt->standing.run) {
        store_find_like(store, &attempt->device, &spec->workload, &attempt->known);
    }
}

void attempt_prepare(Store *store, void *data) {
    Attempt *attempt = data;
    const JobSpec *spec = &attempt->open->spec;
    const char *device_id = spec->device_ids.items[0];
    store_find_answer(store, device_id, &spec->workload, spec->inputs.program_folder,
                      &attempt->standing);
    if (spec->type == JOB_TYPE_CHECK)
        attempt->expected = check_find_expected(store, spec);
    if (attempt->device.name[0])
        find_known(store, attempt);
    /* The allowance is charged beforehand, so that a crash cannot hide what was written. */
    if (spec->unattended) {
        attempt->allowance_bytes = find_allowance(store, attempt);
        store_charge(store, attempt->job.id, device_id, (int64_t)attempt->allowance_bytes);
    }
    store_update_job(store, &attempt->job);
}
