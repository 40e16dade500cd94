#include "daemon/jobs/results.h"

/* The workload of a transfer says which directions it has. Other consumers decide for themselves.
 */
static bool rates_are_valid(const Workload *workload, const Run *run) {
    FOR_EACH_DIRECTION(d) {
        Rate rate = run_rate(run, d);
        bool asked = d == DIRECTION_READ ? workload->read : workload->write;
        if (!rate_is_sane(rate, workload->consumer[0] ? rate.bytes_per_second > 0 : asked))
            return false;
    }
    return true;
}

static bool sweep_is_valid(const JobSpec *job, const Run *run) {
    const Result *found = &run->result;
    return !run_is_study(run) && !result_find_fault(found) &&
           schema_equal(&Workload_schema, &found->workload, &job->workload) &&
           found->status == STATUS_FRESH && found->source != SOURCE_IMPORTED &&
           rates_are_valid(&job->workload, run) && run->explanation.reason;
}

static bool study_is_valid(const JobSpec *job, const Run *run) {
    if (!streq(run->study.kind, job_spec_kind(job)) || run->result.status)
        return false;
    if (job->type != JOB_TYPE_CHECK)
        return !run->study.check.verdict;
    return rates_are_valid(&job->workload, run);
}

bool results_are_valid(const JobSpec *job, const RunList *runs) {
    /* A sweep has a run for each directory. A comparison of two is stored with the first. */
    bool is_sweep = job->type == JOB_TYPE_SWEEP;
    if (runs->n != (is_sweep ? job->device_ids.n : 1))
        return false;
    for (size_t i = 0; i < runs->n; i++) {
        const Run *run = &runs->items[i];
        if (!streq(RUN_FIELD(run, device).id, job->device_ids.items[i]))
            return false;
        if (is_sweep ? !sweep_is_valid(job, run) : !study_is_valid(job, run))
            return false;
    }
    return true;
}
