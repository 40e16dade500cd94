#include "measure/benches/benches.h"

#define BENCH(name, ...) extern const BenchOps name##_bench;
#include "model/benches.def"
#undef BENCH

#define BENCH(name_, ...) {.name = #name_, .ops = &name_##_bench},
static const struct {
    const char *name;
    const BenchOps *ops;
} benches[] = {
#include "model/benches.def"
};

const BenchOps *bench_find(const char *kind) {
    for (size_t i = 0; i < LENGTH(benches); i++)
        if (streq(benches[i].name, kind))
            return benches[i].ops;
    return NULL;
}

int bench_job_run(const BenchOps *ops, Runner *runner, RunList *runs, Error *error) {
    const JobSpec *job = runner->job;
    Run *run = LIST_ADD(*runs);
    Study begun = {.device = runner->setup.input.locations[0].device, .options = job->options};
    TEXT_SET(begun.kind, job_spec_kind(job));
    must_succeed(schema_copy(&Study_schema, &begun, &run->study));

    Bench bench = {.runner = runner, .job = job, .study = &run->study, .out.study = &run->study};
    int r = ops->run(&bench, error);
    free(bench.points.items);
    must_succeed(bench.out.result);
    run->study.measured_at = unix_time();
    run->study.writes_after_bytes = runner->writes_after_bytes;
    if (runner->pools.n == 1)
        run->study.engine = pool_spec(runner->pools.items[0])->engine;
    for (size_t i = 0; r == 0 && i < runner->setup.n_directories; i++)
        runner_conclude(runner, i, !ops->buffered, run, &run->study.warnings);
    return r;
}
