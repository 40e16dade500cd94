#include "model/consumer.h"

#define CONSUMER(name) extern const Consumer name##_consumer;
#include "base/text.h"
#include "consumers/consumers.def" // NOLINT(readability-redundant-declaration)
#undef CONSUMER

#define CONSUMER(name) &name##_consumer,
const Consumer *const consumers[] = {
#include "consumers/consumers.def"
    NULL,
};

const Consumer *consumer_find(const char *name) {
    if (!name[0])
        return &transfer_consumer;
    for (const Consumer *const *consumer = consumers; *consumer; consumer++)
        if (streq((*consumer)->name, name))
            return *consumer;
    return NULL;
}

int consumer_check(const char *name, Error *error) {
    if (consumer_find(name))
        return 0;
    char known[256] = "";
    for (const Consumer *const *consumer = consumers; *consumer; consumer++)
        TEXT_APPEND(known, "%s%s", known[0] ? ", " : "", (*consumer)->name);
    return fail(error, EINVAL, "there is no profile \"%s\"; there are: %s", name, known);
}

static const KnobSet *find_own_knobs(const Consumer *consumer, const char *name) {
    if (streq(consumer->knobs->name, name))
        return consumer->knobs;
    for (const KnobSet *const *older = consumer->older_knobs; older && *older; older++)
        if (streq((*older)->name, name))
            return *older;
    return NULL;
}

const KnobSet *consumer_find_knobs(const char *name) {
    for (const Consumer *const *consumer = consumers; *consumer; consumer++) {
        const KnobSet *knobs = find_own_knobs(*consumer, name);
        if (knobs)
            return knobs;
    }
    return NULL;
}

bool consumer_has_knobs(const Consumer *consumer, const KnobSet *knobs) {
    return knobs && find_own_knobs(consumer, knobs->name) == knobs;
}

static int compare_numbers(uint32_t a, uint32_t b) {
    return (a > b) - (a < b);
}

static uint32_t count_changed(Setting setting) {
    uint32_t changed = 0;
    for (size_t k = 0; k < setting.knobs->n; k++)
        changed += setting.values[k] != setting.knobs->items[k].default_value;
    return changed;
}

static int compare_by_declaration(Setting a, Setting b) {
    const KnobSet *knobs = a.knobs;
    int order = compare_numbers(!setting_is_default(a), !setting_is_default(b));
    for (size_t k = 0; order == 0 && k < knobs->n; k++)
        if (knobs->items[k].cost)
            order = compare_numbers(a.values[k], b.values[k]);
    if (order == 0)
        order = compare_numbers(count_changed(a), count_changed(b));
    for (size_t k = 0; order == 0 && k < knobs->n; k++)
        order = compare_numbers(a.values[k], b.values[k]);
    return order;
}

static int compare_settings(const void *a, const void *b, void *userdata) {
    const Consumer *consumer = userdata;
    if (consumer->compare)
        return consumer->compare(*(const Setting *)a, *(const Setting *)b);
    return compare_by_declaration(*(const Setting *)a, *(const Setting *)b);
}

void consumer_sort(const Consumer *consumer, SettingList *settings) {
    if (settings->n == 0)
        return;
    qsort_r(settings->items, settings->n, sizeof(Setting), compare_settings, (void *)consumer);
    size_t kept = 1;
    FOR_EACH(setting, *settings)
        if (!setting_equal(*setting, settings->items[kept - 1]))
            settings->items[kept++] = *setting;
    settings->n = kept;
}
