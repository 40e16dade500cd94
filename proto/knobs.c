#include "proto/knobs.h"

#include <strings.h>

#include "base/text.h"
#include "base/units.h"

Setting knobs_defaults(const KnobSet *knobs) {
    Setting setting = {.knobs = knobs};
    for (size_t k = 0; k < knobs->n; k++)
        setting.values[k] = knobs->items[k].default_value;
    return setting;
}

int knobs_find(const KnobSet *knobs, const char *name) {
    for (size_t k = 0; k < knobs->n; k++)
        if (streq(knobs->items[k].name, name))
            return (int)k;
    return -ENOENT;
}

static bool is_number(const Knob *knob) {
    return knob->kind == KNOB_SIZE || knob->kind == KNOB_COUNT;
}

size_t knob_count_searched(const Knob *knob) {
    if (is_number(knob))
        return knob->searched.n;
    if (knob->kind == KNOB_FLAG)
        return 2;
    size_t n = 0;
    while (knob->choices[n])
        n++;
    return n;
}

int knobs_combine(const KnobSet *knobs, const KnobValues *values, SettingList *list) {
    const size_t n_knobs = knobs->n;
    KnobValues axes[MAX_KNOBS] = {0};
    size_t combinations = 1;
    for (size_t k = 0; k < n_knobs; k++) {
        const Knob *knob = &knobs->items[k];
        axes[k] =
            values ? values[k] : (KnobValues){knob->searched.items, knob_count_searched(knob)};
        if (axes[k].n == 0)
            return 0;
        combinations *= axes[k].n;
    }

    for (size_t i = 0; i < combinations; i++) {
        Setting *setting = LIST_APPEND(*list);
        if (!setting)
            return -ENOMEM;
        setting->knobs = knobs;
        /* Read `i` as a number with one digit for each knob. */
        size_t rest = i;
        for (size_t k = 0; k < n_knobs; k++) {
            size_t digit = rest % axes[k].n;
            rest /= axes[k].n;
            setting->values[k] = axes[k].items ? axes[k].items[digit] : (uint32_t)digit;
        }
    }
    return 0;
}

static bool knob_allows(const Knob *knob, uint64_t value) {
    if (is_number(knob))
        return value >= knob->min && value <= knob->max;
    return value < knob_count_searched(knob);
}

static int parse_name(const Knob *knob, const char *text, uint64_t *ret) {
    int r = -EINVAL;
    for (uint32_t value = 0; knob_allows(knob, value); value++) {
        const char *name = KNOB_PLAIN_TEXT(knob, value);
        /* Two names may differ only in case, and then the exact one is meant. */
        if (streq(text, name) || (r < 0 && strcasecmp(text, name) == 0)) {
            *ret = value;
            r = 0;
        }
    }
    return r;
}

int knob_parse(const Knob *knob, const char *text, uint32_t *ret) {
    uint64_t value = 0;
    int r;
    if (knob->kind == KNOB_SIZE)
        r = parse_size(text, &value);
    else if (knob->kind == KNOB_COUNT)
        r = parse_count(text, &value);
    else
        r = parse_name(knob, text, &value);
    if (r < 0)
        return r;
    if (!knob_allows(knob, value))
        return -ERANGE;
    *ret = (uint32_t)value;
    return 0;
}

const char *knob_format_plain(const Knob *knob, uint32_t value, char buffer[KNOB_TEXT_SIZE]) {
    if (knob->kind == KNOB_FLAG)
        return bool_text(value);
    if (knob->kind == KNOB_CHOICE)
        return knob_allows(knob, value) ? knob->choices[value] : "unknown";
    snprintf(buffer, KNOB_TEXT_SIZE, "%u", value);
    return buffer;
}

const char *knob_format(const Knob *knob, uint32_t value, char buffer[KNOB_TEXT_SIZE]) {
    if (knob->kind == KNOB_SIZE)
        return format_size(value, "", buffer);
    return knob_format_plain(knob, value, buffer);
}

bool setting_equal(Setting a, Setting b) {
    return a.knobs == b.knobs && memcmp(a.values, b.values, sizeof a.values) == 0;
}

bool setting_is_default(Setting setting) {
    return setting.knobs && setting_equal(setting, knobs_defaults(setting.knobs));
}

uint32_t setting_count_changes(Setting setting) {
    uint32_t changes = 0;
    for (size_t k = 0; k < setting.knobs->n; k++)
        changes += setting.values[k] != setting.knobs->items[k].default_value;
    return changes;
}

const char *setting_format(Setting setting, char buffer[SETTING_TEXT_SIZE]) {
    if (!setting.knobs)
        return "none";
    if (setting.knobs->format)
        return setting.knobs->format(setting, buffer);
    buffer[0] = '\0';
    for (size_t k = 0; k < setting.knobs->n; k++) {
        const Knob *knob = &setting.knobs->items[k];
        text_append(buffer, SETTING_TEXT_SIZE, "%s%s %s", k > 0 ? ", " : "", knob->name,
                    KNOB_TEXT(knob, setting.values[k]));
    }
    return buffer;
}
