/* Building the tables of a study, and the texts of their figures. */
#pragma once

#include "model/run.h"

/* Each adds to the last of what holds it. After a failed allocation they do nothing, and the
 * `result` is -ENOMEM, so it needs checking only once. */
typedef struct Builder {
    Study *study;
    int result;
} Builder;

void build_table(Builder *builder, const char *title, const char *series_name,
                 const char *label_name);
void build_row(Builder *builder, const char *series, const char *label, uint64_t x,
               const char *note);
void build_note(Builder *builder, const char *note);
void build_figure(Builder *builder, const char *name, Figure figure);

Figure figure_of_rate(Rate rate);
Figure figure_of_ratio(Ratio ratio);

const Figure *row_figure(const ResultRow *row, const char *name);

/* "1.23 GiB/s", "45.6k/s", "3.2 ms", "1.05x". */
const char *figure_format(Unit unit, double value, char *buffer);
#define FIGURE_TEXT(unit, value) figure_format((unit), (value), (char[32]){0})
