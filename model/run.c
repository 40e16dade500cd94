#include "model/run.h"

const char *const unit_names[] = {"",  "bytes_per_second", "per_second", "microseconds", "ratio",
                                  NULL};
const char *const check_verdict_names[] = {"",     "ok",      "first",  "busy", "inconclusive",
                                           "drop", "decline", "failed", NULL};
const char *const contrast_names[] = {"", "faster", "slower", "no_difference", "too_noisy", NULL};

/* clang-format off */
static DEFINE_SCHEMA(Figure,
    FIELD(Figure, name, AS_TEXT),
    FIELD(Figure, unit, AS_ENUM, .names = unit_names),
    FIELD(Figure, value, AS_REAL),
    FIELD(Figure, low, AS_REAL),
    FIELD(Figure, high, AS_REAL));

static DEFINE_SCHEMA(ResultRow,
    FIELD(ResultRow, series, AS_TEXT),
    FIELD(ResultRow, label, AS_TEXT),
    FIELD(ResultRow, x, AS_INT, OPTIONAL),
    LIST_FIELD(ResultRow, figures, 8, OF(Figure)),
    FIELD(ResultRow, note, AS_TEXT, OPTIONAL));

static DEFINE_SCHEMA(ResultTable,
    FIELD(ResultTable, title, AS_TEXT),
    FIELD(ResultTable, series_name, AS_TEXT),
    FIELD(ResultTable, label_name, AS_TEXT),
    LIST_FIELD(ResultTable, rows, 256, OF(ResultRow)));

DEFINE_SCHEMA(Comparison,
    FIELD(Comparison, verdict, AS_ENUM, .names = contrast_names),
    FIELD(Comparison, ratio, OF(Ratio)));

DEFINE_SCHEMA(Check,
    FIELD(Check, verdict, AS_ENUM, .names = check_verdict_names),
    FIELD(Check, run, AS_INT),
    FIELD(Check, measured_at, AS_INT),
    FIELD(Check, since_at, AS_INT, OPTIONAL),
    FIELD(Check, accepted, AS_BOOL),
    FIELD(Check, workload, OF(Workload)),
    FIELD(Check, aio, OF(Aio), OPTIONAL),
    FIELD(Check, read, OF(Rate), OPTIONAL),
    FIELD(Check, write, OF(Rate), OPTIONAL),
    FIELD(Check, of_normal, OF(Ratio), OPTIONAL),
    FIELD(Check, failure, AS_TEXT, OPTIONAL),
    FIELD(Check, against, AS_TEXT, OPTIONAL),
    FIELD(Check, inconclusive, AS_BOOL, OPTIONAL));

DEFINE_SCHEMA(Study,
    FIELD(Study, run, AS_INT),
    FIELD(Study, measured_at, AS_INT),
    FIELD(Study, kind, AS_TEXT),
    FIELD(Study, device, OF(Device)),
    FIELD(Study, engine, AS_ENUM, OPTIONAL, .names = engine_names),
    LIST_FIELD(Study, options, 32, OF(BenchOption)),
    LIST_FIELD(Study, tables, 8, OF(ResultTable)),
    FIELD(Study, advice, AS_TEXT),
    FIELD(Study, comparison, OF(Comparison), OPTIONAL),
    FIELD(Study, check, OF(Check), OPTIONAL),
    LIST_FIELD(Study, differences, 64, AS_STRING),
    LIST_FIELD(Study, warnings, 32, OF(Warning)),
    FIELD(Study, writes_after_bytes, AS_INT, OPTIONAL),
    FIELD(Study, sustained, OF(Sustained), OPTIONAL),
    FIELD(Study, label, AS_TEXT, OPTIONAL));

DEFINE_SCHEMA(Run,
    FIELD(Run, job, AS_INT),
    RECOMMENDATION_FIELDS(Run, OPTIONAL),
    FIELD(Run, study, OF(Study), OPTIONAL),
    FIELD(Run, host, OF(Host)),
    FIELD(Run, cost, OF(Cost)),
    FIELD(Run, explanation, OF(Explanation), OPTIONAL));
/* clang-format on */
