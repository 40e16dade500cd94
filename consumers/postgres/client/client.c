/* A result for PostgreSQL in words, and as lines of postgresql.conf. */
#include "base/files.h"
#include "client/cli/consumers.h"
#include "client/formats/formats.h"
#include "consumers/postgres/knobs.h"
#include "model/names.h"
#include "render/tables.h"

static void describe_scans(Document *doc, const Result *found) {
    const char *label = "Scans";
    FOR_EACH(scan, found->details.postgres.scans) {
        const char *rate = RATE_TEXT(scan->rate.bytes_per_second);
        Ratio gain = scan->gain;
        if (gain.low == gain.high)
            doc_fact(doc, label, "%s: %s  (95%% interval: %s to %s)", scan->name, rate,
                     RATE_TEXT(scan->rate.low), RATE_TEXT(scan->rate.high));
        else
            doc_fact(doc, label, "%s: %s, %.2fx the defaults  (95%%: %.2fx to %.2fx)", scan->name,
                     rate, gain.ratio, gain.low, gain.high);
        label = "";
    }
}

static void describe_commits(Document *doc, const PostgresResult *result) {
    const char *label = "Commits";
    FOR_EACH(commit, result->commits) {
        const char *time = FIGURE_TEXT(UNIT_MICROSECONDS, commit->usec);
        Ratio gain = commit->gain;
        if (commit == result->commits.items)
            doc_fact(doc, label, "%s: %s each, the default", commit->method, time);
        else
            doc_fact(doc, label, "%s: %s each, %.2fx as fast  (95%%: %.2fx to %.2fx)",
                     commit->method, time, gain.ratio, gain.low, gain.high);
        label = "";
    }
}

static void describe(Document *doc, const Result *found) {
    const PostgresResult *result = &found->details.postgres;
    doc_fact(doc, "Server", "PostgreSQL %s, from %s", result->server.version,
             result->server.folder);
    describe_scans(doc, found);
    describe_commits(doc, result);
    if (result->readahead_known)
        doc_fact(doc, "Readahead", "%s; the gains hold for that kernel setting",
                 SIZE_TEXT(result->readahead_bytes));
    else
        doc_fact(doc, "Readahead", "unknown for this filesystem");
}

static const char *conf_text(Setting setting, char buffer[PATH_MAX]) {
    PostgresLines lines = postgres_lines(setting);
    FOR_EACH(line, lines)
        text_append(buffer, PATH_MAX, "%s = %s%s\n", line->name, line->value,
                    line->needs_restart ? "  # needs a restart" : "");
    return lines.n > 0 ? buffer : "# No change is proven faster than the defaults.\n";
}

static void advise(Document *doc, const Result *result) {
    if (setting_is_default(result->setting))
        return;
    doc_paragraph(doc, "Add this to postgresql.conf:");
    doc_code(doc, conf_text(result->setting, (char[PATH_MAX]){0}));
}

/* A line break in a comment would start a setting, so all that others wrote is escaped. */
static void print_comment(FILE *out, const char *label, const char *text) {
    fprintf(out, "# %-10s%s\n", label, PRINTABLE(text));
}

static void print(FILE *out, const Mount *mount) {
    const Result *found = &mount->result;
    Document doc = {.out = out, .renderer = &(const Renderer){.fact = print_comment}};
    fprintf(out, "# Measured by aiotune on %s\n", PRINTABLE(KIND_TEXT(&found->device)));
    doc_fact(&doc, "Clients", "%u at once", found->workload.ranks);
    describe(&doc, found);
    fputs(conf_text(found->setting, (char[PATH_MAX]){0}), out);
}

static const Format postgresql_format = {
    .name = "postgresql",
    .consumer = POSTGRES_CONSUMER,
    .pattern = "^# Measured by aiotune on " ANY_LINE
               "(# (Clients|Server|Scans|Commits|Readahead|No change|         ) " ANY_LINE ")+"
               "((io_(method|workers|combine_limit|max_[a-z_]+)|(effective|maintenance)_io_"
               "concurrency|wal_sync_method) = " ANY_LINE ")*$",
    .print = print,
};

static const char *how_to_edit(const char *path, const char *text, char buffer[PATH_MAX]) {
    if (!text_matches(text, "shared_buffers|max_connections|listen_addresses") &&
        !starts_with(path_last_name(path), "postgresql."))
        return NULL;
    return path_format(buffer,
                       "to edit a PostgreSQL configuration, write the advice to a file "
                       "aiotune.conf beside it, and run: echo \"include 'aiotune.conf'\" >>%s",
                       QUOTED(path));
}

const ClientOps postgres_client = {
    .format = &postgresql_format,
    .extensions = {{.verb = "sweep",
                    .details = "With --for postgres it tunes PostgreSQL's reads for up to 60 s, in "
                               "a cluster of its own in DIR."}},
    .describe = describe,
    /* Its scans differ so much that their mean would tell a reader nothing. */
    .describes_reads = true,
    .advise = advise,
    .how_to_edit = how_to_edit,
};
