#include "client/calls/follow.h"

#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>

#define RECONNECT_USEC (30 * SEC)
#define PLAIN_LINE_USEC (5 * SEC)
#define REDRAW_USEC (250 * MSEC)
enum { BAR_WIDTH = 16 };

static volatile sig_atomic_t interrupted;

static void on_interrupt(int number) {
    (void)number;
    interrupted = 1;
}

void follow_catch_interrupt(void) {
    /* A second Ctrl-C ends the program, should the daemon not answer. */
    sigaction(SIGINT,
              &(struct sigaction){.sa_handler = on_interrupt, .sa_flags = (int)SA_RESETHAND}, NULL);
}

typedef struct Display {
    bool terminal;
    char activity[256];
    uint64_t printed_usec;
} Display;

struct Follower {
    Link *link;
    Display display;
    Attendant attendant;
    Job *job; /* Whose order is being run. */
};

static const char *describe_activity(const Job *job) {
    static const char *const doing[] = {
        [0] = "starting",
        [PHASE_FILL] = "filling the scratch file",
        [PHASE_SOAK] = "running until the rate settles",
        [PHASE_SCREEN] = "running the grid",
        [PHASE_SEARCH] = "searching",
        [PHASE_RATE] = "measuring",
        [PHASE_GAIN] = "measuring",
        [PHASE_CONFIRM] = "confirming",
    };
    if (job->state != JOB_RUNNING)
        return job->message ?: "queued";
    /* Between the trials of a sustained search, the drive's cache is filled up again. */
    if (job->progress.phase == PHASE_SOAK && job->progress.best.knobs)
        return doing[PHASE_SEARCH];
    return doing[job->progress.phase];
}

static void draw_bar(const Job *job, const char *activity) {
    const Progress *progress = &job->progress;
    char line[512] = "";
    if (progress->phase) {
        uint64_t total_usec = progress->elapsed_usec + usec_left(progress);
        int filled = (int)(BAR_WIDTH * progress->elapsed_usec / total_usec);
        TEXT_APPEND(line, "[%.*s%*s] %s  ", filled, "################", BAR_WIDTH - filled, "",
                    TIME_LEFT_TEXT(progress));
    }
    if (progress->best.knobs && workload_runs_in_client(&job->workload))
        TEXT_APPEND(line, "best: %s", PRINTABLE(SETTING_TEXT(progress->best)));
    else if (progress->best.knobs)
        TEXT_APPEND(line, "best: %s at %s", SETTING_TEXT(progress->best),
                    RATE_TEXT(progress->best_bytes_per_second));
    else
        TEXT_APPEND(line, "%s", PRINTABLE(activity));
    struct winsize window;
    int width =
        ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 ? window.ws_col : 80;
    fprintf(stderr, "\r%.*s\033[K", width - 1, line);
}

static void show(Display *display, const Job *job) {
    const Progress *progress = &job->progress;
    char activity[sizeof display->activity];
    TEXT_SET(activity, describe_activity(job));
    if (display->terminal) {
        draw_bar(job, activity);
        return;
    }
    if (streq(activity, display->activity) && now_usec() < display->printed_usec + PLAIN_LINE_USEC)
        return;
    TEXT_SET(display->activity, activity);
    display->printed_usec = now_usec();
    if (progress->phase)
        TEXT_APPEND(activity, ", %s", TIME_LEFT_TEXT(progress));
    if (progress->best.knobs)
        TEXT_APPEND(activity, "; best so far: %s", SETTING_TEXT(progress->best));
    notice("job %ju: %s", (uintmax_t)job->id, activity);
}

/* The signal is blocked until the wait begins, so none can slip in after the check. */
static int wait_for_reply(const Link *link) {
    sigset_t blocked, before;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGINT);
    sigprocmask(SIG_BLOCK, &blocked, &before);
    if (!interrupted && !reader_has_message(&link->reader))
        ppoll(&(struct pollfd){.fd = link->fd, .events = POLLIN}, 1, NULL, &before);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return interrupted ? -EINTR : 0;
}

static void let_time_pass(Progress *progress, uint64_t usec) {
    progress->elapsed_usec += usec;
    progress->remaining_usec = less_by(progress->remaining_usec, usec);
    if (progress->expected_remaining_usec)
        progress->expected_remaining_usec =
            MAX(less_by(progress->expected_remaining_usec, usec), 1);
}

int follower_wait(Follower *follower, int fd) {
    struct pollfd fds[] = {{.fd = follower->link->fd, .events = POLLIN},
                           {.fd = fd, .events = POLLIN}};
    while (!interrupted) {
        int ready = poll(fds, LENGTH(fds), fd < 0 ? 0 : (int)(REDRAW_USEC / MSEC));
        if (ready < 0)
            continue;
        if (fds[0].revents || reader_has_message(&follower->link->reader))
            return 0;
        if (fd < 0 || fds[1].revents)
            return 1;
        let_time_pass(&follower->job->progress, REDRAW_USEC);
        show(&follower->display, follower->job);
    }
    return -EINTR;
}

/* `heard` is set once the daemon has answered. */
static int watch(Follower *follower, uint64_t id, bool *heard, Job *ret, Error *error) {
    Link *link = follower->link;
    Attendant attendant = follower->attendant;
    const char *method = attendant.run_order ? "AttendJob" : "WatchJob";
    int r = link_send(link, method, &JobParameter_schema, &(JobParameter){id}, true, error);
    if (r < 0)
        return r;
    for (;;) {
        SCOPED(JobReply) reply = {0};
        r = wait_for_reply(link);
        if (r == 0)
            r = link_receive(link, &JobReply_schema, &reply, error);
        if (r < 0)
            return r;
        if (r == 0) {
            *ret = TAKE_STRUCT(reply.job);
            return 0;
        }
        *heard = true;
        show(&follower->display, &reply.job);
        if (!attendant.run_order || !reply.job.progress.order.number)
            continue;
        follower->job = &reply.job;
        r = attendant.run_order(attendant.state, &reply.job, follower, error);
        follower->job = NULL;
        if (r < 0)
            return r;
    }
}

static int follow(Command *command, uint64_t id, bool own, Attendant attendant, Job *ret,
                  Error *error) {
    const char *terminal = getenv("TERM");
    Display display = {.terminal = isatty(STDERR_FILENO) && !(terminal && streq(terminal, "dumb"))};
    Follower follower = {.link = &command->link, .display = display, .attendant = attendant};
    uint64_t lost_usec = 0;
    int r;
    for (;;) {
        bool heard = false;
        r = watch(&follower, id, &heard, ret, error);
        if (display.terminal)
            fputs("\r\033[K", stderr);
        /* Closing is the only way to end a streaming call. */
        if (r < 0)
            link_close(&command->link);
        if (r == -ECONNRESET && (heard || !lost_usec)) {
            lost_usec = now_usec();
            notice("lost the daemon; job %ju is safe in its queue, so waiting for it to come back",
                   (uintmax_t)id);
        }
        if ((r != -ECONNRESET && r != -ECONNREFUSED) || !lost_usec ||
            now_usec() > lost_usec + RECONNECT_USEC || interrupted)
            break;
        usleep(100 * MSEC);
    }
    command->interrupted = r < 0 && interrupted;
    if (command->interrupted && own)
        return follow_cancel(command, id, error);
    if (command->interrupted)
        return fail(error, EINTR, "detached; job %ju goes on (tunectl watch %ju)", (uintmax_t)id,
                    (uintmax_t)id);
    return r;
}

int follow_job(Command *command, uint64_t id, bool own, Job *ret, Error *error) {
    return follow(command, id, own, (Attendant){0}, ret, error);
}

int follow_and_attend(Command *command, uint64_t id, Attendant attendant, Job *ret, Error *error) {
    return follow(command, id, true, attendant, ret, error);
}

int follow_and_print(Command *command, uint64_t id, bool own, Error *error) {
    SCOPED(Job) job = {0};
    SCOPED(RunList) found = {0};
    int r = follow_job(command, id, own, &job, error);
    if (r == 0)
        r = collect_runs(command, &job, &found, error);
    if (r == 0)
        print_runs(command, &found, false);
    return r;
}

int follow_cancel(Command *command, uint64_t id, Error *error) {
    SCOPED(JobReply) reply = {0};
    int r = CALL(&command->link, CancelJob, &(JobParameter){id}, &reply, error);
    if (r < 0)
        return r;
    return fail(error, EINTR, "interrupted; job %ju is %s", (uintmax_t)id,
                job_state_names[reply.job.state]);
}

int fetch_run(Command *command, uint64_t id, Run *ret, Error *error) {
    RunReply reply = {0};
    int r = CALL(&command->link, GetRun, &(RunParameters){.run = id}, &reply, error);
    if (r < 0)
        return r;
    *ret = reply.run;
    return 0;
}

int collect_runs(Command *command, const Job *job, RunList *runs, Error *error) {
    if (job->state != JOB_DONE && job->message)
        return fail(error, job->not_now ? EBUSY : EIO, "%s", job->message);
    if (job->state != JOB_DONE)
        return fail(error, EIO, "job %ju %s", (uintmax_t)job->id,
                    job->state == JOB_CANCELLED ? "was cancelled" : "failed");
    FOR_EACH(id, job->runs) {
        Run run;
        int r = fetch_run(command, *id, &run, error);
        if (r < 0)
            return r;
        *LIST_ADD(*runs) = run;
    }
    return 0;
}
