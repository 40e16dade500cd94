#include "consumers/command/client/session.h"

#include <signal.h>

#include "client/calls/follow.h"
#include "consumers/command/client/queue.h"

/* Beyond these, a mishap gets one line and no output; and then only a count. */
enum { MOST_OUTPUTS = 3, MOST_MISHAPS = 8 };

/* Of a failed run's output, and of one that was stopped. */
enum { TAIL_LINES = 6, STOPPED_LINES = 2, LINE_SIZE = 240 };

const Option run_options[] = {
    {"cold", "PATH", "evict this file or folder from the page cache before each run; repeatable"},
    {"prepare", "COMMAND", "run this line with sh before each run, and do not time it"},
    {0},
};

int session_read(const Command *command, const char *directory, Session *session, Error *error) {
    Recipe *recipe = &session->recipe;
    recipe->words.items = command->program.items;
    recipe->words.n = command->program.n;
    recipe->prepare = option_text(&command->arguments, "prepare");
    recipe->directory = directory;
    session->link.socket = command->link.socket;
    FOR_EACH(given, command->arguments.given) {
        if (!streq(given->option->name, "cold"))
            continue;
        /* The preparation may be what makes it. */
        if (!recipe->prepare && eaccess(given->value, R_OK) < 0)
            return fail(error, EINVAL, "--cold: cannot read %s: %s", given->value, strerror(errno));
        strings_add(&recipe->cold_paths, given->value);
    }
    return 0;
}

void session_done(Session *session) {
    string_list_clear(&session->recipe.cold_paths);
    link_close(&session->link);
    close_indirect(&session->guard);
    free(session->mishaps.items);
    setting_list_clear(&session->finished);
}

int session_check_rights(const KnobSet *knobs, Error *error) {
    const char *name = drive_knobs_first(knobs);
    if (!name || geteuid() == 0)
        return 0;
    return fail(error, EPERM,
                "%s is the drive's own setting, and only root may change it; run this as root, or "
                "leave that knob out",
                name);
}

static Mishap *find_mishap(const Session *session, Setting setting) {
    FOR_EACH(mishap, session->mishaps)
        if (setting_equal(mishap->setting, setting))
            return mishap;
    return NULL;
}

static bool has_finished(const Session *session, Setting setting) {
    FOR_EACH(finished, session->finished)
        if (setting_equal(*finished, setting))
            return true;
    return false;
}

static void remember(Session *session, const TrialOrder *order, const TrialOutcome *outcome,
                     const char *tail) {
    Mishap *mishap = find_mishap(session, order->setting);
    if (outcome->end == TRIAL_FINISHED) {
        if (!has_finished(session, order->setting))
            *LIST_ADD(session->finished) = order->setting;
        if (mishap)
            *mishap = session->mishaps.items[--session->mishaps.n];
        return;
    }
    bool has_lost_once = outcome->end == TRIAL_TOO_LONG && order->only_loses &&
                         has_finished(session, order->setting);
    if (has_lost_once || (outcome->end != TRIAL_FAILED && outcome->end != TRIAL_TOO_LONG))
        return;
    mishap = mishap ?: LIST_ADD(session->mishaps);
    *mishap = (Mishap){.setting = order->setting, .end = outcome->end};
    TEXT_SET(mishap->tail, tail);
    if (outcome->end == TRIAL_FAILED)
        TEXT_SET(mishap->reason, outcome->failure);
    else
        TEXT_APPEND(mishap->reason, "it %s, and was stopped after %s",
                    order->only_loses ? "hung or was far slower than the leader" : "hung",
                    DURATION_TEXT(order->run_usec));
}

static int get_ready(Session *session, const KnobSet *knobs, Error *error) {
    if (!knobs->is_declared || (session->knobs && knobs != session->knobs))
        return fail(error, EPROTO, "the daemon asked for a run with other knobs than the job's");
    int r = session_check_rights(knobs, error);
    if (r < 0 || session->guard >= 0 || !drive_knobs_first(knobs))
        return r;
    session->guard = queue_start_guard(error);
    return MIN(session->guard, 0);
}

/* -ECONNRESET if the daemon is gone, so that the follower waits for it to come back. */
static int send_outcome(Session *session, const TrialReply *reply, Error *error) {
    int r = CALL(&session->link, FinishTrial, reply, &(Nothing){0}, error);
    if (r == -ECONNRESET) {
        /* This connection may date from before a restart. */
        link_close(&session->link);
        r = CALL(&session->link, FinishTrial, reply, &(Nothing){0}, error);
    }
    return r == -ECONNREFUSED ? -ECONNRESET : r;
}

static int run_order(void *state, const Job *job, Follower *follower, Error *error) {
    Session *session = state;
    const TrialOrder *order = &job->progress.order;
    int waited = follower_wait(follower, -1);
    if (waited <= 0)
        return waited;
    Supervisor supervisor;
    int r = get_ready(session, order->setting.knobs, error);
    if (r == 0)
        r = supervisor_start(&session->recipe, order, &supervisor, error);
    if (r < 0)
        return r;

    waited = follower_wait(follower, supervisor.lifeline);
    TrialReply reply = {.job = job->id};
    char tail[TAIL_SIZE];
    r = supervisor_finish(&supervisor, &reply.outcome, tail, error);
    if (r < 0 || waited <= 0)
        return r < 0 ? r : waited;
    if (!reply.outcome.end)
        return fail(error, EIO, "the run was stopped by a signal");
    remember(session, order, &reply.outcome, tail);
    return send_outcome(session, &reply, error);
}

static void print_tail(const char *tail, size_t most_lines) {
    char text[TAIL_SIZE];
    TEXT_SET(text, tail);
    const char *lines[TAIL_LINES] = {0};
    size_t n = 0;
    char *rest = NULL;
    for (char *line = strtok_r(text, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest))
        lines[n++ % TAIL_LINES] = line;
    for (size_t i = less_by(n, most_lines); i < n; i++)
        fprintf(stderr, "  | %s\n",
                text_printable(lines[i % TAIL_LINES], (char[LINE_SIZE]){0}, LINE_SIZE));
}

static int compare_mishaps(const void *a, const void *b) {
    const Mishap *left = a;
    const Mishap *right = b;
    return COMPARE(left->end, right->end)
               ?: memcmp(left->setting.values, right->setting.values, sizeof left->setting.values);
}

/* Failures come before slow runs. */
static void report_mishaps(Session *session) {
    Mishap *mishaps = session->mishaps.items;
    size_t n = session->mishaps.n;
    if (n > 1)
        qsort(mishaps, n, sizeof *mishaps, compare_mishaps);
    size_t outputs = 0;
    for (size_t i = 0; i < MIN(n, (size_t)MOST_MISHAPS); i++) {
        notice("ruled out %s: %s", SETTING_TEXT(mishaps[i].setting), mishaps[i].reason);
        bool is_new =
            mishaps[i].tail[0] && (i == 0 || !streq(mishaps[i].tail, mishaps[i - 1].tail));
        if (is_new && outputs++ < MOST_OUTPUTS)
            print_tail(mishaps[i].tail,
                       mishaps[i].end == TRIAL_FAILED ? TAIL_LINES : STOPPED_LINES);
    }
    if (n > MOST_MISHAPS)
        notice("ruled out %zu more, which --json lists", n - MOST_MISHAPS);
}

int session_attend(Session *session, Command *command, uint64_t job, Job *ret, Error *error) {
    /* Whoever started us may have ignored it, and then no child could be waited for. */
    signal(SIGCHLD, SIG_DFL);
    int r = follow_and_attend(command, job, (Attendant){run_order, session}, ret, error);
    report_mishaps(session);
    return r;
}
