/* PostgreSQL's options, and when a result for it holds. */
#include <stdio.h>

#include "base/files.h"
#include "base/units.h"
#include "consumers/postgres/knobs.h"
#include "model/drive_knobs.h"
#include "model/stale.h"

enum { PREFER_BOTH = 1, PREFER_COLD };
enum { IF_BUSY_REFUSE = 1, IF_BUSY_RUN };

static const Option options[] = {
    {"clients", "N", "for postgres: how many clients read at once (1)",
     "use PostgreSQL's result for this many clients", .rival = "ranks"},
    {"pg-data", "DATADIR", "for postgres: the cluster to tune, or none (the one at or under DIR)",
     "use PostgreSQL's result for this cluster, or for none", .is_path = true},
    {"pg-bindir", "DIR", "for postgres: the folder of its programs (the cluster's, or the newest)",
     "use PostgreSQL's result for the programs in this folder", .is_path = true},
    {"pg-prefer", "READS", "for postgres: cold takes faster cold scans even if cached ones lose",
     "cold takes PostgreSQL's faster cold scans even if cached ones lose", .fallback = "both",
     CHOICES("both", "cold"), .keeps_job = true},
    {"pg-if-busy", "WHAT", "for postgres: run goes ahead beside a busy server",
     "has no effect on a stored result", .fallback = "refuse", CHOICES("refuse", "run"),
     .keeps_job = true},
    {0},
};

bool postgres_prefers_cold(const Inputs *inputs) {
    return option_values(options, &inputs->options, "pg-prefer").items[0] == PREFER_COLD;
}

bool postgres_runs_if_busy(const Inputs *inputs) {
    return option_values(options, &inputs->options, "pg-if-busy").items[0] == IF_BUSY_RUN;
}

/* Links stay as they are, since an upgrade may point one at a new version. */
static int read_folder(const Arguments *arguments, const char *name, char ret[FOLDER_SIZE],
                       Error *error) {
    const char *typed = option_text(arguments, name);
    char here[PATH_MAX] = "";
    if (!typed)
        return 0;
    if (!typed[0])
        return fail(error, EINVAL, "--%s needs a folder", name);
    if (typed[0] != '/' && !getcwd(here, sizeof here))
        return fail(error, errno, "--%s: %s", name, strerror(errno));
    if (snprintf(ret, FOLDER_SIZE, "%s%s%s", here, here[0] ? "/" : "", typed) >= FOLDER_SIZE)
        return fail(error, EINVAL, "--%s: the path is longer than %d bytes", name, FOLDER_SIZE - 1);
    path_trim_slashes(ret);
    return 0;
}

static int read_options(const Arguments *arguments, WorkloadOptions *workload, Inputs *inputs,
                        Error *error) {
    uint64_t clients = 0;
    int r = option_count(arguments, "clients", 1, MAX_RANKS, &clients, error);
    if (r < 0)
        return r;
    if (clients && workload->ranks)
        return fail(error, EINVAL, "--clients and --ranks say the same; give one of them");
    workload->ranks = workload->ranks ?: (uint32_t)clients;

    if (streq(option_text(arguments, "pg-data") ?: "", NO_DATA_DIRECTORY))
        TEXT_SET(inputs->data_directory, NO_DATA_DIRECTORY);
    else
        r = read_folder(arguments, "pg-data", inputs->data_directory, error);
    if (r == 0)
        r = read_folder(arguments, "pg-bindir", inputs->program_folder, error);

    /* The options that have a default come last, and travel as they were typed. */
    const Option *choices = options;
    while (!choices->fallback)
        choices++;
    if (r == 0)
        r = options_collect(arguments, choices, &inputs->options, error);
    return r < 0 ? r : options_check(options, POSTGRES_CONSUMER, &inputs->options, error);
}

static int check_inputs(const Workload *workload, const Inputs *inputs, Error *error) {
    const char *bindir = inputs->program_folder;
    const char *data = inputs->data_directory;
    if ((bindir[0] || data[0]) && !streq(workload->consumer, POSTGRES_CONSUMER))
        return fail(error, EINVAL, "only the profile postgres takes --pg-%s",
                    bindir[0] ? "bindir" : "data");
    if (bindir[0] && bindir[0] != '/')
        return fail(error, EINVAL, "the folder of PostgreSQL's programs must be an absolute path");
    if (data[0] && data[0] != '/' && !streq(data, NO_DATA_DIRECTORY))
        return fail(error, EINVAL, "PostgreSQL's data directory must be an absolute path");
    return 0;
}

static bool scans_are_sane(const ScanResultList *scans) {
    FOR_EACH(scan, *scans)
        if (!rate_is_sane(scan->rate, true) || !gain_is_sane(scan->gain))
            return false;
    return scans->n > 0;
}

static bool is_sane(const PostgresResult *found, Setting setting) {
    const PostgresAlternative *other = &found->alternative;
    if (other->setting.knobs &&
        (other->setting.knobs != setting.knobs || !rate_is_sane(other->read, true) ||
         !gain_is_sane(other->gain) || !scans_are_sane(&other->scans)))
        return false;
    FOR_EACH(commit, found->commits)
        if (commit->usec <= 0 || !gain_is_sane(commit->gain))
            return false;
    const char *data = found->server.data_directory;
    return found->server.folder[0] == '/' && (!data[0] || data[0] == '/') &&
           scans_are_sane(&found->scans) && setting.knobs &&
           setting.knobs == postgres_knobs(found->server.major);
}

static const char *find_fault(const Result *result) {
    const PostgresResult *found = &result->details.postgres;
    if (!streq(result->workload.consumer, POSTGRES_CONSUMER))
        return found->server.major ? "postgres" : NULL;
    return is_sane(found, result->setting) ? NULL : "postgres";
}

static const Program *program_of(const Result *result) {
    return &result->details.postgres.server;
}

bool readahead_find(const Device *device, uint64_t *ret_bytes) {
    char text[QUEUE_VALUE_SIZE];
    drive_knob_read(device, DRIVE_READ_AHEAD, text);
    uint64_t kib = 0;
    if (parse_count(text, &kib) < 0)
        return false;
    *ret_bytes = kib * KIB;
    return true;
}

/* Following the advice, or either side of a trade-off, changes nothing that it rests on. */
static int note_changed_settings(Result *result, const Program *server) {
    Advice advice = postgres_advice(result);
    Setting other = result->details.postgres.alternative.setting;
    PgSettings alternative = other.knobs ? postgres_apply(&advice.present, other) : advice.advised;
    PgSettings now = settings_from_text(server->major, server->settings);
    PgSettings inherited = settings_from_text(server->major, server->inherited_settings);
    int r = 0;
    FOR_EACH_NAME(name, &now) {
        int64_t value = now.values[name];
        int64_t then = advice.present.values[name];
        int64_t advised = advice.advised.values[name];
        if (r < 0 || name == PG_WAL_SYNC_METHOD || value == advised ||
            value == alternative.values[name])
            continue;
        r = stale_note_change(&result->stale_reasons, pg_name(name), PG_VALUE_TEXT(name, then),
                              PG_VALUE_TEXT(name, value));
        /* The advice is to reset it, which would now give another value. */
        if (r == 0 && value == then && advised == advice.inherited.values[name])
            r = stale_note_change(
                &result->stale_reasons, PATH("%s outside postgresql.auto.conf", pg_name(name)),
                PG_VALUE_TEXT(name, advised), PG_VALUE_TEXT(name, inherited.values[name]));
    }
    return r;
}

static int note_changed_cluster(Result *result, const Program *now) {
    const Program *then = program_of(result);
    if (!then->settings[0])
        return string_list_add(&result->stale_reasons,
                               "an earlier release measured it, without the server's own "
                               "settings or cached reads");
    if (!now || !then->data_directory[0])
        return 0;
    if (now->major == then->major)
        return note_changed_settings(result, now);
    /* An import may well arrive before its cluster does. */
    if (now->major != 0 || result->source == SOURCE_IMPORTED)
        return 0;
    return string_list_add(&result->stale_reasons,
                           PATH("there is no longer a cluster in %s", then->data_directory));
}

static int note_changes(Result *result, const Present *present) {
    const PostgresResult *then = &result->details.postgres;
    uint64_t bytes = 0;
    int r = note_changed_cluster(result, present->program);
    if (r < 0 || !then->readahead_known || !readahead_find(present->device, &bytes))
        return r;
    return stale_note_change(&result->stale_reasons, "the readahead",
                             SIZE_TEXT(then->readahead_bytes), SIZE_TEXT(bytes));
}

static bool is_outdated(const Result *result, const Inputs *inputs) {
    return result->details.postgres.prefers_cold != postgres_prefers_cold(inputs);
}

const Consumer postgres_consumer = {
    .name = POSTGRES_CONSUMER,
    .program = "PostgreSQL",
    .has_ranks = true,
    .knobs = &postgres18_knobs,
    .older_knobs = (const KnobSet *const[]){&postgres17_knobs, &postgres15_knobs, NULL},
    .rank_noun = "client",
    .options = options,
    .read_options = read_options,
    .check_inputs = check_inputs,
    .check_usec = 30 * SEC,
    .check_write_bytes = 2 * GIB,
    .find_fault = find_fault,
    .program_of = program_of,
    .note_changes = note_changes,
    .is_outdated = is_outdated,
};
