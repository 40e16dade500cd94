#include "consumers/deepspeed/client/config/merge.h"
#include "base/files.h"
#include "base/memory.h"
#include "client/calls/answer.h"
#include "client/cli/difference.h"
#include "consumers/deepspeed/client/actions.h"
#include "consumers/deepspeed/client/config/check.h"
#include "consumers/deepspeed/client/config/commands.h"
#include "consumers/deepspeed/client/config/destination.h"
#include "consumers/deepspeed/client/config/layout.h"

static int find_answer(ConfigQuery *query, Result *ret, Error *error) {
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

static char *with_mark(const TextFile *file, const char *text) {
    char *whole;
    must_succeed(asprintf(&whole, "%s%s", file->had_mark ? UTF8_MARK : "", text));
    return whole;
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
static int deliver(const ConfigQuery *query, const Destination *destination, const char *edited,
                   Merged merged, Error *error) {
    Command *command = query->command;
    const TextFile *file = &query->config.file;
    AUTO_FREE char *before = with_mark(file, file->text);
    AUTO_FREE char *after = with_mark(file, edited);
    AUTO_FREE char *difference = NULL;
    int r = 0;

    merged.changed = !streq(before, after);
    if (option_text(&command->arguments, "dry-run")) {
        r = difference_make(query->path, before, after, &difference, error);
        merged.difference = difference;
        notice("%s would %s", query->path, merged.changed ? "change" : "not change");
    } else if (streq(merged.file, "-")) {
        merged.config = after;
    } else {
        r = destination_write(destination, after, error);
        merged.changed = r > 0;
    }
    if (r < 0)
        return r;
    if (command->json) {
        print_json(command, &Merged_schema, &merged);
        return EXIT_DONE;
    }
    if (merged.difference)
        print_file_text(merged.difference);
    if (merged.config)
        print_file_text(merged.config);
    return 0;
}

/* Comes before the file is written. `ret_backup` gets the name of a copy of the old file, if a
 * checkpoint needs one. */
static int guard_checkpoints(const ConfigQuery *query, const Destination *destination,
                             const DsConfig *in_use, Aio next, char ret_backup[PATH_MAX],
                             Error *error) {
    const Arguments *arguments = &query->command->arguments;
    LayoutChange change = layout_change(in_use, next);
    if (change == LAYOUT_KEPT)
        return 0;
    if (change == LAYOUT_BLOCK && !option_text(arguments, "allow-block-change"))
        return fail(
            error, ECANCELED,
            "the block would change from %s to %s, and a run that resumes from an earlier "
            "checkpoint would then lose its weights with no error. Nothing was written. Add "
            "--keep-layout, or --allow-block-change if you have no such checkpoint",
            SIZE_TEXT(ds_config_setting(in_use).block_size), SIZE_TEXT(next.block_size));
    if (destination->file.text && !option_text(arguments, "dry-run")) {
        int r = output_file_back_up(&destination->file, ret_backup, error);
        if (r < 0)
            return fail(error, r, "%s; add --keep-layout, or write a new file with --output",
                        error->message);
    }
    notice(
        "warning: with %s, a run that resumes from an earlier checkpoint %s; for that, use %s, or "
        "merge it with --keep-layout",
        LAYOUT_TEXT(next), change == LAYOUT_BLOCK ? "loses its weights" : "aborts",
        ret_backup[0] ? PATH("the old file, which is kept as %s", ret_backup) : "the old file");
    return 0;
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

static int merge_answer(ConfigQuery *query, Destination *destination, const Result *answer,
                        Error *error) {
    const DsConfig *config = &query->config;
    const Arguments *arguments = &query->command->arguments;
    Merged merged = {.file = (char *)(option_text(arguments, "output") ?: query->path),
                     .run = answer->run,
                     .workload = answer->workload,
                     .status = answer->status,
                     .stale_reasons = answer->stale_reasons,
                     .measured_at = answer->measured_at,
                     .warnings = answer->warnings};
    const DsConfig *in_use = query->in_use ?: config;

    SCOPED(RunReply) measured = {0};
    config_query_run(query, answer, &measured);
    int r = config_query_target(query, answer, &measured, in_use, &merged.aio, error);
    if (r < 0)
        return r;
    AUTO_FREE char *edited = NULL;
    r = ds_config_merge(config->file.text, merged.aio, &edited, error);
    if (r < 0)
        return fail(error, r, "cannot merge into %s: %s", query->path, error->message);

    notice("from %s on %s, measured %s: %s", ANSWER_TEXT(answer), answer->device.name,
           TIME_TEXT(answer->measured_at), AIO_TEXT(merged.aio));
    if (ds_config_is_nested(config))
        notice("the config is nested in %s, so the aio section goes there", config->root->key);
    char backup[PATH_MAX] = "";
    r = guard_checkpoints(query, destination, in_use, merged.aio, backup, error);
    if (r < 0)
        return r;
    merged.backup = backup[0] ? backup : NULL;
    r = deliver(query, destination, edited, merged, error);
    if (r < 0)
        return r;
    warn_of_faults_left(edited);
    return 0;
}

int deepspeed_merge(ConfigQuery *query, Error *error) {
    const Arguments *arguments = &query->command->arguments;
    const char *output = option_text(arguments, "output");
    const char *file = output ?: query->path;
    CLEANUP(destination_done) Destination destination = DESTINATION_NONE;
    /* A dry run also reads from a pipe, which could not be replaced. */
    bool only_reads = option_text(arguments, "dry-run") && !output;
    int r = only_reads || streq(file, "-")
                ? 0
                : destination_open(file, &query->config, &destination, error);
    if (r < 0)
        return r;
    /* A job that runs with an earlier copy wrote its checkpoints with that copy's setting. */
    query->in_use = destination.file.text ? &destination.earlier : NULL;

    SCOPED(Result) answer = {0};
    r = find_answer(query, &answer, error);
    if (r == 0)
        r = merge_answer(query, &destination, &answer, error);
    query->in_use = NULL;
    return r < 0 ? r : (int)answer_remark(&answer, true);
}
