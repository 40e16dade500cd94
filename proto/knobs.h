/* Knobs are data. A consumer declares them once, and the search, the store, the tables, the heat
 * map, the report and the metrics all work from that declaration. */
#pragma once

#include "base/list.h"

enum { MAX_KNOBS = 8 };

typedef enum KnobKind {
    KNOB_SIZE = 1, /* In bytes. */
    KNOB_COUNT,
    KNOB_FLAG,   /* 0 or 1. */
    KNOB_CHOICE, /* An index into the knob's choices. */
} KnobKind;

typedef struct KnobValues {
    const uint32_t *items;
    size_t n;
} KnobValues;

#define KNOB_VALUES(...)                                                 \
    {                                                                    \
        .items = (const uint32_t[]){__VA_ARGS__},                        \
        .n = sizeof((const uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t), \
    }

typedef struct Knob {
    const char *name; /* As the consumer spells it. */
    KnobKind kind;
    uint32_t default_value;

    /* For a size or a count: the values that a search tries, in rising order, and the wider range
     * that a user may give. Every value of a flag or a choice is tried. */
    KnobValues searched;
    uint32_t min, max;

    const char *const *choices; /* For a choice: its names from the simplest, up to a NULL. */
    const char *cost;           /* What raising it takes from the user, or NULL if nothing. */
    /* Optional, for a choice whose names are numbers: where each lies, in doublings. */
    const double *positions;
} Knob;

typedef struct KnobSet KnobSet;

/* A value for each knob of a set. All zeros means that there is no setting. */
typedef struct Setting {
    const KnobSet *knobs;
    uint32_t values[MAX_KNOBS];
} Setting;

typedef LIST(Setting) SettingList;

enum { SETTING_TEXT_SIZE = 256, KNOB_TEXT_SIZE = 64 };

struct KnobSet {
    const char *name; /* Stored with each setting, so it never changes. */
    const Knob *items;
    size_t n;
    size_t map_rows, map_columns; /* The two knobs that the heat map is drawn over. */
    /* Optional: words for a setting that are shorter than a list of every knob. */
    const char *(*format)(Setting setting, char buffer[SETTING_TEXT_SIZE]);
    bool is_declared; /* By a user, at run time. See declared_knobs.h. */
};

Setting knobs_defaults(const KnobSet *knobs);

/* The index of the knob with this name, or -ENOENT. */
int knobs_find(const KnobSet *knobs, const char *name);

/* How many values a search tries. */
size_t knob_count_searched(const Knob *knob);

/* Appends every combination of these values, of which there is a list for each knob. With NULL,
 * it combines the values that a search tries. */
int knobs_combine(const KnobSet *knobs, const KnobValues *values, SettingList *list);

/* Reads a value as a person types it: "128K", "32", "true" or a choice's name. */
int knob_parse(const Knob *knob, const char *text, uint32_t *ret);

/* A value for people, such as "1 MiB"; and for programs, such as "1048576". */
const char *knob_format(const Knob *knob, uint32_t value, char buffer[KNOB_TEXT_SIZE]);
const char *knob_format_plain(const Knob *knob, uint32_t value, char buffer[KNOB_TEXT_SIZE]);
#define KNOB_TEXT(knob, value) knob_format((knob), (value), (char[KNOB_TEXT_SIZE]){0})
#define KNOB_PLAIN_TEXT(knob, value) knob_format_plain((knob), (value), (char[KNOB_TEXT_SIZE]){0})

bool setting_equal(Setting a, Setting b);
bool setting_is_default(Setting setting);
/* How many of its knobs are not at their defaults. */
uint32_t setting_count_changes(Setting setting);

const char *setting_format(Setting setting, char buffer[SETTING_TEXT_SIZE]);
#define SETTING_TEXT(setting) setting_format((setting), (char[SETTING_TEXT_SIZE]){0})

static inline void setting_list_clear(SettingList *list) {
    free(list->items);
    *list = (SettingList){0};
}
