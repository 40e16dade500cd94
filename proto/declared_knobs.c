#include "proto/declared_knobs.h"

#include <math.h>
#include <stdatomic.h>

#include "base/text.h"
#include "base/units.h"

/* Each takes about 7 KiB. What was stored is always read, so it does not count. */
enum { MOST_REQUESTED_SETS = 4096 };

/* Zero and below have no logarithm. They lie this many doublings under the next value. */
#define STEP_BELOW_ONE 2.0

typedef struct Declared {
    struct Declared *next;
    KnobSet set;
    Knob knobs[MAX_KNOBS];
    const char *choices[MAX_KNOBS][MAX_DECLARED_VALUES + 1];
    double positions[MAX_KNOBS][MAX_DECLARED_VALUES];
    char name[MAX_DECLARATION_BYTES + 1];
    char words[MAX_DECLARATION_BYTES + 1]; /* The name again, cut into names and values. */
} Declared;

static _Atomic(Declared *) buckets[256];
static atomic_uint n_requested;
static _Thread_local bool refuses_new;

void knobs_allow_new(bool allowed) {
    refuses_new = !allowed;
}

static const char *format_setting(Setting setting, char buffer[SETTING_TEXT_SIZE]) {
    buffer[0] = '\0';
    for (size_t k = 0; k < setting.knobs->n; k++) {
        const Knob *knob = &setting.knobs->items[k];
        text_append(buffer, SETTING_TEXT_SIZE, "%s%s=%s", k > 0 ? ", " : "", knob->name,
                    KNOB_TEXT(knob, setting.values[k]));
    }
    return buffer;
}

static bool parse_magnitude(const char *text, double *ret) {
    uint64_t bytes = 0;
    if (parse_real(text, ret) == 0)
        return true;
    if (parse_size(text, &bytes) < 0)
        return false;
    *ret = (double)bytes;
    return true;
}

static int compare_magnitudes(const void *a, const void *b) {
    double left = 0;
    double right = 0;
    parse_magnitude(*(const char *const *)a, &left);
    parse_magnitude(*(const char *const *)b, &right);
    return COMPARE(left, right) ?: compare_strings(a, b);
}

static void order_if_numbers(Knob *knob, const char **choices, size_t n, double *positions) {
    double magnitude = 0;
    for (size_t i = 0; i < n; i++)
        if (!parse_magnitude(choices[i], &magnitude))
            return;
    const char *first = choices[0];
    qsort(choices, n, sizeof *choices, compare_magnitudes);
    double above = 0;
    for (size_t i = n; i-- > 0;) {
        parse_magnitude(choices[i], &magnitude);
        positions[i] = magnitude > 0 ? log2(magnitude) : above - STEP_BELOW_ONE;
        above = positions[i];
        if (choices[i] == first)
            knob->default_value = (uint32_t)i;
    }
    knob->positions = positions;
    knob->cost = "more of what it counts";
}

static int check_name(const KnobSet *set, const char *name, Error *error) {
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    if (!name[0] || name[strspn(name, allowed)] || (name[0] >= '0' && name[0] <= '9'))
        return fail(error, EINVAL,
                    "\"%s\" cannot name a variable; use letters, digits and _, with no digit first",
                    name);
    if (strlen(name) > MAX_KNOB_NAME_BYTES)
        return fail(error, EINVAL, "the name %s is longer than %d bytes", name,
                    MAX_KNOB_NAME_BYTES);
    if (knobs_find(set, name) >= 0)
        return fail(error, EINVAL, "%s is given twice; list all its values at once", name);
    return 0;
}

static int check_value(const Knob *knob, const char *value, Error *error) {
    if (strlen(value) >= KNOB_TEXT_SIZE)
        return fail(error, EINVAL, "a value of %s is longer than %d bytes", knob->name,
                    KNOB_TEXT_SIZE - 1);
    if (!streq(PRINTABLE(value), value))
        return fail(error, EINVAL, "a value of %s is not printable text", knob->name);
    for (const char *const *earlier = knob->choices; *earlier; earlier++)
        if (streq(*earlier, value))
            return fail(error, EINVAL, "%s has the value \"%s\" twice", knob->name, value);
    return 0;
}

/* Returns how many values it has. */
static int add_knob(Declared *declared, char *text, Error *error) {
    size_t k = declared->set.n;
    if (k == MAX_KNOBS)
        return fail(error, EINVAL, "there are more than %d knobs, which is the limit", MAX_KNOBS);
    const char *name = strsep(&text, "=");
    if (!text)
        return fail(error, EINVAL, "\"%s\" has no values; write NAME=V1,V2,...", name);
    int r = check_name(&declared->set, name, error);
    if (r < 0)
        return r;

    Knob *knob = &declared->knobs[k];
    const char **choices = declared->choices[k];
    *knob = (Knob){.name = name, .kind = KNOB_CHOICE, .choices = choices};
    size_t n = 0;
    while (text) {
        if (n == MAX_DECLARED_VALUES)
            return fail(error, EINVAL, "%s has more than %d values, which is the limit", name,
                        MAX_DECLARED_VALUES);
        const char *value = strsep(&text, ",");
        r = check_value(knob, value, error);
        if (r < 0)
            return r;
        choices[n++] = value;
    }
    order_if_numbers(knob, choices, n, declared->positions[k]);
    declared->set.n++;
    return (int)n;
}

static int parse_declaration(const char *declaration, Declared *declared, Error *error) {
    if (strlen(declaration) > MAX_DECLARATION_BYTES)
        return fail(error, EINVAL,
                    "the knobs and their values take more than %d bytes, which is the limit",
                    MAX_DECLARATION_BYTES);
    TEXT_SET(declared->name, declaration);
    TEXT_SET(declared->words, declaration);
    declared->set = (KnobSet){.name = declared->name,
                              .items = declared->knobs,
                              .format = format_setting,
                              .is_declared = true};
    uint64_t settings = 1;
    for (char *text = declared->words; text;) {
        char *end = strstr(text, KNOB_SEPARATOR);
        if (end)
            *end = '\0';
        int n = add_knob(declared, text, error);
        if (n < 0)
            return n;
        settings *= (uint64_t)n;
        text = end ? end + strlen(KNOB_SEPARATOR) : NULL;
    }
    if (settings > MAX_DECLARED_SETTINGS)
        return fail(error, EINVAL, "the values make %ju settings, and the limit is %d",
                    (uintmax_t)settings, MAX_DECLARED_SETTINGS);
    declared->set.map_columns = declared->set.n > 1;
    return 0;
}

static const Declared *find_declared(const Declared *first, const char *declaration) {
    while (first && !streq(first->name, declaration))
        first = first->next;
    return first;
}

int knobs_declare(const char *declaration, bool is_request, const KnobSet **ret, Error *error) {
    _Atomic(Declared *) *bucket = &buckets[text_hash(declaration) % LENGTH(buckets)];
    Declared *first = atomic_load(bucket);
    const Declared *found = find_declared(first, declaration);
    if (found) {
        *ret = &found->set;
        return 0;
    }

    AUTO_FREE Declared *declared = calloc(1, sizeof *declared);
    if (!declared)
        return fail_memory(error);
    int r = parse_declaration(declaration, declared, error);
    if (r < 0)
        return r;
    if (is_request && (refuses_new || atomic_fetch_add(&n_requested, 1) >= MOST_REQUESTED_SETS))
        return fail(error, EDQUOT, "knobs (they are new, and no new ones are taken)");

    /* Another thread may add the same set meanwhile. */
    while (!found) {
        declared->next = first;
        if (atomic_compare_exchange_strong(bucket, &first, declared))
            found = TAKE(declared);
        else
            found = find_declared(first, declaration);
    }
    *ret = &found->set;
    return 0;
}
