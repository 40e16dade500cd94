#include "measure/runner/runner.h"

#include "base/text.h"
#include "device/sockets.h"

#define REPORT_EVERY_USEC (200 * MSEC)

/* The speed is an estimate and the budget a promise, so the budget grows by a little less. */
#define TRUSTED_SPEED_SHARE 0.9

/* Beyond an order's limit, for stopping the program and writing back what it left. */
#define CLIENT_GRACE_USEC (30 * SEC)

#define LEAST_REFILL_BYTES (256 * KIB) /* Less than this makes no trial faster. */
#define REFILL_EXCESS 1.2   /* The rates that a refill is worked out from are estimates. */
#define LEAST_NET_SHARE 0.2 /* Bounds the refill where the cliff is a low one. */

/* Requests in flight at the deadline, and the clearing up, take time too. */
static uint64_t closing_usec(uint64_t budget_usec) {
    return MIN(budget_usec / 20 + 200 * MSEC, 5 * SEC);
}

static void add_warnings(WarningList *to, const WarningList *from) {
    FOR_EACH(warning, *from)
        must_succeed(add_warning(to, warning->code, "%s", warning->message));
}

void runner_init(Runner *runner, const RunnerSetup *setup) {
    const Plan *plan = &setup->plan->summary;
    *runner = (Runner){
        .setup = *setup,
        .job = setup->input.job,
        .plan = setup->plan,
        .random = {setup->seed},
        .time_usec = plan->time_usec,
        .end_usec = setup->start_usec + less_by(plan->time_usec, closing_usec(plan->time_usec)),
        .max_write_bytes = plan->max_write_bytes,
        .write_unit_bytes = 1,
    };
    for (size_t i = 0; i < setup->n_directories; i++)
        traffic_start(&runner->traffic[i], "/sys", &setup->input.locations[i].counters,
                      runner_now(runner));
    add_warnings(&runner->warnings, &plan->warnings);
}

void runner_done(Runner *runner) {
    FOR_EACH(pool, runner->pools)
        pool_free(*pool);
    FOR_EACH(fd, runner->files)
        close(*fd);
    free(runner->pools.items);
    free(runner->files.items);
    free(runner->warnings.items);
    free(runner->unreported.items);
    *runner = (Runner){0};
}

uint64_t runner_now(const Runner *runner) {
    return runner->setup.now ? runner->setup.now(runner->setup.userdata) : now_usec();
}

void runner_pause(const Runner *runner, uint64_t usec) {
    if (runner->setup.pause)
        runner->setup.pause(runner->setup.userdata, usec);
    else
        usleep((useconds_t)usec);
}

void runner_extend(Runner *runner, uint64_t usec, uint64_t write_bytes) {
    uint64_t cap = runner->setup.input.limits.write_cap_bytes ?: UINT64_MAX;
    runner->max_write_bytes = MIN(runner->max_write_bytes + write_bytes, cap);
    runner->time_usec += usec;
    runner->end_usec += usec;
    /* The daemon must hear of the new end before the old one passes. */
    runner->reported_usec = 0;
}

void runner_saw_write_speed(Runner *runner, double speed) {
    uint64_t earned =
        (uint64_t)(TRUSTED_SPEED_SHARE * speed * (double)runner->plan->summary.write_usec);
    uint64_t cap = runner->setup.input.limits.write_cap_bytes ?: UINT64_MAX;
    runner->max_write_bytes = MAX(runner->max_write_bytes, MIN(earned, cap));
}

static int send_progress(Runner *runner, Phase phase, const TrialOrder *order, Error *error) {
    uint64_t now = runner_now(runner);
    runner->reported_usec = now;
    uint64_t remaining_usec = less_by(runner->time_usec, runner_elapsed(runner));
    Progress progress = {
        .phase = phase,
        .elapsed_usec = runner_elapsed(runner),
        .remaining_usec = remaining_usec,
        .trials = runner->cost.trials,
        .best = runner->best,
        .best_bytes_per_second = (uint64_t)(runner->best_speed * SEC),
        .order = *order,
    };
    /* Zero would mean that there is no estimate. */
    if (runner->expected_end_usec)
        progress.expected_remaining_usec =
            MIN(MAX(less_by(runner->expected_end_usec, now), 1), remaining_usec);
    int r = runner->setup.report(runner->setup.userdata, &progress, &runner->unreported, error);
    runner->unreported.n = 0;
    return r;
}

static int report_progress(Runner *runner, Phase phase, Error *error) {
    if (!runner->setup.report ||
        (runner->reported_usec && runner_now(runner) < runner->reported_usec + REPORT_EVERY_USEC))
        return 0;
    return send_progress(runner, phase, &(TrialOrder){0}, error);
}

int runner_ask_client(Runner *runner, Phase phase, TrialOrder order, TrialOutcome *ret,
                      Error *error) {
    /* The clock does not start over with the job, so a late answer fits no later order. */
    order.number = runner_now(runner);
    order.device = runner->setup.input.locations[0].device;
    int r = send_progress(runner, phase, &order, error);
    if (r < 0)
        return r;
    return runner->setup.receive(order.total_usec + CLIENT_GRACE_USEC, ret, error);
}

/* Fills in what the workload left out. */
static void complete_sample(const Runner *runner, const TrialRequest *request, Sample *sample) {
    static const Sample empty;
    if (memcmp(sample->moved, empty.moved, sizeof empty.moved) == 0)
        sample->moved[0][request->direction] = sample->bytes;
    if (sample->start_usec == 0)
        sample->start_usec = less_by(runner_now(runner), sample->usec);
    if (sample->speed == 0 && sample->usec > 0)
        sample->speed = (double)sample->bytes / (double)sample->usec;
    if (sample->nominal_speed == 0)
        sample->nominal_speed = sample->speed;
}

static void record(Runner *runner, const TrialRequest *request, const Sample *sample) {
    if (request->phase == PHASE_RATE && request->direction == DIRECTION_WRITE &&
        !runner->writes_after_bytes)
        runner->writes_after_bytes = runner->cost.written_bytes;
    runner->cost.trials++;
    for (size_t i = 0; i < MAX_PATHS; i++) {
        runner->cost.read_bytes += sample->moved[i][DIRECTION_READ];
        runner->cost.written_bytes += sample->moved[i][DIRECTION_WRITE];
    }
    size_t n = runner->setup.n_directories;
    for (size_t i = 0; i < n; i++)
        FOR_EACH_DIRECTION(d)
            traffic_count_own(runner->traffic, n, i, d, sample->moved[i][d]);
    if (!runner->setup.report)
        return;

    Trial *trial = LIST_ADD(runner->unreported);
    *trial = (Trial){
        .phase = request->phase,
        .direction = request->direction,
        .setting = request->setting,
        .bytes = sample->bytes,
        .start_usec = less_by(sample->start_usec, runner->setup.start_usec),
        .duration_usec = sample->usec,
        .warm_bytes = sample->warm_bytes,
        .warm_usec = sample->warm_usec,
    };
    TEXT_SET(trial->error, sample->error);
}

static bool is_busy(Runner *runner) {
    bool busy = false;
    for (size_t i = 0; i < runner->setup.n_directories; i++)
        busy |= traffic_is_busy(&runner->traffic[i], runner->setup.idle_bytes_per_second,
                                runner_now(runner));
    return busy;
}

bool runner_was_busy(const Runner *runner) {
    bool busy = false;
    for (size_t i = 0; i < runner->setup.n_directories; i++)
        busy |= traffic_was_busy(&runner->traffic[i], runner->setup.idle_bytes_per_second,
                                 runner_now(runner));
    return busy;
}

/* The journal, and a program that a workload runs, do I/O for us that we cannot count. So traffic
 * is another program's only if it goes on while we do nothing, and have nothing left to write. */
static int give_way_if_busy(Runner *runner, Error *error) {
    bool yields = runner->job->unattended || runner->yield_remedy;
    if (!yields || runner_time_left(runner) < TRAFFIC_WINDOW_USEC || !is_busy(runner))
        return 0;
    if (runner->write_back) {
        runner->write_back(runner->write_back_state);
        for (size_t i = 0; i < runner->setup.n_directories; i++)
            traffic_restart_window(&runner->traffic[i], runner_now(runner));
    }
    runner_pause(runner, TRAFFIC_WINDOW_USEC);
    if (!is_busy(runner))
        return 0;
    runner->gave_way = runner->job->unattended;
    return fail(error, EBUSY, "gave way to other I/O on the device%s",
                runner->gave_way ? "" : runner->yield_remedy);
}

static int run_trial(Runner *runner, Work work, TrialRequest request, Sample *ret, Error *error) {
    *ret = (Sample){0};
    uint64_t spare_bytes = less_by(runner_writes_left(runner), runner->kept_write_bytes);
    if (request.direction == DIRECTION_WRITE && request.bytes > spare_bytes)
        request.bytes = round_down(spare_bytes, runner->write_unit_bytes);
    request.deadline_usec = MIN(request.deadline_usec, runner->end_usec);
    if (request.bytes == 0)
        return 0;

    int r = report_progress(runner, request.phase, error);
    if (r == 0)
        r = work.run(work.state, &request, ret, error);
    if (r < 0)
        return r;
    if (ret->bytes == 0 && !ret->error[0])
        return 0;
    complete_sample(runner, &request, ret);
    record(runner, &request, ret);
    r = give_way_if_busy(runner, error);
    if (r < 0)
        return r;
    if (ret->error[0]) {
        error_format(error, "a %s failed: %s", direction_names[request.direction], ret->error);
        return 0;
    }
    return ret->usec > 0;
}

static int refill_cache(Runner *runner, Error *error) {
    Refill *refill = &runner->refill;
    double burst = (double)refill->cliff.burst_bytes_per_second;
    double drain = (double)refill->cliff.sustained_bytes_per_second;
    double idle_seconds = (double)(runner_now(runner) - refill->full_at_usec) / SEC;
    /* It goes on draining while it is refilled. */
    double net_share = MAX(1 - drain / burst, LEAST_NET_SHARE);
    uint64_t bytes = (uint64_t)(REFILL_EXCESS * idle_seconds * drain / net_share);
    if (bytes < LEAST_REFILL_BYTES)
        return 0;
    /* It leaves room for the trial that it is for. */
    uint64_t unit_bytes = runner->write_unit_bytes;
    uint64_t spare_bytes =
        less_by(runner_writes_left(runner), runner->kept_write_bytes + unit_bytes);
    refill->request.bytes = roundup(bytes, unit_bytes);
    if (refill->cliff.direction == DIRECTION_WRITE)
        refill->request.bytes = MIN(refill->request.bytes, round_down(spare_bytes, unit_bytes));
    int r = run_trial(runner, refill->work, refill->request, &(Sample){0}, error);
    refill->full_at_usec = runner_now(runner);
    return r;
}

int runner_trial(Runner *runner, Work work, TrialRequest request, Sample *ret, Error *error) {
    Refill *refill = &runner->refill;
    if (!refill->cliff.cliff_bytes || request.direction != refill->cliff.direction)
        return run_trial(runner, work, request, ret, error);

    uint64_t before_usec = runner_now(runner);
    int r = refill_cache(runner, error);
    if (r < 0)
        return r;
    request.deadline_usec =
        MIN(request.deadline_usec, runner->end_usec) + (runner_now(runner) - before_usec);
    r = run_trial(runner, work, request, ret, error);

    /* A trial that is slower than the drain leaves the cache emptier than it found it. */
    double drain = (double)MAX(refill->cliff.sustained_bytes_per_second, 1);
    uint64_t full_at_usec = refill->full_at_usec + (uint64_t)((double)ret->bytes / drain * SEC);
    refill->full_at_usec = MIN(full_at_usec, runner_now(runner));
    return r;
}

int runner_required_trial(Runner *runner, Work work, TrialRequest request, Sample *ret,
                          Error *error) {
    int r = runner_trial(runner, work, request, ret, error);
    if (r == 0 && ret->error[0])
        return negative_errno(ret->error_code);
    return r;
}

void runner_conclude(const Runner *runner, size_t directory, bool direct, Run *run,
                     WarningList *warnings) {
    run->host = *runner->setup.input.host;
    run->cost = runner->cost;
    run->cost.duration_usec = runner_elapsed(runner);
    if (direct)
        must_succeed(traffic_warn(&runner->traffic[directory], runner->setup.idle_bytes_per_second,
                                  runner_now(runner), warnings));
    const Device *device = &runner->setup.input.locations[directory].device;
    if (sockets_are_apart("/sys", device, 0))
        must_succeed(add_warning(
            warnings, "other_socket",
            "%s hangs off another socket than the CPUs that the job was granted (%s), so a program "
            "on NUMA node %s may be faster",
            device->name, run->host.cpu_list, device->numa_nodes));
    add_warnings(warnings, &runner->warnings);
}
