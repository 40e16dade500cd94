/* Charts as inline SVG, coloured by the page's style so that they follow light and dark. Each draws
 * one figure of a table's rows, with its intervals. */
#pragma once

#include "client/print/print.h"

/* Lines over the rows' x: sizes or counts on a doubling scale, or with `is_time`, dates. */
void chart_lines(FILE *out, const ResultTable *table, const Figure *column, bool is_time);

/* Lines or bars, of the table's first figure and of one with another unit. */
void chart_table(FILE *out, const ResultTable *table);
