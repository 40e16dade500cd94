#include "client/calls/answer.h"
#include "client/calls/bench.h"
#include "client/calls/label.h"
#include "client/calls/subject.h"
#include "client/cli/side.h"
#include "client/document/document.h"

static const Option options[] = {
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

/* A stored answer also tells which version's knobs the consumer has here. */
static int read_side(Command *command, const Subject *subject, const char *name,
                     const char *directory, Side *ret, Error *error) {
    static const char word[] = "recommended";
    const char *text = option_text(&command->arguments, name) ?: "";
    Workload workload = workload_from_options(&subject->workload);
    bool needs_answer = starts_with(text, word);
    SCOPED(Result) found = {0};
    int r = answer_for_subject(command, directory, subject, workload.engine, &found, error);
    if (r < 0 && (needs_answer || (!text[0] && r != -ENODATA)))
        return r;

    const KnobSet *knobs = found.setting.knobs ?: consumer_of(&workload)->knobs;
    *ret = (Side){.engine = workload.engine, .setting = knobs_defaults(knobs)};
    if (r == 0 && (needs_answer || !text[0]))
        ret->setting = found.setting;
    if (side_parse(text + (needs_answer ? strlen(word) : 0), ret, error) < 0)
        return fail(error, EINVAL, "--%s: %s", name, error->message);
    return 0;
}

static int run(Command *command, Error *error) {
    const Arguments *arguments = &command->arguments;
    SCOPED(BenchRequest) request = {.kind = KIND_COMPARE};
    if (arguments->operands.n == 1 && !option_text(arguments, "a") && !option_text(arguments, "b"))
        return fail(error, EINVAL, "name a second directory, or settings with --a and --b");
    CLEANUP(subject_done) Subject subject = {0};
    int r = subject_read(arguments, &subject, error);
    for (size_t i = 0; r == 0 && i < 2; i++) {
        const char *directory = arguments->operands.items[i % arguments->operands.n];
        r = read_side(command, &subject, i == 0 ? "a" : "b", directory, LIST_ADD(request.sides),
                      error);
    }
    if (r < 0)
        return r;
    request.workload = subject.workload;
    must_succeed(schema_copy(&Inputs_schema, &subject.inputs, &request.inputs));
    return bench_run(command, &request, arguments->operands.items, arguments->operands.n, error);
}

const Verb compare_verb = {
    .name = "compare",
    .operands = "DIR [DIR]",
    .summary = "Run two settings, engines or mounts in shuffled turns",
    .details = "SETTINGS is default or recommended, or a list such as "
               "block_size=256K,queue_depth=32,io_uring\n"
               "of what differs from those. A side that is left out takes its directory's "
               "recommendation, or\n"
               "failing that the defaults.",
    .example = "tunectl compare /mnt/nvme --a default --b recommended,threads=4",
    .least_operands = 1,
    .most_operands = 2,
    .options = {options, job_options, label_options, style_options},
    .takes_consumers = true,
    .run = run,
};
