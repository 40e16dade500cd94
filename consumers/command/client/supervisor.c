#include "consumers/command/client/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/files.h"
#include "base/memory.h"
#include "consumers/command/client/cold.h"
#include "consumers/command/client/family.h"
#include "consumers/command/client/queue.h"
#include "consumers/command/client/words.h"

/* A look at the writes goes through every process of the host, and must not slow the run. So the
 * next comes after this many times as long as the last took. */
#define LOOK_PAUSE_FACTOR 50
#define LEAST_LOOK_PAUSE_USEC (20 * MSEC)

enum { EXIT_NOT_STARTED = 127 };

typedef struct Watch {
    const Recipe *recipe;
    const TrialOrder *order;
    RunReport *report;
    int lifeline, signals;
    int output[2];
    uint64_t end_usec;
} Watch;

_Noreturn static void become_program(const Watch *watch, char **words) {
    sigset_t none;
    sigemptyset(&none);
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (setpgid(0, 0) == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 &&
        dup2(nothing, STDIN_FILENO) >= 0 && dup2(watch->output[1], STDOUT_FILENO) >= 0 &&
        dup2(watch->output[1], STDERR_FILENO) >= 0 && sigprocmask(SIG_SETMASK, &none, NULL) == 0)
        execvp(words[0], words);
    watch->report->start_error = errno;
    dprintf(watch->output[1], "%s: %s\n", words[0], strerror(errno));
    _exit(EXIT_NOT_STARTED);
}

/* Returns false if there was nothing to read. */
static bool read_output(const Watch *watch) {
    char bytes[65536];
    ssize_t size = read(watch->output[0], bytes, sizeof bytes);
    if (size > 0)
        output_add(&watch->report->output, bytes, (size_t)size);
    return size > 0;
}

/* A program that is left over may go on printing, so this takes no more than a pipe can hold. */
static void drain_output(const Watch *watch) {
    enum { MOST_READS = 32 };
    for (unsigned reads = 0; reads < MOST_READS && read_output(watch); reads++)
        continue;
    output_end_line(&watch->report->output);
}

static bool is_told_to_end(const Watch *watch) {
    struct signalfd_siginfo signal;
    bool is_told = false;
    while (read(watch->signals, &signal, sizeof signal) > 0)
        is_told |= signal.ssi_signo != SIGCHLD;
    return is_told;
}

static TrialEnd judge_status(const Watch *watch, const char *what, int status) {
    RunReport *report = watch->report;
    TrialOutcome *outcome = &report->outcome;
    if (report->start_error)
        TEXT_APPEND(outcome->failure, "%s could not start: %s", what,
                    strerror(report->start_error));
    else if (WIFSIGNALED(status))
        TEXT_APPEND(outcome->failure, "%s was killed (%s)", what, strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status) != 0)
        TEXT_APPEND(outcome->failure, "%s exited with status %d", what, WEXITSTATUS(status));
    return outcome->failure[0] ? TRIAL_FAILED : TRIAL_FINISHED;
}

/* Runs a program until it ends or has to be stopped, and leaves its processes to family_end().
 * Returns 0 if the run is called off. */
static TrialEnd run_program(const Watch *watch, const char *what, char **words,
                            uint64_t deadline_usec) {
    pid_t pid = fork();
    if (pid == 0)
        become_program(watch, words);
    if (pid < 0) {
        watch->report->start_error = errno;
        return judge_status(watch, what, 0);
    }
    setpgid(pid, pid);
    watch->report->group = pid;

    struct pollfd fds[] = {{.fd = watch->lifeline, .events = POLLIN},
                           {.fd = watch->signals, .events = POLLIN},
                           {.fd = watch->output[0], .events = POLLIN}};
    uint64_t look_usec = now_usec() + LEAST_LOOK_PAUSE_USEC;
    for (;;) {
        uint64_t wait_usec =
            less_by(MIN(MIN(deadline_usec, watch->end_usec), look_usec), now_usec());
        poll(fds, LENGTH(fds), (int)howmany(wait_usec, MSEC));
        if (fds[0].revents || is_told_to_end(watch))
            return 0;
        int status = 0;
        if (waitpid(pid, &status, WNOHANG) == pid)
            return judge_status(watch, what, status);
        read_output(watch);

        uint64_t now = now_usec();
        if (now >= watch->end_usec)
            return TRIAL_OUT_OF_TIME;
        if (now >= deadline_usec)
            return TRIAL_TOO_LONG;
        if (now < look_usec)
            continue;
        uint64_t bytes = family_usage().written_bytes + family_running_written_bytes();
        if (bytes > watch->order->write_bytes)
            return TRIAL_OUT_OF_WRITES;
        look_usec = now + MAX(LOOK_PAUSE_FACTOR * (now_usec() - now), LEAST_LOOK_PAUSE_USEC);
    }
}

/* So that one run's writes do not slow the next. */
static void write_back(const Watch *watch, uint64_t written_bytes) {
    if (written_bytes >= MIB)
        cold_write_back(watch->recipe->directory);
}

static TrialEnd prepare(const Watch *watch) {
    if (!watch->recipe->prepare)
        return TRIAL_FINISHED;
    char *line = words_fill_in(watch->recipe->prepare, watch->order->setting, FILL_FOR_SHELL);
    char *words[] = {(char[]){"/bin/sh"}, (char[]){"-c"}, line, NULL};
    TrialEnd end = run_program(watch, "--prepare", words, UINT64_MAX);
    free(line);
    drain_output(watch);
    if (end == TRIAL_FINISHED)
        write_back(watch, family_usage().written_bytes);
    return end;
}

static TrialEnd run_timed(const Watch *watch) {
    RunReport *report = watch->report;
    TrialOutcome *outcome = &report->outcome;
    CLEANUP(string_list_clear) StringList words = {0};
    FOR_EACH(word, watch->recipe->words)
        *LIST_ADD(words) = words_fill_in(*word, watch->order->setting, FILL_PLAIN);
    *LIST_ADD(words) = NULL;

    report->output = (Output){.pattern = watch->recipe->pattern};
    Usage before = family_usage();
    uint64_t start_usec = now_usec();
    TrialEnd end = run_program(watch, "it", words.items, start_usec + watch->order->run_usec);
    outcome->run_usec = now_usec() - start_usec;
    family_end(report->group);
    report->group = 0;
    drain_output(watch);
    Usage after = family_usage();
    outcome->read_bytes = after.read_bytes - before.read_bytes;
    outcome->written_bytes = after.written_bytes - before.written_bytes;
    outcome->score = report->output.score;
    if (end != TRIAL_FINISHED || !watch->recipe->pattern || outcome->score > 0)
        return end;
    TEXT_SET(outcome->failure, report->output.has_score ? "its score is not above 0"
                                                        : "it printed no score that matches");
    return TRIAL_FAILED;
}

static int run_steps(const Watch *watch, int journal, Error *error) {
    TrialOutcome *outcome = &watch->report->outcome;
    const TrialOrder *order = watch->order;
    int r = journal < 0 ? 0 : queue_apply(journal, &order->device, order->setting, error);
    if (r == -ERANGE) {
        outcome->end = TRIAL_FAILED;
        TEXT_SET(outcome->failure, error->message);
        return 0;
    }
    if (r < 0)
        return r;
    outcome->end = prepare(watch);
    if (outcome->end != TRIAL_FINISHED)
        return 0;
    FOR_EACH(path, watch->recipe->cold_paths) {
        r = cold_evict(*path, error);
        if (r < 0)
            return r;
    }
    outcome->end = run_timed(watch);
    return 0;
}

static int set_up(Watch *watch, Error *error) {
    sigset_t handled;
    sigemptyset(&handled);
    static const int numbers[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    for (size_t i = 0; i < LENGTH(numbers); i++)
        sigaddset(&handled, numbers[i]);
    sigprocmask(SIG_BLOCK, &handled, NULL);
    watch->signals = signalfd(-1, &handled, SFD_NONBLOCK | SFD_CLOEXEC);
    /* In a session of its own, it is spared whatever is sent to tunectl's group. */
    if (watch->signals < 0 || setsid() < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 ||
        prctl(PR_SET_NAME, "aiotune-run") < 0 || pipe2(watch->output, O_CLOEXEC) < 0 ||
        fcntl(watch->output[0], F_SETFL, O_NONBLOCK) < 0)
        return fail(error, EIO, "cannot set up a run: %s", strerror(errno));
    words_set_environment(watch->order->setting);
    return 0;
}

static int supervise(Watch *watch, Error *error) {
    uint64_t start_usec = now_usec();
    watch->end_usec = start_usec + watch->order->total_usec;
    int r = set_up(watch, error);
    if (r < 0)
        return r;
    AUTO_CLOSE int journal = -1;
    if (drive_knobs_first(watch->order->setting.knobs)) {
        journal = queue_lock(&watch->order->device, error);
        if (journal < 0)
            return journal;
    }

    TrialOutcome *outcome = &watch->report->outcome;
    r = run_steps(watch, journal, error);
    family_end(watch->report->group);
    watch->report->group = 0;
    int restored = journal < 0 ? 0 : queue_restore(journal, error);
    Usage usage = family_usage();
    if (outcome->end)
        write_back(watch, outcome->written_bytes);
    outcome->total_read_bytes = usage.read_bytes;
    outcome->total_written_bytes = usage.written_bytes;
    outcome->total_usec = now_usec() - start_usec;
    return restored < 0 ? restored : r;
}

int supervisor_start(const Recipe *recipe, const TrialOrder *order, Supervisor *ret, Error *error) {
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return fail(error, EIO, "cannot start a run: %s", strerror(errno));
    AUTO_CLOSE int ours = pair[0];
    AUTO_CLOSE int theirs = pair[1];
    RunReport *report =
        mmap(NULL, sizeof *report, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (report == MAP_FAILED)
        out_of_memory();
    report->outcome.number = order->number;

    pid_t pid = fork();
    if (pid < 0) {
        int code = errno;
        munmap(report, sizeof *report);
        return fail(error, EIO, "cannot start a run: %s", strerror(code));
    }
    if (pid == 0) {
        close(ours);
        Watch watch = {.recipe = recipe, .order = order, .report = report, .lifeline = theirs};
        report->result = supervise(&watch, &report->error);
        report->is_complete = true;
        _exit(EXIT_SUCCESS);
    }
    *ret = (Supervisor){.pid = pid, .lifeline = take_fd(&ours), .order = order, .report = report};
    return 0;
}

static int clear_up_after_killed(const Supervisor *supervisor, Error *error) {
    if (supervisor->report->group > 0)
        kill(-supervisor->report->group, SIGKILL);
    int r = drive_knobs_first(supervisor->order->setting.knobs) ? queue_restore_all(error) : 0;
    return r < 0 ? r : fail(error, EIO, "the process that watched the run was killed");
}

int supervisor_finish(Supervisor *supervisor, TrialOutcome *ret, char ret_tail[TAIL_SIZE],
                      Error *error) {
    RunReport *report = supervisor->report;
    close_indirect(&supervisor->lifeline);
    TEMP_FAILURE_RETRY(waitpid(supervisor->pid, NULL, 0));
    *error = report->error;
    int r = report->is_complete ? report->result : clear_up_after_killed(supervisor, error);
    *ret = report->outcome;
    text_copy(ret_tail, TAIL_SIZE, report->output.tail);
    munmap(report, sizeof *report);
    return r;
}
