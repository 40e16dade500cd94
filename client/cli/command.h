/* What every verb of tunectl has to work with. */
#pragma once

#include <stdio.h>

#include "base/text.h"
#include "base/units.h"
#include "client/cli/link.h"
#include "client/cli/notice.h"
#include "client/cli/options.h"
#include "client/document/document.h"
#include "model/mount.h"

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
    const Option *options[MAX_OPTION_TABLES]; /* All the tables of the verb. */
    Link link;
    bool printed_json;
    bool interrupted; /* By Ctrl-C, so the program ends as if by that signal. */
} Command;

typedef struct Verb {
    const char *name, *operands, *summary, *details, *example;
    size_t least_operands, most_operands;
    const Option *options[10]; /* Tables, up to a NULL. */
    bool takes_consumers;      /* It also takes each consumer's options. */
    bool chooses_result;       /* Its help describes options as they choose among stored results. */
    /* Returns an ExitStatus, or an errno: -EINVAL for wrong usage, -ENODATA for no result, and
     * -EBUSY if it could not run now. */
    int (*run)(Command *command, Error *error);
} Verb;

extern const Verb sweep_verb, recommend_verb, register_verb, unregister_verb, mounts_verb,
    status_verb, jobs_verb, watch_verb, cancel_verb, history_verb, show_verb, autotune_verb,
    hold_verb, release_verb, doctor_verb, export_verb, import_verb, fleet_verb, facts_verb,
    bench_verb, check_verb, compare_verb, diff_verb, report_verb, pin_verb, forget_verb;

/* The one document that --json promises. It takes over the object. */
void print_object(Command *command, json_object *object);

static inline void print_json(Command *command, const Schema *schema, const void *value) {
    print_object(command, must(schema_encode(schema, value)));
}

void json_append(json_object *array, const Schema *schema, const void *value);
/* The array under `key`; or its one item as it is, unless `always`. */
void print_list(Command *command, json_object *array, const char *key, bool always);

/* --format, for the verbs that print tables. It gives a document on stdout. */
extern const Option style_options[];
int style_options_read(const Command *command, Document *ret, Error *error);

/* Local time, to the minute. */
const char *format_time(uint64_t seconds, char *buffer);
#define TIME_TEXT(seconds) format_time((seconds), (char[UNIT_TEXT_SIZE]){0})
