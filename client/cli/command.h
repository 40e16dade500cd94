/* What every verb of tunectl has to work with. */
#pragma once

#include <stdio.h>

#include "base/text.h"
#include "base/units.h"
#include "client/cli/link.h"
#include "client/cli/notice.h"
#include "client/cli/options.h"

typedef enum ExitStatus {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_NO_RESULT = 3,
    EXIT_STALE = 4,
    EXIT_PROBLEM = 5,
    EXIT_NOT_NOW = 6,
} ExitStatus;

typedef struct Command {
    Arguments arguments;
    bool json;
    Link link;
    bool printed_json;
    bool interrupted; /* By Ctrl-C, so the program ends as if by that signal. */
} Command;

typedef struct Verb {
    const char *name, *operands, *summary, *details, *example;
    size_t least_operands, most_operands;
    const Option *options[10]; /* Tables, up to a NULL. */
    /* Returns an ExitStatus, or an errno: -EINVAL for wrong usage, -ENODATA for no result, and
     * -EBUSY if it could not run now. */
    int (*run)(Command *command, Error *error);
} Verb;

extern const Verb sweep_verb, recommend_verb, register_verb, unregister_verb, mounts_verb,
    status_verb, jobs_verb, watch_verb, cancel_verb, history_verb, show_verb, autotune_verb,
    hold_verb, release_verb, deepspeed_verb, doctor_verb, export_verb, import_verb, fleet_verb,
    facts_verb, bench_verb, check_verb, compare_verb, diff_verb, report_verb, pin_verb, forget_verb;

/* The one document that --json promises. Takes over the object; NULL means out of memory. */
int print_object(Command *command, json_object *object, Error *error);

static inline int print_json(Command *command, const Schema *schema, const void *value,
                             Error *error) {
    return print_object(command, schema_encode(schema, value), error);
}

int json_append(json_object *array, const Schema *schema, const void *value);

/* The array under `key`; or its one item as it is, unless `always`. */
int print_list(Command *command, json_object *array, const char *key, bool always, Error *error);

/* Local time, to the minute. */
const char *format_time(uint64_t seconds, char *buffer);
#define TIME_TEXT(seconds) format_time((seconds), (char[UNIT_TEXT_SIZE]){0})
