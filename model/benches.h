/* The kinds of benchmark and their options, as benches.def declares them. */
#pragma once

#include "base/error.h"
#include "base/list.h"

enum { MAX_BENCH_OPTIONS = 32, MAX_OPTION_VALUES = 16 };

/* An option as a person typed it, without its dashes. */
typedef struct BenchOption {
    char name[32], value[128];
} BenchOption;

typedef LIST(BenchOption) BenchOptionList;

/* -EINVAL for an unknown kind, an option that is not its own, or a bad value. */
int bench_options_check(const char *kind, const BenchOptionList *given, Error *error);

typedef struct OptionValues {
    uint64_t items[MAX_OPTION_VALUES];
    size_t n;
} OptionValues;

/* The values of an option that has passed the check, or its default. Choices count from 1. */
OptionValues bench_option(const char *kind, const BenchOptionList *given, const char *name);
