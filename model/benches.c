#include "model/benches.h"

#include "base/text.h"
#include "base/units.h"

#define OPTION(name_, placeholder, fallback_, help, ...) \
    {.name = (name_), .fallback = (fallback_), __VA_ARGS__},
#define BENCH(name_, summary, ...) {.name = #name_, .options = (const Option[]){__VA_ARGS__{0}}},
static const struct {
    const char *name;
    const Option *options;
} kinds[] = {
#include "model/benches.def"
};

static const Option *find_options(const char *kind) {
    for (size_t i = 0; i < LENGTH(kinds); i++)
        if (streq(kinds[i].name, kind))
            return kinds[i].options;
    return NULL;
}

OptionValues bench_option(const char *kind, const NamedValueList *given, const char *name) {
    return option_values(find_options(kind), given, name);
}

static int check_comparison(const BenchRequest *request, const Workload *workload, Error *error) {
    const Consumer *consumer = consumer_of(workload);
    if (consumer->runs_in_client)
        return fail(error, EINVAL, "the profile %s cannot be compared; see tunectl tune",
                    consumer->name);
    if (request->paths.n == 0)
        return fail(error, EINVAL, "compare takes one directory or two");
    if (request->sides.n != 2)
        return fail(error, EINVAL, "compare takes two sides");
    if (request->options.n > 0)
        return fail(error, EINVAL, "--%s is not an option of compare",
                    request->options.items[0].name);
    if (request->workload.mode)
        return fail(error, EINVAL, "compare does not take that workload option");
    FOR_EACH(side, request->sides) {
        if (!consumer_has_knobs(consumer, side->setting.knobs))
            return fail(error, EINVAL, "a side needs a setting of the profile %s", consumer->name);
        if (workload->consumer[0] && (request->paths.n > 1 || side->engine != workload->engine))
            return fail(
                error, EINVAL,
                "for %s, compare takes one directory, and its sides differ in their settings alone",
                consumer->name);
    }
    return 0;
}

static int check_benchmark(const BenchRequest *request, Error *error) {
    const WorkloadOptions *workload = &request->workload;
    const Option *options = find_options(request->kind);
    if (!options) {
        char known[256] = "";
        for (size_t i = 0; i < LENGTH(kinds); i++)
            TEXT_APPEND(known, "%s%s", i > 0 ? ", " : "", kinds[i].name);
        return fail(error, EINVAL, "\"%s\" is not one of %s", request->kind, known);
    }
    int r = options_check(options, request->kind, &request->options, error);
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

int bench_request_workload(const BenchRequest *request, Workload *ret, Error *error) {
    WorkloadOptions options = request->workload;
    consumer_identify(&request->inputs, &options);
    bool is_comparison = streq(request->kind, KIND_COMPARE);
    if (!is_comparison && (options.consumer[0] || options.job.digest[0]))
        return fail(error, EINVAL, "%s does not take a profile", request->kind);
    Workload workload = workload_from_options(&options);
    int r = workload_check(&workload, &request->inputs, error);
    if (r == 0)
        r = is_comparison ? check_comparison(request, &workload, error)
                          : check_benchmark(request, error);
    if (r == 0)
        *ret = workload;
    return r;
}
