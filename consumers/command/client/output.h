/* What is kept of a run's output: its end, and its score. */
#pragma once

#include <regex.h>

#include "base/basics.h"

enum { TAIL_SIZE = 1024 };

typedef struct Output {
    const regex_t *pattern; /* NULL if no score is looked for. */
    char line[16384];       /* The rest of a longer one is dropped. */
    size_t line_length;
    char tail[TAIL_SIZE];
    bool has_score;
    double score; /* From the last line that matched. */
} Output;

void output_add(Output *output, const char *bytes, size_t size);

/* For a last line that has no newline. */
void output_end_line(Output *output);

/* The first number in the text. It may have commas between thousands, or a suffix such as k or Mi.
 */
bool score_parse(const char *text, double *ret);
