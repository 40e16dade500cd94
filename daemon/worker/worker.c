#include "daemon/worker/worker.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>

#include "base/files.h"
#include "daemon/worker/job.h"
#include "device/health.h"
#include "device/host.h"
#include "device/sockets.h"
#include "measure/engines/scratch.h"
#include "measure/workloads.h"
#include "proto/varlink.h"

static int try_direct_io(int fd, const Location *location, Error *error) {
    int r = location_check_usable(fd, location, error);
    if (r < 0)
        return r;
    Scratch scratch;
    r = scratch_open(fd, SCRATCH_PROBE_BYTES, &scratch, error);
    if (r < 0)
        return r;
    close(scratch.fd);
    return 0;
}

static void check_direct_io(int fd, Location *location) {
    Error error;
    int r = try_direct_io(fd, location, &error);
    if (is_drive_fault(r) || r == -ENOSPC)
        findings_add(&location->health, SEVERITY_PROBLEM, CANNOT_WRITE,
                     "sudo dmesg --level=err,warn | tail  # shows what the kernel saw", "%s: %s",
                     location->path, error.message);
    else if (r == -ENOTSUP)
        findings_add(
            &location->health, SEVERITY_PROBLEM, "direct_io",
            PATH("findmnt -T %s  # shows the filesystem and its options", QUOTED(location->path)),
            "%s: %s", location->path, error.message);
    else if (r < 0)
        findings_add(&location->health, SEVERITY_NOTE, "unchecked", NULL,
                     "%s: direct I/O was not checked: %s", location->path, error.message);
}

static void check_room(Location *location) {
    Error error;
    if (location_check_not_full(location, &error) < 0)
        findings_add(&location->health, SEVERITY_PROBLEM, CANNOT_WRITE,
                     PATH("df -h %s  # then free some space", QUOTED(location->path)), "%s: %s",
                     location->path, error.message);
}

/* Fills in the location's health. A probe does a little I/O. */
static void diagnose_directory(const WorkerRequest *request, int directory_fd, Location *location) {
    bool active = request->task == TASK_PROBE;
    health_check("/sys", location, active, &location->health);
    sockets_check("/sys", &location->device, (pid_t)request->caller_pid, &location->health);
    FOR_EACH_CONSUMER(consumer)
        if (workload_of(consumer)->diagnose)
            workload_of(consumer)->diagnose(location, &location->health);
    check_room(location);
    if (active)
        check_direct_io(directory_fd, location);
    else
        findings_add(&location->health, SEVERITY_NOTE, "unchecked",
                     PATH("sudo tunectl doctor %s", QUOTED(location->path)),
                     "%s: the temperature and direct I/O were not checked, as that needs root or "
                     "the service's group (see tunectl status)",
                     location->path);
}

enum { PLAN_NICENESS = 5 };

/* A request whose directories are open and examined. */
typedef struct Worker {
    WorkerRequest *request;
    int fds[MAX_PATHS];
    Location locations[MAX_PATHS];
    size_t n;
} Worker;

static int send_report(const Report *report) {
    AUTO_JSON json_object *message = schema_encode(&Report_schema, report);
    return varlink_send(STDIN_FILENO, message);
}

static bool needs_scratch_files(const WorkerRequest *request) {
    return !workload_runs_in_client(&request->job.workload);
}

/* Fails once the daemon is gone, or a directory is no longer fit to work in. */
static int report_progress(void *userdata, const Progress *progress, const TrialList *trials,
                           Error *error) {
    const Worker *worker = userdata;
    for (size_t i = 0; i < worker->n; i++) {
        int r = location_check_still(worker->fds[i], &worker->locations[i],
                                     worker->request->reserve_percent, error);
        if (r < 0 && (r != -ENOSPC || needs_scratch_files(worker->request)))
            return r;
    }
    if (send_report(&(Report){.progress = *progress, .trials = *trials}) < 0)
        return fail(error, ECANCELED, "the daemon is gone");
    return 0;
}

static int read_message(const Schema *schema, void *ret, Error *error) {
    CLEANUP(reader_done) Reader reader = {0};
    AUTO_JSON json_object *message = NULL;
    int r = reader_next(&reader, STDIN_FILENO, &message, error);
    if (r < 0)
        return r;
    return schema_decode(schema, message, REFUSE_UNKNOWN, ret, error);
}

static int receive_outcome(uint64_t timeout_usec, TrialOutcome *ret, Error *error) {
    struct pollfd daemon = {.fd = STDIN_FILENO, .events = POLLIN};
    if (TEMP_FAILURE_RETRY(poll(&daemon, 1, (int)(timeout_usec / MSEC))) == 0)
        return fail(error, ECANCELED, "its tunectl stopped answering, so it lost its turn");
    return read_message(&TrialOutcome_schema, ret, error);
}

/* Early in a boot the kernel may have no random numbers yet, and any seed will do for a shuffle. */
static uint64_t make_seed(void) {
    uint64_t seed;
    if (getrandom(&seed, sizeof seed, GRND_NONBLOCK) < 0)
        return clock_usec(CLOCK_REALTIME);
    return seed;
}

static int examine(Worker *worker, size_t i, Error *error) {
    const WorkerRequest *request = worker->request;
    const StringList *expected = &request->job.device_ids;
    Location *location = &worker->locations[i];
    int r = location_examine(worker->fds[i], location, error);
    const WorkloadOps *ops = workload_of(consumer_of(&request->job.workload));
    int work_fd = request->task == TASK_LOOK_UP ? -1 : worker->fds[i];
    if (r == 0 && ops->find_program)
        r = ops->find_program(&request->job.inputs, work_fd, &location->program,
                              &location->other_major, error);
    if (r < 0 || (request->task != TASK_INSPECT && request->task != TASK_RUN_JOB))
        return r;
    if (i < expected->n && !streq(expected->items[i], location->device.id))
        return fail(error, ENOENT,
                    "it is no longer on the device that the job was queued for (%s), so nothing "
                    "was written",
                    expected->items[i]);
    r = location_check_usable(worker->fds[i], location, error);
    bool is_unwritable = r == -EROFS || r == -EACCES || r == -EPERM;
    return is_unwritable && !needs_scratch_files(request) ? 0 : r;
}

static int open_directories(Worker *worker, Error *error) {
    int r = identity_assume(worker->request, worker->fds, error);
    if (r < 0)
        return r;
    /* Changing identity resets both of these. */
    if (prctl(PR_SET_DUMPABLE, 0) < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
        return fail(error, errno, "cannot guard the worker: %s", strerror(errno));
    for (size_t i = 0; i < worker->n; i++) {
        r = examine(worker, i, error);
        if (r < 0 && worker->n > 1)
            return fail(error, r, "%s: %s", worker->request->job.paths.items[i], error->message);
        if (r < 0)
            return r;
    }
    return 0;
}

static int plan(const Worker *worker, Plan *ret, Error *error) {
    /* Anyone may ask for a plan, so it gives way to the daemon and to a running job. */
    setpriority(PRIO_PROCESS, 0, PLAN_NICENESS);
    Host host;
    host_read("", &host);
    JobPlan whole = {0};
    PlanLimits limits = {.reserve_percent = worker->request->reserve_percent};
    int r = job_plan(&worker->request->job, worker->locations, &host, limits, &whole, error);
    *ret = whole.summary;
    return r;
}

static int work(WorkerRequest *request, Report *report, Error *error) {
    uint64_t start_usec = now_usec();
    Worker worker = {.request = request, .n = request->job.paths.n};
    int r = open_directories(&worker, error);
    if (r < 0)
        return r;

    if (request->task == TASK_RUN_JOB) {
        RunnerSetup world = {
            .input.locations = worker.locations,
            .directory_fds = worker.fds,
            .n_directories = worker.n,
            .start_usec = start_usec,
            .seed = make_seed(),
            .report = report_progress,
            .receive = receive_outcome,
            .userdata = &worker,
        };
        r = job_run(request, world, report, error);
        if (r < 0 && request->job.type == JOB_TYPE_CHECK &&
            location_check_not_full(worker.locations, error) < 0)
            report->failure = FAILURE_DRIVE;
        return r;
    }
    if (request->task == TASK_DIAGNOSE || request->task == TASK_PROBE)
        diagnose_directory(request, worker.fds[0], &worker.locations[0]);
    if (request->task == TASK_PLAN)
        r = plan(&worker, &report->plan, error);
    if (r < 0)
        return r;
    report->location = worker.locations[0];
    return 0;
}

static Failure classify(int code) {
    if (code == -ENOENT)
        return FAILURE_NO_PATH;
    if (code == -EINVAL)
        return FAILURE_INVALID;
    return is_drive_fault(code) ? FAILURE_DRIVE : FAILURE_UNSUITABLE;
}

int worker_main(void) {
    prctl(PR_SET_NAME, "aiotuned-worker");
    signal(SIGXFSZ, SIG_IGN);

    WorkerRequest request = {0};
    Report report = {0};
    Error error;
    int r = read_message(&WorkerRequest_schema, &request, &error);
    if (r == 0)
        r = work(&request, &report, &error);
    if (r < 0) {
        /* Any job may be given too little time, but a check's is enough for every sound drive. */
        if (r == -ETIMEDOUT && request.job.type == JOB_TYPE_CHECK)
            report.failure = FAILURE_DRIVE;
        report.failure = report.failure ?: classify(r);
        report.message = error.message;
    }
    /* Nothing is freed. No exit handlers: a leak checker cannot inspect a process that is not
     * dumpable. */
    _exit(send_report(&report) < 0);
}
