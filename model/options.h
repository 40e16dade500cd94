/* Tables of options. They parse a command line and the keys of a [mount] section, and make the
 * help. */
#pragma once

#include "proto/wire.h"

enum { MAX_OPTION_VALUES = 16, MAX_OPTION_TABLES = 32 };

/* A table ends with an option that has no name. */
typedef struct Option {
    const char *name;
    const char *value;       /* Its name in the help. NULL for a flag. */
    const char *help;        /* NULL leaves it out. */
    const char *result_help; /* Optional: for a verb that chooses among stored results. */
    const char *(*list_values)(char buffer[PATH_MAX]); /* Optional: for the end of the help. */

    /* For an option that travels as it was typed: its default, and the rules for its values. */
    const char *fallback;
    int (*parse)(const char *text, uint64_t *ret);
    const char *const *choices; /* In place of a parser, as an enum's names. */
    uint64_t min, max;
    bool several; /* It takes a list, with commas. */

    /* For a consumer's option. */
    bool is_path;
    bool repeats;      /* Each time that it is given adds a value. */
    bool keeps_job;    /* A job is still the same one with another value of it. */
    const char *rival; /* Typing either of the two replaces the other in a mount's section. */
} Option;

#define CHOICES(...) \
    .choices = (const char *const[]){"", __VA_ARGS__, NULL}, .min = 1, .max = MAX_OPTION_VALUES

typedef struct Given {
    const Option *option;
    const char *value;
} Given;

typedef struct Arguments {
    LIST(Given) given;
    LIST(const char *) operands;
    size_t n_after_dashes; /* How many of the operands came after "--". */
} Arguments;

/* Options may stand anywhere before "--". With `to_operand`, stops at the first operand instead.
 * Returns how many words it took. */
int arguments_parse(Arguments *arguments, char *const *words, const Option *const *tables,
                    bool to_operand, Error *error);
/* Adds words of the form --NAME=VALUE. It borrows from them. */
int arguments_add_words(Arguments *arguments, const StringList *words, const Option *const *tables,
                        Error *error);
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

/* Appends a table, which may be NULL, to an array that ends in a NULL. */
void options_add_table(const Option *tables[MAX_OPTION_TABLES], const Option *table);
/* The first option with this name in the tables, or NULL. '_' and '-' count as the same. */
const Option *options_find(const Option *const *tables, const char *name, size_t length);

/* The first option of the table that was given, or NULL. The table may be NULL. */
const Option *option_first_given(const Arguments *arguments, const Option *table);

/* Appends the options of the table that were given, as they were typed. */
int options_collect(const Arguments *arguments, const Option *table, NamedValueList *list,
                    Error *error);
/* -EINVAL for an option that is not in the table of `owner`, or for a bad value. */
int options_check(const Option *table, const char *owner, const NamedValueList *given,
                  Error *error);

typedef struct OptionValues {
    uint64_t items[MAX_OPTION_VALUES];
    size_t n;
} OptionValues;

/* The values of an option that has passed the check, or its default. Choices count from 1. */
OptionValues option_values(const Option *table, const NamedValueList *given, const char *name);
