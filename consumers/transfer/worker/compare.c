/* A comparison of transfers. Its sides may differ in their engines and their mounts too. */
#include "consumers/transfer/worker/trials.h"
#include "measure/benches/bench.h"
#include "measure/comparison.h"

typedef struct Entrant {
    Bench *bench;
    char name;
    BenchPool pool;
    TransferShape shape;
    OpenWorkload workload;
} Entrant;

static Needs needs(const JobSpec *job) {
    uint32_t ranks = job->workload.ranks;
    uint64_t events = 0;
    FOR_EACH(side, job->sides)
        events += 2 * (uint64_t)MAX(aio_from_setting(side->setting).queue_depth, FILL_DEPTH) *
                  aio_from_setting(side->setting).threads * ranks;
    return (Needs){.file_bytes = job->workload.io_size,
                   .files = 2 * ranks,
                   .buffers = 2 * ranks,
                   .aio_events = events,
                   .passes = BENCH_WRITE_PASSES,
                   .time_usec = 15 * SEC,
                   .write_bytes = 4 * GIB * ranks};
}

static int run_trial(void *state, const TrialRequest *request, Sample *ret, Error *error) {
    const Entrant *entrant = state;
    Runner *runner = entrant->bench->runner;
    if (request->direction == DIRECTION_WRITE && !runner->writes_after_bytes)
        runner->writes_after_bytes = runner->cost.written_bytes;
    Point point = {.aio = aio_from_setting(request->setting)};
    int r = bench_pool_trial(&entrant->pool, &point, request, ret, error);
    if (point.unavailable[0])
        return fail(error, ENOTSUP, "side %c could not run: %s", entrant->name, point.unavailable);
    /* A short trial spends much of its time on filling the queue, which would count against the
     * deeper setting. So it is rated as a whole transfer. */
    if (r == 0 && ret->bytes > 0)
        ret->speed = transfer_nominal_speed(entrant->shape, &runner->job->workload, ret);
    return r;
}

static uint64_t trial_bytes(void *state, size_t stream, Setting setting, double wanted_bytes) {
    (void)stream;
    const Entrant *entrant = state;
    return transfer_trial_bytes(entrant->shape, setting, wanted_bytes);
}

/* The sides share one pool where they can, so that nothing else differs between them. */
static int open_pools(Bench *bench, Entrant ret[SIDE_END], Error *error) {
    const Side *sides = bench->job->sides.items;
    size_t last_directory = bench->job->paths.n - 1;
    Aio a = aio_from_setting(sides[0].setting);
    Aio b = aio_from_setting(sides[1].setting);
    Aio largest = {.queue_depth = MAX(a.queue_depth, b.queue_depth),
                   .threads = MAX(a.threads, b.threads)};
    int r = bench_open_pool(bench, 0, sides[0].engine, largest, &ret[SIDE_A].pool, error);
    ret[SIDE_B].pool = ret[SIDE_A].pool;
    if (r == 0 && (last_directory > 0 || sides[0].engine != sides[1].engine))
        r = bench_open_pool(bench, last_directory, sides[1].engine, largest, &ret[SIDE_B].pool,
                            error);
    return r;
}

static int run(Bench *bench, Error *error) {
    const JobSpec *job = bench->job;
    Entrant entrants[SIDE_END] = {0};
    int r = open_pools(bench, entrants, error);
    if (r < 0)
        return r;
    Compared sides[SIDE_END];
    for (size_t side = 0; side < SIDE_END; side++) {
        Entrant *entrant = &entrants[side];
        entrant->bench = bench;
        entrant->name = "AB"[side];
        entrant->shape =
            (TransferShape){.file_bytes = bench->file_bytes, .clients = job->workload.ranks};
        entrant->workload = (OpenWorkload){.work = {.run = run_trial, .state = entrant},
                                           .trial_bytes = trial_bytes};
        transfer_describe(entrant->shape, &job->workload, entrant->pool.fill_speed,
                          &entrant->workload);
        sides[side] =
            (Compared){.workload = &entrant->workload, .setting = job->sides.items[side].setting};
    }
    return comparison_run(bench->runner, sides, bench->study, error);
}

const BenchOps transfer_comparison = {.needs = needs, .run = run};
