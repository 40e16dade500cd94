/* A table: for the terminal, with columns as wide as their contents; or as CSV or Markdown. */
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

/* Prints the table and frees it. */
void table_finish(Table *table, const char *indent);

/* The same, in any style. */
void table_finish_as(Table *table, TableStyle style);

/* --format, for the verbs that print tables. */
extern const Option style_options[];
int style_options_read(const Command *command, TableStyle *ret, Error *error);

/* The five settings, as columns of plain values. */
#define SETTING_HEADINGS "block_size\tqueue_depth\tthreads\tsingle_submit\toverlap_events"
void table_add_setting(Table *table, Aio setting);

/* A labelled line beside the tables. */
void print_remark(TableStyle style, const char *label, const char *text);
