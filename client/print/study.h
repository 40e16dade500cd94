/* Printing what a benchmark, a comparison or a check found. */
#pragma once

#include "client/cli/table.h"

/* Tables, differences, warnings and the advice. CSV has the figures alone. */
/* What people read for a column's name, which programs rely on in JSON and CSV. */
const char *column_title(const char *name);

void study_print(const Study *study, TableStyle style);

/* "412 MiB/s ±2%". */
enum { MARGIN_TEXT_SIZE = 64 };
const char *figure_with_margin(const Figure *figure, char *buffer);
#define MARGIN_TEXT(figure) figure_with_margin((figure), (char[MARGIN_TEXT_SIZE]){0})

/* The row with the most figures, whose names head the columns. NULL if there are no rows. */
const ResultRow *fullest_row(const ResultTable *result);
