#include "client/calls/mount_options.h"

#include "base/files.h"

#define TRANSFER_CONSUMER "transfer"

static const char *configured_profile(const Mount *mount) {
    if (mount->job_options.n > 0)
        return TRAINING_CONSUMER;
    return mount->workload.consumer[0] ? mount->workload.consumer : TRANSFER_CONSUMER;
}

/* NULL if the options leave it open. */
static const char *typed_profile(const Arguments *typed) {
    if (option_text(typed, "for"))
        return option_text(typed, "for");
    if (option_text(typed, "ds-config"))
        return TRAINING_CONSUMER;
    if (option_text(typed, "clients") || option_text(typed, "pg-bindir"))
        return POSTGRES_CONSUMER;
    return option_text(typed, "io-size") ? TRANSFER_CONSUMER : NULL;
}

/* Pairs of an option of a section, and a typed one that stands in its place. Grids and sustained
 * sweeps have larger budgets of their own. */
static const struct {
    const char *configured, *typed;
} displaced_by[] = {
    {"ranks", "clients"},          {"no-read", "no-write"},       {"no-write", "no-read"},
    {"model", "parameters"},       {"parameters", "model"},       {"sustained", "together"},
    {"sustained", "exhaustive"},   {"sustained", "sweep-config"}, {"time", "exhaustive"},
    {"time", "sweep-config"},      {"time", "sustained"},         {"max-write", "exhaustive"},
    {"max-write", "sweep-config"}, {"max-write", "sustained"},
};

static bool is_displaced(const Arguments *typed, const char *word) {
    char name[NAME_SIZE];
    TEXT_SET(name, word + strlen("--"));
    name[strcspn(name, "=")] = '\0';
    for (size_t i = 0; i < LENGTH(displaced_by); i++)
        if (streq(displaced_by[i].configured, name) && option_text(typed, displaced_by[i].typed))
            return true;
    return option_text(typed, name);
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

static int list_section(const Mount *mount, StringList *words) {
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
        {mount->pg_bindir != NULL, PATH("--pg-bindir=%s", mount->pg_bindir ?: "")},
        {mount->time_usec > 0, time_word(mount->time_usec, (char[PATH_MAX]){0})},
        {mount->max_write_bytes > 0,
         size_word("max-write", mount->max_write_bytes, (char[PATH_MAX]){0})},
    };
    for (size_t i = 0; i < LENGTH(keys); i++)
        if (keys[i].is_set && string_list_add(words, keys[i].word) < 0)
            return -ENOMEM;
    FOR_EACH(word, mount->job_options)
        if (string_list_add(words, *word) < 0)
            return -ENOMEM;
    return 0;
}

/* A sweep for another consumer takes only the node's ranks, which a database does not have. */
static bool applies(const Mount *mount, const Arguments *typed, const char *word) {
    const char *configured = configured_profile(mount);
    const char *wanted = typed_profile(typed);
    if (!wanted || streq(wanted, configured))
        return true;
    return starts_with(word, "--ranks=") && !streq(wanted, POSTGRES_CONSUMER) &&
           !streq(configured, POSTGRES_CONSUMER);
}

int mount_options_merge(const Mount *mount, const Arguments *typed, const Option *const *tables,
                        MountOptions *options, Error *error) {
    CLEANUP(string_list_clear) StringList section = {0};
    if (list_section(mount, &section) < 0)
        return fail_memory(error);
    FOR_EACH(word, section) {
        if (!applies(mount, typed, *word) || is_displaced(typed, *word))
            continue;
        if (string_list_add(&options->words, *word) < 0)
            return fail_memory(error);
        char *const one[] = {options->words.items[options->words.n - 1], NULL};
        int r = arguments_parse(&options->arguments, one, tables, false, error);
        if (r < 0)
            return r;
    }
    FOR_EACH(given, typed->given) {
        Given *copy = LIST_APPEND(options->arguments.given);
        if (!copy)
            return fail_memory(error);
        *copy = *given;
    }
    return 0;
}

void mount_options_done(MountOptions *options) {
    arguments_done(&options->arguments);
    string_list_clear(&options->words);
}
