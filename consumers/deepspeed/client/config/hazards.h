/* What breaks a job on this drive, or with this model, though its config is valid. */
#pragma once

#include "consumers/deepspeed/client/config/config.h"
#include "model/findings.h"
#include "model/result.h"

/* A config as it would run. */
typedef struct Launch {
    const TrainingJob *job; /* Empty if the model is not known. */
    uint32_t ranks;
    Aio setting;
} Launch;

/* Whether the drive would refuse some of its requests. Without a model, whether that is likely. */
bool launch_is_misaligned(Launch launch, uint32_t sector_bytes);

/* `fix` is a command that writes a setting that the drive accepts, or NULL. */
void hazards_check_sectors(Launch launch, const Device *device, const char *fix,
                           Findings *findings);

/* The swap buffers: whether they are enough for the model, and whether they can be locked. */
void hazards_check_buffers(Launch launch, const DsConfig *config, Findings *findings);
