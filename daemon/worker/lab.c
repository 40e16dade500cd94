#include "daemon/worker/lab.h"

#include "daemon/device/host.h"

#define FILL_TIME_SHARE 0.2
#define FILL_STEP_BYTES (8 * MIB)

#define KIND(name, ...) extern const Kind name##_kind;
#include "proto/kinds.def"
KIND(compare, )
#undef KIND

const Kind *kind_find(const char *wanted) {
#define KIND(name, ...)       \
    if (streq(wanted, #name)) \
        return &name##_kind;
#include "proto/kinds.def"
    return streq(wanted, KIND_COMPARE) ? &compare_kind : NULL;
}

void lab_add(Lab *lab, Point point) {
    Point *added = LIST_APPEND(lab->points);
    if (added)
        *added = point;
    else
        lab->out.result = -ENOMEM;
}

/* Keeps the trial, counts it, and tells the daemon how far things are. */
static int note(Lab *lab, Trial trial, Error *error) {
    Cost *cost = &lab->run.cost;
    uint64_t elapsed_usec = now_usec() - lab->assignment->start_usec;
    cost->trials++;
    *(trial.direction == DIRECTION_WRITE ? &cost->written_bytes : &cost->read_bytes) += trial.bytes;
    trial.start_usec = less_by(elapsed_usec, trial.duration_usec);
    Trial *kept = LIST_APPEND(lab->report->trials);
    if (!kept)
        return fail_memory(error);
    *kept = trial;
    return worker_progress(lab->assignment, lab->report,
                           &(Progress){trial.phase, elapsed_usec,
                                       less_by(lab->plan.time_usec, elapsed_usec), cost->trials},
                           error);
}

static void count_own(Lab *lab, size_t location, Direction direction, uint64_t bytes) {
    traffic_count_own(lab->traffic, lab->assignment->n, location, direction, bytes);
}

static uint64_t fill_deadline(const Lab *lab) {
    return now_usec() + (uint64_t)(FILL_TIME_SHARE * (double)lab->plan.time_usec);
}

static int end_fill(Lab *lab) {
    lab->run.cost.transfer_bytes = lab->file_bytes;
    if (lab->file_bytes >= lab->plan.transfer_bytes)
        return 0;
    return add_warning(
        &lab->run.study.warnings, "shrunk_for_time",
        "the file was cut from %s to %s to fit the time; raise --time for a whole one",
        SIZE_TEXT(lab->plan.transfer_bytes), SIZE_TEXT(lab->file_bytes));
}

int lab_open_pool(Lab *lab, size_t index, size_t location, Engine engine, Aio largest,
                  Error *error) {
    /* A second pool gets as large a file as the first, however long that takes. */
    uint64_t wanted = index ? lab->file_bytes : lab->plan.transfer_bytes,
             deadline_usec = index ? lab->end_usec : fill_deadline(lab);
    uint32_t ranks = lab->plan.workload.ranks;
    PoolSpec spec = {engine,
                     &lab->assignment->fds[location],
                     1,
                     ranks,
                     wanted,
                     .seed = random_next(&lab->random),
                     .times_requests = true};
    for (uint32_t t = 0; t < largest.threads; t++)
        spec.depths[t] = MAX(largest.queue_depth, 16);
    lab->location_of_pool[index] = location;
    int r = pool_open(&spec, &lab->pools[index], error);

    lab->file_bytes = 0;
    while (r == 0 && lab->file_bytes < wanted &&
           (lab->file_bytes == 0 || now_usec() < deadline_usec)) {
        uint64_t bytes = MIN(MIN(MAX(lab->file_bytes / 2, 2 * MIB), 4 * FILL_STEP_BYTES),
                             wanted - lab->file_bytes);
        Trial trial = {PHASE_FILL, DIRECTION_WRITE, {MIB, 16, 1, false, true}, bytes * ranks};
        r = pool_run(lab->pools[index], &trial, PATTERN_SEQUENTIAL, UINT64_MAX, error);
        if (r == 0 && trial.error[0])
            return fail(error, EIO, "a write failed: %s", trial.error);
        lab->file_bytes += bytes;
        count_own(lab, location, DIRECTION_WRITE, trial.bytes);
        r = r < 0 ? r : note(lab, trial, error);
    }
    if (r == 0)
        r = pool_flush(lab->pools[index], error);
    return r < 0 ? r : end_fill(lab) < 0 ? fail_memory(error) : 0;
}

int lab_fill_scratch(Lab *lab, Scratch *ret, Error *error) {
    uint64_t wanted = lab->plan.transfer_bytes, deadline_usec = fill_deadline(lab);
    AUTO_FREE char *data = aligned_alloc(MIB, FILL_STEP_BYTES);
    Scratch scratch;
    int r =
        data ? scratch_open(lab->assignment->fds[0], wanted, &scratch, error) : fail_memory(error);
    if (r < 0)
        return r;
    AUTO_CLOSE int fd = scratch.fd;

    for (lab->file_bytes = 0;
         lab->file_bytes < wanted && (lab->file_bytes == 0 || now_usec() < deadline_usec);) {
        /* A large data set is noted in large steps, to keep within the limit on trials. */
        Trial trial = {PHASE_FILL, DIRECTION_WRITE, {FILL_STEP_BYTES, 1, 1, false, true}};
        uint64_t start_usec = now_usec();
        do {
            size_t size = MIN(FILL_STEP_BYTES, wanted - lab->file_bytes);
            scratch_make_data(data, size, random_next(&lab->random));
            if ((r = scratch_write(fd, data, size, lab->file_bytes, error)) < 0)
                return r;
            lab->file_bytes += size;
            trial.bytes += size;
            trial.duration_usec = now_usec() - start_usec;
        } while (lab->file_bytes < wanted && trial.duration_usec < 100 * MSEC);
        count_own(lab, 0, DIRECTION_WRITE, trial.bytes);
        if ((r = note(lab, trial, error)) < 0)
            return r;
    }
    if (fdatasync(fd) < 0)
        return fail(error, errno, "cannot flush the scratch file: %s", strerror(errno));
    if (end_fill(lab) < 0)
        return fail_memory(error);
    *ret = (Scratch){take_fd(&fd), scratch.alignment};
    return 0;
}

int lab_pool_trial(Lab *lab, size_t index, Point *point, Allowance allowance, uint64_t most_bytes,
                   Sample *ret, Error *error) {
    Pool *pool = lab->pools[index];
    uint64_t bytes =
        point->direction == DIRECTION_WRITE ? MIN(most_bytes, allowance.write_bytes) : most_bytes;
    uint64_t unit = (uint64_t)point->aio.block_size * point->aio.threads * lab->plan.workload.ranks;
    if (point->aio.block_size % pool_alignment(pool))
        TEXT_APPEND(point->unavailable, "the smallest request here is %u bytes",
                    pool_alignment(pool));
    else if (point->aio.block_size > lab->file_bytes)
        TEXT_SET(point->unavailable, "larger than the file");
    if (point->unavailable[0] || bytes < unit)
        return 0;

    Trial trial = {PHASE_RATE, point->direction, point->aio, round_down(bytes, unit)};
    int r = pool_run(pool, &trial, point->scattered ? PATTERN_RANDOM : PATTERN_SEQUENTIAL,
                     allowance.deadline_usec, error);
    if (r < 0 || trial.error[0])
        return r < 0 ? r
                     : fail(error, EIO, "a %s failed: %s", direction_names[point->direction],
                            trial.error);
    *ret = (Sample){(double)trial.bytes, 0, (double)trial.duration_usec};
    pool_latency(pool, &ret->latency);
    ret->requests = ret->latency.n;
    return 0;
}

int lab_transfer(Lab *lab, Point *point, Allowance allowance, Sample *ret, Error *error) {
    /* On a slow device the file is small, and so must be what is in flight at the deadline. */
    uint64_t fitting = lab->file_bytes / point->aio.threads / point->aio.block_size;
    point->aio.queue_depth = (uint32_t)MAX(MIN(point->aio.queue_depth, fitting), 1);
    return lab_pool_trial(lab, 0, point, allowance, GIB * GIB, ret, error);
}

static int run_trial(void *userdata, Point *point, Allowance allowance, Sample *ret, Error *error) {
    Lab *lab = userdata;
    int r = lab->trial(lab, point, allowance, ret, error);
    if (r < 0 || ret->bytes == 0)
        return r;
    /* With two pools, a point's variant says which it ran on. */
    count_own(lab, lab->pools[1] ? lab->location_of_pool[point->variant] : 0, point->direction,
              (uint64_t)ret->bytes);
    return note(lab,
                (Trial){PHASE_RATE, point->direction, point->aio, (uint64_t)ret->bytes,
                        .duration_usec = (uint64_t)ret->usec},
                error);
}

static uint64_t read_clock(void *userdata) {
    (void)userdata;
    return now_usec();
}

int lab_rounds(Lab *lab, unsigned count, TrialFunction trial, Error *error) {
    /* The probes of scratch files count too. */
    uint64_t spent = lab->run.cost.written_bytes + 2 * MIB;
    Rounds rounds = {lab->points.items,
                     lab->points.n,
                     count,
                     lab->end_usec,
                     less_by(lab->plan.max_write_bytes, spent),
                     {random_next(&lab->random)},
                     run_trial,
                     read_clock,
                     lab};
    lab->trial = trial;
    int r = lab->out.result < 0 ? fail_memory(error) : rounds_run(&rounds, error);
    size_t measured = 0, scant = 0;
    FOR_EACH(point, lab->points) {
        measured += point_trials(point) > 0;
        scant += !point->unavailable[0] && point_trials(point) < 2;
    }
    if (r == 0 && measured == 0)
        return fail(
            error, ENOTSUP, "%s",
            lab->points.n && lab->points.items[0].unavailable[0]
                ? lab->points.items[0].unavailable
                : "the budgets ran out before anything was measured; raise --time or --max-write");
    if (r == 0 && scant > 0 &&
        add_warning(&lab->run.study.warnings, "incomplete",
                    "the budgets left %zu of %zu points with fewer than two trials; raise --time "
                    "or --max-write",
                    scant, lab->points.n) < 0)
        return fail_memory(error);
    return r;
}

bool lab_row(Lab *lab, const Point *point, const char *series, const char *label, uint64_t x) {
    bool measured = !point->unavailable[0] && point_trials(point) > 0;
    build_row(&lab->out, series, label, x,
              measured                ? ""
              : point->unavailable[0] ? PATH("unavailable: %s", point->unavailable)
                                      : "not measured within the budgets");
    return measured;
}

static void lab_done(Lab *lab) {
    pool_free(lab->pools[0]);
    pool_free(lab->pools[1]);
    free(lab->points.items);
    Plan_clear(&lab->plan);
    Run_clear(&lab->run);
}

static int set_up(Lab *lab, const Kind *kind, Error *error) {
    const Assignment *assignment = lab->assignment;
    const Order *order = assignment->order;
    Workload workload = workload_from_options(&order->request.workload);
    host_read("", &lab->run.host);
    int r = plan_study(&order->request, kind->needs(lab->request, &workload), assignment->locations,
                       &lab->run.host, (PlanLimits){order->reserve_percent, 0}, &lab->plan, error);
    if (r < 0)
        return r;
    Study study = {.device = assignment->locations[0].device,
                   .options = lab->request->options,
                   .warnings = lab->plan.warnings};
    TEXT_SET(study.kind, lab->request->kind);
    lab->out.study = &lab->run.study;
    lab->end_usec = assignment->start_usec + working_usec(lab->plan.time_usec);
    for (size_t i = 0; i < assignment->n; i++)
        traffic_start(&lab->traffic[i], "/sys", &assignment->locations[i].counters, now_usec());
    return schema_copy(&Study_schema, &study, &lab->run.study) < 0 ? fail_memory(error) : 0;
}

int study_work(const Assignment *assignment, Report *report, Error *error) {
    const Order *order = assignment->order;
    const Kind *kind = kind_find(order->study.kind);
    CLEANUP(lab_done)
    Lab lab = {.assignment = assignment,
               .request = &order->study,
               .random = {worker_seed()},
               .report = report};
    if (!kind || assignment->n > LENGTH(lab.traffic))
        return fail(error, ENOTSUP, "this release has no such job as %s", order->study.kind);
    int r = set_up(&lab, kind, error);
    if (r < 0 || (r = kind->run(&lab, error)) < 0)
        return r;

    for (size_t i = 0; i < assignment->n && !kind->buffered && r == 0; i++)
        r = traffic_warn(&lab.traffic[i], order->idle_bytes_per_second, now_usec(),
                         &lab.run.study.warnings);
    Run *run = r < 0 || lab.out.result < 0 ? NULL : LIST_APPEND(report->runs);
    if (!run)
        return fail_memory(error);
    lab.run.study.engine = lab.pools[0] && !lab.pools[1] ? lab.plan.workload.engine : 0;
    lab.run.study.measured_at = unix_time();
    lab.run.cost.duration_usec = now_usec() - assignment->start_usec;
    *run = lab.run;
    lab.run = (Run){0};
    return 0;
}
