/* The simulated drives under the directories of the job that this worker runs. */
#pragma once

#include "tests/sim/sim.h"
#include "tests/system/simulated/model.h"

typedef struct SimulatedDrive {
    Counters device;
    Model model;
    Sim sim;
    uint64_t idle_since_usec;

    /* What its counters show, and when that was last brought up to date. */
    double bytes[DIRECTION_END];
    uint64_t counted_usec;

    double dirty_bytes; /* What a server has left for the kernel to write. */
} SimulatedDrive;

void drives_open(const RunnerSetup *world);

/* The drive under the job's first directory, where all plain files lie. NULL outside a job. */
SimulatedDrive *drive_first(void);
SimulatedDrive *drive_under(int directory_fd);
SimulatedDrive *drive_named(const Counters *device);

/* Times a transfer by `clients` that starts now, and does not move the clock. */
Sample drive_transfer(SimulatedDrive *drive, TrialRequest request, uint32_t clients);

/* The time of one write that has the drive to itself. */
uint64_t drive_write_alone(SimulatedDrive *drive, uint64_t bytes);

/* Brings the counters up to the present. */
void drive_count(SimulatedDrive *drive);
