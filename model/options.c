#include "model/options.h"

#include <assert.h>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"

static bool spells(const char *name, const char *typed, size_t length) {
    size_t i = 0;
    while (i < length && name[i] &&
           (name[i] == typed[i] || (strchr("-_", name[i]) && strchr("-_", typed[i]))))
        i++;
    return i == length && !name[i];
}

/* Not getopt_long(): its abbreviations would make every new option a break for some script. */
const Option *options_find(const Option *const *tables, const char *name, size_t length) {
    for (; *tables; tables++)
        for (const Option *option = *tables; option->name; option++)
            if (spells(option->name, name, length))
                return option;
    return NULL;
}

/* Returns how many words it took. */
static int parse_option(Arguments *arguments, char *const *words, const Option *const *tables,
                        Error *error) {
    const char *word = streq(words[0], "-h") ? "--help" : words[0];
    size_t length = strcspn(word, "=");
    const Option *option = word[1] == '-' ? options_find(tables, word + 2, length - 2) : NULL;
    if (!option)
        return fail(error, EINVAL, "unknown option %.*s", (int)length, word);
    if (!option->value && word[length])
        return fail(error, EINVAL, "--%s takes no value", option->name);
    const char *value = "";
    if (option->value)
        value = word[length] ? word + length + 1 : words[1];
    if (!value)
        return fail(error, EINVAL, "--%s needs a %s", option->name, option->value);
    Given given = {option, value};
    if (LIST_PUSH(arguments->given, given) < 0)
        return fail_memory(error);
    return option->value && !word[length] ? 2 : 1;
}

int arguments_add_words(Arguments *arguments, const StringList *words, const Option *const *tables,
                        Error *error) {
    FOR_EACH(word, *words) {
        int r = parse_option(arguments, (char *[]){*word, NULL}, tables, error);
        if (r < 0)
            return r;
    }
    return 0;
}

int arguments_parse(Arguments *arguments, char *const *words, const Option *const *tables,
                    bool to_operand, Error *error) {
    int at = 0;
    for (bool plain = false; words[at];) {
        if (!plain && streq(words[at], "--")) {
            plain = true;
            at++;
        } else if (!plain && words[at][0] == '-' && words[at][1]) {
            int taken = parse_option(arguments, words + at, tables, error);
            if (taken < 0)
                return taken;
            at += taken;
        } else if (to_operand) {
            break;
        } else if (LIST_PUSH(arguments->operands, words[at++]) < 0) {
            return fail_memory(error);
        } else {
            arguments->n_after_dashes += plain;
        }
    }
    return at;
}

void arguments_done(Arguments *arguments) {
    free(arguments->given.items);
    free(arguments->operands.items);
}

const char *option_text(const Arguments *arguments, const char *name) {
    const char *value = NULL;
    FOR_EACH(given, arguments->given)
        if (streq(given->option->name, name))
            value = given->value;
    return value;
}

typedef struct Quantity {
    int (*parse)(const char *, uint64_t *);
    const char *expected, *least, *most;
} Quantity;

static int read_quantity(const Arguments *arguments, const char *name, Quantity quantity,
                         uint64_t min, uint64_t max, uint64_t *ret, Error *error) {
    const char *text = option_text(arguments, name);
    uint64_t value = 0;
    if (!text)
        return 0;
    int r = quantity.parse(text, &value);
    if (r == -EINVAL)
        return fail(error, EINVAL, "--%s: \"%s\" is not %s", name, text, quantity.expected);
    if (r < 0 || value > max)
        return fail(error, EINVAL, "--%s: %s is above the maximum, %s", name, text, quantity.most);
    if (value < min)
        return fail(error, EINVAL, "--%s: %s is below the minimum, %s", name, text, quantity.least);
    *ret = value;
    return 0;
}

int option_size(const Arguments *arguments, const char *name, uint64_t min, uint64_t max,
                uint64_t *ret, Error *error) {
    Quantity size = {parse_size, "a size such as 400M or 1.5G", SIZE_TEXT(min), SIZE_TEXT(max)};
    return read_quantity(arguments, name, size, min, max, ret, error);
}

int option_duration(const Arguments *arguments, const char *name, uint64_t min, uint64_t max,
                    uint64_t *ret, Error *error) {
    Quantity time = {parse_duration, "a time such as 20s or 5min", DURATION_TEXT(min),
                     DURATION_TEXT(max)};
    return read_quantity(arguments, name, time, min, max, ret, error);
}

int option_count(const Arguments *arguments, const char *name, uint64_t min, uint64_t max,
                 uint64_t *ret, Error *error) {
    Quantity count = {parse_count, "a whole number", PATH("%ju", (uintmax_t)min),
                      PATH("%ju", (uintmax_t)max)};
    return read_quantity(arguments, name, count, min, max, ret, error);
}

int option_choice(const Arguments *arguments, const char *name, const char *const *choices,
                  unsigned *ret, Error *error) {
    const char *text = option_text(arguments, name);
    char known[256] = "";
    if (!text)
        return 0;
    *ret = enum_from_name(choices, text);
    if (*ret)
        return 0;
    for (size_t i = 1; choices[i]; i++)
        TEXT_APPEND(known, "%s%s", i > 1 ? ", " : "", choices[i]);
    return fail(error, EINVAL, "--%s: \"%s\" is not one of %s", name, text, known);
}

const Option *option_first_given(const Arguments *arguments, const Option *table) {
    for (const Option *option = table; option && option->name; option++)
        if (option_text(arguments, option->name))
            return option;
    return NULL;
}

int options_collect(const Arguments *arguments, const Option *table, NamedValueList *list,
                    Error *error) {
    for (const Option *option = table; option && option->name; option++) {
        const char *value = option_text(arguments, option->name);
        if (!value)
            continue;
        NamedValue *given = LIST_APPEND(*list);
        if (!given)
            return fail_memory(error);
        if (strlen(value) >= sizeof given->value)
            return fail(error, EINVAL, "--%s: the value is too long", option->name);
        TEXT_SET(given->name, option->name);
        TEXT_SET(given->value, value);
    }
    return 0;
}

static int parse_value(const Option *rule, const char *word, uint64_t *ret) {
    if (rule->parse)
        return rule->parse(word, ret);
    *ret = enum_from_name(rule->choices, word);
    return *ret ? 0 : -EINVAL;
}

static void add_once(OptionValues *values, uint64_t value) {
    for (size_t i = 0; i < values->n; i++)
        if (values->items[i] == value)
            return;
    values->items[values->n++] = value;
}

static int parse_values(const Option *rule, const char *text, OptionValues *ret, Error *error) {
    char list[sizeof(NamedValue)];
    TEXT_SET(list, text);
    for (char *rest = list; rest;) {
        const char *word = text_trim(strsep(&rest, ","));
        uint64_t value = 0;
        if (parse_value(rule, word, &value) < 0)
            return fail(error, EINVAL, "--%s: \"%s\" is not a value such as %s", rule->name, word,
                        rule->fallback);
        bool is_in_range = value >= rule->min && value <= rule->max;
        if (!is_in_range && rule->parse == parse_size)
            return fail(error, EINVAL, "--%s: %s is not from %s to %s", rule->name, word,
                        SIZE_TEXT(rule->min), SIZE_TEXT(rule->max));
        if (!is_in_range)
            return fail(error, EINVAL, "--%s: %s is not from %ju to %ju", rule->name, word,
                        (uintmax_t)rule->min, (uintmax_t)rule->max);
        if (ret->n == (rule->several ? MAX_OPTION_VALUES : 1))
            return fail(error, EINVAL, "--%s takes at most %zu value%s", rule->name, ret->n,
                        PLURAL(ret->n));
        add_once(ret, value);
    }
    return 0;
}

static const Option *find_rule(const Option *table, const char *name) {
    return options_find((const Option *[]){table, NULL}, name, strlen(name));
}

int options_check(const Option *table, const char *owner, const NamedValueList *given,
                  Error *error) {
    FOR_EACH(option, *given) {
        const Option *rule = find_rule(table, option->name);
        if (!rule || !rule->fallback)
            return fail(error, EINVAL, "--%s is not an option of %s", option->name, owner);
        int r = parse_values(rule, option->value, &(OptionValues){.n = 0}, error);
        if (r < 0)
            return r;
    }
    return 0;
}

OptionValues option_values(const Option *table, const NamedValueList *given, const char *name) {
    OptionValues values = {.n = 0};
    const Option *rule = find_rule(table, name);
    if (!rule)
        return values;
    const char *text = rule->fallback;
    FOR_EACH(option, *given)
        if (streq(option->name, name))
            text = option->value;
    parse_values(rule, text, &values, &(Error){0});
    return values;
}

void options_add_table(const Option *tables[MAX_OPTION_TABLES], const Option *table) {
    size_t n = 0;
    while (tables[n])
        n++;
    assert(n + 1 < MAX_OPTION_TABLES);
    tables[n] = table;
}
