/* What a test has set for a drive. README.md explains each key. */
#pragma once

#include "device/counters.h"
#include "tests/sim/drive.h"

typedef struct Model {
    double channels, channel_mibs, command_us, read_us, write_us, read_mibs, write_mibs;
    double knee, thrash, cache_mib, drain_mibs, flush_us, noise, jitter, seed, slow;
    double eio, stall, paced, real_io;
    double neighbour_mibs, dirty_mib, writeback_mibs;
    double most_in_flight, flattered_block_size, level_scans, server_start_us;
} Model;

/* Reads the model afresh. A mistake in it ends the process. */
Model model_read(const Counters *device);

/* In the terms of the simulator. */
Drive model_drive(const Model *model);
