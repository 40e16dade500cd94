/* The memory that a DeepSpeed job locks, held against what this host and this process allow. */
#pragma once

#include "consumers/deepspeed/client/config/config.h"
#include "model/findings.h"

/* For one rank. The optimizer's buffers are as large as the largest sub-group, which a small model
 * does not fill, so without a model the sum is a range. */
typedef struct LockedMemory {
    double least_bytes, most_bytes;
    char basis[256]; /* Where the sum comes from, for a message. */
} LockedMemory;

LockedMemory locked_memory_of_config(const DsConfig *config, uint32_t ranks);

/* For a job that offloads its optimizer with DeepSpeed's defaults. */
LockedMemory locked_memory_by_default(uint32_t ranks);

/* For a job whose model is known. */
LockedMemory locked_memory_exactly(uint64_t bytes);

/* The memlock limit binds each process, and the host's memory all ranks together. */
void locked_memory_check(const LockedMemory *locked, uint32_t ranks, Findings *findings);
