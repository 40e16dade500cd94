#include "client/calls/bench.h"
#include "client/calls/label.h"
#include "client/document/document.h"

static const Option own_options[] = {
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

static int run(Command *command, Error *error) {
    const Arguments *arguments = &command->arguments;
    SCOPED(BenchRequest) request = {0};
    TEXT_SET(request.kind, arguments->operands.items[0]);
    if (streq(request.kind, KIND_COMPARE))
        return fail(error, EINVAL, "that is a verb of its own; see tunectl compare --help");
    int r = options_collect(arguments, kind_options, &request.options, error);
    if (r == 0)
        r = workload_options_read(arguments, &request.workload, error);
    if (r < 0)
        return r;
    return bench_run(command, &request, arguments->operands.items + 1, 1, error);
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
    .options = {job_options, label_options, own_options, style_options, kind_options},
    .run = run,
};
