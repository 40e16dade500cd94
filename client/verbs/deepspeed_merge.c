#include "base/files.h"
#include "client/calls/answer.h"
#include "client/cli/difference.h"
#include "client/cli/user_file.h"
#include "client/deepspeed/check.h"
#include "client/deepspeed/commands.h"
#include "client/deepspeed/merge.h"
#include "client/deepspeed/ranking.h"
#include "client/verbs/deepspeed_actions.h"

/* What --json prints. */
typedef struct Merged {
    const char *file;
    bool changed;
    Aio aio;
    char *difference;
    uint64_t run;
    Workload workload;
    char *config; /* The text that would go to stdout without --json. */
} Merged;

/* clang-format off */
static DEFINE_SCHEMA(Merged,
    FIELD(Merged, file, AS_STRING),
    FIELD(Merged, changed, AS_BOOL),
    FIELD(Merged, aio, OF(Aio)),
    FIELD(Merged, difference, AS_STRING, OPTIONAL),
    FIELD(Merged, run, AS_INT),
    FIELD(Merged, workload, OF(Workload)),
    FIELD(Merged, config, AS_STRING, OPTIONAL));
/* clang-format on */

static int find_answer(ConfigQuery *query, Recommendation *ret, Error *error) {
    int r = config_query_read_job(query, error);
    if (r == 0)
        r = config_query_locate(query, error);
    if (r == 0)
        r = config_query_answer(query, ret, error);
    if (r != -ENODATA || query->from_file)
        return r;
    return fail(error, r, "%s. To measure it, run: %s", error->message,
                SWEEP_COMMAND(&query->command->arguments, query->path, &query->places));
}

static int with_mark(const TextFile *file, const char *text, char **ret, Error *error) {
    char *whole;
    if (asprintf(&whole, "%s%s", file->had_mark ? UTF8_MARK : "", text) < 0)
        return fail_memory(error);
    *ret = whole;
    return 0;
}

/* In a pipe the bytes stay as they are. A terminal must not act on the controls among them. */
static void print_file_text(char *text) {
    if (!isatty(STDOUT_FILENO)) {
        fputs(text, stdout);
        return;
    }
    for (char *tab = strchr(text, '\t'); tab; tab = strchr(tab, '\t'))
        *tab = ' ';
    char *rest = NULL;
    for (char *line = strtok_r(text, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest))
        puts(PRINTABLE(line));
}

/* Writes the edited text where the options say, or shows what would change. */
static int deliver(const ConfigQuery *query, const char *edited, Merged merged, Error *error) {
    Command *command = query->command;
    const TextFile *file = &query->config.file;
    AUTO_FREE char *before = NULL;
    AUTO_FREE char *after = NULL;
    AUTO_FREE char *difference = NULL;
    int r = with_mark(file, file->text, &before, error);
    if (r == 0)
        r = with_mark(file, edited, &after, error);
    if (r < 0)
        return r;

    merged.changed = !streq(before, after);
    if (option_text(&command->arguments, "dry-run")) {
        r = difference_make(query->path, before, after, &difference, error);
        merged.difference = difference;
        notice("%s would %s", query->path, merged.changed ? "change" : "not change");
    } else if (streq(merged.file, "-")) {
        merged.config = after;
    } else {
        r = user_file_replace(merged.file, after, error);
        merged.changed = r > 0;
    }
    if (r < 0)
        return r;
    if (command->json)
        return print_json(command, &Merged_schema, &merged, error);
    if (merged.difference)
        print_file_text(merged.difference);
    if (merged.config)
        print_file_text(merged.config);
    return 0;
}

static void warn_of_layout(const DsConfig *config, Aio present, Aio written) {
    if (!config->optimizer.swaps || !present.threads)
        return;
    /* An older release ran with thread_count. */
    double old_threads = ds_config_count(config, config->aio, aio_key_names[AIO_OLD_THREADS],
                                         DEEPSPEED_DEFAULTS.threads);
    if (same_swap_layout(present, written) && old_threads == written.threads)
        return;
    notice("warning: this changes the block size or the threads, and a checkpoint that holds the "
           "optimizer's swap files may then not resume. If you have one, use the old file with "
           "--keep-layout; it had blocks of %s and %u thread%s%s",
           SIZE_TEXT(present.block_size), present.threads, PLURAL(present.threads),
           old_threads == present.threads ? "" : PATH(" (%g up to DeepSpeed 0.16.3)", old_threads));
}

/* A merge mends only the aio section, and must not leave the user thinking that all is well. */
static void warn_of_faults_left(const char *text) {
    CLEANUP(ds_config_done) DsConfig config = {0};
    SCOPED(Findings) findings = {0};
    if (ds_config_parse(text, &config, &(Error){0}) < 0)
        return;
    ds_config_check(&config, NULL, &findings);
    FOR_EACH(finding, findings.findings)
        if (finding->severity == SEVERITY_PROBLEM)
            notice("warning: %s", finding->message);
}

int deepspeed_merge(ConfigQuery *query, Error *error) {
    const DsConfig *config = &query->config;
    SCOPED(Recommendation) answer = {0};
    int r = find_answer(query, &answer, error);
    if (r < 0)
        return r;

    SCOPED(RunReply) measured = {0};
    SCOPED(Findings) findings = {0};
    const char *output = option_text(&query->command->arguments, "output");
    Merged merged = {
        .file = output ? output : query->path, .run = answer.run, .workload = answer.workload};
    Aio present = ds_config_check(config, NULL, &findings);
    config_query_run(query, &answer, &measured);
    r = config_query_target(query, &answer, &measured, present, &merged.aio, error);
    if (r < 0)
        return r;
    AUTO_FREE char *edited = NULL;
    r = ds_config_merge(config->file.text, merged.aio, &edited, error);
    if (r < 0)
        return fail(error, r, "cannot merge into %s: %s", query->path, error->message);

    notice("from %s on %s: %s", ANSWER_TEXT(&answer), answer.device.name, AIO_TEXT(merged.aio));
    if (ds_config_is_nested(config))
        notice("the config is nested in %s, so the aio section goes there", config->root->key);
    r = deliver(query, edited, merged, error);
    if (r < 0)
        return r;
    warn_of_layout(config, present, merged.aio);
    warn_of_faults_left(edited);
    return (int)answer_remark(&answer, true);
}
