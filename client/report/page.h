/* The report's page. It loads nothing and runs no script. */
#pragma once

#include <stdio.h>

#include "model/mount.h"

typedef struct PageData {
    const char *path;
    Run sweep;        /* Of the recommendation, if there is one. */
    RunsReply recent; /* Newest first. */
    StudyList studies;
} PageData;

void page_print(FILE *out, const PageData *data);

/* A regular expression that every such page matches. */
extern const char page_pattern[];

extern const char report_style[];
