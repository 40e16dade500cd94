/* What a job needs of the host, held against the limits of the calling process. */
#pragma once

#include "consumers/deepspeed/client/config/config.h"
#include "model/findings.h"

static inline FindingKind crash_finding(const char *code) {
    return (FindingKind){
        .severity = SEVERITY_PROBLEM, .code = code, .consequence = CONSEQUENCE_CRASH};
}

/* Whether DeepSpeed would need more than fs.aio-max-nr, while other programs hold `used`. */
void limits_check_aio(Aio setting, uint32_t ranks, uint64_t used, Findings *findings);

/* The swap buffers: whether they are enough for the model, and whether they can be locked. `job` is
 * empty if the model is not known. */
void limits_check_buffers(const DsConfig *config, const TrainingJob *job, uint32_t ranks,
                          Findings *findings);
