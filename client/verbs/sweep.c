#include "client/calls/follow.h"
#include "client/cli/consumers.h"
#include "client/cli/mount_name.h"

static const Option options[] = {
    {"time", "TIME", "take at most this long in all (20s for a transfer)"},
    {"max-write", "SIZE", "write at most this much in all (4G for each rank)"},
    {"unless-held", NULL, "under a hold, exit 6 and queue nothing, instead of waiting"},
    {0},
};

/* NULL if the options leave it open. */
static const Consumer *typed_consumer(const Arguments *typed) {
    if (option_text(typed, "for"))
        return consumer_find(option_text(typed, "for"));
    FOR_EACH_CONSUMER(consumer)
        if (option_first_given(typed, consumer->options))
            return consumer;
    return option_text(typed, "io-size") ? consumers[0] : NULL;
}

static bool is_displaced(const Arguments *typed, const Option *option) {
    FOR_EACH(given, typed->given)
        if (streq(given->option->name, option->name) ||
            streq(given->option->name, option->rival ?: "") ||
            streq(given->option->rival ?: "", option->name))
            return true;
    bool is_grid = option_text(typed, "exhaustive") || option_text(typed, "sweep-config");
    if (streq(option->name, "sustained"))
        return is_grid || option_text(typed, "together");
    /* Grids and sustained sweeps have larger budgets of their own. */
    bool is_budget = streq(option->name, "time") || streq(option->name, "max-write");
    return is_budget && (is_grid || option_text(typed, "sustained"));
}

/* Exact, unlike the rounded sizes that are printed elsewhere. */
static void add_size(StringList *words, const char *name, uintmax_t bytes) {
    if (bytes % MIB)
        strings_add(words, PATH("--%s=%ju", name, bytes));
    else if (bytes)
        strings_add(words, PATH("--%s=%juM", name, bytes / MIB));
}

static void list_section(const Mount *mount, StringList *words) {
    const WorkloadOptions *workload = &mount->workload;
    if (workload->consumer[0] && mount->job_options.n == 0)
        strings_add(words, PATH("--for=%s", workload->consumer));
    if (workload->ranks && mount->job_options.n == 0)
        strings_add(words, PATH("--ranks=%u", workload->ranks));
    add_size(words, "io-size", workload->io_size);
    if (workload->engine)
        strings_add(words, PATH("--engine=%s", engine_names[workload->engine]));
    if (workload->read == TRISTATE_NO)
        strings_add(words, "--no-read");
    if (workload->write == TRISTATE_NO)
        strings_add(words, "--no-write");
    if (workload->mode == MODE_SUSTAINED)
        strings_add(words, "--sustained");
    if (mount->time_usec % SEC)
        strings_add(words, PATH("--time=%jums", (uintmax_t)(mount->time_usec / MSEC)));
    else if (mount->time_usec)
        strings_add(words, PATH("--time=%jus", (uintmax_t)(mount->time_usec / SEC)));
    add_size(words, "max-write", mount->max_write_bytes);
    FOR_EACH(word, mount->job_options)
        strings_add(words, *word);
}

/* A sweep for another consumer takes only the node's ranks, which a database does not have. */
static bool applies(const Mount *mount, const Arguments *typed, const Option *option) {
    const Consumer *configured = consumer_find(mount->workload.consumer);
    const Consumer *wanted = typed_consumer(typed);
    if (!wanted || wanted == configured)
        return true;
    return streq(option->name, "ranks") && configured && !configured->rank_noun &&
           !wanted->rank_noun;
}

/* Appends what the section adds to the command line. What was typed wins over it. */
static void mount_options_list(const Command *command, const Mount *mount, StringList *words) {
    const Arguments *typed = &command->arguments;
    CLEANUP(string_list_clear) StringList section = {0};
    list_section(mount, &section);
    FOR_EACH(word, section) {
        const char *name = *word + strlen("--");
        const Option *option = options_find(command->options, name, strcspn(name, "="));
        if (!option || (applies(mount, typed, option) && !is_displaced(typed, option)))
            strings_add(words, *word);
    }
}

/* Whether the `merged` options still describe the job of the mount's section. */
static bool mount_options_keep_job(const Mount *mount, const Arguments *typed,
                                   const Arguments *merged) {
    if (!mount_reads_files(mount))
        return false;
    const Option *own = consumer_find(mount->workload.consumer)->options;
    for (const Option *option = own; option->name; option++)
        if (!option->keeps_job && option_text(typed, option->name))
            return false;
    return option_first_given(merged, own) && !option_text(typed, "ranks") &&
           !option_text(typed, "sweep-config");
}

/* One set of options, with the files that they name. */
typedef struct SweepOptions {
    bool is_read;
    Subject subject;
    SweepFile file;
    SweepRequest request; /* It borrows from the two above, and has no paths yet. */
} SweepOptions;

/* A command has one for each directory and number of ranks. */
typedef struct Sweep {
    SweepRequest request;
    SweepReply reply;
} Sweep;

typedef LIST(Sweep) Sweeps;

static void options_done(SweepOptions *given) {
    subject_done(&given->subject);
    Grid_clear(&given->file.grid);
    free(given->file.ranks.items);
}

static void sweeps_done(Sweeps *sweeps) {
    FOR_EACH(sweep, *sweeps) {
        SweepRequest_clear(&sweep->request);
        SweepReply_clear(&sweep->reply);
    }
    free(sweeps->items);
}

/* Reads them only once, since a file may be standard input. */
static int read_options(const Command *command, const Arguments *arguments, SweepOptions *given,
                        Error *error) {
    if (given->is_read)
        return 0;
    given->is_read = true;
    SweepRequest *request = &given->request;
    const char *file = option_text(arguments, "sweep-config");
    int r = subject_read(arguments, &given->subject, error);
    if (r == 0)
        r = budget_options_read(arguments, &request->time_usec, &request->max_write_bytes, error);
    if (r == 0 && file)
        r = client_of(consumers[0])->read_sweep_file(file, &given->file, error);
    if (r < 0)
        return r;
    TEXT_SET(request->label, command->label);
    request->workload = given->subject.workload;
    request->inputs = given->subject.inputs;
    request->exhaustive = option_text(arguments, "exhaustive");
    request->unless_held = option_text(arguments, "unless-held");
    request->grid = given->file.grid;
    request->paths.n =
        request->workload.mode == MODE_TOGETHER ? MAX(command->arguments.operands.n, 1U) : 1;
    return sweep_request_workload(request, &(Workload){0}, error);
}

/* Reads the `words` of a mount's section, and then what was typed. */
static int read_merged(const Command *command, Mount *mount, const StringList *words,
                       SweepOptions *given, Error *error) {
    CLEANUP(arguments_done) Arguments merged = {0};
    int r = arguments_add_words(&merged, words, command->options, error);
    if (r < 0)
        return r;
    FOR_EACH(option, command->arguments.given)
        *LIST_ADD(merged.given) = *option;

    char text[PATH_MAX] = "";
    FOR_EACH(word, *words)
        TEXT_APPEND(text, " %s", *word);
    notice("%s is %s, and its configuration adds%s", mount->name, mount->path, text);
    if (mount_options_keep_job(mount, &command->arguments, &merged))
        given->request.section = mount->name;
    return read_options(command, &merged, given, error);
}

/* Gives each directory's path, and its mount if it was given by that one's name, or else zeros. */
static int find_directories(Command *command, SweepOptions *typed, StringList *paths,
                            MountList *mounts, Error *error) {
    char of_job[PATH_MAX];
    int r = 0;
    if (command->arguments.operands.n == 0) {
        r = read_options(command, &command->arguments, typed, error);
        if (r == 0)
            r = subject_directory(&typed->subject,
                                  "sweep needs DIR, as in \"tunectl sweep /mnt/nvme\"", of_job,
                                  error);
    }
    for (size_t i = 0; r == 0 && i < MAX(command->arguments.operands.n, 1U); i++) {
        char path[PATH_MAX];
        r = resolve_directory_or_mount(&command->link, command_operand(command, i) ?: of_job,
                                       "sweep", path, LIST_ADD(*mounts), error);
        if (r == 0)
            strings_add(paths, path);
    }
    /* Wrong usage is reported before a directory that is missing. */
    int usage = r < 0 ? read_options(command, &command->arguments, typed, error) : 0;
    return usage < 0 ? usage : r;
}

static void add_sweeps(Sweeps *sweeps, SweepOptions *given, char **paths) {
    SweepRequest request = given->request;
    request.paths.items = paths;
    /* --ranks overrides the sweep file's numbers of ranks. */
    NumberList ranks = given->file.ranks;
    if (request.workload.ranks || ranks.n == 0)
        ranks = (NumberList){.items = &given->request.workload.ranks, .n = 1};
    FOR_EACH(count, ranks) {
        request.workload.ranks = *count;
        must_succeed(schema_copy(&SweepRequest_schema, &request, &LIST_ADD(*sweeps)->request));
    }
}

static int read_sweeps(Command *command, Sweeps *sweeps, Error *error) {
    CLEANUP(options_done) SweepOptions typed = {0};
    CLEANUP(string_list_clear) StringList paths = {0};
    SCOPED(MountList) named = {0};
    int r = find_directories(command, &typed, &paths, &named, error);
    for (size_t i = 0; r == 0 && i < paths.n;) {
        CLEANUP(string_list_clear) StringList words = {0};
        mount_options_list(command, &named.items[i], &words);
        CLEANUP(options_done) SweepOptions merged = {0};
        SweepOptions *given = words.n > 0 ? &merged : &typed;
        r = words.n > 0 ? read_merged(command, &named.items[i], &words, given, error)
                        : read_options(command, &command->arguments, given, error);
        if (r == 0)
            add_sweeps(sweeps, given, paths.items + i);
        /* Directories that are swept together take the options of the first. */
        i += given->request.paths.n;
    }
    return r;
}

static int plan_all(Command *command, const Sweeps *sweeps, bool print, Error *error) {
    AUTO_JSON json_object *plans = json_object_new_array();
    FOR_EACH(sweep, *sweeps) {
        SCOPED(PlanReply) reply = {0};
        int r = CALL(&command->link, PlanSweep, &sweep->request, &reply, error);
        if (r < 0)
            return r;
        json_append(plans, &Plan_schema, &reply.plan);
        if (print) {
            doc_draw(&command->doc);
            plan_describe(&command->doc, &sweep->request.paths, &reply.plan);
        }
    }
    if (print)
        print_json_list(command, plans, "plans", false);
    return 0;
}

static int submit_all(Command *command, Sweeps *sweeps, Error *error) {
    FOR_EACH(sweep, *sweeps) {
        int r = CALL(&command->link, Sweep, &sweep->request, &sweep->reply, error);
        if (r < 0)
            return r;
        if (sweep->reply.joined)
            notice("joining job %ju, which is the same sweep", (uintmax_t)sweep->reply.job.id);
        FOR_EACH(note, sweep->reply.notes)
            notice("%s", *note);
    }
    return 0;
}

static void print_jobs(Command *command, const Sweeps *sweeps) {
    AUTO_JSON json_object *jobs = json_object_new_array();
    command->doc.compact = true;
    FOR_EACH(sweep, *sweeps) {
        doc_paragraph(&command->doc, "%ju", (uintmax_t)sweep->reply.job.id);
        json_append(jobs, &Job_schema, &sweep->reply.job);
    }
    print_json_list(command, jobs, "jobs", false);
}

/* Cancels what this command started, from the last, so that none begins as another stops. */
static int give_up(Command *command, const Sweeps *sweeps, size_t first, Error *error) {
    for (size_t i = sweeps->n; i-- > first;) {
        const SweepReply *submitted = &sweeps->items[i].reply;
        if (submitted->joined)
            continue;
        int r = follow_cancel(command, submitted->job.id, error);
        if (r != -EINTR)
            return r;
    }
    return -EINTR;
}

/* One directory's failure does not cost the others their results. */
static int wait_for_all(Command *command, const Sweeps *sweeps, Error *error) {
    SCOPED(RunList) found = {0};
    int result = 0;
    for (size_t i = 0; i < sweeps->n; i++) {
        SCOPED(Job) job = {0};
        int r = follow_job(command, sweeps->items[i].reply.job.id, false, &job, error);
        if (r == -EINTR)
            return give_up(command, sweeps, i, error);
        if (r < 0)
            return r;
        r = collect_runs(command, &job, &found, error);
        if (r < 0 && i + 1 < sweeps->n)
            notice("%s", error->message);
        else if (r == 0 && result < 0)
            error_format(error, "not every sweep succeeded");
        result = MIN(result, r);
    }
    if (found.n > 0)
        print_runs(command, &found, sweeps->n > 1);
    return result;
}

static int run(Command *command, Error *error) {
    CLEANUP(sweeps_done) Sweeps sweeps = {0};
    bool dry = option_text(&command->arguments, "dry-run");
    bool wait = !option_text(&command->arguments, "no-wait");
    int r = read_sweeps(command, &sweeps, error);
    /* Nothing is queued unless all of it can be. */
    if (r == 0 && (dry || sweeps.n > 1))
        r = plan_all(command, &sweeps, dry, error);
    if (r < 0 || dry)
        return r;
    if (wait)
        follow_catch_interrupt();
    r = submit_all(command, &sweeps, error);
    if (r < 0)
        return r;
    if (wait)
        return wait_for_all(command, &sweeps, error);
    print_jobs(command, &sweeps);
    return EXIT_DONE;
}

const Verb sweep_verb = {
    .name = "sweep",
    .operands = "[DIR...]",
    .summary = "Measure a drive, and recommend its I/O settings",
    .details =
        "It uses unnamed scratch files in DIR, and touches nothing else there. For a mount's name "
        "in place of DIR, it takes the options that you leave out from that mount's configuration. "
        "Sizes such as 128K and 1.5G are powers of 1024. Grids and --sustained have larger "
        "budgets, which --dry-run shows. Ctrl-C cancels a job that this command started.",
    .example = "tunectl sweep /mnt/nvme --ranks 8",
    .most_operands = MAX_PATHS,
    .options = {options, job_options, label_options, workload_options},
    .takes_consumers = true,
    .run = run,
};
