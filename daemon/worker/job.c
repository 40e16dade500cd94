#include "daemon/worker/job.h"

#include "device/host.h"
#include "measure/benches/benches.h"
#include "measure/consumer_job.h"
#include "measure/workloads.h"

#define VERIFY_TIME_USEC (5 * SEC)
#define VERIFY_WRITE_BYTES GIB /* For each rank. */

/* NULL for a job that runs its consumer's workload. */
static const BenchOps *find_bench(const JobSpec *job) {
    if (job->type == JOB_TYPE_COMPARE)
        return workload_of(consumer_of(&job->workload))->comparison;
    return job->type == JOB_TYPE_BENCH ? bench_find(job->bench) : NULL;
}

int job_plan(const JobSpec *job, const Location *locations, const Host *host, PlanLimits limits,
             JobPlan *ret, Error *error) {
    PlanInput input = {.job = job, .locations = locations, .host = host, .limits = limits};
    CLEANUP(job_plan_clear) JobPlan plan = {0};
    const BenchOps *bench = find_bench(job);
    if (job->type == JOB_TYPE_BENCH && !bench)
        return fail(error, ENOTSUP, "this release has no such job as %s", job->bench);
    Needs needs = bench ? bench->needs(job) : (Needs){0};
    needs.file_bytes = round_down(needs.file_bytes, MIB);
    int r = bench ? 0 : consumer_job_plan(&input, &plan, &needs, error);
    if (r == 0)
        r = plan_fit(&input, &needs, &plan, error);
    if (r < 0)
        return r;
    *ret = TAKE_STRUCT(plan);
    return 0;
}

/* A brief check of a like device's setting can stand in for a sweep, if that setting is one of the
 * sweep's own candidates. The check borrows from the sweep. */
static bool make_verification(const JobSpec *sweep, const JobPlan *plan, Setting known,
                              JobSpec *ret) {
    FOR_EACH(candidate, plan->candidates) {
        if (!setting_equal(*candidate, known))
            continue;
        *ret = *sweep;
        ret->type = JOB_TYPE_CHECK;
        ret->checked = known;
        /* A drive that is unlike the known one gets a sweep, so nothing needs confirming. */
        ret->against = (Reference){0};
        ret->time_usec = MIN(plan->summary.time_usec, VERIFY_TIME_USEC);
        ret->max_write_bytes =
            MIN(plan->summary.max_write_bytes, VERIFY_WRITE_BYTES * sweep->workload.ranks);
        return true;
    }
    return false;
}

static int measure(Runner *runner, const WorkerRequest *request, bool verifies, RunList *runs,
                   Error *error) {
    if (verifies)
        return consumer_job_verify(runner, &request->known, runs, error);
    if (find_bench(&request->job))
        return bench_job_run(find_bench(&request->job), runner, runs, error);
    switch (request->job.type) {
    case JOB_TYPE_SWEEP:
        return consumer_job_sweep(runner, request->standing, runs, error);
    case JOB_TYPE_CHECK:
        return consumer_job_check(runner, runs, error);
    default:
        return consumer_job_compare(runner, runs, error);
    }
}

int job_run(const WorkerRequest *request, RunnerSetup world, Report *report, Error *error) {
    Host host;
    host_read("", &host);
    PlanInput *input = &world.input;
    input->job = &request->job;
    input->host = &host;
    input->limits = (PlanLimits){.reserve_percent = request->reserve_percent,
                                 .write_cap_bytes = request->write_cap_bytes};
    CLEANUP(job_plan_clear) JobPlan plan = {0};
    int r = job_plan(input->job, input->locations, &host, input->limits, &plan, error);

    JobSpec verification;
    bool verifies =
        r == 0 && make_verification(input->job, &plan, request->known.setting, &verification);
    if (verifies) {
        input->job = &verification;
        job_plan_clear(&plan);
        r = job_plan(input->job, input->locations, &host, input->limits, &plan, error);
    }
    if (r < 0)
        return r;

    world.plan = &plan;
    world.idle_bytes_per_second = request->idle_bytes_per_second;
    CLEANUP(runner_done) Runner runner = {0};
    SCOPED(RunList) found = {0};
    runner_init(&runner, &world);
    r = measure(&runner, request, verifies, &found, error);
    report->trials = TAKE_STRUCT(runner.unreported);
    if (runner.gave_way)
        report->failure = FAILURE_GAVE_WAY;
    else if (r == -EDOM && verifies)
        report->failure = FAILURE_UNLIKE;
    if (r < 0)
        return r;
    report->runs = TAKE_STRUCT(found);
    return 0;
}
