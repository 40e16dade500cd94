#include "model/benches.h"

#include "base/text.h"
#include "base/units.h"

typedef struct OptionRule {
    const char *name, *fallback;
    int (*parse)(const char *text, uint64_t *ret);
    const char *const *choices; /* In place of a parser. */
    uint64_t min, max;
    bool several;
} OptionRule;

typedef struct BenchKind {
    const char *name;
    const OptionRule *options; /* Up to one without a name. */
} BenchKind;

#define CHOICES(...) \
    .choices = (const char *const[]){__VA_ARGS__, NULL}, .min = 1, .max = MAX_OPTION_VALUES
#define OPTION(name_, placeholder, fallback_, help, ...) \
    {.name = (name_), .fallback = (fallback_), __VA_ARGS__},
#define BENCH(name_, summary, ...) \
    {.name = #name_, .options = (const OptionRule[]){__VA_ARGS__{0}}},
static const BenchKind kinds[] = {
#include "model/benches.def"
};

static const BenchKind *find_kind(const char *name) {
    for (size_t i = 0; i < LENGTH(kinds); i++)
        if (streq(kinds[i].name, name))
            return &kinds[i];
    return NULL;
}

static const OptionRule *find_rule(const BenchKind *kind, const char *name) {
    for (const OptionRule *rule = kind->options; rule->name; rule++)
        if (streq(rule->name, name))
            return rule;
    return NULL;
}

static int parse_value(const OptionRule *rule, const char *word, uint64_t *ret) {
    if (rule->parse)
        return rule->parse(word, ret);
    for (size_t i = 0; rule->choices[i]; i++) {
        if (streq(rule->choices[i], word)) {
            *ret = i + 1;
            return 0;
        }
    }
    return -EINVAL;
}

static void add_once(OptionValues *values, uint64_t value) {
    for (size_t i = 0; i < values->n; i++)
        if (values->items[i] == value)
            return;
    values->items[values->n++] = value;
}

static int parse_values(const OptionRule *rule, const char *text, OptionValues *ret, Error *error) {
    char list[sizeof(BenchOption)];
    TEXT_SET(list, text);
    for (char *rest = list; rest;) {
        const char *word = text_trim(strsep(&rest, ","));
        uint64_t value = 0;
        if (parse_value(rule, word, &value) < 0)
            return fail(error, EINVAL, "--%s: \"%s\" is not a value such as %s", rule->name, word,
                        rule->fallback);
        if (value < rule->min || value > rule->max)
            return fail(error, EINVAL, "--%s: %s is not from %ju to %ju", rule->name, word,
                        (uintmax_t)rule->min, (uintmax_t)rule->max);
        if (ret->n == (rule->several ? MAX_OPTION_VALUES : 1))
            return fail(error, EINVAL, "--%s takes at most %zu value%s", rule->name, ret->n,
                        PLURAL(ret->n));
        add_once(ret, value);
    }
    return 0;
}

int bench_options_check(const char *kind, const BenchOptionList *given, Error *error) {
    const BenchKind *found = find_kind(kind);
    if (!found) {
        char known[256] = "";
        for (size_t i = 0; i < LENGTH(kinds); i++)
            TEXT_APPEND(known, "%s%s", i > 0 ? ", " : "", kinds[i].name);
        return fail(error, EINVAL, "\"%s\" is not one of %s", kind, known);
    }
    FOR_EACH(option, *given) {
        const OptionRule *rule = find_rule(found, option->name);
        if (!rule)
            return fail(error, EINVAL, "--%s is not an option of %s", option->name, kind);
        int r = parse_values(rule, option->value, &(OptionValues){.n = 0}, error);
        if (r < 0)
            return r;
    }
    return 0;
}

OptionValues bench_option(const char *kind, const BenchOptionList *given, const char *name) {
    OptionValues values = {.n = 0};
    const BenchKind *found = find_kind(kind);
    const OptionRule *rule = found ? find_rule(found, name) : NULL;
    if (!rule)
        return values;
    const char *text = rule->fallback;
    FOR_EACH(option, *given)
        if (streq(option->name, name))
            text = option->value;
    parse_values(rule, text, &values, &(Error){0});
    return values;
}
