/* A table of texts, for a document. */
#pragma once

#include "base/memory.h"
#include "proto/wire.h"

enum { MAX_COLUMNS = 72 };

typedef struct Table {
    size_t columns;
    StringList cells; /* The headings, and then each row. All are safe for the terminal. */
} Table;

/* `headings` are separated by tabs. */
Table table_start(const char *headings);

/* Adds the next cell. */
void table_add(Table *table, const char *format, ...) PRINTF(2, 3);
/* Adds a cell for each text. */
void table_add_texts(Table *table, const char *const *texts);
#define TABLE_ADD(table, ...) table_add_texts((table), (const char *const[]){__VA_ARGS__, NULL})
/* A cell with the number, or an empty one for 0. */
void table_add_number(Table *table, uint64_t number);
/* A cell with the rate, or with "-" if it was not measured. */
void table_add_rate(Table *table, Rate rate);

/* A setting as columns of plain values, one for each of these knobs. They stay empty for a setting
 * of other knobs. */
const char *knob_headings(const KnobSet *knobs, char buffer[PATH_MAX]);
#define KNOB_HEADINGS(knobs) knob_headings((knobs), (char[PATH_MAX]){0})
void table_add_setting(Table *table, const KnobSet *knobs, Setting setting);
