#include "tests/sim/duel.h"

#include "measure/strategies/gain.h"
#include "stats/loss.h"

static int run(void *state, const TrialRequest *request, Sample *ret, Error *error) {
    int r = sim_trial(state, request, ret, error);
    ret->speed = ret->nominal_speed;
    return r;
}

Duel sim_compare(Sim *sim, Aio a, Aio b) {
    OpenWorkload workload = {.work = {.run = run, .state = sim}, .trial_bytes = sim_trial_bytes};
    transfer_describe(sim->shape, &sim->job.workload, sim->drive.link[DIRECTION_WRITE], &workload);
    Compared sides[] = {{.workload = &workload, .setting = setting_from_aio(a)},
                        {.workload = &workload, .setting = setting_from_aio(b)}};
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
    Ratios ratios;
    runner_init(&runner, &setup);
    if (gain_compare(&runner, sides, &ratios, &error) < 0)
        abort();
    return (Duel){.verdict = contrast_of(ratios.whole),
                  .ratio = ratios.whole,
                  .first_read = sides[SIDE_A].rates[0]};
}
