/* The workload of the postgres consumer: the user's own server, on a throwaway cluster. The search
 * sees one stream, whose speed is the geometric mean of a sequential and a bitmap scan. */
#include "measure/runner/workload.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/units.h"
#include "consumers/postgres/worker/rounds.h"

#define DEFAULT_TIME_USEC MINUTE
#define DEFAULT_MAX_WRITE_BYTES (2 * GIB)

/* Making the cluster and the final trials take about half of this. The search needs the rest. */
#define LEAST_TIME_USEC (10 * SEC)

/* About as many as the final trials need, however little time there is. */
enum { LEAST_TRIALS = 12 };

/* What an empty cluster takes, and what the commits and the server's stops may write. */
#define CLUSTER_BYTES (64 * MIB)
#define LOG_WRITE_BYTES (64 * MIB)

/* The size of all tables together, of which a share is for vacuum. */
#define FIRST_CLIENT_BYTES (448 * MIB)
#define FURTHER_CLIENT_BYTES (128 * MIB)
#define MOST_TABLE_BYTES (1536 * MIB)
#define LEAST_TABLE_BYTES (16 * MIB) /* For each client. */
#define VACUUM_BYTES_SHARE (1.0 / 7)

/* The default of shared_buffers, and an allowance for each process. */
#define SERVER_MEMORY_BYTES (192 * MIB)
#define CLIENT_MEMORY_BYTES (8 * MIB)

#define LOAD_TIME_SHARE 0.15
#define CHECK_LOAD_TIME_SHARE 0.4
#define VERDICT_TIME_SHARE 0.4

/* During the search, a setting is ruled out once a scan seems this much slower than with the
 * defaults. That is less than the final trials allow, so that the pick seldom fails them. The
 * allowance is for noise, in logs, and shrinks as the setting gets more trials. */
#define SEARCH_SLOWDOWN 1.05
#define NOISE_ALLOWANCE 0.1
#define PROMISING_SHARE 0.7 /* Of the best speed so far. */

/* A second choice must have seemed this much faster than the defaults. */
#define SECOND_CHOICE_GAIN 1.1

/* What the trials of one setting have shown. */
typedef struct Record {
    Setting setting;
    unsigned trials;
    double log_speed_sums[SCAN_END];
} Record;

typedef struct Postgres {
    Database database;
    const JobPlan *whole_plan;
    JobPlan plan; /* The same, without the candidates that this server refuses. */
    LIST(Record) records;
    double trial_usec, best_speed;
} Postgres;

/* The settings that a search chooses from differ only in how queries read. */
static bool is_candidate(Setting setting) {
    /* No query feels these two, so each is settled by itself, after the search. */
    if (!postgres_is_default(setting, PG_WAL_SYNC_METHOD) ||
        !postgres_is_default(setting, PG_MAINTENANCE_IO_CONCURRENCY))
        return false;
    if (!postgres_has_knob(setting, PG_IO_METHOD))
        return true;
    if (setting.values[PG_IO_METHOD] != IO_METHOD_WORKER)
        return postgres_is_default(setting, PG_IO_WORKERS);
    /* A worker does one read at a time, so neither number is of use far beyond the other. */
    uint32_t concurrency = setting.values[PG_EFFECTIVE_IO_CONCURRENCY];
    return setting.values[PG_IO_WORKERS] <= concurrency && concurrency <= AUTOMATIC_MAX_CONCURRENCY;
}

static int plan_postgres(const PlanInput *input, JobPlan *plan, Needs *ret, Error *error) {
    const Program *server = &input->locations[0].program;
    const KnobSet *knobs = postgres_knobs(server->major);
    if (!knobs)
        return fail(error, ENOTSUP,
                    "%s has PostgreSQL %s, and versions %d to %d are supported; name one of those "
                    "with --pg-bindir",
                    server->folder, server->version, POSTGRES_OLDEST_MAJOR, POSTGRES_NEWEST_MAJOR);
    FOR_EACH(given, plan->candidates)
        if (input->job->type != JOB_TYPE_SWEEP && given->knobs != knobs)
            return fail(
                error, ENOTSUP,
                "the setting is for another version than PostgreSQL %s in %s; sweep it first",
                server->version, server->folder);
    if (input->job->exhaustive)
        return fail(error, EINVAL, "a sweep for PostgreSQL takes no --exhaustive; raise --time");
    if (input->job->time_usec && input->job->time_usec < LEAST_TIME_USEC)
        return fail(error, ENOTSUP, "a job for PostgreSQL needs at least %s; raise --time",
                    DURATION_TEXT(LEAST_TIME_USEC));

    uint32_t other_major = input->locations[0].other_major;
    if (other_major)
        must_succeed(
            add_warning(&plan->summary.warnings, "other_postgres",
                        "these settings are for PostgreSQL %u, and %u is installed too, which may "
                        "refuse to start with them; name the version that you run with --pg-bindir",
                        server->major, other_major));

    if (input->job->type == JOB_TYPE_SWEEP) {
        CLEANUP(setting_list_clear) SettingList all = {0};
        must_succeed(knobs_combine(knobs, NULL, &all));
        setting_list_clear(&plan->candidates);
        FOR_EACH(setting, all)
            if (is_candidate(*setting))
                *LIST_ADD(plan->candidates) = *setting;
        consumer_sort(&postgres_consumer, &plan->candidates);
    }
    plan->bulk = knobs_defaults(knobs);

    uint64_t clients = input->job->workload.ranks;
    uint64_t table_bytes =
        MIN(FIRST_CLIENT_BYTES + (clients - 1) * FURTHER_CLIENT_BYTES, MOST_TABLE_BYTES);
    *ret = (Needs){
        .file_bytes = CLUSTER_BYTES + table_bytes,
        .least_file_bytes = CLUSTER_BYTES + clients * LEAST_TABLE_BYTES,
        .files = 1,
        .file_noun = "tables",
        .passes = 1,
        .other_memory_bytes = SERVER_MEMORY_BYTES + clients * CLIENT_MEMORY_BYTES,
        .other_write_bytes = LOG_WRITE_BYTES,
        .time_usec =
            input->job->type == JOB_TYPE_SWEEP ? DEFAULT_TIME_USEC : postgres_consumer.check_usec,
        .write_bytes = DEFAULT_MAX_WRITE_BYTES,
    };
    return 0;
}

static Record *find_record(const Postgres *postgres, Setting setting) {
    FOR_EACH(record, postgres->records)
        if (setting_equal(record->setting, setting))
            return record;
    return NULL;
}

static double mean_log_speed(const Record *record, Scan scan) {
    return record->log_speed_sums[scan] / record->trials;
}

static double mean_speed(const Record *record) {
    return exp((mean_log_speed(record, SCAN_SEQUENTIAL) + mean_log_speed(record, SCAN_BITMAP)) / 2);
}

/* A setting that slows one scan too much counts as that much slower than the defaults, whatever it
 * does for the other. So the search, which knows of no scans, never picks it. */
static double speed_for_search(const Record *record, const Record *defaults, double speed) {
    double lead =
        fmin(mean_log_speed(record, SCAN_SEQUENTIAL) - mean_log_speed(defaults, SCAN_SEQUENTIAL),
             mean_log_speed(record, SCAN_BITMAP) - mean_log_speed(defaults, SCAN_BITMAP));
    if (lead + NOISE_ALLOWANCE / sqrt(record->trials) >= -log(SEARCH_SLOWDOWN))
        return speed;
    return fmin(speed, mean_speed(defaults) * exp(lead));
}

static int measure(Postgres *postgres, const TrialRequest *request, Sample *ret, Error *error) {
    PgTrial trial = {.database = &postgres->database, .exercise = EXERCISE_QUERIES};
    int r = postgres_trial_run(&trial, request, ret, error);
    if (r < 0 || ret->error[0])
        return r;

    Record *record = find_record(postgres, request->setting) ?: LIST_ADD(postgres->records);
    record->setting = request->setting;
    record->trials++;
    record->log_speed_sums[SCAN_SEQUENTIAL] += log(trial.speeds[SCAN_SEQUENTIAL]);
    record->log_speed_sums[SCAN_BITMAP] += log(trial.speeds[SCAN_BITMAP]);
    postgres->trial_usec = (double)ret->usec;
    postgres->best_speed = fmax(postgres->best_speed, mean_speed(record));

    /* The first trial of a sweep is of the defaults. */
    if (postgres->database.runner->job->type == JOB_TYPE_SWEEP)
        ret->speed = speed_for_search(record, &postgres->records.items[0], ret->speed);
    return 0;
}

/* The search would not come back to a setting that is ruled out. So one stall must not do that to
 * a setting that could otherwise win: its first trial is then made again. */
static int run_trial(void *state, const TrialRequest *request, Sample *ret, Error *error) {
    Postgres *postgres = state;
    int r = measure(postgres, request, ret, error);
    if (r < 0 || ret->error[0] || postgres->database.runner->job->type != JOB_TYPE_SWEEP)
        return r;
    Record *record = find_record(postgres, request->setting);
    double speed = mean_speed(record);
    bool is_ruled_out = speed_for_search(record, &postgres->records.items[0], speed) < speed;
    if (record->trials > 1 || !is_ruled_out || speed < PROMISING_SHARE * postgres->best_speed)
        return 0;

    /* It is the newest record, since it has one trial. */
    postgres->records.n--;
    Sample first = *ret;
    *ret = (Sample){0};
    r = measure(postgres, request, ret, error);
    ret->bytes += first.bytes;
    ret->usec += first.usec;
    ret->moved[0][DIRECTION_READ] += first.moved[0][DIRECTION_READ];
    return r;
}

/* Every trial takes about as long, and the search predicts that from its bytes. */
static uint64_t trial_bytes(void *state, size_t stream, Setting setting, double wanted_bytes) {
    (void)stream, (void)wanted_bytes;
    const Postgres *postgres = state;
    const Record *record = find_record(postgres, setting);
    return (uint64_t)ceil(postgres->trial_usec *
                          (record ? mean_speed(record) : postgres->best_speed));
}

/* Only the server can tell whether its build has io_uring, and the kernel allows it. */
static int drop_refused_candidates(Postgres *postgres, Runner *runner, Error *error) {
    Setting setting = postgres->database.defaults;
    if (!postgres_has_knob(setting, PG_IO_METHOD))
        return 0;
    setting.values[PG_IO_METHOD] = IO_METHOD_IO_URING;
    int r = cluster_start(&postgres->database.cluster, DUTY_READ, setting, 0, error);
    if (r != -ENOEXEC)
        return r < 0 ? r : cluster_stop(&postgres->database.cluster, error);

    postgres->plan = *runner->plan;
    postgres->plan.candidates = (SettingList){0};
    FOR_EACH(candidate, runner->plan->candidates)
        if (candidate->values[PG_IO_METHOD] != IO_METHOD_IO_URING)
            *LIST_ADD(postgres->plan.candidates) = *candidate;
    runner->plan = &postgres->plan;
    return 0;
}

/* The first trial tells how long one takes, and how fast the drive is. */
static int run_first_trial(Postgres *postgres, Runner *runner, Setting setting, Error *error) {
    TrialRequest request = {.phase = PHASE_SOAK,
                            .direction = DIRECTION_READ,
                            .setting = setting,
                            .bytes = 1,
                            .deadline_usec = UINT64_MAX};
    Sample sample;
    int r =
        runner_trial(runner, (Work){.run = run_trial, .state = postgres}, request, &sample, error);
    if (r < 0 || find_record(postgres, setting))
        return MIN(r, 0);
    return fail(error, ENOTSUP, "PostgreSQL could not be measured with %s%s%s",
                SETTING_TEXT(setting), sample.error[0] ? ": " : "", sample.error);
}

/* A vacuum cannot be stopped part of the way, so its tables are sized by the first trial. */
static int add_vacuumed(Postgres *postgres, Runner *runner, double most_bytes, Error *error) {
    Database *database = &postgres->database;
    double bytes =
        exp(mean_log_speed(postgres->records.items, SCAN_SEQUENTIAL)) * postgres_scan_usec(runner);
    double least_bytes = (double)(database->n_clients * MIB);
    return database_add_vacuumed(database, (uint64_t)clamp(bytes, least_bytes, most_bytes), error);
}

/* One setting from each family that wins on some drives. */
static void add_guesses(Setting defaults, Setting guesses[MAX_GUESSES]) {
    static const struct {
        IoMethod method;
        uint32_t workers, concurrency;
    } families[] = {
        {.method = IO_METHOD_WORKER, .workers = 32, .concurrency = 64},
        {.method = IO_METHOD_WORKER, .workers = 8, .concurrency = 16},
        {.method = IO_METHOD_IO_URING, .workers = 3, .concurrency = 64},
        {.method = IO_METHOD_SYNC, .workers = 3, .concurrency = 64},
    };
    for (size_t i = 0; i < LENGTH(families); i++) {
        guesses[i] = defaults;
        guesses[i].values[PG_EFFECTIVE_IO_CONCURRENCY] = families[i].concurrency;
        if (!postgres_has_knob(defaults, PG_IO_METHOD))
            return;
        guesses[i].values[PG_IO_METHOD] = families[i].method;
        guesses[i].values[PG_IO_WORKERS] = families[i].workers;
    }
}

static int open_postgres(Runner *runner, OpenWorkload *ret, Error *error) {
    Postgres *postgres = must(calloc(1, sizeof *postgres));
    ret->work = (Work){.run = run_trial, .state = postgres};
    postgres->whole_plan = runner->plan;

    double time_usec = (double)runner->plan->summary.time_usec;
    double table_bytes = (double)(runner->plan->summary.transfer_bytes - CLUSTER_BYTES);
    uint64_t scanned_bytes = round_down((uint64_t)((1 - VACUUM_BYTES_SHARE) * table_bytes), MIB);
    uint64_t load_usec = (uint64_t)(LOAD_TIME_SHARE * time_usec);
    /* A check's rate is held against its sweep's, so it scans a table of the same size. */
    uint64_t swept_bytes = runner->job->known.details.postgres.table_bytes;
    if (runner->job->type == JOB_TYPE_CHECK && swept_bytes) {
        scanned_bytes = MIN(scanned_bytes, roundup(swept_bytes, MIB));
        load_usec = (uint64_t)(CHECK_LOAD_TIME_SHARE * time_usec);
    }
    bool is_sweep = runner->job->type == JOB_TYPE_SWEEP;
    int r = database_init(&postgres->database, runner, scanned_bytes, load_usec, error);
    Setting first = is_sweep ? postgres->database.defaults : runner->plan->candidates.items[0];
    if (r == 0)
        r = run_first_trial(postgres, runner, first, error);
    if (r == 0 && is_sweep)
        r = add_vacuumed(postgres, runner, VACUUM_BYTES_SHARE * table_bytes, error);
    if (r == 0 && is_sweep)
        r = drop_refused_candidates(postgres, runner, error);
    if (r < 0)
        return r;

    if (is_sweep && LEAST_TRIALS * postgres->trial_usec > (double)runner_time_left(runner))
        return fail(error, ENOTSUP,
                    "making the cluster took %s and a trial takes %s, which leaves too little of "
                    "the %s; raise --time",
                    DURATION_TEXT(runner_elapsed(runner)),
                    DURATION_TEXT((uint64_t)postgres->trial_usec),
                    DURATION_TEXT(runner->plan->summary.time_usec));

    ret->streams[0] = (Stream){.name = "queries",
                               .direction = DIRECTION_READ,
                               .bytes = trial_bytes(postgres, 0, first, 0),
                               .first_speed = postgres->best_speed};
    ret->n_streams = 1;
    ret->trial_bytes = trial_bytes;
    if (!is_sweep)
        return 0;
    ret->confirms = true;
    ret->reserved_usec = (uint64_t)(VERDICT_TIME_SHARE * time_usec);
    add_guesses(first, ret->guesses);
    return 0;
}

/* What slows one scan is mostly the method or the size of the reads. So the second choice is the
 * fastest setting that differs from the pick in one of those, or else that is less deep. */
static bool is_unlike(Setting setting, Setting pick) {
    return setting.values[PG_IO_METHOD] != pick.values[PG_IO_METHOD] ||
           setting.values[PG_IO_COMBINE_LIMIT] != pick.values[PG_IO_COMBINE_LIMIT] ||
           setting.values[PG_EFFECTIVE_IO_CONCURRENCY] < pick.values[PG_EFFECTIVE_IO_CONCURRENCY];
}

static Setting find_second_choice(const Postgres *postgres, Setting pick) {
    const Record *defaults = &postgres->records.items[0];
    double best_speed = SECOND_CHOICE_GAIN * mean_speed(defaults);
    Setting best = {0};
    if (setting_is_default(pick))
        return best;
    FOR_EACH(record, postgres->records) {
        double speed = speed_for_search(record, defaults, mean_speed(record));
        if (is_unlike(record->setting, pick) && speed > best_speed) {
            best_speed = speed;
            best = record->setting;
        }
    }
    return best;
}

static int conclude_postgres(Runner *runner, void *state, size_t directory, Result *found,
                             Error *error) {
    if (runner->job->type != JOB_TYPE_SWEEP)
        return 0;
    Postgres *postgres = state;
    const Location *location = &runner->setup.input.locations[directory];
    PostgresResult *result = &found->details.postgres;
    result->server = location->program;
    result->table_bytes = postgres->database.scanned.bytes;
    result->scan_usec = (uint64_t)postgres_scan_usec(runner);
    result->readahead_known = readahead_find(&location->device, &result->readahead_bytes);
    return postgres_verdict(&postgres->database, find_second_choice(postgres, found->setting),
                            found, error);
}

static void close_postgres(void *state) {
    Postgres *postgres = state;
    cluster_done(&postgres->database.cluster);
    postgres->database.runner->plan = postgres->whole_plan;
    setting_list_clear(&postgres->plan.candidates);
    free(postgres->records.items);
    free(postgres);
}

const WorkloadOps postgres_workload = {
    .plan = plan_postgres,
    .open = open_postgres,
    .conclude = conclude_postgres,
    .close = close_postgres,
    .find_program = postgres_find,
    .account = "aiotune-postgres", /* The packages make it, and it owns nothing. */
    .tidy = cluster_folder_tidy,
};
