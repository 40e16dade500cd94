/* The strategies that choose or check a consumer's setting. They are pure: all that they know of a
 * device comes through the runner. docs/method.md explains how they decide. */
#pragma once

#include "measure/runner/workload.h"

typedef struct StrategyResult {
    Setting setting;
    Rate rates[MAX_STREAMS];
    Ratio gain; /* Over the consumer's defaults. Zeros if that is unknown. */
    Sustained sustained;
    Explanation explanation;
} StrategyResult;

/* Chooses among the plan's candidates. `standing` is the present recommendation, or zeros. */
int strategy_search(Runner *runner, const OpenWorkload *workload, Setting standing,
                    StrategyResult *ret, Error *error);

/* Measures the job's `checked` setting, beyond its `cliff` if it has one. */
int strategy_check(Runner *runner, const OpenWorkload *workload, StrategyResult *ret, Error *error);
