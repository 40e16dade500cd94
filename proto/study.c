#include "proto/study.h"

#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "base/units.h"

const char *const unit_names[] = {"",  "bytes_per_second", "per_second", "microseconds", "ratio",
                                  NULL};
const char *const check_verdict_names[] = {"", "ok", "first", "busy", "drop", "decline", NULL};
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
    FIELD(Check, aio, OF(Aio)),
    FIELD(Check, read, OF(Rate), OPTIONAL),
    FIELD(Check, write, OF(Rate), OPTIONAL),
    FIELD(Check, of_normal, OF(Ratio), OPTIONAL));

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
    LIST_FIELD(Study, warnings, 32, OF(Warning)));

DEFINE_SCHEMA(Run,
    FIELD(Run, job, AS_INT),
    FIELD(Run, recommendation, OF(Recommendation), OPTIONAL),
    FIELD(Run, study, OF(Study), OPTIONAL),
    FIELD(Run, host, OF(Host)),
    FIELD(Run, cost, OF(Cost)),
    FIELD(Run, explanation, OF(Explanation), OPTIONAL));
/* clang-format on */

#define LAST(list) (&(list).items[(list).n - 1])

void build_table(Builder *builder, const char *title, const char *series_name,
                 const char *label_name) {
    ResultTable *sheet = builder->result ? NULL : LIST_APPEND(builder->study->tables);
    builder->result = sheet ? 0 : -ENOMEM;
    if (!sheet)
        return;
    TEXT_SET(sheet->title, title);
    TEXT_SET(sheet->series_name, series_name);
    TEXT_SET(sheet->label_name, label_name);
}

void build_row(Builder *builder, const char *series, const char *label, uint64_t x,
               const char *note) {
    ResultRow *line = builder->result ? NULL : LIST_APPEND(LAST(builder->study->tables)->rows);
    builder->result = line ? 0 : -ENOMEM;
    if (!line)
        return;
    line->x = x;
    TEXT_SET(line->series, series);
    TEXT_SET(line->label, label);
    TEXT_SET(line->note, note);
}

void build_note(Builder *builder, const char *note) {
    if (builder->result == 0)
        TEXT_SET(LAST(LAST(builder->study->tables)->rows)->note, note);
}

void build_figure(Builder *builder, const char *name, Figure figure) {
    Figure *added =
        builder->result ? NULL : LIST_APPEND(LAST(LAST(builder->study->tables)->rows)->figures);
    builder->result = added ? 0 : -ENOMEM;
    TEXT_SET(figure.name, name);
    if (added)
        *added = figure;
}

Figure figure_of_rate(Rate rate) {
    return (Figure){"", UNIT_BYTES_PER_SECOND, (double)rate.bytes_per_second, (double)rate.low,
                    (double)rate.high};
}

Figure figure_of_ratio(Ratio ratio) {
    return (Figure){"", UNIT_RATIO, ratio.ratio, ratio.low, ratio.high};
}

const Figure *row_figure(const ResultRow *line, const char *name) {
    FOR_EACH(figure, line->figures)
        if (streq(figure->name, name))
            return figure;
    return NULL;
}

const char *figure_format(Unit unit, double value, char *buffer) {
    static const char *const suffixes[][3] = {
        [UNIT_PER_SECOND] = {"/s", "k/s", "M/s"}, [UNIT_MICROSECONDS] = {" us", " ms", " s"}};
    if (unit == UNIT_BYTES_PER_SECOND)
        return format_size(value, "/s", buffer);
    size_t scale = 0;
    for (; unit != UNIT_RATIO && fabs(value) >= 999.5 && scale < 2; scale++)
        value /= 1000;
    int decimals = fabs(value) >= 99.95 || (unit != UNIT_RATIO && value == round(value)) ? 0
                   : fabs(value) >= 9.995                                                ? 1
                                                                                         : 2;
    snprintf(buffer, UNIT_TEXT_SIZE, "%.*f%s", decimals, value,
             unit == UNIT_RATIO ? "x" : suffixes[unit][scale]);
    return buffer;
}
