/* Printing what a benchmark, a comparison or a check found. */
#pragma once

#include "client/cli/command.h"
#include "client/document/document.h"

/* Tables, differences, warnings and the advice. CSV has the figures alone. */
void study_describe(Document *doc, const Study *study);
/* The tables and the differences alone. */
void study_describe_figures(Document *doc, const Study *study);

/* What people read for a column's name, which programs rely on in JSON and CSV. */
const char *column_title(const char *name);

/* "412 MiB/s ±2%". */
enum { MARGIN_TEXT_SIZE = 64 };
const char *figure_with_margin(const Figure *figure, char *buffer);
#define MARGIN_TEXT(figure) figure_with_margin((figure), (char[MARGIN_TEXT_SIZE]){0})

/* The row with the most figures, whose names head the columns. NULL if there are no rows. */
const ResultRow *fullest_row(const ResultTable *result);
