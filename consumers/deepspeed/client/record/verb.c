/* tunectl record: watches a job until it has seen the step, and writes that down. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "client/cli/output.h"
#include "consumers/deepspeed/client/client.h"
#include "consumers/deepspeed/client/record/recording.h"
#include "consumers/deepspeed/client/record/repeats.h"
#include "consumers/deepspeed/client/record/watch.h"
#include "proto/json.h"

#define RECORDING_PATTERN "^[{]\n *\"format\": *\"" RECORDING_FORMAT "\",.*[}]\n$"
#define RECORDING_NOUN "a recording of tunectl record"

#define LOOK_USEC (250 * MSEC)
#define PROGRESS_USEC (15 * SEC)

/* Nothing tells when a job that we did not start has ended. It counts as over after this long with
 * no transfer; or once its step is known, after a few steps' time. */
#define IDLE_USEC (10 * MINUTE)
#define KNOWN_IDLE_USEC (10 * SEC)
enum { IDLE_STEPS = 3 };

/* The command has this long to end after SIGTERM. */
#define GRACE_USEC (30 * SEC)

static const Option options[] = {
    {"output", "FILE", "write the recording to this file, which must be new or an earlier one"},
    {"time", "TIME", "watch for at most this long"},
    {0},
};

typedef struct Session {
    Command *command;
    const char *directory;
    Watch *watch;
    int signal_fd;
    sigset_t old_mask;
    pid_t child; /* It leads a process group. 0 if we started none. */

    uint64_t deadline_usec; /* 0 without --time. */
    uint64_t event_usec, looked_usec, told_usec;
    uint32_t told_steps;
    char ending[128]; /* Why the watch ended, as the start of a sentence. */
} Session;

/* The slowest rank's. */
typedef struct Seen {
    size_t transfers;
    Repeats repeats;
} Seen;

static Seen look(const Session *session) {
    Seen seen = {0};
    FOR_EACH(log, *watch_logs(session->watch)) {
        if ((*log)->transfers.n == 0)
            continue;
        Repeats repeats = repeats_find(*log);
        if (seen.transfers == 0 || repeats.steps < seen.repeats.steps)
            seen.repeats = repeats;
        seen.transfers += (*log)->transfers.n;
    }
    return seen;
}

static void show_progress(Session *session, Seen seen, uint64_t now) {
    bool has_news = (seen.repeats.steps > 0) != (session->told_steps > 0);
    if (!has_news && now < session->told_usec + PROGRESS_USEC)
        return;
    session->told_usec = now;
    session->told_steps = seen.repeats.steps;
    if (seen.transfers == 0)
        notice("no swap file has been moved yet");
    else if (seen.repeats.steps == 0)
        notice("%zu files moved so far; waiting for a step to repeat", seen.transfers);
    else
        notice("%u steps of %s were alike so far", seen.repeats.steps,
               DURATION_TEXT(seen.repeats.usec));
}

static bool is_over(Session *session, uint64_t now) {
    Seen seen = look(session);
    show_progress(session, seen, now);
    uint64_t idle_usec =
        seen.repeats.steps > 0 ? KNOWN_IDLE_USEC + IDLE_STEPS * seen.repeats.usec : IDLE_USEC;
    bool may_idle = session->child || (session->deadline_usec && seen.repeats.steps == 0);
    if (session->deadline_usec && now >= session->deadline_usec)
        TEXT_SET(session->ending, "--time ran out");
    else if (!may_idle && now >= session->event_usec + idle_usec)
        TEXT_APPEND(session->ending, "nothing happened for %s", DURATION_TEXT(idle_usec));
    return session->ending[0] || seen.repeats.is_enough;
}

/* It leaves the child a zombie, so that the id of its group cannot be used again. */
static bool child_has_ended(const Session *session, siginfo_t *ret) {
    *ret = (siginfo_t){0};
    return waitid(P_PID, (id_t)session->child, ret, WEXITED | WNOHANG | WNOWAIT) < 0 || ret->si_pid;
}

static void take_signal(Session *session) {
    struct signalfd_siginfo signal;
    siginfo_t child;
    if (read(session->signal_fd, &signal, sizeof signal) != sizeof signal)
        return;
    if (signal.ssi_signo != SIGCHLD)
        TEXT_SET(session->ending, "the watch was interrupted");
    else if (session->child && child_has_ended(session, &child))
        TEXT_APPEND(session->ending, "the command %s %d",
                    child.si_code == CLD_EXITED ? "exited with status" : "was killed by signal",
                    child.si_status);
    session->command->interrupted |= signal.ssi_signo == SIGINT;
}

static int watch_until_over(Session *session, Error *error) {
    session->event_usec = session->told_usec = now_usec();
    for (;;) {
        struct pollfd fds[] = {{watch_fd(session->watch), POLLIN}, {session->signal_fd, POLLIN}};
        poll(fds, LENGTH(fds), LOOK_USEC / MSEC);
        int r = watch_read(session->watch, error);
        if (r < 0)
            return r;
        uint64_t now = now_usec();
        /* All that the job did before it ended is read first. */
        if (r == 0 && fds[1].revents)
            take_signal(session);
        if (r > 0)
            session->event_usec = now;
        if (session->ending[0])
            return 0;
        if (now < session->looked_usec + LOOK_USEC)
            continue;
        session->looked_usec = now;
        if (is_over(session, now))
            return 0;
    }
}

static int start_command(Session *session, Error *error) {
    const Command *command = session->command;
    AUTO_FREE char **words = must(calloc(command->program.n + 1, sizeof *words));
    memcpy(words, command->program.items, command->program.n * sizeof *words);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    posix_spawnattr_setsigmask(&attributes, &session->old_mask);
    /* A group in the background is stopped if it reads the terminal, and stdout is for results. */
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (isatty(STDIN_FILENO))
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    pid_t child = 0;
    int r = posix_spawnp(&child, words[0], &actions, &attributes, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    if (r != 0)
        return fail(error, EIO, "cannot run %s: %s", words[0], strerror(r));
    session->child = child;
    return 0;
}

static void end_command(Session *session) {
    siginfo_t child;
    if (!child_has_ended(session, &child))
        notice("ending the command");
    kill(-session->child, SIGTERM);
    for (uint64_t end = now_usec() + GRACE_USEC;
         !child_has_ended(session, &child) && now_usec() < end;)
        usleep(20 * MSEC);
    kill(-session->child, SIGKILL);
    waitpid(session->child, NULL, 0);
}

static void session_done(Session *session) {
    if (session->child)
        end_command(session);
    watch_free(session->watch);
    if (session->signal_fd < 0)
        return;
    close(session->signal_fd);
    sigprocmask(SIG_SETMASK, &session->old_mask, NULL);
}

static int session_start(Session *session, Error *error) {
    bool has_command = session->command->program.n > 0;
    /* DeepSpeed would make it, and then the first of its files could be missed. */
    int r = has_command ? directory_make(session->directory, 0755) : 0;
    if (r < 0)
        return fail(error, r, "cannot make %s: %s", session->directory, strerror(-r));
    r = watch_open(session->directory, has_command, &session->watch, error);
    if (r < 0)
        return r;
    sigset_t signals;
    sigemptyset(&signals);
    for (const int *number = (const int[]){SIGINT, SIGTERM, SIGHUP, SIGCHLD, 0}; *number; number++)
        sigaddset(&signals, *number);
    session->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (session->signal_fd < 0)
        return fail_errno(error);
    sigprocmask(SIG_BLOCK, &signals, &session->old_mask);
    notice("watching %s", session->directory);
    return has_command ? start_command(session, error) : 0;
}

static int record(Command *command, Recording *ret, Error *error) {
    CLEANUP(session_done)
    Session session = {
        .command = command, .directory = command_operand(command, 0), .signal_fd = -1};
    uint64_t time_usec = 0;
    int r = option_duration(&command->arguments, "time", MIN_TIME_USEC, MAX_TIME_USEC, &time_usec,
                            error);
    session.deadline_usec = time_usec ? now_usec() + time_usec : 0;
    if (r == 0)
        r = session_start(&session, error);
    if (r == 0)
        r = watch_until_over(&session, error);
    if (r < 0)
        return r;
    if (look(&session).transfers == 0)
        return fail(error, EIO,
                    "%s, and the job swapped nothing in %s; name the nvme_path of a ZeRO stage 3 "
                    "config that offloads to NVMe",
                    session.ending, session.directory);
    r = recording_make(watch_logs(session.watch), ret, error);
    if (r == -ENODATA)
        return fail(
            error, EIO,
            "%s, and the run was too short: %s. It takes three steps in which no checkpoint "
            "is saved",
            session.ending, error->message);
    return r;
}

/* A recording takes minutes, so a file that would be refused is refused first. */
static int check_output(const char *path, Error *error) {
    CLEANUP(output_file_done) OutputFile file = OUTPUT_FILE_NONE;
    int r = output_file_open(path, &file, error);
    if (r < 0)
        return r;
    if (file.text && !text_matches(file.text, RECORDING_PATTERN))
        return fail(error, EEXIST,
                    "%s is not " RECORDING_NOUN ", so it is left as it is; name another file",
                    path);
    if (!file.text && access(file.place.path, W_OK) < 0 &&
        faccessat(file.place.directory_fd, ".", W_OK, 0) < 0)
        return fail(error, errno, "cannot write %s: %s", path, strerror(errno));
    return 0;
}

static void describe(Document *doc, const Recording *recording, const char *path) {
    const RecordedTotals *step = &recording->step;
    size_t ranks = 0;
    FOR_EACH(rank, recording->ranks)
        ranks += rank->ranks.n;
    doc_fact(doc, "Step", "reads %s and writes %s, on %zu rank%s; %u steps were alike",
             SIZE_TEXT(step->read_bytes), SIZE_TEXT(step->written_bytes), ranks, PLURAL(ranks),
             recording->steps_seen);
    doc_fact(doc, "Time", "%s, with files in flight for %.0f%% of it",
             DURATION_TEXT((uint64_t)(step->seconds * SEC)), 100 * step->io_share);
    doc_paragraph(doc, "Give --job %s wherever --model is taken.", QUOTED(path));
}

static int run(Command *command, Error *error) {
    const char *path = output_path(&command->arguments);
    if (!option_text(&command->arguments, "output"))
        return fail(error, EINVAL, "record needs --output FILE, or - for stdout");
    SCOPED(Recording) recording = {0};
    int r = path ? check_output(path, error) : 0;
    if (r == 0)
        r = record(command, &recording, error);
    if (r < 0)
        return r;
    CLEANUP(draft_done) Draft draft = {0};
    AUTO_JSON json_object *object = must(schema_encode(&Recording_schema, &recording));
    fprintf(draft_open(&draft), "%s\n", must(json_pretty(object)));
    r = draft_deliver(&draft, path, RECORDING_NOUN, RECORDING_PATTERN, error);
    if (r < 0 || !path)
        return MIN(r, 0);
    describe(&command->doc, &recording, path);
    print_json(command, &Recording_schema, &recording);
    return EXIT_DONE;
}

const Verb record_verb = {
    .name = "record",
    .operands = "DIR [-- COMMAND...]",
    .summary = "Record the step of a running DeepSpeed job",
    .details =
        "DIR is the job's nvme_path. It watches a job that is running, or starts COMMAND and "
        "ends that once it has seen enough steps. It needs no daemon and no privilege, and "
        "the recording holds no data and no paths.",
    .example = "tunectl record /mnt/nvme --output job.json -- deepspeed train.py",
    .least_operands = 1,
    .most_operands = 1,
    .runs_program = true,
    .options = {options},
    .run = run,
};
