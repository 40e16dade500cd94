/* The command line: tables of options, which also make the help. */
#pragma once

#include "model/workload.h"

/* A table ends with an option that has no name. */
typedef struct Option {
    const char *name;
    const char *value; /* Its name in the help. NULL for a flag. */
    const char *help;  /* NULL leaves it out. */
} Option;

typedef struct Given {
    const Option *option;
    const char *value;
} Given;

typedef struct Arguments {
    LIST(Given) given;
    LIST(const char *) operands;
} Arguments;

/* Options may stand anywhere before "--". With `to_operand`, stops at the first operand instead.
 * Returns how many words it took. */
int arguments_parse(Arguments *arguments, char *const *words, const Option *const *tables,
                    bool to_operand, Error *error);
void arguments_done(Arguments *arguments);

/* The last value given, "" for a flag, or NULL. */
const char *option_text(const Arguments *arguments, const char *name);

/* These leave `ret` alone if the option was not given. */
int option_size(const Arguments *arguments, const char *name, uint64_t min, uint64_t max,
                uint64_t *ret, Error *error);
int option_duration(const Arguments *arguments, const char *name, uint64_t min, uint64_t max,
                    uint64_t *ret, Error *error);
int option_count(const Arguments *arguments, const char *name, uint64_t min, uint64_t max,
                 uint64_t *ret, Error *error);

/* `choices` are an enum's names. */
int option_choice(const Arguments *arguments, const char *name, const char *const *choices,
                  unsigned *ret, Error *error);

/* The number of a job or a run. */
int operand_id(const Arguments *arguments, const char *what, uint64_t *ret, Error *error);

/* The first option with this name in the tables, or NULL. '_' and '-' count as the same. */
const Option *options_find(const Option *const *tables, const char *name, size_t length);

/* Tables that several verbs share, and their readers. */
extern const Option workload_options[], page_options[], job_options[];

/* For a verb that chooses among stored results, in place of workload_options and of
 * training_options. The names are the same, and the help differs. */
extern const Option result_options[], result_job_options[];

int budget_options_read(const Arguments *arguments, uint64_t *ret_time_usec,
                        uint64_t *ret_write_bytes, Error *error);
int workload_options_read(const Arguments *arguments, WorkloadOptions *ret, Error *error);
int page_options_read(const Arguments *arguments, uint64_t *ret_before, uint32_t *ret_limit,
                      Error *error);
