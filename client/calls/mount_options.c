#include "client/calls/mount_options.h"

#include "base/files.h"
#include "base/memory.h"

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
static const char *size_word(const char *name, uint64_t bytes, char buffer[PATH_MAX]) {
    if (bytes % MIB == 0)
        return path_format(buffer, "--%s=%juM", name, (uintmax_t)(bytes / MIB));
    return path_format(buffer, "--%s=%ju", name, (uintmax_t)bytes);
}

static const char *time_word(uint64_t usec, char buffer[PATH_MAX]) {
    if (usec % SEC == 0)
        return path_format(buffer, "--time=%jus", (uintmax_t)(usec / SEC));
    return path_format(buffer, "--time=%jums", (uintmax_t)(usec / MSEC));
}

static void list_section(const Mount *mount, StringList *words) {
    const WorkloadOptions *workload = &mount->workload;
    bool has_job = mount->job_options.n > 0;
    const struct {
        bool is_set;
        const char *word;
    } keys[] = {
        {workload->consumer[0] && !has_job, PATH("--for=%s", workload->consumer)},
        {workload->ranks && !has_job, PATH("--ranks=%u", workload->ranks)},
        {workload->io_size > 0, size_word("io-size", workload->io_size, (char[PATH_MAX]){0})},
        {workload->engine != 0, PATH("--engine=%s", engine_names[workload->engine])},
        {workload->read == TRISTATE_NO, "--no-read"},
        {workload->write == TRISTATE_NO, "--no-write"},
        {workload->mode == MODE_SUSTAINED, "--sustained"},
        {mount->time_usec > 0, time_word(mount->time_usec, (char[PATH_MAX]){0})},
        {mount->max_write_bytes > 0,
         size_word("max-write", mount->max_write_bytes, (char[PATH_MAX]){0})},
    };
    for (size_t i = 0; i < LENGTH(keys); i++)
        if (keys[i].is_set)
            strings_add(words, keys[i].word);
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

int mount_options_merge(const Mount *mount, const Arguments *typed, const Option *const *tables,
                        MountOptions *options, Error *error) {
    CLEANUP(string_list_clear) StringList section = {0};
    list_section(mount, &section);
    FOR_EACH(word, section) {
        const char *name = *word + strlen("--");
        const Option *option = options_find(tables, name, strcspn(name, "="));
        if (!option || (applies(mount, typed, option) && !is_displaced(typed, option)))
            strings_add(&options->words, *word);
    }
    int r = arguments_add_words(&options->arguments, &options->words, tables, error);
    FOR_EACH(given, typed->given)
        *LIST_ADD(options->arguments.given) = *given;
    return r;
}

void mount_options_done(MountOptions *options) {
    arguments_done(&options->arguments);
    string_list_clear(&options->words);
}
