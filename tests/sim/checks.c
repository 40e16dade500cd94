#include "tests/sim/checks.h"

#include "daemon/jobs/check.h"

Patient patient_of(const Sim *swept) {
    return (Patient){.drive = swept->drive,
                     .swept = {.workload = swept->job.workload,
                               .setting = swept->result.setting,
                               .read = swept->result.rates[0],
                               .write = swept->result.rates[1]}};
}

void patient_sweep(Patient *patient, Drive drive, uint32_t ranks) {
    CLEANUP(sim_done) Sim sim;
    sim_init(&sim, drive, 1);
    sim.job.workload.ranks = ranks;
    if (sim_run(&sim, &(Error){0}) < 0)
        abort();
    *patient = patient_of(&sim);
}

Loss patient_check(Patient *patient, double speed, uint64_t timeout_usec) {
    CLEANUP(sim_done) Sim sim;
    size_t turn = patient->n_checks++;
    sim_init(&sim, patient->drive, turn + 2);
    sim.health = speed;
    sim.scattering = patient->scattering;
    if (check_make_spec(&patient->swept, false, &sim.job, &(Error){0}) < 0)
        abort();
    if (timeout_usec)
        check_fit_time(&sim.job, deadline_budget_usec(timeout_usec, 1));
    sim.job.level = (Reference){.read = patient->swept.read, .write = patient->swept.write};
    if (sim_run(&sim, &(Error){0}) < 0)
        abort();
    patient->last_cost = sim.runner.cost;
    patient->last_cost.duration_usec = sim_now(&sim);

    Loss worst = LOSS_NONE;
    FOR_EACH_DIRECTION(d) {
        patient->readings[d][turn] = sim.result.rates[d - DIRECTION_READ];
        Loss loss = loss_judge(reference_rate(&sim.job.level, d), LEAST_OWN_SHARE,
                               patient->readings[d], turn + 1);
        worst = MAX(worst, loss);
    }
    return worst;
}
