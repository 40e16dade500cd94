#include "model/consumer.h"

#include "base/files.h"
#include "base/text.h"

#define CONSUMER(name) extern const Consumer name##_consumer;
#include "consumers/consumers.def" // NOLINT(readability-redundant-declaration)
#undef CONSUMER

#define CONSUMER(name) &name##_consumer,
const Consumer *const consumers[] = {
#include "consumers/consumers.def"
    NULL,
};

const Consumer *consumer_find(const char *name) {
    if (!name[0])
        return consumers[0];
    FOR_EACH_CONSUMER(consumer)
        if (streq(consumer->name, name))
            return consumer;
    return NULL;
}

const Consumer *consumer_of(const Workload *workload) {
    static const Consumer unknown = {.name = "unknown", .program = "the consumer"};
    return consumer_find(workload->consumer) ?: &unknown;
}

size_t consumer_index(const Consumer *consumer) {
    size_t row = 0;
    while (consumers[row] && consumers[row] != consumer)
        row++;
    return row;
}

const char *consumer_list_names(char buffer[PATH_MAX]) {
    buffer[0] = '\0';
    FOR_EACH_CONSUMER(consumer)
        text_append(buffer, PATH_MAX, "%s%s", buffer[0] ? ", " : "", consumer->name);
    return buffer;
}

int consumer_check(const char *name, Error *error) {
    if (consumer_find(name))
        return 0;
    return fail(error, EINVAL, "there is no profile \"%s\"; there are: %s", name,
                consumer_list_names((char[PATH_MAX]){0}));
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
    FOR_EACH_CONSUMER(consumer) {
        const KnobSet *knobs = find_own_knobs(consumer, name);
        if (knobs)
            return knobs;
    }
    return NULL;
}

bool consumer_has_knobs(const Consumer *consumer, const KnobSet *knobs) {
    if (consumer->knobs_of)
        return knobs && knobs->is_declared;
    return knobs && consumer->knobs && find_own_knobs(consumer, knobs->name) == knobs;
}

const char *knobs_program(const KnobSet *knobs) {
    FOR_EACH_CONSUMER(consumer)
        if (consumer_has_knobs(consumer, knobs))
            return consumer->program;
    return "the consumer";
}

static int compare_by_declaration(Setting a, Setting b) {
    const KnobSet *knobs = a.knobs;
    int order = COMPARE(!setting_is_default(a), !setting_is_default(b));
    for (size_t k = 0; order == 0 && k < knobs->n; k++)
        if (knobs->items[k].cost)
            order = COMPARE(a.values[k], b.values[k]);
    if (order == 0)
        order = COMPARE(setting_count_changes(a), setting_count_changes(b));
    for (size_t k = 0; order == 0 && k < knobs->n; k++)
        order = COMPARE(a.values[k], b.values[k]);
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

void consumer_add_option_tables(const Option *tables[MAX_OPTION_TABLES]) {
    FOR_EACH_CONSUMER(consumer)
        options_add_table(tables, consumer->options);
}

const Option *consumer_find_option(const char *name, size_t length) {
    const Option *tables[MAX_OPTION_TABLES] = {0};
    FOR_EACH_CONSUMER(consumer)
        if (!consumer->runs_in_client)
            options_add_table(tables, consumer->options);
    return options_find(tables, name, length);
}

int consumer_read_options(const Arguments *arguments, WorkloadOptions *workload, Inputs *inputs,
                          Error *error) {
    const Consumer *chosen = NULL;
    FOR_EACH_CONSUMER(consumer) {
        const Option *given = option_first_given(arguments, consumer->options);
        if (!given)
            continue;
        if (workload->consumer[0] && !streq(workload->consumer, consumer->name))
            return fail(error, EINVAL, "--%s is for %s, and does not go with --for %s", given->name,
                        consumer->name, workload->consumer);
        TEXT_SET(workload->consumer, consumer->name);
        chosen = consumer;
    }
    if (!chosen)
        return 0;
    if (chosen->read_options)
        return chosen->read_options(arguments, workload, inputs, error);
    int r = options_collect(arguments, chosen->options, &inputs->options, error);
    if (r == 0)
        r = options_check(chosen->options, chosen->name, &inputs->options, error);
    consumer_identify(inputs, workload);
    return r;
}

/* The values count, and not their spelling. A default does not, so that a new option leaves the
 * digests of stored results as they are. */
static void identify_options(const Option *table, const NamedValueList *given, WorkloadJob *ret) {
    WorkloadJob job = {.digest = ""};
    char values[PATH_MAX] = "";
    for (const Option *option = table; option && option->name; option++) {
        if (!option->fallback || option->keeps_job)
            continue;
        OptionValues own = option_values(table, given, option->name);
        OptionValues usual = option_values(table, &(NamedValueList){0}, option->name);
        if (memcmp(&own, &usual, sizeof own) == 0)
            continue;
        for (size_t i = 0; i < own.n; i++)
            TEXT_APPEND(values, "%s=%ju ", option->name, (uintmax_t)own.items[i]);
        FOR_EACH(typed, *given)
            if (streq(typed->name, option->name))
                TEXT_APPEND(job.label, "%s%s %s", job.label[0] ? ", " : "", typed->name,
                            typed->value);
    }
    TEXT_SET(job.digest, values[0] ? PATH("%016jx", (uintmax_t)text_hash(values)) : DEFAULT_JOB);
    *ret = job;
}

void consumer_identify(const Inputs *inputs, WorkloadOptions *workload) {
    FOR_EACH_CONSUMER(consumer) {
        bool is_named = streq(workload->consumer, consumer->name);
        if (consumer->identify && (is_named || !workload->consumer[0]) &&
            consumer->identify(inputs, &workload->job))
            TEXT_SET(workload->consumer, consumer->name);
        else if (is_named && inputs->options.n > 0)
            identify_options(consumer->options, &inputs->options, &workload->job);
    }
}
