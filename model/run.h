/* What a job other than a sweep finds. Every kind has this one shape, so that printing, storing,
 * comparing and drawing need know no kind. org.aiotune.tuner.varlink documents each field. */
#pragma once

#include "model/bench_request.h"
#include "model/result.h"

typedef enum Unit {
    UNIT_BYTES_PER_SECOND = 1,
    UNIT_PER_SECOND,
    UNIT_MICROSECONDS,
    UNIT_RATIO
} Unit;
typedef enum CheckVerdict {
    CHECK_OK = 1,
    CHECK_FIRST,
    CHECK_BUSY,
    CHECK_INCONCLUSIVE,
    CHECK_DROP,
    CHECK_DECLINE,
    CHECK_FAILED
} CheckVerdict;
typedef enum Contrast {
    CONTRAST_FASTER = 1,
    CONTRAST_SLOWER,
    CONTRAST_NO_DIFFERENCE,
    CONTRAST_TOO_NOISY
} Contrast;
extern const char *const unit_names[], *const check_verdict_names[], *const contrast_names[];

typedef struct Figure {
    char name[24];
    Unit unit;
    double value, low, high;
} Figure;

typedef struct ResultRow {
    char series[48], label[112];
    uint64_t x;
    LIST(Figure) figures;
    char note[96];
} ResultRow;

typedef struct ResultTable {
    char title[96], series_name[24], label_name[24];
    LIST(ResultRow) rows;
} ResultTable;

typedef struct Comparison {
    Contrast verdict;
    Ratio ratio;
} Comparison;

typedef struct Check {
    CheckVerdict verdict;
    uint64_t run, measured_at, since_at;
    bool accepted, inconclusive;
    Workload workload;
    Aio aio;
    Rate read, write;
    Ratio of_normal;
    char failure[256]; /* Why the drive could not be measured. */
    char against[192]; /* What the verdict rests on, if not on the drive's own history. */
} Check;

typedef struct Study {
    uint64_t run, measured_at;
    char kind[KIND_SIZE];
    Device device;
    Engine engine;
    BenchOptionList options;
    LIST(ResultTable) tables;
    char advice[512];
    Comparison comparison;
    Check check;
    StringList differences;
    WarningList warnings;
    uint64_t writes_after_bytes; /* How much it had written before it measured writes. */
    Sustained sustained;
    char label[LABEL_SIZE];
} Study;

/* It has a recommendation or a study. */
typedef struct Run {
    uint64_t job;
    Result result;
    Study study;
    Host host;
    Cost cost;
    Explanation explanation;
} Run;

typedef LIST(Run) RunList;

DECLARE_SCHEMA(Comparison)
DECLARE_SCHEMA(Check)
DECLARE_SCHEMA(Study)
DECLARE_SCHEMA(Run)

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
    if (run_is_study(run))
        return direction == DIRECTION_READ ? run->study.check.read : run->study.check.write;
    return direction == DIRECTION_READ ? run->result.read : run->result.write;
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
