#include "render/tables.h"

#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "base/units.h"

#define LAST(list) (&(list).items[(list).n - 1])

/* Notes a failed allocation, and returns whether there is an item to fill in. */
static bool added(Builder *builder, const void *item) {
    if (!item)
        builder->result = -ENOMEM;
    return item;
}

void build_table(Builder *builder, const char *title, const char *series_name,
                 const char *label_name) {
    if (builder->result < 0)
        return;
    ResultTable *table = LIST_APPEND(builder->study->tables);
    if (!added(builder, table))
        return;
    TEXT_SET(table->title, title);
    TEXT_SET(table->series_name, series_name);
    TEXT_SET(table->label_name, label_name);
}

void build_row(Builder *builder, const char *series, const char *label, uint64_t x,
               const char *note) {
    if (builder->result < 0)
        return;
    ResultRow *row = LIST_APPEND(LAST(builder->study->tables)->rows);
    if (!added(builder, row))
        return;
    row->x = x;
    TEXT_SET(row->series, series);
    TEXT_SET(row->label, label);
    TEXT_SET(row->note, note);
}

void build_note(Builder *builder, const char *note) {
    if (builder->result == 0)
        TEXT_SET(LAST(LAST(builder->study->tables)->rows)->note, note);
}

void build_figure(Builder *builder, const char *name, Figure figure) {
    if (builder->result < 0)
        return;
    ResultRow *row = LAST(LAST(builder->study->tables)->rows);
    Figure *slot = LIST_APPEND(row->figures);
    if (!added(builder, slot))
        return;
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
