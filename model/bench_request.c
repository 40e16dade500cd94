#include "model/bench_request.h"

/* clang-format off */
DEFINE_SCHEMA(BenchOption,
    FIELD(BenchOption, name, AS_TEXT),
    FIELD(BenchOption, value, AS_TEXT));

DEFINE_SCHEMA(Side,
    FIELD(Side, engine, AS_ENUM, .names = engine_names),
    FIELD(Side, aio, OF(Aio)));

DEFINE_SCHEMA(BenchRequest,
    LIST_FIELD(BenchRequest, paths, 2, AS_STRING),
    FIELD(BenchRequest, kind, AS_TEXT),
    LIST_FIELD(BenchRequest, options, MAX_BENCH_OPTIONS, OF(BenchOption), OPTIONAL),
    LIST_FIELD(BenchRequest, sides, 2, OF(Side), OPTIONAL),
    FIELD(BenchRequest, workload, OF(WorkloadOptions), OPTIONAL),
    FIELD(BenchRequest, time_usec, AS_INT, OPTIONAL, .min = MIN_TIME_USEC, .max = MAX_TIME_USEC),
    FIELD(BenchRequest, max_write_bytes, AS_INT, OPTIONAL, .min = MIN_WRITE_BYTES),
    FIELD(BenchRequest, dry_run, AS_BOOL, OPTIONAL),
    FIELD(BenchRequest, label, AS_TEXT, OPTIONAL));
/* clang-format on */

static int check_comparison(const BenchRequest *request, Error *error) {
    if (request->paths.n == 0)
        return fail(error, EINVAL, "compare takes one directory or two");
    if (request->sides.n != 2)
        return fail(error, EINVAL, "compare takes two sides");
    if (request->options.n > 0)
        return fail(error, EINVAL, "--%s is not an option of compare",
                    request->options.items[0].name);
    if (request->workload.mode)
        return fail(error, EINVAL, "compare does not take that workload option");
    if (request->workload.read == TRISTATE_NO && request->workload.write == TRISTATE_NO)
        return fail(error, EINVAL, "--no-read and --no-write together leave nothing to measure");
    return 0;
}

int bench_request_check(const BenchRequest *request, Error *error) {
    const WorkloadOptions *workload = &request->workload;
    if (workload->consumer[0] || workload->job.digest[0])
        return fail(error, EINVAL, "%s does not take a profile", request->kind);
    if (streq(request->kind, KIND_COMPARE))
        return check_comparison(request, error);

    int r = bench_options_check(request->kind, &request->options, error);
    if (r < 0)
        return r;
    if (request->paths.n != 1)
        return fail(error, EINVAL, "%s takes one directory", request->kind);
    if (request->sides.n > 0)
        return fail(error, EINVAL, "only compare takes sides");
    if (workload->mode == MODE_SUSTAINED && !streq(request->kind, KIND_LIMITS))
        return fail(error, EINVAL, "--sustained is an option of limits, and not of %s",
                    request->kind);
    if ((workload->mode && workload->mode != MODE_SUSTAINED) || workload->ranks || workload->read ||
        workload->write)
        return fail(error, EINVAL, "%s does not take that workload option", request->kind);
    return 0;
}
