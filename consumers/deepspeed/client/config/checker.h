/* What DeepSpeed will do with a config, as far as the file alone can tell. */
#pragma once

#include "consumers/deepspeed/client/config/config.h"
#include "model/findings.h"

typedef struct Checker {
    const DsConfig *config;
    const char *merge_command; /* The fix for the faults that a merge mends, or NULL. */
    Findings *findings;
} Checker;

/* A finding for each fault. */
Findings ds_config_check(const DsConfig *config, const char *merge_command);

/* The part of that for which DeepSpeed's parser refuses a config: in zero_optimization, bf16, fp16
 * and the batch sizes. It reports only what is certain. */
void validate_config(const Checker *c);

/* At most one consequence, and any of the other two. */
typedef enum FaultFlags {
    REFUSED = 1 << 0,
    CRASH = 1 << 1,
    NO_EFFECT = 1 << 2,
    NOTE = 1 << 3,        /* It may be what the user meant, so it does not fail the check. */
    MERGE_MENDS = 1 << 4, /* The merge command is its fix. */
} FaultFlags;

/* Reports a fault at the line of `member`, which may be NULL. */
void checker_report(const Checker *c, const Member *member, const char *code, unsigned flags,
                    const char *format, ...) PRINTF(5, 6);
