/* The forms in which a recommendation is printed. The same result gives the same bytes. */
#pragma once

#include <stdio.h>

#include "model/mount.h"

typedef struct Format {
    const char *name;
    Engine engine;        /* Set if it may draw on that engine's results alone. */
    bool needs_aio;       /* It can hold the aio knobs alone. */
    const char *consumer; /* Set if it can hold the results of this consumer alone. */
    const char *pattern;  /* As in OutputKind. */
    bool is_json;
    bool shows_warnings;
    bool needs_mount; /* Otherwise the mount holds nothing but its recommendation. */
    int (*print)(FILE *out, const Mount *mount);
    /* In place of that, for those that draw on `bench limits`. */
    int (*print_limits)(FILE *out, const Study *limits, const char *mount_point, Error *error);
} Format;

/* For a pattern: the rest of a line. */
#define ANY_LINE "[^\n]*\n"

extern const Format text_format, json_format, deepspeed_format, env_format, fio_format,
    prometheus_format, postgresql_format, seastar_format, iocost_format;

/* The parts of the text format. `run` adds its job and its cost, and may be NULL. */
void text_print_summary(FILE *out, const Result *result, const Run *run);
void text_print_section(FILE *out, const Result *result);

/* `"aio": {...}`, with each line indented. */
void deepspeed_print_section(FILE *out, Aio aio, const char *indent);

/* The lines of postgresql.conf that differ from the defaults, each indented. */
void postgresql_print_lines(FILE *out, Setting setting, const char *indent);
