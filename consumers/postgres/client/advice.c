#include "consumers/postgres/client/advice.h"

#include "base/files.h"
#include "consumers/postgres/datadir.h"

#define NO_CHANGE "No change is proven to make cold scans faster without slowing other reads."

static bool has_changes(const Advice *advice) {
    return memcmp(advice->advised.values, advice->present.values, sizeof advice->present.values);
}

static const char *baseline_words(const Result *result) {
    return result->details.postgres.server.data_directory[0] ? "the present settings"
                                                             : "the defaults";
}

static const char *list_changes(const Advice *advice, char buffer[PATH_MAX]) {
    FOR_EACH_NAME(name, &advice->present)
        if (advice_changes(advice, name))
            text_append(buffer, PATH_MAX, "%s%s=%s", buffer[0] ? ", " : "", pg_name(name),
                        PG_VALUE_TEXT(name, advice->advised.values[name]));
    return buffer[0] ? buffer : "no change";
}

static void describe_baseline(Document *doc, const Result *result) {
    const Program *server = &result->details.postgres.server;
    PgSettings present = postgres_advice(result).present;
    doc_fact(doc, "Server", "PostgreSQL %s, from %s", server->version, server->folder);
    doc_fact(doc, "Cluster", "%s",
             server->data_directory[0] ? server->data_directory
                                       : "none; name yours with --pg-data to tune it as it runs");
    doc_fact(doc, "Baseline", "%s, with shared_buffers=%s and max_connections=%jd",
             SETTING_TEXT(postgres_setting(&present)),
             PG_VALUE_TEXT(PG_SHARED_BUFFERS, present.values[PG_SHARED_BUFFERS]),
             (intmax_t)present.values[PG_MAX_CONNECTIONS]);
}

static void describe_scans(Document *doc, const Result *result) {
    Ratio gain = result->gain_over_default;
    if (gain.low < gain.high)
        doc_fact(doc, "Gain", "%.2fx %s in cold scans  (95%% interval: %.2fx to %.2fx)", gain.ratio,
                 baseline_words(result), gain.low, gain.high);
    else
        doc_fact(doc, "Gain", "none in cold scans: %s are the best that do no harm",
                 baseline_words(result));

    const char *label = "Scans";
    FOR_EACH(scan, result->details.postgres.scans) {
        const char *rate = RATE_TEXT(scan->rate.bytes_per_second);
        gain = scan->gain;
        if (gain.low == gain.high)
            doc_fact(doc, label, "%s: %s  (95%% interval: %s to %s)", SCAN_WORDS(scan->name), rate,
                     RATE_TEXT(scan->rate.low), RATE_TEXT(scan->rate.high));
        else
            doc_fact(doc, label, "%s: %s, %.2fx  (95%%: %.2fx to %.2fx)", SCAN_WORDS(scan->name),
                     rate, gain.ratio, gain.low, gain.high);
        label = "";
    }
}

static const char *memory_words(uint64_t bytes, uint64_t present_bytes, char buffer[PATH_MAX]) {
    if (bytes == present_bytes)
        return "no more shared memory";
    return path_format(buffer, "%s %s shared memory",
                       SIZE_TEXT(MAX(bytes, present_bytes) - MIN(bytes, present_bytes)),
                       bytes > present_bytes ? "more" : "less");
}

static void describe_alternative(Document *doc, const Result *result) {
    const PostgresResult *found = &result->details.postgres;
    const PostgresAlternative *other = &found->alternative;
    Advice advice = postgres_advice(result);
    advice.advised = postgres_apply(&advice.present, other->setting);
    char cached[PATH_MAX] = "";
    FOR_EACH(scan, other->scans)
        if (scan_is_cached(enum_from_name(scan_names, scan->name)))
            TEXT_APPEND(cached, ", %s %.2fx", SCAN_WORDS(scan->name), scan->gain.ratio);
    doc_fact(doc, "Or else", "%s: cold scans %.2fx%s, and %s; --pg-prefer %s chooses that",
             list_changes(&advice, (char[PATH_MAX]){0}), other->gain.ratio, cached,
             memory_words(other->shared_memory_bytes, found->present_shared_memory_bytes,
                          (char[PATH_MAX]){0}),
             found->prefers_cold ? "both" : "cold");
}

void postgres_describe(Document *doc, const Result *result) {
    const PostgresResult *found = &result->details.postgres;
    describe_baseline(doc, result);
    describe_scans(doc, result);
    if (found->shared_memory_bytes)
        doc_fact(doc, "Memory", "%s, %s in all",
                 memory_words(found->shared_memory_bytes, found->present_shared_memory_bytes,
                              (char[PATH_MAX]){0}),
                 SIZE_TEXT(found->shared_memory_bytes));
    if (found->alternative.setting.knobs)
        describe_alternative(doc, result);
    if (found->readahead_known)
        doc_fact(doc, "Readahead", "%s; the gains hold for that kernel setting",
                 SIZE_TEXT(found->readahead_bytes));
    else
        doc_fact(doc, "Readahead", "unknown for this filesystem");
}

#define SWAP(a, b)                \
    do {                          \
        __auto_type first_ = (a); \
        (a) = (b);                \
        (b) = first_;             \
    } while (0)

int postgres_adapt(const char *path, const Inputs *inputs, Result *result, Error *error) {
    PostgresResult *found = &result->details.postgres;
    /* The daemon goes by the drive, and cannot see that the path is a cluster of its own. */
    const char *measured = found->server.data_directory;
    if (!inputs->data_directory[0] && measured[0] && path[0] == '/' &&
        !path_is_within(path, measured) && access(PATH("%s/PG_VERSION", path), F_OK) == 0)
        return fail(error, ENODATA,
                    "there is no result for the cluster %s, only for %s; run tunectl sweep %s "
                    "--for postgres",
                    path, measured, QUOTED(path));

    PostgresAlternative *other = &found->alternative;
    /* Without the option, the sweep's own preference stands. */
    bool is_given = false;
    FOR_EACH(option, inputs->options)
        is_given |= streq(option->name, "pg-prefer");
    if (!is_given || !other->setting.knobs || postgres_prefers_cold(inputs) == found->prefers_cold)
        return 0;
    found->prefers_cold = !found->prefers_cold;
    SWAP(result->setting, other->setting);
    SWAP(result->read, other->read);
    SWAP(result->gain_over_default, other->gain);
    SWAP(found->scans, other->scans);
    SWAP(found->shared_memory_bytes, other->shared_memory_bytes);
    return 0;
}

const char *alter_statement(PgName name, int64_t value, const PgSettings *inherited,
                            char buffer[PATH_MAX]) {
    if (value == inherited->values[name])
        return path_format(buffer, "ALTER SYSTEM RESET %s;", pg_name(name));
    return path_format(buffer, "ALTER SYSTEM SET %s = '%s';", pg_name(name),
                       PG_VALUE_TEXT(name, value));
}

/* A line for each change: the statement that makes it, or the one that undoes it. */
static const char *list_statements(const Advice *advice, const PgSettings *wanted,
                                   const char *prefix, char buffer[PATH_MAX]) {
    FOR_EACH_NAME(name, wanted)
        if (advice_changes(advice, name))
            text_append(buffer, PATH_MAX, "%s%s\n", prefix,
                        ALTER_STATEMENT(name, wanted->values[name], &advice->inherited));
    return buffer;
}

static bool needs_restart(const Advice *advice) {
    FOR_EACH_NAME(name, &advice->present)
        if (advice_changes(advice, name) && pg_needs_restart(name))
            return true;
    return false;
}

void postgres_advise(Document *doc, const Result *result) {
    Advice advice = postgres_advice(result);
    if (!has_changes(&advice))
        return;
    doc_paragraph(doc, "Run this as a superuser, and then %s the server:",
                  needs_restart(&advice) ? "restart" : "reload");
    doc_code(doc, list_statements(&advice, &advice.advised, "", (char[PATH_MAX]){0}));
}

/* A line break in a comment would start a setting or a statement, so all that others wrote is
 * escaped. */
static void print_conf_comment(FILE *out, const char *label, const char *text) {
    fprintf(out, "# %-10s%s\n", label, PRINTABLE(text));
}

static void print_sql_comment(FILE *out, const char *label, const char *text) {
    fprintf(out, "-- %-10s%s\n", label, PRINTABLE(text));
}

static void print_header(FILE *out, const char *mark, const Renderer *renderer,
                         const Result *result) {
    Document doc = {.out = out, .renderer = renderer};
    fprintf(out, "%s Measured by aiotune on %s\n", mark, PRINTABLE(KIND_TEXT(&result->device)));
    doc_fact(&doc, "Clients", "%u at once", result->workload.ranks);
    postgres_describe(&doc, result);
}

/* The file may replace earlier advice that the baseline rests on. So it has every value that is not
 * the built-in one, and not only the changes. */
static void print_conf(FILE *out, const Mount *mount) {
    print_header(out, "#", &(const Renderer){.fact = print_conf_comment}, &mount->result);
    Advice advice = postgres_advice(&mount->result);
    PgSettings built_in = settings_built_in(advice.present.major);
    if (!has_changes(&advice))
        fputs("# " NO_CHANGE "\n", out);
    FOR_EACH_NAME(name, &advice.advised) {
        int64_t value = advice.advised.values[name];
        bool changes = advice_changes(&advice, name);
        bool is_kept =
            pg_is_tuned(name) && name != PG_WAL_SYNC_METHOD && value != built_in.values[name];
        if (!changes && !is_kept)
            continue;
        fprintf(out, "%s = %s", pg_name(name), PG_VALUE_TEXT(name, value));
        if (changes && pg_needs_restart(name))
            fputs("  # needs a restart", out);
        if (changes && advice.present.values[name] != advice.inherited.values[name])
            fprintf(out, "  # " AUTO_CONF " overrides it until: ALTER SYSTEM RESET %s;",
                    pg_name(name));
        fputc('\n', out);
    }
}

static void print_sql(FILE *out, const Mount *mount) {
    print_header(out, "--", &(const Renderer){.fact = print_sql_comment}, &mount->result);
    Advice advice = postgres_advice(&mount->result);
    if (!has_changes(&advice)) {
        fputs("-- " NO_CHANGE "\n", out);
        return;
    }
    fputs(list_statements(&advice, &advice.advised, "", (char[PATH_MAX]){0}), out);
    fputs(needs_restart(&advice) ? "-- This needs a restart of the server.\n"
                                 : "-- This needs a reload: SELECT pg_reload_conf();\n",
          out);
    fputs("-- The way back:\n", out);
    fputs(list_statements(&advice, &advice.present, "-- ", (char[PATH_MAX]){0}), out);
}

#define HEADER_LABELS                                                                        \
    "Clients|Server|Cluster|Baseline|Gain|Scans|Commits|Memory|Or else|Readahead|No change|" \
    "         "
#define TUNED_NAMES                                                                              \
    "(io_(method|workers|combine_limit|max_[a-z_]+)|(effective|maintenance)_io_concurrency|wal_" \
    "sync_method)"

const Format postgresql_format = {
    .name = "postgresql",
    .consumer = POSTGRES_CONSUMER,
    .pattern = "^# Measured by aiotune on " ANY_LINE "(# (" HEADER_LABELS ") " ANY_LINE ")+"
               "(" TUNED_NAMES " = " ANY_LINE ")*$",
    .print = print_conf,
};

const Format sql_format = {
    .name = "sql",
    .consumer = POSTGRES_CONSUMER,
    .pattern =
        "^-- Measured by aiotune on " ANY_LINE "(-- (" HEADER_LABELS
        "|This needs|The way) " ANY_LINE "|(-- )?ALTER SYSTEM (RE)?SET " TUNED_NAMES ANY_LINE ")+$",
    .print = print_sql,
};
