/* Writes the recommendation into a config, or into a copy of it that --output names. */
#include <sys/xattr.h>

#include "client/calls/answer.h"
#include "client/cli/difference.h"
#include "client/cli/output.h"
#include "consumers/deepspeed/client/verb/ranking.h"
#include "consumers/deepspeed/client/verb/verb.h"

/* Strict JSON has no place for a comment, so a copy is marked by this attribute. It holds the hash
 * of the copy's text. */
#define COPY_ATTRIBUTE "user.aiotune.copy"

/* Whether all that the file holds came from a merge. */
static bool is_copy(const OutputFile *file) {
    uint64_t hash = 0;
    lgetxattr(file->place.path, COPY_ATTRIBUTE, &hash, sizeof hash);
    return !file->text || hash == text_hash(file->text);
}

static bool differ_only_in_setting(const char *a, const char *b) {
    AUTO_FREE char *merged_a = NULL;
    AUTO_FREE char *merged_b = NULL;
    return ds_config_merge(a, AIO_DEFAULTS, &merged_a, &(Error){0}) == 0 &&
           ds_config_merge(b, AIO_DEFAULTS, &merged_b, &(Error){0}) == 0 &&
           streq(merged_a, merged_b);
}

/* Refuses a file with content of its own: anything but the config with another aio setting, or a
 * copy that a merge made and nobody has changed since. */
static int open_destination(ConfigQuery *query, const char *name, OutputFile *file, Error *error) {
    int r = output_file_open(name, file, error);
    if (r < 0 || !file->text)
        return r;
    const char *source = query->config.file.text;
    const char *text = file->text + (starts_with(file->text, UTF8_MARK) ? strlen(UTF8_MARK) : 0);
    if (file->is_text && ds_config_parse(text, &query->earlier, &(Error){0}) == 0 &&
        (is_copy(file) || streq(text, source) || differ_only_in_setting(text, source)))
        return 0;
    return fail(error, EEXIST,
                "%s is not a merged copy of this config, so it is left as it is; name another "
                "file, or to edit this one, run: tunectl deepspeed merge %s",
                name, QUOTED(name));
}

/* As output_file_write(). */
static int write_destination(const OutputFile *file, const char *text, Error *error) {
    bool was_copy = is_copy(file);
    int r = output_file_write(file, text, error);
    /* Where the filesystem has no attributes, a copy is known only until its source changes. */
    uint64_t hash = text_hash(text);
    if (r >= 0 && was_copy)
        lsetxattr(file->place.path, COPY_ATTRIBUTE, &hash, sizeof hash, 0);
    return r;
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
static int deliver(const ConfigQuery *query, const OutputFile *destination, const char *edited,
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
        r = write_destination(destination, after, error);
        merged.changed = r > 0;
    }
    if (r < 0)
        return r;
    if (command->json)
        print_json(command, &Merged_schema, &merged);
    else if (merged.difference || merged.config)
        print_file_text(merged.difference ?: merged.config);
    return 0;
}

/* Comes before the file is written. `ret_backup` gets the name of a copy of the old file, if a
 * checkpoint needs one. */
static int guard_checkpoints(const ConfigQuery *query, const OutputFile *destination,
                             char ret_backup[PATH_MAX], Error *error) {
    const DsConfig *in_use = query_config_in_use(query);
    LayoutChange change = layout_change(in_use, query->target);
    if (change == LAYOUT_KEPT)
        return 0;
    if (change == LAYOUT_BLOCK && !query->allow_block_change)
        return fail(
            error, ECANCELED,
            "the block would change from %s to %s, and a run that resumes from an earlier "
            "checkpoint would then lose its weights with no error. Nothing was written. Add "
            "--keep-layout, or --allow-block-change if you have no such checkpoint",
            SIZE_TEXT(ds_config_setting(in_use).block_size), SIZE_TEXT(query->target.block_size));
    if (destination->text && !option_text(&query->command->arguments, "dry-run")) {
        int r = output_file_back_up(destination, ret_backup, error);
        if (r < 0)
            return fail(error, r, "%s; add --keep-layout, or write a new file with --output",
                        error->message);
    }
    notice(
        "warning: with %s, a run that resumes from an earlier checkpoint %s; for that, use %s, or "
        "merge it with --keep-layout",
        LAYOUT_TEXT(query->target), change == LAYOUT_BLOCK ? "loses its weights" : "aborts",
        ret_backup[0] ? PATH("the old file, which is kept as %s", ret_backup) : "the old file");
    return 0;
}

/* A merge mends only the aio section, and must not leave the user thinking that all is well. */
static void warn_of_faults_left(const char *text) {
    CLEANUP(ds_config_done) DsConfig config = {0};
    if (ds_config_parse(text, &config, &(Error){0}) < 0)
        return;
    SCOPED(Findings) findings = ds_config_check(&config, NULL);
    FOR_EACH(finding, findings.findings)
        if (finding->severity == SEVERITY_PROBLEM)
            notice("warning: %s", finding->message);
}

static int merge_answer(const ConfigQuery *query, const char *name, const OutputFile *destination,
                        Error *error) {
    const DsConfig *config = &query->config;
    const Result *answer = &query->answer;
    AUTO_FREE char *edited = NULL;
    int r = ds_config_merge(config->file.text, query->target, &edited, error);
    if (r < 0)
        return fail(error, r, "cannot merge into %s: %s", query->path, error->message);

    notice("from %s on %s, measured %s: %s", ANSWER_TEXT(answer), answer->device.name,
           TIME_TEXT(answer->measured_at), AIO_TEXT(query->target));
    if (config->root != config->top)
        notice("the config is nested in %s, so the aio section goes there", config->root->key);
    char backup[PATH_MAX] = "";
    r = guard_checkpoints(query, destination, backup, error);
    if (r < 0)
        return r;
    Merged merged = {.file = (char *)name,
                     .aio = query->target,
                     .run = answer->run,
                     .workload = answer->workload,
                     .backup = backup[0] ? backup : NULL,
                     .status = answer->status,
                     .stale_reasons = answer->stale_reasons,
                     .measured_at = answer->measured_at,
                     .warnings = answer->warnings};
    r = deliver(query, destination, edited, merged, error);
    if (r < 0)
        return r;
    warn_of_faults_left(edited);
    return (int)answer_remark(answer, true);
}

int deepspeed_merge(ConfigQuery *query, Error *error) {
    const char *output = option_text(&query->command->arguments, "output");
    const char *name = output ?: query->path;
    CLEANUP(output_file_done) OutputFile destination = OUTPUT_FILE_NONE;
    /* A dry run also reads from a pipe, which could not be replaced. */
    bool only_reads = option_text(&query->command->arguments, "dry-run") && !output;
    int r = only_reads || streq(name, "-") ? 0 : open_destination(query, name, &destination, error);
    if (r == 0)
        r = query_read_job(query, error);
    if (r == 0)
        r = query_resolve(query, error);
    if (r == -ENODATA && !query->answer.run && query->places.n > 0)
        return fail(error, r, "%s. To measure it, run: %s", error->message, SWEEP_COMMAND(query));
    return r < 0 ? r : merge_answer(query, name, &destination, error);
}
