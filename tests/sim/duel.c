#include "tests/sim/duel.h"

#include "render/contrast.h"

static int run(void *state, Point *point, const TrialRequest *request, Sample *ret, Error *error) {
    Sim *sim = state;
    (void)point;
    TrialRequest transfer = *request;
    transfer.phase = PHASE_RATE;
    transfer.bytes = MIN(request->bytes, sim->shape.file_bytes);
    return sim_trial(sim, &transfer, ret, error);
}

Comparison sim_compare(Sim *sim, Aio a, Aio b) {
    Point points[] = {{.direction = DIRECTION_READ, .aio = a},
                      {.direction = DIRECTION_WRITE, .aio = a},
                      {.direction = DIRECTION_READ, .aio = b},
                      {.direction = DIRECTION_WRITE, .aio = b}};
    /* What is left of a comparison's budgets after the fill. */
    JobPlan plan = {.summary = {.time_usec = 13 * SEC, .max_write_bytes = 3 * GIB}};
    RunnerSetup setup = {.input.job = &(JobSpec){.type = JOB_TYPE_COMPARE},
                         .plan = &plan,
                         .start_usec = sim_now(sim),
                         .seed = random_next(&sim->random),
                         .now = sim_now,
                         .userdata = sim};
    CLEANUP(runner_done) Runner runner = {0};
    Error error;
    if (runner_init(&runner, &setup, &error) < 0 ||
        points_run(&runner, (PointList){.items = points, .n = LENGTH(points)}, MOST_ROUNDS,
                   (PointWork){.run = run, .state = sim}, &error) < 0)
        abort();
    Ratio ratio = points_ratio(points, points + 2, 2);
    return (Comparison){.verdict = contrast_of(ratio), .ratio = ratio};
}
