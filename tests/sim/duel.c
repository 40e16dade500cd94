#include "tests/sim/duel.h"

#include "measure/benches/contest.h"
#include "render/contrast.h"

static int run(void *state, Point *point, const TrialRequest *request, Sample *ret, Error *error) {
    (void)point;
    return sim_trial(state, request, ret, error);
}

Duel sim_compare(Sim *sim, Aio a, Aio b) {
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
    if (runner_init(&runner, &setup, &error) < 0)
        abort();
    PointList list = {.items = points, .n = LENGTH(points)};
    Contest contest = {
        .shape = sim->shape, .workload = &sim->job.workload, .work = {.run = run, .state = sim}};
    if (points_run(&runner, list, contest_rounds(&contest, list, &runner), contest_work(&contest),
                   &error) < 0)
        abort();
    Ratio ratio = points_ratio(points, points + 2, 2);
    return (Duel){.verdict = contrast_of(ratio),
                  .ratio = ratio,
                  .first_read = point_figure(points, METRIC_BANDWIDTH)};
}
