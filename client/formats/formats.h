/* The forms in which a recommendation is printed. The same result gives the same bytes. */
#pragma once

#include <stdio.h>

#include "model/mount.h"

typedef struct Format {
    const char *name;
    Engine engine;        /* Set if it may draw on that engine's results alone. */
    bool needs_aio;       /* It can hold the aio knobs alone. */
    const char *consumer; /* Set if it can hold the results of this consumer alone. */
    const char *pattern;  /* As in draft_deliver(). */
    bool is_json;
    bool shows_warnings;
    bool needs_mount; /* Otherwise the mount holds nothing but its recommendation. */
    void (*print)(FILE *out, const Mount *mount);
    /* In place of that, for those that draw on `bench limits`. */
    int (*print_limits)(FILE *out, const Study *limits, const char *mount_point, Error *error);
} Format;

/* For a pattern: the rest of a line. */
#define ANY_LINE "[^\n]*\n"

extern const Format env_format, fio_format, seastar_format, iocost_format;

/* A line of --format env. */
void env_print_variable(FILE *out, const char *name, const char *text);

/* NULL if there is none of this name. */
const Format *format_find(const char *name);
/* `buffer` must be empty. */
const char *format_list_names(char buffer[PATH_MAX]);
