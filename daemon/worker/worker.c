#include "daemon/worker/worker.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/random.h>

#include "proto/varlink.h"

#define REPORT_EVERY_USEC (200 * MSEC)

static int send_report(const Report *report) {
    AUTO_JSON json_object *message = schema_encode(&Report_schema, report);
    return varlink_send(STDIN_FILENO, message);
}

int worker_progress(const Assignment *assignment, Report *report, const Progress *progress,
                    Error *error) {
    static uint64_t reported_usec;
    if (reported_usec && now_usec() < reported_usec + REPORT_EVERY_USEC)
        return 0;
    reported_usec = now_usec();
    for (size_t i = 0; i < assignment->n; i++)
        if (location_check_still(assignment->fds[i], &assignment->locations[i],
                                 assignment->order->reserve_percent, error) < 0)
            return -ECANCELED;
    int r = send_report(&(Report){.progress = *progress, .trials = report->trials});
    report->trials.n = 0;
    return r < 0 ? fail(error, ECANCELED, "the daemon is gone") : 0;
}

uint64_t worker_seed(void) {
    uint64_t seed;
    return getrandom(&seed, sizeof seed, GRND_NONBLOCK) < 0 ? clock_usec(CLOCK_REALTIME) : seed;
}

static void assignment_done(Assignment *assignment) {
    for (size_t i = 0; i < MAX_PATHS; i++) {
        close_indirect(&assignment->fds[i]);
        Location_clear(&assignment->locations[i]);
    }
}

static int examine(Assignment *assignment, size_t i, Error *error) {
    const Order *order = assignment->order;
    Location *location = &assignment->locations[i];
    int r = location_examine(assignment->fds[i], location, error);
    if (r < 0 || (order->task != TASK_INSPECT && order->task != TASK_SWEEP))
        return r;
    if (i < order->device_ids.n && !streq(order->device_ids.items[i], location->device.id))
        return fail(error, ENOENT,
                    "it is no longer on the device that the job was queued for (%s), so nothing "
                    "was written",
                    order->device_ids.items[i]);
    return location_check_usable(assignment->fds[i], location, error);
}

static int work(const Order *order, Report *report, Error *error) {
    CLEANUP(assignment_done)
    Assignment assignment = {.order = order, .start_usec = now_usec(), .n = order->request.paths.n};
    memset(assignment.fds, -1, sizeof assignment.fds);
    int r = identity_assume(order, assignment.fds, error);
    /* Changing identity resets both of these. */
    if (r == 0 && (prctl(PR_SET_DUMPABLE, 0) < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0))
        r = fail(error, errno, "cannot guard the worker: %s", strerror(errno));
    for (size_t i = 0; r == 0 && i < assignment.n; i++)
        if ((r = examine(&assignment, i, error)) < 0 && assignment.n > 1)
            error_format(error, "%s: %s", order->request.paths.items[i], error->message);
    if (r < 0)
        return r;

    if (order->task == TASK_SWEEP)
        return (order_is_for_lab(order) ? study_work : sweep_work)(&assignment, report, error);
    if ((order->task == TASK_DIAGNOSE || order->task == TASK_PROBE) &&
        (r = diagnose_work(&assignment, error)) < 0)
        return r;
    report->location = assignment.locations[0];
    assignment.locations[0] = (Location){0};
    return 0;
}

static int read_order(Order *ret, Error *error) {
    CLEANUP(reader_done) Reader reader = {0};
    AUTO_JSON json_object *message = NULL;
    int r = reader_next(&reader, STDIN_FILENO, &message, error);
    return r < 0 ? r : schema_decode(&Order_schema, message, REFUSE_UNKNOWN, ret, error);
}

int worker_main(void) {
    prctl(PR_SET_NAME, "aiotuned-worker");
    signal(SIGXFSZ, SIG_IGN);

    SCOPED(Order) order = {0};
    SCOPED(Report) report = {0};
    Error error;
    int r = read_order(&order, &error);
    if (r == 0)
        r = work(&order, &report, &error);
    if (r < 0) {
        if (!report.failure)
            report.failure = r == -ENOENT ? FAILURE_NO_PATH : FAILURE_UNSUITABLE;
        report.message = strdup(error.message);
    }
    /* No exit handlers: a leak checker cannot inspect a process that is not dumpable. */
    _exit(send_report(&report) < 0);
}
