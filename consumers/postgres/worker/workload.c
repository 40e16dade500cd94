/* The workload of the postgres consumer: the user's own programs and settings, on a throwaway
 * cluster. */
#include "measure/runner/workload.h"
#include "base/files.h"
#include "base/numbers.h"
#include "base/units.h"
#include "consumers/postgres/installed.h"
#include "consumers/postgres/worker/locate.h"
#include "consumers/postgres/worker/sizing.h"
#include "consumers/postgres/worker/verdict.h"

#define DEFAULT_TIME_USEC (85 * SEC)
#define DEFAULT_MAX_WRITE_BYTES (2 * GIB)

/* Making the cluster and the final trials take most of this. */
#define LEAST_TIME_USEC (10 * SEC)

/* The search needs this many trials beside those of the verdict. */
enum { LEAST_SEARCH_TRIALS = 2 };

/* Beyond this for each candidate, the time is better spent on the final rounds. */
#define MOST_TRIALS_EACH 1.5

/* What an empty cluster takes, and what the log and the server's stops may write. */
#define CLUSTER_BYTES (64 * MIB)
#define LOG_WRITE_BYTES (64 * MIB)

/* The size of all tables together, and each kind's share of it. */
#define FIRST_CLIENT_BYTES (576 * MIB)
#define FURTHER_CLIENT_BYTES (192 * MIB)
#define MOST_TABLE_BYTES (1792 * MIB)
#define LEAST_TABLE_BYTES (16 * MIB) /* For each client. */
#define SCANNED_BYTES_SHARE (12.0 / 18)
#define CACHED_BYTES_SHARE (4.0 / 18)
#define VACUUM_BYTES_SHARE (2.0 / 18)

#define CLIENT_MEMORY_BYTES (8 * MIB)

#define LOAD_TIME_SHARE 0.1
#define CACHED_LOAD_TIME_SHARE 0.04
#define CHECK_LOAD_TIME_SHARE 0.4
#define VERDICT_TIME_SHARE 0.5

typedef struct Postgres {
    Database database;
    Screening screening;
    Program server;
    const JobPlan *whole_plan;
    JobPlan plan; /* The same, with the candidates that this server can run. */
} Postgres;

static int check_job(const JobSpec *job, const Program *server, const JobPlan *plan, Error *error) {
    if (!postgres_is_supported(server->major))
        return fail(error, ENOTSUP,
                    "%s has PostgreSQL %s, and versions %d to %d are supported; name one of those "
                    "with --pg-bindir",
                    server->folder, server->version, POSTGRES_OLDEST_MAJOR, POSTGRES_NEWEST_MAJOR);
    FOR_EACH(given, plan->candidates)
        if (job->type != JOB_TYPE_SWEEP && given->knobs != postgres_knobs(server->major))
            return fail(
                error, ENOTSUP,
                "the setting is for another version than PostgreSQL %s in %s; sweep it first",
                server->version, server->folder);
    if (job->exhaustive)
        return fail(error, EINVAL, "a sweep for PostgreSQL takes no --exhaustive; raise --time");
    if (job->time_usec && job->time_usec < LEAST_TIME_USEC)
        return fail(error, ENOTSUP, "a job for PostgreSQL needs at least %s; raise --time",
                    DURATION_TEXT(LEAST_TIME_USEC));
    return 0;
}

static int plan_postgres(const PlanInput *input, JobPlan *plan, Needs *ret, Error *error) {
    const Program *server = &input->locations[0].program;
    int r = check_job(input->job, server, plan, error);
    if (r < 0)
        return r;
    uint32_t other_major = input->locations[0].other_major;
    if (other_major)
        must_succeed(
            add_warning(&plan->summary.warnings, "other_postgres",
                        "these settings are for PostgreSQL %u, and %u is installed too, which may "
                        "refuse to start with them; name the cluster that you run with --pg-data",
                        server->major, other_major));

    PgSettings present = settings_from_text(server->major, server->settings);
    PgSettings fitted = sizing_fit(&present, input->host);
    if (server->data_directory[0])
        sizing_warn(&present, &fitted, &plan->summary.warnings);
    bool is_sweep = input->job->type == JOB_TYPE_SWEEP;
    if (is_sweep)
        sizing_list_candidates(&present, input->host, &plan->candidates);
    plan->bulk = postgres_setting(&present);

    uint64_t clients = input->job->workload.ranks;
    uint64_t table_bytes =
        MIN(FIRST_CLIENT_BYTES + (clients - 1) * FURTHER_CLIENT_BYTES, MOST_TABLE_BYTES);
    *ret = (Needs){
        .file_bytes = CLUSTER_BYTES + table_bytes,
        .least_file_bytes = CLUSTER_BYTES + clients * LEAST_TABLE_BYTES,
        .files = 1,
        .file_noun = "tables",
        .passes = 1,
        .other_memory_bytes = sizing_memory_bytes(&fitted) + clients * CLIENT_MEMORY_BYTES,
        .other_write_bytes = LOG_WRITE_BYTES,
        .time_usec = is_sweep ? DEFAULT_TIME_USEC : postgres_consumer.check_usec,
        .write_bytes = DEFAULT_MAX_WRITE_BYTES,
    };
    return 0;
}

static void warn_of_command_line(Runner *runner, const DataDir *data) {
    FOR_EACH_NAME(name, &data->conf.settings)
        if (pg_is_tuned(name) && origin_is(&data->conf.origins[name], OPTIONS_FILE))
            runner_warn(runner, "command_line",
                        "the server was started with %s on its command line, which overrides every "
                        "file; take it out of there for advice on it to take effect",
                        pg_name(name));
}

/* The plan had the settings from the files. From here on they are those that the server gives. */
static int meet_cluster(Postgres *postgres, Error *error) {
    Database *database = &postgres->database;
    Runner *runner = database->runner;
    DataDir data;
    int r = datadir_read(postgres->server.data_directory, &data, error);
    if (r == 0)
        r = datadir_ask_server(&data, &postgres->server, error);
    if (r < 0)
        return r;
    database->present = data.conf.settings;
    warn_of_command_line(runner, &data);

    pid_t pid = live_find(&data);
    database->cluster.limits = live_limits(pid);
    /* It starts with io_uring now, so its limits allow that, whatever they are. */
    if (database->present.values[PG_IO_METHOD] == IO_METHOD_IO_URING)
        database->cluster.limits =
            (ProcessLimits){.open_files = UINT64_MAX, .locked_bytes = UINT64_MAX};
    /* A check is brief, and tells by itself whether the drive was busy. */
    if (!data.pid || runner->job->type == JOB_TYPE_CHECK ||
        postgres_runs_if_busy(&runner->job->inputs))
        return 0;
    database->live_pid = pid;
    runner->yield_remedy = ", since a PostgreSQL server is running" BUSY_REMEDY;
    return live_check_quiet(runner, pid, error);
}

static int take_settings(Postgres *postgres, Error *error) {
    Database *database = &postgres->database;
    Program *server = &postgres->server;
    database->present = settings_from_text(server->major, server->settings);
    database->cluster.limits = live_limits(0);
    int r = installed_check_names(server, error);
    if (r == 0 && server->data_directory[0])
        r = meet_cluster(postgres, error);
    if (r < 0)
        return r;

    database->fitted = sizing_fit(&database->present, database->runner->setup.input.host);
    database->baseline = postgres_setting(&database->present);
    if (!server->data_directory[0])
        database->present = database->fitted;
    settings_to_text(&database->present, server->settings);
    if (!server->data_directory[0])
        TEXT_SET(server->inherited_settings, server->settings);
    return 0;
}

/* Whether the user's server would start with io_uring and this setting's rings. Only a start tells
 * whether its build has that, and whether the kernel and its limits allow it. */
static int try_rings(Database *database, const PgSettings *changed, Error *error) {
    Cluster *cluster = &database->cluster;
    if (!sizing_has_descriptors(changed, cluster->limits))
        return fail(error, ENOEXEC, "with max_connections = %jd it needs more than %ju open files",
                    (intmax_t)changed->values[PG_MAX_CONNECTIONS],
                    (uintmax_t)cluster->limits.open_files);
    PgSettings settings = *changed;
    settings.values[PG_SHARED_BUFFERS] = database->fitted.values[PG_SHARED_BUFFERS];
    int r = cluster_start(cluster, DUTY_READ, &settings, 0, error);
    return r < 0 ? r : cluster_stop(cluster, error);
}

/* A server that runs io_uring already has shown that it can, but only with rings of that size. */
static int keep_candidates_that_start(Postgres *postgres, const SettingList *all, Error *error) {
    Database *database = &postgres->database;
    const PgSettings *present = &database->present;
    bool has_rings = present->values[PG_IO_METHOD] == IO_METHOD_IO_URING;
    enum { UNTRIED = 1 };
    int usual = has_rings ? 0 : UNTRIED;
    int larger = has_rings ? -ENOEXEC : UNTRIED;
    FOR_EACH(candidate, *all) {
        PgSettings changed = postgres_apply(present, *candidate);
        bool is_larger = changed.values[PG_IO_MAX_CONCURRENCY] >
                         MAX(present->values[PG_IO_MAX_CONCURRENCY], AUTOMATIC_MAX_CONCURRENCY);
        int *outcome = is_larger && usual >= 0 ? &larger : &usual;
        bool needs_rings = changed.values[PG_IO_METHOD] == IO_METHOD_IO_URING;
        if (needs_rings && *outcome == UNTRIED) {
            *outcome = try_rings(database, &changed, error);
            if (*outcome < 0 && *outcome != -ENOEXEC)
                return *outcome;
            /* A build without io_uring is no fault. */
            if (usual < 0 && !strstr(error->message, "invalid value"))
                runner_warn(database->runner, "no_io_uring",
                            "io_method = io_uring was left out: %s", error->message);
        }
        if (!needs_rings || *outcome == 0)
            *LIST_ADD(postgres->plan.candidates) = *candidate;
    }
    return 0;
}

static int choose_candidates(Postgres *postgres, Error *error) {
    Database *database = &postgres->database;
    Runner *runner = database->runner;
    CLEANUP(setting_list_clear) SettingList all = {0};
    sizing_list_candidates(&database->present, runner->setup.input.host, &all);
    postgres->plan = *runner->plan;
    postgres->plan.candidates = (SettingList){0};
    runner->plan = &postgres->plan;
    return keep_candidates_that_start(postgres, &all, error);
}

static double table_bytes(const Runner *runner) {
    return (double)(runner->plan->summary.transfer_bytes - CLUSTER_BYTES);
}

static int load_tables(Database *database, Error *error) {
    const Runner *runner = database->runner;
    double time_usec = (double)runner->plan->summary.time_usec;
    TableOrder orders[TABLE_KINDS] = {0};
    TableOrder *scanned = &orders[TABLE_SCANNED];
    scanned->bytes = round_down((uint64_t)(SCANNED_BYTES_SHARE * table_bytes(runner)), MIB);
    scanned->usec = (uint64_t)(LOAD_TIME_SHARE * time_usec);
    /* A check's rate is held against its sweep's, so it scans tables of the same size. */
    uint64_t swept_bytes = runner->job->known.details.postgres.table_bytes;
    if (runner->job->type == JOB_TYPE_CHECK && swept_bytes) {
        scanned->bytes = MIN(scanned->bytes, roundup(swept_bytes, MIB));
        scanned->usec = (uint64_t)(CHECK_LOAD_TIME_SHARE * time_usec);
    }
    if (runner->job->type == JOB_TYPE_SWEEP)
        orders[TABLE_CACHED] =
            (TableOrder){.bytes = (uint64_t)(CACHED_BYTES_SHARE * table_bytes(runner)),
                         .usec = (uint64_t)(CACHED_LOAD_TIME_SHARE * time_usec)};
    return database_load(database, orders, error);
}

/* A vacuum cannot be stopped part of the way, so its tables are sized by the first trial. It has no
 * parallel workers, and takes longer than that scan for as many bytes. */
static int load_vacuumed(Postgres *postgres, Error *error) {
    Database *database = &postgres->database;
    double bytes = record_speed(postgres->screening.records.items, SCAN_SEQUENTIAL) *
                   postgres_scan_usec(database->runner) / 2;
    bytes = clamp(bytes, (double)(database->n_clients * MIB),
                  VACUUM_BYTES_SHARE * table_bytes(database->runner));
    TableOrder orders[TABLE_KINDS] = {
        [TABLE_VACUUMED] = {.bytes = (uint64_t)bytes, .usec = MAX_TIME_USEC}};
    return database_load(database, orders, error);
}

static int prepare_search(Postgres *postgres, OpenWorkload *ret, Error *error) {
    Screening *screening = &postgres->screening;
    const Runner *runner = postgres->database.runner;
    int r = load_vacuumed(postgres, error);
    if (r == 0)
        r = choose_candidates(postgres, error);
    /* The first trial met a cluster that had only just been written, so it does not count. */
    screening->records.n = 0;
    screening->has_all_tables = true;
    if (r == 0)
        r = screening_measure(screening, PHASE_SOAK, postgres->database.baseline, error);
    if (r < 0)
        return r;

    double trial_usec = screening->whole_trial_usec;
    double left_usec = (double)runner_time_left(runner);
    if ((LEAST_SEARCH_TRIALS + VERDICT_LEAST_TRIALS) * trial_usec > left_usec)
        return fail(error, ENOTSUP,
                    TOO_SHORT "making the cluster took %s and a trial takes %s, which leaves too "
                              "little of the %s; raise --time",
                    DURATION_TEXT(runner_elapsed(runner)), DURATION_TEXT((uint64_t)trial_usec),
                    DURATION_TEXT(runner->plan->summary.time_usec));
    double search_usec = MOST_TRIALS_EACH * (double)runner->plan->candidates.n * trial_usec;
    double wanted_usec =
        fmax(VERDICT_TIME_SHARE * (double)runner->plan->summary.time_usec, left_usec - search_usec);
    ret->reserved_usec = (uint64_t)fmax(fmin(wanted_usec, left_usec - MAX_GUESSES * trial_usec),
                                        VERDICT_LEAST_TRIALS * trial_usec);
    ret->confirms = true;
    screening_guess(screening);
    memcpy(ret->guesses, screening->guesses, sizeof ret->guesses);

    /* Every setting is held against the baseline, so that must not rest on one trial. */
    if (left_usec - (double)ret->reserved_usec < 2 * MAX_GUESSES * trial_usec)
        return 0;
    return screening_measure(screening, PHASE_SOAK, postgres->database.baseline, error);
}

static int run_trial(void *state, const TrialRequest *request, Sample *ret, Error *error) {
    return screening_run(&((Postgres *)state)->screening, request, ret, error);
}

static uint64_t trial_bytes(void *state, size_t stream, Setting setting, double wanted_bytes) {
    (void)stream, (void)wanted_bytes;
    return screening_trial_bytes(&((Postgres *)state)->screening, setting);
}

/* From here on, this process is the account that the server runs as. */
static int make_folder(Database *database, Error *error) {
    AUTO_CLOSE int fd = postgres_open_workplace(database->runner->setup.directory_fds[0], error);
    return fd < 0 ? fd : cluster_folder_make(fd, &database->cluster.folder, error);
}

static int open_postgres(Runner *runner, OpenWorkload *ret, Error *error) {
    Postgres *postgres = must(calloc(1, sizeof *postgres));
    ret->work = (Work){.run = run_trial, .state = postgres};
    Database *database = &postgres->database;
    postgres->whole_plan = runner->plan;
    postgres->server = runner->setup.input.locations[0].program;
    postgres->screening.database = database;
    database->runner = runner;
    database->n_clients = runner->job->workload.ranks;
    database->cluster = (Cluster){.bindir = postgres->server.folder, .folder = CLUSTER_FOLDER_NONE};

    int r = make_folder(database, error);
    if (r == 0)
        r = take_settings(postgres, error);
    if (r == 0)
        r = database_init(database, error);
    if (r == 0)
        r = load_tables(database, error);
    bool is_sweep = runner->job->type == JOB_TYPE_SWEEP;
    Setting first = is_sweep ? database->baseline : runner->plan->candidates.items[0];
    /* The first trial tells how fast the drive is. */
    if (r == 0)
        r = screening_measure(&postgres->screening, PHASE_SOAK, first, error);
    if (r == 0 && is_sweep)
        r = prepare_search(postgres, ret, error);
    if (r < 0)
        return r;

    ret->streams[0] = (Stream){.name = "queries",
                               .direction = DIRECTION_READ,
                               .bytes = trial_bytes(postgres, 0, first, 0),
                               .first_speed = postgres->screening.best_speed};
    ret->n_streams = 1;
    ret->trial_bytes = trial_bytes;
    return 0;
}

static int conclude_postgres(Runner *runner, void *state, size_t directory, Result *found,
                             Error *error) {
    if (runner->job->type != JOB_TYPE_SWEEP)
        return 0;
    Postgres *postgres = state;
    const Location *location = &runner->setup.input.locations[directory];
    PostgresResult *result = &found->details.postgres;
    result->server = postgres->server;
    result->table_bytes = database_bytes(&postgres->database, TABLE_SCANNED);
    result->scan_usec = (uint64_t)postgres_scan_usec(runner);
    result->readahead_known = readahead_find(&location->device, &result->readahead_bytes);
    return postgres_verdict(&postgres->screening, found, error);
}

static void close_postgres(void *state) {
    Postgres *postgres = state;
    cluster_done(&postgres->database.cluster);
    postgres->database.runner->plan = postgres->whole_plan;
    setting_list_clear(&postgres->plan.candidates);
    free(postgres->screening.records.items);
    free(postgres);
}

/* Earlier releases worked in the directory itself, even where that is a cluster's. */
static void tidy_postgres(int directory_fd) {
    cluster_folder_tidy(directory_fd);
    AUTO_CLOSE int fd = postgres_open_workplace(directory_fd, &(Error){0});
    if (fd >= 0)
        cluster_folder_tidy(fd);
}

const WorkloadOps postgres_workload = {
    .plan = plan_postgres,
    .open = open_postgres,
    .conclude = conclude_postgres,
    .close = close_postgres,
    .find_data = postgres_find_data,
    .find_program = postgres_find_program,
    .account = "aiotune-postgres", /* The packages make it, and it owns nothing. */
    .tidy = tidy_postgres,
};
