/* A table's cells as text that fits the terminal. */
#pragma once

#include "client/document/document.h"

/* `cells` holds the headings and then each row, all safe for the terminal. Where the columns do not
 * fit, the first of these that helps is done:
 *   - long text in the last column is wrapped, or goes below its row
 *   - the widest columns are wrapped
 *   - each row becomes a block, with a line for each cell */
void columns_print(FILE *out, const StringList *cells, size_t columns, size_t indent);
