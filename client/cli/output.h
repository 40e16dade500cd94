/* Where a verb's output goes: to stdout, or to the file that --output names. */
#pragma once

#include <stdio.h>

#include "base/path_walk.h"
#include "client/cli/options.h"

/* The path that --output gives. NULL for stdout, which is without the option or with "-". */
const char *output_path(const Arguments *arguments);

/* A file that is about to be replaced. */
typedef struct OutputFile {
    const char *name; /* As it was typed. */
    FilePlace place;
    char *text; /* What it holds now. NULL if it is missing or empty. */
    bool is_text;
} OutputFile;

#define OUTPUT_FILE_NONE ((OutputFile){.place = FILE_PLACE_NONE})

/* Finds the file as path_walk() does, and reads it. On failure too, call output_file_done(). */
int output_file_open(const char *name, OutputFile *file, Error *error);
void output_file_done(OutputFile *file);

/* As file_replace(). Says on stderr whether the file changed, and returns 1 if it did. */
int output_file_write(const OutputFile *file, const char *text, Error *error);

/* Copies what the file holds to a new one beside it, and gives that one's name. */
int output_file_back_up(const OutputFile *file, char ret[PATH_MAX], Error *error);

/* Output that is made whole in memory, so that a failure leaves nothing half written. */
typedef struct Draft {
    FILE *stream;
    char *text;
    size_t size;
} Draft;

FILE *draft_open(Draft *draft);
void draft_done(Draft *draft);

/* Writes it to the file, or with no path to stdout. Unless the file matches the extended regular
 * expression `pattern`, as our own output does, it is refused as "not just <noun>". */
int draft_deliver(Draft *draft, const char *path, const char *noun, const char *pattern,
                  Error *error);
