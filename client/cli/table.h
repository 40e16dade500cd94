/* A table: for the terminal, fitted to its width; or as CSV or Markdown. */
#pragma once

#include "client/cli/command.h"

typedef enum TableStyle { STYLE_TEXT = 1, STYLE_CSV, STYLE_MARKDOWN } TableStyle;

typedef struct Table {
    size_t columns;
    StringList cells;
    bool failed;
} Table;

/* `headings` are separated by tabs. */
Table table_start(const char *headings);

/* Adds the next cell, made safe for the terminal. */
void table_add(Table *table, const char *format, ...) PRINTF(2, 3);

/* A cell with the number, or an empty one for 0. */
void table_add_number(Table *table, uint64_t number);

/* A cell with the rate, or with "-" if it was not measured. */
void table_add_rate(Table *table, Rate rate);

/* Prints the table and frees it. */
void table_finish(Table *table, const char *indent);

/* The same, in any style. */
void table_finish_as(Table *table, TableStyle style);

/* --format, for the verbs that print tables. */
extern const Option style_options[];
int style_options_read(const Command *command, TableStyle *ret, Error *error);

/* A setting as columns of plain values, one for each of these knobs. They stay empty for a setting
 * of other knobs. */
const char *knob_headings(const KnobSet *knobs, char buffer[PATH_MAX]);
#define KNOB_HEADINGS(knobs) knob_headings((knobs), (char[PATH_MAX]){0})
void table_add_setting(Table *table, const KnobSet *knobs, Setting setting);

/* A labelled line beside the tables. */
void print_remark(TableStyle style, const char *label, const char *text);
