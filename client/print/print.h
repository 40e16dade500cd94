/* Results, studies and mounts, as parts of a document. */
#pragma once

#include "client/cli/command.h"
#include "render/tables.h"

/* What some jobs found. As JSON: one recommendation or study as it is, several in a list. */
void print_runs(Command *command, const RunList *runs, bool as_list);

/* "sweep", "import" or "limits", and "(busy)" after it if other programs were using the drive. */
#define RUN_KIND_TEXT(run_)                                                               \
    PATH("%s%s", (run_)->result.source == SOURCE_IMPORTED ? KIND_IMPORT : run_kind(run_), \
         was_busy(&RUN_FIELD(run_, warnings)) ? " (busy)" : "")

/* A table with a row for each. */
void runs_list(Document *doc, const RunList *runs);
void mounts_list(Document *doc, const MountList *mounts);

/* A result's facts. `run` adds its job and its cost, and may be NULL. */
void result_describe(Document *doc, const Result *result, const Run *run);
/* How to put its setting to use. */
void result_advise(Document *doc, const Result *result);
/* How a sweep chose its setting. */
void explanation_describe(Document *doc, const Explanation *explanation, Setting recommended);

void plan_describe(Document *doc, const StringList *paths, const Plan *plan);
void warnings_describe(Document *doc, const WarningList *warnings);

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

/* Adds a row for each direction that a sweep or a check measured. */
void build_rates(Builder *builder, const Run *run, const char *label, uint64_t x);
