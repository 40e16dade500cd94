/* The pieces of the report's page. */
#pragma once

#include <stdio.h>

#include "proto/messages.h"

extern const char report_style[];

/* Safe between tags and in a quoted attribute. It lives to the end of the enclosing block. */
enum { HTML_TEXT_SIZE = 4096 };
const char *html_escape(const char *text, char *buffer);
#define HTML(text) html_escape((text), (char[HTML_TEXT_SIZE]){0})

/* chart.c. Each draws one figure of a table's rows, with its intervals. */

/* Lines over the rows' x: sizes or counts on a doubling scale, or with `is_time`, dates. */
void chart_lines(FILE *out, const ResultTable *table, const Figure *column, bool is_time);

/* A bar for each row. */
void chart_bars(FILE *out, const ResultTable *table, const Figure *column);

/* page.c */

typedef struct PageData {
    const char *path;
    Run sweep;        /* Of the recommendation, if there is one. */
    RunsReply recent; /* Newest first. */
    LIST(Study) studies;
} PageData;

int page_print(FILE *out, const PageData *data);
