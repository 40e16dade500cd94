/* bench and compare. */
#include "client/calls/answer.h"
#include "client/calls/follow.h"
#include "client/cli/mount_name.h"
#include "client/cli/side.h"

/* Adds the budgets, and the directories that the operands from `first` on name. */
static int complete_request(Command *command, size_t first, BenchRequest *request, Error *error) {
    const Arguments *arguments = &command->arguments;
    TEXT_SET(request->label, command->label);
    request->dry_run = option_text(arguments, "dry-run");
    int r = budget_options_read(arguments, &request->time_usec, &request->max_write_bytes, error);
    /* Wrong usage is reported before a wrong path. Only the number of paths matters to it. */
    BenchRequest unresolved = *request;
    unresolved.paths.n = arguments->operands.n - first;
    if (r == 0)
        r = bench_request_workload(&unresolved, &(Workload){0}, error);
    for (size_t i = first; r == 0 && i < arguments->operands.n; i++) {
        char path[PATH_MAX];
        r = resolve_directory_or_mount(&command->link, command_operand(command, i), "measure", path,
                                       NULL, error);
        if (r == 0)
            strings_add(&request->paths, path);
    }
    return r;
}

static int submit(Command *command, const BenchRequest *request, Error *error) {
    SCOPED(BenchReply) reply = {0};
    follow_catch_interrupt();
    int r = CALL(&command->link, Bench, request, &reply, error);
    if (r < 0)
        return r;
    if (!request->dry_run && !option_text(&command->arguments, "no-wait"))
        return follow_and_print(command, reply.job.id, !reply.joined, error);

    /* --format is for the study alone. */
    Document doc = command->json ? command->doc : text_document(stdout);
    if (request->dry_run) {
        print_json(command, &Plan_schema, &reply.plan);
        plan_describe(&doc, &request->paths, &reply.plan);
        return EXIT_DONE;
    }
    uintmax_t id = reply.job.id;
    print_json(command, &Job_schema, &reply.job);
    doc_paragraph(&doc, "%ju", id);
    if (!command->json)
        notice("queued job %ju; see tunectl watch %ju", id, id);
    return EXIT_DONE;
}

static const Option bench_options[] = {
    {"io-size", "SIZE", "the size of the scratch file (400M)"},
    {"engine", "NAME", "libaio or io_uring, where a kind uses one (libaio)"},
    {"sustained", NULL, "limits: measure writes once the drive's cache is full"},
    {0},
};

#define BENCH(name, summary, ...) __VA_ARGS__
#define OPTION(name, placeholder, fallback, help, ...) {name, placeholder, help " (" fallback ")"},
static const Option kind_options[] = {
#include "model/benches.def"
    {0},
};
#undef BENCH

static int bench(Command *command, Error *error) {
    const Arguments *arguments = &command->arguments;
    SCOPED(BenchRequest) request = {0};
    TEXT_SET(request.kind, arguments->operands.items[0]);
    if (streq(request.kind, KIND_COMPARE))
        return fail(error, EINVAL, "that is a verb of its own; see tunectl compare --help");
    int r = options_collect(arguments, kind_options, &request.options, error);
    if (r == 0)
        r = workload_options_read(arguments, &request.workload, error);
    if (r == 0)
        r = complete_request(command, 1, &request, error);
    return r < 0 ? r : submit(command, &request, error);
}

#define BENCH(name, summary, ...) "\n  " #name ": " summary
const Verb bench_verb = {
    .name = "bench",
    .operands = "KIND DIR",
    .summary = "Run a benchmark, and end with one sentence of advice",
    .details = "Each kind has budgets of its own, which --dry-run shows. The kinds are:"
#include "model/benches.def"
    ,
    .example = "tunectl bench limits /mnt/nvme --p99 2ms",
    .least_operands = 2,
    .most_operands = 2,
    .options = {job_options, label_options, bench_options, style_options, kind_options},
    .run = bench,
};

static const Option compare_options[] = {
    {"a", "SETTINGS", "the first side"},
    {"b", "SETTINGS", "the second side"},
    {"for", "PROFILE", "whose settings they are; the default is the first of",
     .list_values = consumer_list_names},
    {"io-size", "SIZE", "the size of one transfer, for each rank (400M)"},
    {"ranks", "N", "concurrent clients, each with a file of its own (1)"},
    {"engine", "NAME", "the engine of a side that names none (libaio)"},
    {"no-read", NULL, "writes only"},
    {"no-write", NULL, "reads only"},
    {0},
};

/* Only the daemon can tell which version is installed, and a sweep's plan says so. */
static int find_defaults(Command *command, const Subject *subject, const char *directory,
                         Setting *ret, Error *error) {
    const Consumer *consumer = consumer_find(subject->workload.consumer);
    if (!consumer->older_knobs) {
        *ret = knobs_defaults(consumer->knobs);
        return 0;
    }
    char path[PATH_MAX];
    SweepRequest request = {.paths = {.items = (char *[]){path}, .n = 1},
                            .workload = subject->workload,
                            .inputs = subject->inputs};
    SCOPED(PlanReply) reply = {0};
    int r = resolve_directory_or_mount(&command->link, directory, "measure", path, NULL, error);
    if (r == 0)
        r = CALL(&command->link, PlanSweep, &request, &reply, error);
    if (r == 0)
        *ret = reply.plan.defaults;
    return r;
}

/* A section's job answers for a consumer that was named without one, so that job is measured. */
static void adopt_job(Subject *subject, const Result *answer) {
    if (!subject->workload.consumer[0] || subject->workload.job.digest[0] ||
        !answer->workload.job.digest[0])
        return;
    subject->workload.job = answer->workload.job;
    subject->workload.ranks = answer->workload.ranks;
    Inputs_clear(&subject->inputs);
    must_succeed(schema_copy(&Inputs_schema, &answer->inputs, &subject->inputs));
}

static int read_side(Command *command, Subject *subject, const char *name, const char *directory,
                     Side *ret, Error *error) {
    static const char word[] = "recommended";
    const char *text = option_text(&command->arguments, name) ?: "";
    bool needs_answer = starts_with(text, word);
    *ret = (Side){.engine = subject->workload.engine};
    int r = find_defaults(command, subject, directory, &ret->setting, error);
    if (r < 0)
        return r;
    if (needs_answer || !text[0]) {
        SCOPED(Result) found = {0};
        r = answer_get(command, directory, subject, &found, error);
        if (r < 0 && (needs_answer || r != -ENODATA))
            return r;
        if (r == 0) {
            ret->setting = found.setting;
            adopt_job(subject, &found);
        }
    }
    if (side_parse(text + (needs_answer ? strlen(word) : 0), ret, error) < 0)
        return fail(error, EINVAL, "--%s: %s", name, error->message);
    return 0;
}

static int compare(Command *command, Error *error) {
    const Arguments *arguments = &command->arguments;
    SCOPED(BenchRequest) request = {.kind = KIND_COMPARE};
    if (arguments->operands.n == 1 && !option_text(arguments, "a") && !option_text(arguments, "b"))
        return fail(error, EINVAL, "name a second directory, or settings with --a and --b");
    CLEANUP(subject_done) Subject subject = {0};
    int r = subject_read(arguments, &subject, error);
    subject.workload.engine = workload_from_options(&subject.workload).engine;
    for (size_t i = 0; r == 0 && i < 2; i++) {
        const char *directory = arguments->operands.items[i % arguments->operands.n];
        r = read_side(command, &subject, i == 0 ? "a" : "b", directory, LIST_ADD(request.sides),
                      error);
    }
    if (r < 0)
        return r;
    request.workload = subject.workload;
    must_succeed(schema_copy(&Inputs_schema, &subject.inputs, &request.inputs));
    r = complete_request(command, 0, &request, error);
    return r < 0 ? r : submit(command, &request, error);
}

const Verb compare_verb = {
    .name = "compare",
    .operands = "DIR [DIR]",
    .summary = "Run two settings, engines or mounts in shuffled turns",
    .details = "SETTINGS is default or recommended, or a list such as "
               "block_size=256K,queue_depth=32,io_uring of what differs from those. A side that is "
               "left out takes its directory's recommendation, or failing that the defaults.",
    .example = "tunectl compare /mnt/nvme --a default --b recommended,threads=4",
    .least_operands = 1,
    .most_operands = 2,
    .options = {compare_options, job_options, label_options, style_options},
    .takes_consumers = true,
    .chooses_result = true,
    .run = compare,
};
