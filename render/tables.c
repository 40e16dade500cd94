#include "render/tables.h"

#include <math.h>

#include "base/units.h"

#define LAST(list) (&(list).items[(list).n - 1])
#define LAST_TABLE(builder) LAST((builder)->study->tables)
#define LAST_ROW(builder) LAST(LAST_TABLE(builder)->rows)

void build_table(Builder *builder, const char *title, const char *series_name,
                 const char *label_name) {
    ResultTable *table = builder->result < 0 ? NULL : LIST_APPEND(builder->study->tables);
    if (!table) {
        builder->result = -ENOMEM;
        return;
    }
    TEXT_SET(table->title, title);
    TEXT_SET(table->series_name, series_name);
    TEXT_SET(table->label_name, label_name);
}

void build_row(Builder *builder, const char *series, const char *label, uint64_t x,
               const char *note) {
    ResultRow *row = builder->result < 0 ? NULL : LIST_APPEND(LAST_TABLE(builder)->rows);
    if (!row) {
        builder->result = -ENOMEM;
        return;
    }
    row->x = x;
    TEXT_SET(row->series, series);
    TEXT_SET(row->label, label);
    TEXT_SET(row->note, note);
}

void build_note(Builder *builder, const char *note) {
    if (builder->result == 0)
        TEXT_SET(LAST_ROW(builder)->note, note);
}

void build_figure(Builder *builder, const char *name, Figure figure) {
    Figure *slot = builder->result < 0 ? NULL : LIST_APPEND(LAST_ROW(builder)->figures);
    if (!slot) {
        builder->result = -ENOMEM;
        return;
    }
    *slot = figure;
    TEXT_SET(slot->name, name);
}

Figure figure_of_rate(Rate rate) {
    return (Figure){.unit = UNIT_BYTES_PER_SECOND,
                    .value = (double)rate.bytes_per_second,
                    .low = (double)rate.low,
                    .high = (double)rate.high};
}

Figure figure_of_ratio(Ratio ratio) {
    return (Figure){.unit = UNIT_RATIO, .value = ratio.ratio, .low = ratio.low, .high = ratio.high};
}

const Figure *row_figure(const ResultRow *row, const char *name) {
    FOR_EACH(figure, row->figures)
        if (streq(figure->name, name))
            return figure;
    return NULL;
}

/* Enough for three significant digits, after rounding. */
static int count_decimals(double value) {
    if (fabs(value) >= 99.95)
        return 0;
    return fabs(value) >= 9.995 ? 1 : 2;
}

const char *figure_format(Unit unit, double value, char *buffer) {
    static const char *const suffixes[][3] = {
        [UNIT_PER_SECOND] = {"/s", "k/s", "M/s"}, [UNIT_MICROSECONDS] = {" us", " ms", " s"}};
    if (unit == UNIT_BYTES_PER_SECOND)
        return format_size(value, "/s", buffer);
    if (unit == UNIT_RATIO) {
        snprintf(buffer, UNIT_TEXT_SIZE, "%.*fx", count_decimals(value), value);
        return buffer;
    }
    size_t scale = 0;
    for (; fabs(value) >= 999.5 && scale + 1 < LENGTH(suffixes[unit]); scale++)
        value /= 1000;
    int decimals = value == round(value) ? 0 : count_decimals(value);
    snprintf(buffer, UNIT_TEXT_SIZE, "%.*f%s", decimals, value, suffixes[unit][scale]);
    return buffer;
}
