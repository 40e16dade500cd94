/* A table for the terminal, with columns as wide as their contents. */
#pragma once

#include "base/list.h"

typedef struct Table {
    size_t columns;
    StringList cells;
    bool failed;
} Table;

/* `headings` are separated by tabs. */
Table table_start(const char *headings);

/* Adds the next cell, made safe for the terminal. */
void table_add(Table *table, const char *format, ...) PRINTF(2, 3);

/* Prints the table and frees it. */
void table_finish(Table *table, const char *indent);
