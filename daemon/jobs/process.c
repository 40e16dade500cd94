#include "daemon/jobs/process.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/files.h"

#define MAX_REPORT_BYTES (16 * MIB)

struct Process {
    TAILQ_ENTRY(Process) link;
    pid_t pid;
    uid_t caller;
    bool is_lookup;
    struct bufferevent *channel;
    struct event *timer;
    ReportHandler handler;
    void (*gone)(void *userdata);
    void *userdata;
    bool silent; /* The handler is not to be called any more. */
};

void process_kill(Process *process) {
    if (!process)
        return;
    process->silent = true;
    if (process->pid > 0)
        kill(process->pid, SIGKILL);
}

void processes_kill_all(Processes *processes) {
    FOR_EACH_LINKED(process, &processes->all)
        process_kill(process);
}

static void process_free(Process *process) {
    if (process->channel)
        bufferevent_free(process->channel);
    event_release(process->timer);
    free(process);
}
DEFINE_CLEANUP(Process *, process_free)

static void lose(Process *process, int code, const char *why) {
    bool silent = process->silent;
    process_kill(process);
    Error error;
    error_format(&error, "%s", why);
    if (!silent)
        process->handler(process->userdata, code, NULL, &error);
}

static int code_of(Failure failure) {
    if (failure == FAILURE_NO_PATH)
        return -ENOENT;
    return failure == FAILURE_INVALID ? -EINVAL : -ENOTSUP;
}

static void on_input(struct bufferevent *channel, void *userdata) {
    Process *process = userdata;
    struct evbuffer *input = bufferevent_get_input(channel);
    while (!process->silent) {
        size_t length = 0;
        AUTO_FREE char *text = evbuffer_readln(input, &length, EVBUFFER_EOL_NUL);
        if (!text && evbuffer_get_length(input) <= MAX_REPORT_BYTES)
            return;
        SCOPED(Report) report = {0};
        Error error = {"too long"};
        if (!text || schema_from_text(&Report_schema, text, REFUSE_UNKNOWN, &report, &error) < 0) {
            lose(process, -EBADMSG, PATH("the worker sent an invalid report (%s)", error.message));
            return;
        }
        if (process->is_lookup && !report.location.path) {
            lose(process, code_of(report.failure), report.message ?: "it failed");
            return;
        }
        process->silent = report_is_last(&report);
        process->handler(process->userdata, 0, &report, NULL);
    }
}

static void on_timeout(evutil_socket_t fd, short what, void *userdata) {
    (void)fd, (void)what;
    lose(userdata, -ETIMEDOUT, "the drive did not answer in time, and may be hung");
}

static void reap(Process *process, int status) {
    process->pid = 0;

    /* The signal may overtake the last report. */
    struct evbuffer *input = bufferevent_get_input(process->channel);
    evbuffer_unfreeze(input, 0);
    while (evbuffer_read(input, bufferevent_getfd(process->channel), -1) > 0)
        continue;
    on_input(process->channel, process);

    const char *why = WIFSIGNALED(status)
                          ? PATH("the worker was killed (%s)", strsignal(WTERMSIG(status)))
                          : PATH("the worker exited with status %d", WEXITSTATUS(status));
    lose(process, -ECHILD, why);
    if (process->gone)
        process->gone(process->userdata);
    process_free(process);
}

static void on_child(evutil_socket_t number, short what, void *userdata) {
    (void)number, (void)what;
    Processes *processes = userdata;
    FOR_EACH_LINKED(process, &processes->all) {
        int status = 0;
        if (waitpid(process->pid, &status, WNOHANG) != process->pid)
            continue;
        TAILQ_REMOVE(&processes->all, process, link);
        reap(process, status);
    }
}

void processes_init(Processes *processes, struct event_base *base, const Config *config) {
    *processes = (Processes){.base = base, .config = config};
    TAILQ_INIT(&processes->all);
    must_watch(base, SIGCHLD, EV_SIGNAL, on_child, processes);
}

/* By /proc/self/exe, so that a worker matches its daemon even after an upgrade. */
static int spawn(int fd, pid_t *ret) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    /* In a group of its own, so that Ctrl-C on a foreground daemon reaches only the daemon. */
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    int r = posix_spawn_file_actions_adddup2(&actions, fd, STDIN_FILENO);
    if (r == 0)
        r = posix_spawn(ret, "/proc/self/exe", &actions, &attributes,
                        (char *[]){(char[]){"aiotuned"}, (char[]){"--worker"}, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return -r;
}

void process_allow(Process *process, uint64_t timeout_usec) {
    timer_arm(process->timer, timeout_usec);
}

int process_send(Process *process, const Schema *schema, const void *message) {
    AUTO_FREE char *text = schema_to_text(schema, message);
    if (!text || bufferevent_write(process->channel, text, strlen(text) + 1) < 0)
        return -ENOMEM;
    return 0;
}

int process_start(Processes *processes, const WorkerRequest *request, ReportHandler handler,
                  void (*gone)(void *userdata), void *userdata, Process **ret, Error *error) {
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return fail(error, errno, "cannot start a worker: %s", strerror(errno));
    AUTO_CLOSE int ours = pair[0];
    AUTO_CLOSE int theirs = pair[1];
    evutil_make_socket_nonblocking(ours);

    CLEANUP(process_freep) Process *process = calloc(1, sizeof *process);
    if (!process)
        return fail_memory(error);
    *process =
        (Process){.caller = request->job.caller.uid,
                  .is_lookup = request->task != TASK_RUN_JOB,
                  .channel = bufferevent_socket_new(processes->base, ours, BEV_OPT_CLOSE_ON_FREE),
                  .timer = evtimer_new(processes->base, on_timeout, process),
                  .handler = handler,
                  .gone = gone,
                  .userdata = userdata};
    if (!process->channel)
        return fail_memory(error);
    take_fd(&ours);
    bufferevent_setcb(process->channel, on_input, NULL, NULL, process);
    if (!process->timer || process_send(process, &WorkerRequest_schema, request) < 0 ||
        bufferevent_enable(process->channel, EV_READ) < 0)
        return fail_memory(error);

    int r = spawn(theirs, &process->pid);
    if (r < 0)
        return fail(error, r, "cannot start a worker: %s", strerror(-r));
    TAILQ_INSERT_TAIL(&processes->all, process, link);
    *ret = TAKE(process);
    return 0;
}

int lookup_start(Processes *processes, const WorkerRequest *request, ReportHandler handler,
                 void *userdata, Process **ret, Error *error) {
    const Limits *limits = &processes->config->limits;
    uid_t caller = request->job.caller.uid;
    uint64_t running = 0;
    FOR_EACH_LINKED(other, &processes->all)
        running += other->is_lookup && other->caller == caller;
    if (running >= limits->lookups_per_user)
        return fail(error, EDQUOT,
                    "uid %u has %ju look-ups under way, which is the limit (lookups_per_user)",
                    caller, (uintmax_t)running);
    int r = process_start(processes, request, handler, NULL, userdata, ret, error);
    if (r == 0)
        process_allow(*ret, limits->lookup_timeout_usec);
    return r;
}
