/* Sweeps and checks of a simulated drive, with the verdict that the daemon would give. */
#pragma once

#include "stats/loss.h"
#include "tests/sim/sim.h"

enum { MOST_SIMULATED_CHECKS = 24 };

typedef struct Patient {
    Drive drive;
    Result swept;
    Rate readings[DIRECTION_END][MOST_SIMULATED_CHECKS];
    double scattering; /* As in Sim, for each check. */
    size_t n_checks;
    Cost last_cost;
} Patient;

Patient patient_of(const Sim *swept);
void patient_sweep(Patient *patient, Drive drive, uint32_t ranks);

/* Checks it at `speed` times its first speed, under noise of its own. With a `timeout_usec`, the
 * check gets the time that --timeout leaves it. */
Loss patient_check(Patient *patient, double speed, uint64_t timeout_usec);
