/* tunectl tune, and the check of a tuned command. */
#include "client/calls/follow.h"
#include "client/cli/consumers.h"
#include "client/cli/mount_name.h"
#include "consumers/command/client/cold.h"
#include "consumers/command/client/formats.h"
#include "consumers/command/client/queue.h"
#include "consumers/command/client/session.h"
#include "consumers/command/consumer.h"
#include "proto/declared_knobs.h"

#define EXAMPLE "tunectl tune /mnt/nvme --knob N=4,1,16 --cold /mnt/nvme/data -- ./load -j {N}"

#define LEAST_RUN_TIMEOUT_USEC (10 * MSEC)

static const Option knob_options[] = {
    {"knob", "NAME=VALUES",
     "try these values, with commas between, the present one first; repeatable"},
    {"name", "NAME", "store the result under this name, for recommend --name"},
    {"maximize", "PATTERN",
     "score a run by the number that it prints, picked out by this regular expression"},
    {"minimize", "PATTERN", "the same, for a number that should be low"},
    {0},
};

static const Option limit_options[] = {
    {"time", "TIME", "take at most this long in all (about two runs for each setting, up to 1h)"},
    {"max-write", "SIZE", "let the runs write at most this much in all (16G)"},
    {"run-timeout", "TIME", "take a run to be hung after this long (10 times the longest so far)"},
    {"unless-held", NULL, "under a hold, exit 6 instead of waiting"},
    {"format", "NAME", "text, env or udev (text)"},
    {"restore", NULL,
     "only put back the drives' settings, after all of a tune's processes were killed"},
    {0},
};

typedef struct Tune {
    char directory[PATH_MAX];
    SweepRequest request; /* It borrows the directory. */
    const Format *format; /* NULL for the usual output. */
    regex_t pattern;
    Session session;
} Tune;

static void tune_done(Tune *tune) {
    if (tune->session.recipe.pattern)
        regfree(&tune->pattern);
    session_done(&tune->session);
}

/* People type spaces around commas, and those are no part of a value. */
static int declare_knob(const char *typed, char declaration[PATH_MAX], Error *error) {
    AUTO_FREE char *copy = must(strdup(typed));
    char *values = copy;
    const char *name = text_trim(strsep(&values, "="));
    if (!values || !text_trim(values)[0] || strchr(name, ','))
        return fail(error, EINVAL, "--knob: \"%s\" is not of the form NAME=V1,V2,...", typed);
    text_append(declaration, PATH_MAX, "%s%s", declaration[0] ? KNOB_SEPARATOR : "", name);
    for (char before = '='; values; before = ',')
        text_append(declaration, PATH_MAX, "%c%s", before, text_trim(strsep(&values, ",")));
    return 0;
}

static int read_knobs(const Arguments *arguments, Setting *ret, Error *error) {
    char declaration[PATH_MAX] = "";
    FOR_EACH(given, arguments->given) {
        int r =
            streq(given->option->name, "knob") ? declare_knob(given->value, declaration, error) : 0;
        if (r < 0)
            return r;
    }
    if (!declaration[0])
        return fail(error, EINVAL, "tune needs a --knob, as in \"" EXAMPLE "\"");
    const KnobSet *knobs = NULL;
    int r = knobs_declare(declaration, false, &knobs, error);
    if (r < 0)
        return fail(error, r, "--knob: %s", error->message);
    *ret = knobs_defaults(knobs);
    return 0;
}

static int read_score(const Arguments *arguments, Tune *tune, Error *error) {
    const char *highest = option_text(arguments, "maximize");
    const char *lowest = option_text(arguments, "minimize");
    ScoreKind *kind = &tune->request.inputs.command.score;
    if (highest && lowest)
        return fail(error, EINVAL, "--maximize does not go with --minimize");
    *kind = SCORE_TIME;
    if (!highest && !lowest)
        return 0;
    *kind = highest ? SCORE_HIGHEST : SCORE_LOWEST;
    const char *option = highest ? "--maximize" : "--minimize";
    const char *text = highest ?: lowest;
    if (strstr(text, "\\d"))
        return fail(error, EINVAL, "%s: a POSIX regular expression has no \\d; write [0-9]",
                    option);
    int code = regcomp(&tune->pattern, text, REG_EXTENDED);
    if (code != 0) {
        char cause[128];
        regerror(code, &tune->pattern, cause, sizeof cause);
        return fail(error, EINVAL, "%s: \"%s\" is no regular expression: %s", option, text, cause);
    }
    tune->session.recipe.pattern = &tune->pattern;
    return 0;
}

static int read_format(const Command *command, Tune *tune, Error *error) {
    static const char *const names[] = {"", "text", "env", "udev", NULL};
    static const Format *const formats[] = {NULL, NULL, &env_format, &udev_format};
    unsigned chosen = 0;
    int r = option_choice(&command->arguments, "format", names, &chosen, error);
    if (r == 0 && chosen && command->json)
        return fail(error, EINVAL, "--json does not go with --format");
    tune->format = formats[chosen];
    return r;
}

static int read_tune(Command *command, Tune *tune, Error *error) {
    const Arguments *arguments = &command->arguments;
    SweepRequest *request = &tune->request;
    CommandJob *job = &request->inputs.command;
    const char *name = option_text(arguments, "name") ?: "";
    if (command->program.n == 0)
        return fail(error, EINVAL, "tune needs DIR, and a command after --, as in \"" EXAMPLE "\"");
    TEXT_SET(job->name, name);
    TEXT_SET(request->label, command->label);
    request->unless_held = option_text(arguments, "unless-held");

    int r = read_knobs(arguments, &job->present, error);
    if (r == 0)
        r = command_check_name(name, error);
    if (r == 0)
        r = read_score(arguments, tune, error);
    if (r == 0)
        r = read_format(command, tune, error);
    if (r == 0)
        r = budget_options_read(arguments, &request->time_usec, &request->max_write_bytes, error);
    if (r == 0)
        r = option_duration(arguments, "run-timeout", LEAST_RUN_TIMEOUT_USEC, MAX_TIME_USEC,
                            &job->run_timeout_usec, error);
    if (r == 0)
        r = session_read(command, tune->directory, &tune->session, error);
    if (r == 0)
        r = session_check_rights(job->present.knobs, error);
    if (r < 0)
        return r;
    tune->session.knobs = job->present.knobs;
    return resolve_directory_or_mount(&command->link, command_operand(command, 0), "tune",
                                      tune->directory, NULL, error);
}

static json_object *json_text(const char *text) {
    AUTO_FREE char *wire = must(text_to_wire(text));
    return json_object_new_string(wire);
}

static json_object *json_values(Setting setting) {
    json_object *object = must(json_object_new_object());
    for (size_t k = 0; k < setting.knobs->n; k++) {
        const Knob *knob = &setting.knobs->items[k];
        must_succeed(
            json_add(object, knob->name, json_text(KNOB_PLAIN_TEXT(knob, setting.values[k]))));
    }
    return object;
}

/* The stored answer, with its setting as plain values, and with what only tunectl knows. */
static void print_as_json(Command *command, const Result *result, const Session *session) {
    json_object *ruled_out = must(json_object_new_array());
    FOR_EACH(mishap, session->mishaps) {
        json_object *item = must(json_object_new_object());
        must_succeed(json_add(item, "setting", json_values(mishap->setting)));
        must_succeed(json_add(item, "reason", json_text(mishap->reason)));
        must_succeed(json_add(item, "output", json_text(mishap->tail)));
        must_succeed(json_object_array_add(ruled_out, item));
    }
    json_object *object = must(schema_encode(&Result_schema, result));
    must_succeed(json_add(object, "setting", json_values(result->setting)));
    must_succeed(json_add(object, "ruled_out", ruled_out));
    print_object(command, object);
}

static void print_found(Command *command, const Tune *tune, const RunList *found) {
    const Result *result = &found->items[0].result;
    if (command->json) {
        print_as_json(command, result, &tune->session);
    } else if (tune->format) {
        tune->format->print(stdout, &(Mount){.result = *result});
        FOR_EACH(warning, result->warnings)
            notice("warning: %s", warning->message);
    } else {
        print_runs(command, found, false);
    }
}

static int restore(const Command *command, Error *error) {
    if (command->arguments.operands.n > 0)
        return fail(error, EINVAL, "--restore acts on every drive, so it takes no directory");
    if (geteuid() != 0)
        return fail(error, EPERM, "only root may change a drive's settings");
    return queue_restore_all(error);
}

static int run_tune(Command *command, Error *error) {
    if (option_text(&command->arguments, "restore"))
        return restore(command, error);
    CLEANUP(tune_done) Tune tune = {.session = SESSION_NONE};
    int r = read_tune(command, &tune, error);
    /* The worker is to see the drive as it is, and not as a killed run left it. */
    if (r == 0 && geteuid() == 0 && drive_knobs_first(tune.session.knobs))
        r = queue_restore_all(error);
    if (r < 0)
        return r;

    /* To evict files that were just made writes them, which would look like another's traffic. */
    if (tune.session.recipe.cold_paths.n > 0)
        cold_write_back(tune.directory);
    char *path = tune.directory;
    tune.request.paths = (StringList){.items = &path, .n = 1};
    SCOPED(SweepReply) reply = {0};
    follow_catch_interrupt();
    r = CALL(&command->link, Sweep, &tune.request, &reply, error);
    FOR_EACH(note, reply.notes)
        notice("%s", *note);
    SCOPED(Job) job = {0};
    SCOPED(RunList) found = {0};
    if (r == 0)
        r = session_attend(&tune.session, command, reply.job.id, &job, error);
    if (r == 0)
        r = collect_runs(command, &job, &found, error);
    if (r == 0 && found.n > 0)
        print_found(command, &tune, &found);
    return r;
}

static int attend_check(Command *command, const Job *queued, Job *ret, Error *error) {
    CLEANUP(session_done) Session session = SESSION_NONE;
    int r = session_read(command, queued->paths.items[0], &session, error);
    if (r < 0) {
        follow_cancel(command, queued->id, &(Error){0});
        return r;
    }
    return session_attend(&session, command, queued->id, ret, error);
}

static const Verb tune_verb = {
    .name = "tune",
    .operands = "DIR -- COMMAND...",
    .summary = "Find the I/O settings that make your own command fastest",
    .details =
        "It runs the command many times, as you and with no shell. {NAME} in the command becomes "
        "a knob's value, and NAME is set in its environment. A knob keeps its first value unless "
        "another is proven faster. The knobs read_ahead_kb, scheduler and nr_requests are those "
        "of DIR's drive: they need root, and are put back after each run. Others can read the "
        "knobs and the result, but the command is not stored.",
    .example = EXAMPLE,
    .most_operands = 1,
    .options = {knob_options, run_options, limit_options, label_options},
    .runs_program = true,
    .run = run_tune,
};

const ClientOps command_client = {
    .verbs = {&tune_verb},
    .formats = {&udev_format},
    .extensions = {{.verb = "check",
                    .options = {run_options},
                    .details =
                        "To check a command that you tuned, give it again after DIR and --."}},
    .attend = attend_check,
    .print_variables = command_print_variables,
    .describe = command_describe,
    .describes_reads = true,
    .advise = command_advise,
};
