#include "client/calls/answer.h"
#include "client/calls/bench.h"
#include "client/calls/label.h"
#include "client/cli/side.h"
#include "client/cli/table.h"

static const Option options[] = {
    {"a", "SETTINGS", "the first side"},
    {"b", "SETTINGS", "the second side"},
    {"io-size", "SIZE", "the size of one transfer, for each rank (400M)"},
    {"ranks", "N", "concurrent clients, each with a file of its own (1)"},
    {"engine", "NAME", "the engine of a side that names none (libaio)"},
    {"no-read", NULL, "writes only"},
    {"no-write", NULL, "reads only"},
    {0},
};

static int read_side(Command *command, const char *name, const char *directory, Side *ret,
                     Error *error) {
    static const char word[] = "recommended";
    const char *text = option_text(&command->arguments, name);
    WorkloadOptions workload = {0};
    int r = workload_options_read(&command->arguments, &workload, error);
    *ret = (Side){.engine = workload_from_options(&workload).engine, .aio = DEEPSPEED_DEFAULTS};
    if (r == 0 && (!text || starts_with(text, word))) {
        SCOPED(Result) found = {0};
        r = answer_get(command, directory, ret->engine, &found, error);
        if (r == 0)
            ret->aio = aio_from_setting(found.setting);
        if (!text)
            return r == -ENODATA ? 0 : r;
        text += strlen(word);
    }
    if (r == 0 && side_parse(text, ret, error) < 0)
        return fail(error, EINVAL, "--%s: %s", name, error->message);
    return r;
}

static int run(Command *command, Error *error) {
    const Arguments *arguments = &command->arguments;
    SCOPED(BenchRequest) request = {.kind = KIND_COMPARE};
    if (arguments->operands.n == 1 && !option_text(arguments, "a") && !option_text(arguments, "b"))
        return fail(error, EINVAL, "name a second directory, or settings with --a and --b");
    for (size_t i = 0; i < 2; i++) {
        Side *side = LIST_APPEND(request.sides);
        if (!side)
            return fail_memory(error);
        const char *directory = arguments->operands.items[i % arguments->operands.n];
        int r = read_side(command, i == 0 ? "a" : "b", directory, side, error);
        if (r < 0)
            return r;
    }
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
    .run = run,
};
