/* Labelled lines of text, which the terminal and the report each lay out in their own way. */
#pragma once

#include "model/result.h"

typedef struct Line {
    const char *label; /* Empty where the line continues the one before. */
    char text[320];    /* It may hold any bytes of a user's. */
} Line;

enum { MAX_LINES = 32 };

typedef struct Lines {
    Line items[MAX_LINES];
    size_t n;
} Lines;

void lines_add(Lines *lines, const char *label, const char *format, ...) PRINTF(3, 4);
