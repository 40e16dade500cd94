/* Running and printing the jobs that are not sweeps. */
#pragma once

#include "client/table.h"

/* Reads the directories, the budgets and the workload from the command line, queues the job,
 * follows it, and prints what it found. `request` brings the rest. */
int study_run(Command *command, BenchRequest *request, const char *const *directories, size_t n,
              Error *error);

/* Tables, differences, warnings and the advice. CSV has the figures alone. */
void study_print(const Study *study, TableStyle style);

/* "412 MiB/s ±2%". */
enum { MARGIN_TEXT_SIZE = 64 };
const char *figure_with_margin(const Figure *figure, char *buffer);
#define MARGIN_TEXT(figure) figure_with_margin((figure), (char[MARGIN_TEXT_SIZE]){0})

/* The row with the most figures, whose names head the columns. NULL if there are no rows. */
const Line *sheet_fullest_row(const Sheet *sheet);
