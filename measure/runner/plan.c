#include "measure/runner/plan.h"

#include <assert.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/units.h"

/* Its code, stacks and trials; bench/engines checks it. */
#define WORKER_OVERHEAD_BYTES (32 * MIB)

#define LEAST_SHRUNK_BYTES (16 * MIB) /* A smaller file would measure caches. */

/* One reason why a file may have to be smaller than the workload would like. */
typedef struct Bound {
    uint64_t most_bytes;
    uint64_t least_bytes; /* With less than this, the job is refused. */
    const char *code, *what, *remedy;
} Bound;

void job_plan_clear(JobPlan *plan) {
    Plan_clear(&plan->summary);
    setting_list_clear(&plan->candidates);
}

uint64_t plan_spare_aio_events(const Host *host) {
    return host->aio_max_nr ? less_by(host->aio_max_nr, host->aio_nr) / 2 : UINT64_MAX;
}

static int shrink(const Needs *needs, Plan *plan, Bound bound, Error *error) {
    uint64_t most = round_down(bound.most_bytes, MIB);
    if (plan->transfer_bytes <= most)
        return 0;
    uint64_t least_bytes = MAX(bound.least_bytes, needs->least_file_bytes);
    if (most < least_bytes)
        return fail(error, ENOTSUP, "needs at least %s for %s, and %s allows %s; %s",
                    SIZE_TEXT(MIN(least_bytes, plan->transfer_bytes)),
                    needs->file_noun ?: "each rank", bound.what, SIZE_TEXT(most), bound.remedy);
    must_succeed(add_warning(&plan->warnings, bound.code,
                             "%s were cut from %s to %s to fit %s; for whole ones, %s",
                             needs->file_noun ?: "transfers", SIZE_TEXT(plan->transfer_bytes),
                             SIZE_TEXT(most), bound.what, bound.remedy));
    plan->transfer_bytes = most;
    return 0;
}

static uint32_t files_in_each_directory(const PlanInput *input, const Needs *needs) {
    assert(input->job->paths.n > 0);
    return needs->files / (uint32_t)input->job->paths.n;
}

/* What each file there may take of the free space. */
static uint64_t space_for_a_file(const PlanInput *input, const Needs *needs,
                                 const Location *location) {
    uint64_t files = 0;
    for (size_t i = 0; i < input->job->paths.n; i++)
        if (streq(input->locations[i].device.id, location->device.id))
            files += files_in_each_directory(input, needs);
    uint64_t reserve_bytes = location->total_bytes / 100 * input->limits.reserve_percent + MIB;
    return less_by(location->free_bytes, reserve_bytes) / MAX(files, 1);
}

/* The job may run for minutes, so half of the space is left to everyone else. */
static uint64_t spread_bytes(const PlanInput *input, const Needs *needs, const Plan *plan) {
    uint64_t bytes = plan->max_write_bytes / MAX(needs->files, 1U);
    for (size_t i = 0; i < input->job->paths.n; i++)
        bytes = MIN(bytes, space_for_a_file(input, needs, &input->locations[i]) / 2);
    bytes = round_down(bytes, MIB);
    return bytes > plan->transfer_bytes ? bytes : 0;
}

static int fit_space(const PlanInput *input, const Needs *needs, const Location *location,
                     Plan *plan, Error *error) {
    uint32_t percent = input->limits.reserve_percent;
    Bound bound = {
        .most_bytes = space_for_a_file(input, needs, location),
        .least_bytes = LEAST_SHRUNK_BYTES,
        .code = "shrunk_for_space",
        .what = PATH("the free space (%s, of which the filesystem's last %u%% is never used)",
                     SIZE_TEXT(location->free_bytes), percent),
        .remedy = "free some space",
    };
    return shrink(needs, plan, bound, error);
}

static int fit_memory(const Host *host, const Needs *needs, Plan *plan, Error *error) {
    /* A quarter of what is available is left to everyone else. */
    uint64_t for_buffers = less_by(host->granted_memory_bytes / 4 * 3,
                                   WORKER_OVERHEAD_BYTES + needs->other_memory_bytes);
    if (needs->buffers == 0 && for_buffers == 0)
        return fail(error, ENOTSUP, "needs %s of memory, and %s is available",
                    SIZE_TEXT(needs->other_memory_bytes), SIZE_TEXT(host->granted_memory_bytes));
    if (needs->buffers == 0)
        return 0;
    Bound bound = {
        .most_bytes = for_buffers / needs->buffers,
        .least_bytes = LEAST_SHRUNK_BYTES,
        .code = "shrunk_for_memory",
        .what = "the available memory",
        .remedy = "free some memory or raise the limit",
    };
    return shrink(needs, plan, bound, error);
}

static int fit_budgets(const PlanInput *input, const Needs *needs, Plan *plan, Error *error) {
    const JobSpec *job = input->job;
    plan->time_usec = job->time_usec ?: needs->time_usec;
    plan->max_write_bytes = job->max_write_bytes ?: needs->write_bytes;
    plan->write_usec = job->max_write_bytes ? 0 : needs->write_usec;
    if (input->limits.write_cap_bytes)
        plan->max_write_bytes = MIN(plan->max_write_bytes, input->limits.write_cap_bytes);

    uint64_t for_files = less_by(plan->max_write_bytes, needs->other_write_bytes);
    Bound bound = {
        .most_bytes = for_files / MAX((uint64_t)needs->passes * needs->files, 1),
        .least_bytes = MIB,
        .code = "shrunk_for_writes",
        .what = "the write budget",
        .remedy = "raise --max-write",
    };
    int r = shrink(needs, plan, bound, error);
    if (r == 0 && needs->passes == 1) {
        plan->max_write_bytes = plan->transfer_bytes * needs->files + needs->other_write_bytes;
        plan->write_usec = 0;
    }
    return r;
}

int plan_fit(const PlanInput *input, const Needs *needs, JobPlan *plan, Error *error) {
    const Host *host = input->host;
    if (needs->aio_events > plan_spare_aio_events(host))
        return fail(error, ENOTSUP,
                    "it needs %ju aio events, and %ju of the host's %ju are in use; raise "
                    "fs.aio-max-nr with sysctl",
                    (uintmax_t)needs->aio_events, (uintmax_t)host->aio_nr,
                    (uintmax_t)host->aio_max_nr);

    Plan *summary = &plan->summary;
    summary->workload = input->job->workload;
    summary->transfer_bytes = needs->file_bytes;
    int r = 0;
    for (size_t i = 0; r == 0 && i < input->job->paths.n; i++)
        r = fit_space(input, needs, &input->locations[i], summary, error);
    if (r == 0)
        r = fit_memory(host, needs, summary, error);
    if (r == 0)
        r = fit_budgets(input, needs, summary, error);
    if (r < 0)
        return r;
    if (needs->spreads_writes)
        plan->spread_bytes = spread_bytes(input, needs, summary);
    summary->space_bytes =
        (plan->spread_bytes ?: summary->transfer_bytes) * files_in_each_directory(input, needs);
    summary->memory_bytes = summary->transfer_bytes * needs->buffers + needs->other_memory_bytes +
                            WORKER_OVERHEAD_BYTES;
    return 0;
}
