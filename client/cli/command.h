/* What every verb of tunectl has to work with. */
#pragma once

#include "client/cli/link.h"
#include "client/cli/notice.h"
#include "client/cli/options.h"
#include "client/document/document.h"
#include "model/names.h"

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
    const Option *options[MAX_OPTION_TABLES]; /* All the tables of the verb. */
    const char *label;                        /* Of --label, or empty. */
    LIST(const char *) program; /* For a verb that runs one: its words. It borrows the operands. */
    Link link;
    Document doc; /* On stdout, in the style of --format. With --json it shows nothing. */
    bool json, printed_json;
    bool interrupted; /* By Ctrl-C, so the program ends as if by that signal. */
} Command;

typedef struct Verb {
    const char *name, *operands, *summary, *details, *example;
    size_t least_operands, most_operands;
    const Option *options[10]; /* Tables, up to a NULL. */
    bool takes_consumers;      /* It also takes each consumer's options. */
    bool runs_program;         /* What follows an operand and "--" is a program's words. */
    bool chooses_result;       /* Its help describes options as they choose among stored results. */
    /* Returns an ExitStatus, or an errno: -EINVAL for wrong usage, -ENODATA for no result, and
     * -EBUSY if it could not run now. */
    int (*run)(Command *command, Error *error);
} Verb;

extern const Verb sweep_verb, recommend_verb, register_verb, unregister_verb, mounts_verb,
    status_verb, jobs_verb, watch_verb, cancel_verb, history_verb, show_verb, autotune_verb,
    hold_verb, release_verb, doctor_verb, export_verb, import_verb, fleet_verb, facts_verb,
    bench_verb, check_verb, compare_verb, diff_verb, report_verb, pin_verb, forget_verb;

/* NULL if there are not that many. */
static inline const char *command_operand(const Command *command, size_t index) {
    return index < command->arguments.operands.n ? command->arguments.operands.items[index] : NULL;
}

/* The operand as the number of a job or a run, as `what` says. */
int command_operand_id(const Command *command, size_t index, const char *what, uint64_t *ret,
                       Error *error);

/* The one document that --json promises. It takes over the object. */
void print_object(Command *command, json_object *object);

/* These two print only with --json. A list is the array under `key`; or its one item as it is,
 * unless `always`. */
void print_json(Command *command, const Schema *schema, const void *value);
void print_json_list(Command *command, json_object *array, const char *key, bool always);
void json_append(json_object *array, const Schema *schema, const void *value);

/* After `usec`, prints the two texts and exits, whichever call the program is blocked in by then.
 * It borrows the texts. Stop it before printing a result. */
void watchdog_start(uint64_t usec, const char *for_stdout, const char *for_stderr,
                    ExitStatus status);
void watchdog_stop(void);

/* Local time, to the minute. */
const char *format_time(uint64_t seconds, char *buffer);
#define TIME_TEXT(seconds) format_time((seconds), (char[UNIT_TEXT_SIZE]){0})
