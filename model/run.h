/* A run holds a result or a study. Every kind of study has one shape, so that printing, storing,
 * comparing and drawing need know no kind. */
#pragma once

#include "model/benches.h"
#include "model/result.h"

static inline bool run_is_study(const Run *run) {
    return run->study.kind[0];
}

/* Of what both have: run, measured_at, device, warnings and label. */
#define RUN_FIELD(run_, field) \
    (*(run_is_study(run_) ? &(run_)->study.field : &(run_)->result.field))

static inline const char *run_kind(const Run *run) {
    return run_is_study(run) ? run->study.kind : KIND_SWEEP;
}

/* Of a sweep or a check. Zeros for anything else. */
static inline Rate run_rate(const Run *run, Direction direction) {
    return run_is_study(run) ? RATE_OF(&run->study.check, direction)
                             : RATE_OF(&run->result, direction);
}

/* Of a sweep or a check. */
static inline Setting run_setting(const Run *run) {
    return run_is_study(run) ? run->study.check.setting : run->result.setting;
}

static inline const Workload *run_workload(const Run *run) {
    return run_is_study(run) ? &run->study.check.workload : &run->result.workload;
}

static inline bool check_verdict_is_bad(CheckVerdict verdict) {
    return verdict >= CHECK_DROP;
}

static inline bool check_verdict_is_open(CheckVerdict verdict) {
    return verdict == CHECK_BUSY || verdict == CHECK_INCONCLUSIVE;
}
