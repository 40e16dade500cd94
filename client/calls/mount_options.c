#include "client/calls/mount_options.h"

/* NULL if the options leave it open. */
static const Consumer *typed_consumer(const Arguments *typed) {
    if (option_text(typed, "for"))
        return consumer_find(option_text(typed, "for"));
    FOR_EACH_CONSUMER(consumer)
        if (option_first_given(typed, consumer->options))
            return consumer;
    return option_text(typed, "io-size") ? consumers[0] : NULL;
}

static bool is_displaced(const Arguments *typed, const Option *option) {
    FOR_EACH(given, typed->given)
        if (streq(given->option->name, option->name) ||
            streq(given->option->name, option->rival ?: "") ||
            streq(given->option->rival ?: "", option->name))
            return true;
    bool is_grid = option_text(typed, "exhaustive") || option_text(typed, "sweep-config");
    if (streq(option->name, "sustained"))
        return is_grid || option_text(typed, "together");
    /* Grids and sustained sweeps have larger budgets of their own. */
    bool is_budget = streq(option->name, "time") || streq(option->name, "max-write");
    return is_budget && (is_grid || option_text(typed, "sustained"));
}

/* Exact, unlike the rounded sizes that are printed elsewhere. */
static void add_size(StringList *words, const char *name, uintmax_t bytes) {
    if (bytes % MIB)
        strings_add(words, PATH("--%s=%ju", name, bytes));
    else if (bytes)
        strings_add(words, PATH("--%s=%juM", name, bytes / MIB));
}

static void list_section(const Mount *mount, StringList *words) {
    const WorkloadOptions *workload = &mount->workload;
    if (workload->consumer[0] && mount->job_options.n == 0)
        strings_add(words, PATH("--for=%s", workload->consumer));
    if (workload->ranks && mount->job_options.n == 0)
        strings_add(words, PATH("--ranks=%u", workload->ranks));
    add_size(words, "io-size", workload->io_size);
    if (workload->engine)
        strings_add(words, PATH("--engine=%s", engine_names[workload->engine]));
    if (workload->read == TRISTATE_NO)
        strings_add(words, "--no-read");
    if (workload->write == TRISTATE_NO)
        strings_add(words, "--no-write");
    if (workload->mode == MODE_SUSTAINED)
        strings_add(words, "--sustained");
    if (mount->time_usec % SEC)
        strings_add(words, PATH("--time=%jums", (uintmax_t)(mount->time_usec / MSEC)));
    else if (mount->time_usec)
        strings_add(words, PATH("--time=%jus", (uintmax_t)(mount->time_usec / SEC)));
    add_size(words, "max-write", mount->max_write_bytes);
    FOR_EACH(word, mount->job_options)
        strings_add(words, *word);
}

/* A sweep for another consumer takes only the node's ranks, which a database does not have. */
static bool applies(const Mount *mount, const Arguments *typed, const Option *option) {
    const Consumer *configured = consumer_find(mount->workload.consumer);
    const Consumer *wanted = typed_consumer(typed);
    if (!wanted || wanted == configured)
        return true;
    return streq(option->name, "ranks") && configured && !configured->rank_noun &&
           !wanted->rank_noun;
}

void mount_options_list(const Command *command, const Mount *mount, StringList *words) {
    const Arguments *typed = &command->arguments;
    CLEANUP(string_list_clear) StringList section = {0};
    list_section(mount, &section);
    FOR_EACH(word, section) {
        const char *name = *word + strlen("--");
        const Option *option = options_find(command->options, name, strcspn(name, "="));
        if (!option || (applies(mount, typed, option) && !is_displaced(typed, option)))
            strings_add(words, *word);
    }
}

bool mount_options_keep_job(const Mount *mount, const Arguments *typed, const Arguments *merged) {
    if (!mount_reads_files(mount))
        return false;
    const Option *options = consumer_find(mount->workload.consumer)->options;
    for (const Option *option = options; option->name; option++)
        if (!option->keeps_job && option_text(typed, option->name))
            return false;
    return option_first_given(merged, options) && !option_text(typed, "ranks") &&
           !option_text(typed, "sweep-config");
}
