#include "consumers/postgres/client/check.h"

#include "client/calls/answer.h"
#include "client/cli/paths.h"
#include "client/print/findings.h"
#include "consumers/postgres/client/advice.h"
#include "consumers/postgres/datadir.h"
#include "consumers/postgres/installed.h"

static const Option options[] = {
    {.name = "clients", .value = "N", .help = "use the result for this many clients"},
    {.name = "pg-bindir", .value = "DIR", .help = "the folder of the cluster's programs"},
    {.name = "pg-prefer",
     .value = "READS",
     .help = "cold takes the faster cold scans even if cached ones lose"},
    {0},
};

static int ask(Command *command, const char *place, Subject *subject, const char *cluster,
               Result *ret, Error *error) {
    TEXT_SET(subject->inputs.data_directory, cluster);
    return answer_get(command, place, subject, ret, error);
}

/* The sweep may have been of another drive, such as a tablespace's, and a section may name the
 * cluster through a link. */
static int ask_other_mounts(Command *command, Subject *subject, const char *cluster, Result *ret,
                            Error *error) {
    SCOPED(MountListing) list = {0};
    int r = CALL(&command->link, ListMounts, NULL, &list, error);
    if (r < 0)
        return r;
    FOR_EACH(mount, list.mounts) {
        FOR_EACH(answer, mount->answers) {
            const char *named = result_program(answer)->data_directory;
            char actual[PATH_MAX];
            if (realpath(named, actual) && streq(actual, cluster))
                return ask(command, mount->path, subject, named, ret, error);
        }
        if (ask(command, mount->path, subject, cluster, ret, &(Error){0}) == 0)
            return 0;
    }
    return -ENODATA;
}

/* The cluster's own result, or else its drive's result without any cluster. */
static int find_answer(Command *command, Subject *subject, const DataDir *data, Result *ret,
                       Error *error) {
    int r = ask(command, data->path, subject, data->path, ret, error);
    if (r == -ENODATA)
        r = ask_other_mounts(command, subject, data->path, ret, error);
    if (r == -ENODATA)
        r = ask(command, data->path, subject, NO_DATA_DIRECTORY, ret, error);
    if (r == -ENODATA)
        return fail(error, r,
                    "no result for the cluster in %s yet; run tunectl sweep %s --for "
                    "postgres",
                    data->path, QUOTED(data->path));
    if (r == 0 && result_program(ret)->major != data->major)
        return fail(error, ENODATA,
                    "the result is for PostgreSQL %u, and the cluster is of %u; run tunectl sweep "
                    "%s --for postgres",
                    result_program(ret)->major, data->major, QUOTED(data->path));
    return r;
}

/* The programs that a result names are not run, since another user may have named them. */
static int ask_server(DataDir *data, const char *bindir, Findings *findings, Error *error) {
    Program server;
    int r = datadir_find_programs(data, bindir, geteuid() ?: data->owner, &server, error);
    if (r < 0 && bindir[0])
        return r;
    if (r < 0 || (geteuid() == 0 && data->owner == 0)) {
        findings_add(findings, SEVERITY_NOTE, "unasked", NULL,
                     "the files were read without the server's help: %s",
                     r < 0 ? error->message : "the cluster is root's");
        return 0;
    }
    if (datadir_ask_server(data, &server, error) < 0)
        findings_add(findings, SEVERITY_PROBLEM, "refused", NULL, "%s", error->message);
    return 0;
}

static void report_other_value(const DataDir *data, PgName name, int64_t advised,
                               Findings *findings) {
    const Origin *origin = &data->conf.origins[name];
    const char *fact =
        PATH("%s is %s, and the advice is %s", pg_name(name),
             PG_VALUE_TEXT(name, data->conf.settings.values[name]), PG_VALUE_TEXT(name, advised));
    const char *fix = PATH("psql -c \"%s\"", ALTER_STATEMENT(name, advised, &data->inherited));
    if (origin_is(origin, OPTIONS_FILE))
        findings_add(findings, SEVERITY_PROBLEM, "overridden", NULL,
                     "%s: the server's command line sets it (%s:%zu), which overrides every file",
                     fact, origin->file, origin->line);
    else if (origin->line)
        findings_add(findings, SEVERITY_PROBLEM, "overridden", fix, "%s: %s:%zu sets it", fact,
                     origin->file, origin->line);
    else
        findings_add(findings, SEVERITY_PROBLEM, "not_set", fix,
                     "%s: neither %s nor a file that it includes sets it", fact, data->config_file);
}

/* Only a connection could tell what a running server has taken up. */
static void report_in_effect(const DataDir *data, PgName name, Findings *findings) {
    const Origin *origin = &data->conf.origins[name];
    const char *pending = "";
    if (data->pid && origin->modified_at > data->started_at)
        pending = pg_needs_restart(name)
                      ? "; that file changed after the server started, so it may need a restart"
                      : "; reload the server, unless you have since that file changed";
    findings_add(findings, SEVERITY_NOTE, "in_effect", NULL, "%s is %s, as advised (%s)%s",
                 pg_name(name), PG_VALUE_TEXT(name, data->conf.settings.values[name]),
                 origin->line ? PATH("%s:%zu", origin->file, origin->line) : "built in", pending);
}

/* What the advice left as it was counts too, where the gain rests on it. */
static bool bears_on_gain(const Advice *advice, const PgSettings *now, PgName name) {
    const int64_t *advised = advice->advised.values;
    if (name == PG_IO_MAX_COMBINE_LIMIT || name == PG_IO_COMBINE_LIMIT) {
        bool combines_as_advised = postgres_setting(now).values[PG_IO_COMBINE_LIMIT] ==
                                   postgres_setting(&advice->advised).values[PG_IO_COMBINE_LIMIT];
        return !combines_as_advised || advice_changes(advice, name);
    }
    if (name == PG_IO_WORKERS)
        return advised[PG_IO_METHOD] == IO_METHOD_WORKER;
    return pg_is_tuned(name) && (name != PG_WAL_SYNC_METHOD || advice_changes(advice, name));
}

static void compare(const DataDir *data, const Result *answer, Findings *findings) {
    Advice advice = postgres_advice(answer);
    const PgSettings *now = &data->conf.settings;
    FOR_EACH_NAME(name, now) {
        if (!bears_on_gain(&advice, now, name))
            continue;
        if (now->values[name] != advice.advised.values[name])
            report_other_value(data, name, advice.advised.values[name], findings);
        else if (advice_changes(&advice, name))
            report_in_effect(data, name, findings);
    }
}

static int run(Command *command, Error *error) {
    const char *action = command_operand(command, 0);
    if (!streq(action, "check"))
        return fail(error, EINVAL, "\"%s\" is no action of tunectl postgres; there is: check",
                    action);
    char path[PATH_MAX];
    char bindir[FOLDER_SIZE];
    DataDir data = {0};
    CLEANUP(subject_done) Subject subject = {.workload.consumer = POSTGRES_CONSUMER};
    SCOPED(Result) answer = {0};
    SCOPED(Findings) findings = {0};
    int r = postgres_consumer.read_options(&command->arguments, &subject.workload, &subject.inputs,
                                           error);
    /* A cluster has one result, whichever programs measured it. */
    TEXT_SET(bindir, subject.inputs.program_folder);
    subject.inputs.program_folder[0] = '\0';
    if (r == 0)
        r = resolve_directory(command_operand(command, 1), "check", path, error);
    if (r == 0)
        r = datadir_read(path, &data, error);
    if (r == 0)
        r = find_answer(command, &subject, &data, &answer, error);
    if (r == 0)
        r = ask_server(&data, bindir, &findings, error);
    if (r < 0)
        return r;
    compare(&data, &answer, &findings);
    answer_remark(&answer, false);
    return print_findings(command, &findings, "The configuration has the advised values.");
}

const Verb postgres_verb = {
    .name = "postgres",
    .operands = "check DATADIR",
    .summary = "Check that the advice is in effect in a PostgreSQL cluster",
    .details =
        "It reads the cluster's configuration, as its owner or as root, and does not connect "
        "to it. It names the file and the line that override an advised value, and exits 5 "
        "if any value is not the effective one.",
    .example = "tunectl postgres check /var/lib/postgresql/15/main",
    .least_operands = 2,
    .most_operands = 2,
    .options = {options},
    .run = run,
};
