#include "consumers/postgres/worker/trial.h"

#include <sys/resource.h>

#include "base/files.h"
#include "base/numbers.h"
#include "base/text.h"
#include "consumers/postgres/worker/sizing.h"

/* With the default budget, a cold sequential scan runs for 0.4 s. Its workers and the kernel's
 * readahead take a while to get going. The other scans settle sooner. */
#define SCAN_TIME_SHARE 0.005
#define SHORTEST_SCAN_USEC (150.0 * MSEC)
#define LONGEST_SCAN_USEC (2.0 * SEC)
#define BITMAP_SHARE 0.5
#define CACHED_BITMAP_SHARE 0.4

/* The clock is read after this many rows: those of 4 pages in both cases. */
enum { SEQUENTIAL_STEP = 64, BITMAP_STEP = 4 };

/* A table above this share of the buffers is scanned through a small ring of them. It never stays
 * in the buffers, so it can be scanned again. */
#define RING_SHARE 0.25
enum { RING_PASSES = 3 };

#define RUSAGE_BLOCK_BYTES 512

double postgres_scan_usec(const Runner *runner) {
    const JobSpec *job = runner->job;
    /* A shorter scan is slower, so a check's is as long as its sweep's was. */
    double usec = job->type == JOB_TYPE_SWEEP
                      ? SCAN_TIME_SHARE * (double)runner->plan->summary.time_usec
                      : (double)job->known.details.postgres.scan_usec;
    return clamp(usec > 0 ? usec : SCAN_TIME_SHARE * MINUTE, SHORTEST_SCAN_USEC, LONGEST_SCAN_USEC);
}

/* A cursor would get no parallel workers. So the scan looks for the first row that comes after its
 * time is up, and that row's number tells how far it got. It answers as time_scan() does. */
static int send_whole_scan(Database *database, size_t client, const char *table, uintmax_t rows,
                           double usec, Error *error) {
    const char *sql =
        PATH("RESET ALL; SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;\n"
             "SELECT 'ok', coalesce(max(id), %ju), date_part('epoch', coalesce(max(seen), "
             "clock_timestamp()) - statement_timestamp()), coalesce(max(id), %ju) FROM (SELECT id, "
             "clock_timestamp() AS seen FROM %s_%zu WHERE id %% %d = %d AND (id >= %ju OR "
             "clock_timestamp() > statement_timestamp() + '%f s') LIMIT 1) AS last;\n",
             rows, rows, table, client, SEQUENTIAL_STEP, SEQUENTIAL_STEP - 1, rows, usec / SEC);
    return cluster_send(&database->cluster, client, sql, error);
}

static int send_sequential(Database *database, size_t client, Error *error) {
    return send_whole_scan(database, client, "scanned",
                           database->tables[TABLE_SCANNED][client].rows / 2,
                           postgres_scan_usec(database->runner), error);
}

static int send_cached_sequential(Database *database, size_t client, Error *error) {
    return send_whole_scan(database, client, "cached", database->tables[TABLE_CACHED][client].rows,
                           LONGEST_SCAN_USEC, error);
}

#define ONLY_BITMAP_SCANS                                                                          \
    "SET enable_seqscan = off; SET enable_indexscan = off; SET max_parallel_workers_per_gather = " \
    "0;\n"

static int send_bitmap(Database *database, size_t client, Error *error) {
    uintmax_t rows = database->tables[TABLE_SCANNED][client].rows / 2;
    const char *query =
        PATH("SELECT filler FROM scanned_%zu WHERE picked AND id >= %ju", client, rows);
    const char *sql =
        PATH(ONLY_BITMAP_SCANS "SELECT 'ok', * FROM time_scan($$%s$$, %d, %f, %ju);\n", query,
             BITMAP_STEP, BITMAP_SHARE * postgres_scan_usec(database->runner) / SEC,
             rows / ROWS_PER_PICKED_ROW / 3);
    return cluster_send(&database->cluster, client, sql, error);
}

static int send_cached_bitmap(Database *database, size_t client, Error *error) {
    const char *sql =
        PATH(ONLY_BITMAP_SCANS "SELECT 'ok', * FROM time_lots('cached_%zu', %f);\n", client,
             CACHED_BITMAP_SHARE * postgres_scan_usec(database->runner) / SEC);
    return cluster_send(&database->cluster, client, sql, error);
}

/* Its answer has the form of time_scan()'s. No page may be skipped for being frozen already. */
static int send_vacuum(Database *database, size_t client, Error *error) {
    uintmax_t rows = database->tables[TABLE_VACUUMED][client].rows;
    const char *sql =
        PATH("SELECT clock_timestamp() AS began \\gset\n"
             "VACUUM (DISABLE_PAGE_SKIPPING, TRUNCATE false) vacuumed_%zu;\n"
             "SELECT 'ok', %ju, date_part('epoch', clock_timestamp() - :'began'), %ju;\n",
             client, rows, rows);
    return cluster_send(&database->cluster, client, sql, error);
}

/* Runs it on all clients at once, and adds what it read from the drive to the sample. */
static int run_scan(PgTrial *trial, Scan scan, Sample *sample, Error *error) {
    typedef int Sender(Database *, size_t, Error *);
    static Sender *const senders[] = {[SCAN_SEQUENTIAL] = send_sequential,
                                      [SCAN_BITMAP] = send_bitmap,
                                      [SCAN_CACHED_SEQUENTIAL] = send_cached_sequential,
                                      [SCAN_CACHED_BITMAP] = send_cached_bitmap,
                                      [SCAN_VACUUM] = send_vacuum};
    Database *database = trial->database;
    int r = 0;
    for (size_t i = 0; r == 0 && i < database->n_clients; i++)
        r = senders[scan](database, i, error);
    if (r < 0)
        return r;

    /* Few rows of a bitmap scan share a page. */
    const PgTable *table = &database->tables[TABLE_SCANNED][0];
    double row_bytes = scan == SCAN_BITMAP || scan == SCAN_CACHED_BITMAP
                           ? (double)database->page_bytes
                           : (double)table->bytes / (double)table->rows;
    trial->speeds[scan] = 0;
    for (size_t i = 0; i < database->n_clients; i++) {
        enum { TIMED_ROWS, TIMED_SECONDS, ALL_ROWS, COLUMNS };
        double row[COLUMNS];
        r = cluster_receive_numbers(&database->cluster, i, row, COLUMNS, error);
        if (r < 0)
            return r;
        trial->speeds[scan] += row[TIMED_ROWS] * row_bytes / fmax(row[TIMED_SECONDS] * SEC, 1);
        if (!scan_is_cached(scan))
            sample->bytes += (uint64_t)(fmin(row[ALL_ROWS], (double)table->rows) * row_bytes);
    }
    if (trial->speeds[scan] <= 0)
        return fail(error, ENOTSUP, "the table is too small for a %s scan; raise --time",
                    SCAN_WORDS(scan_names[scan]));
    return 0;
}

/* The sequential scan comes last, since the kernel goes on reading ahead after it has stopped. */
static int run_cold(PgTrial *trial, Sample *sample, Error *error) {
    int r = database_evict(trial->database, TABLE_SCANNED, error);
    if (r == 0)
        r = run_scan(trial, SCAN_BITMAP, sample, error);
    if (r == 0)
        r = run_scan(trial, SCAN_SEQUENTIAL, sample, error);
    sample->speed = sqrt(trial->speeds[SCAN_SEQUENTIAL] * trial->speeds[SCAN_BITMAP]);
    return r;
}

static int run_cached_sequential(PgTrial *trial, Sample *sample, Error *error) {
    const Database *database = trial->database;
    double ring_bytes = RING_SHARE * (double)database->fitted.values[PG_SHARED_BUFFERS];
    size_t passes = (double)database->tables[TABLE_CACHED][0].bytes > ring_bytes ? RING_PASSES : 1;
    double speeds[RING_PASSES];
    for (size_t pass = 0; pass < passes; pass++) {
        int r = run_scan(trial, SCAN_CACHED_SEQUENTIAL, sample, error);
        if (r < 0)
            return r;
        speeds[pass] = trial->speeds[SCAN_CACHED_SEQUENTIAL];
    }
    trial->speeds[SCAN_CACHED_SEQUENTIAL] = median(speeds, passes);
    return 0;
}

/* The user's tables outgrow the buffers, and ours could not. So the buffers shrink instead. */
static int run_cached_bitmap(PgTrial *trial, const PgSettings *settings, Sample *sample,
                             Error *error) {
    Database *database = trial->database;
    PgSettings small =
        sizing_miss_buffers(settings, database_bytes(database, TABLE_CACHED), database->n_clients);
    int r = cluster_start(&database->cluster, DUTY_CACHED, &small, database->n_clients, error);
    if (r == 0)
        r = run_scan(trial, SCAN_CACHED_BITMAP, sample, error);
    return r < 0 ? r : cluster_stop(&database->cluster, error);
}

static int run_vacuum(PgTrial *trial, Sample *sample, Error *error) {
    int r = database_evict(trial->database, TABLE_VACUUMED, error);
    return r < 0 ? r : run_scan(trial, SCAN_VACUUM, sample, error);
}

/* The scans that need a server of the user's size. */
static int run_at_full_size(PgTrial *trial, const PgSettings *settings, Sample *sample,
                            Error *error) {
    Database *database = trial->database;
    const bool *has = trial->scans.has;
    if (!has[SCAN_BITMAP] && !has[SCAN_CACHED_SEQUENTIAL] && !has[SCAN_VACUUM])
        return 0;
    int r = cluster_start(&database->cluster, DUTY_READ, settings, database->n_clients, error);
    if (r == 0 && has[SCAN_BITMAP])
        r = run_cold(trial, sample, error);
    if (has[SCAN_BITMAP] && sample->speed < trial->least_speed)
        trial->scans = COLD_SCANS;
    if (r == 0 && has[SCAN_VACUUM])
        r = run_vacuum(trial, sample, error);
    if (r == 0 && has[SCAN_CACHED_SEQUENTIAL])
        r = run_cached_sequential(trial, sample, error);
    return r < 0 ? r : cluster_stop(&database->cluster, error);
}

/* What the children that have ended read from any drive. */
static uint64_t children_read_bytes(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_CHILDREN, &usage);
    return (uint64_t)usage.ru_inblock * RUSAGE_BLOCK_BYTES;
}

static int run_reads(PgTrial *trial, Setting setting, Sample *sample, Error *error) {
    Database *database = trial->database;
    uint64_t read_before_bytes = children_read_bytes();
    PgSettings settings = postgres_apply(&database->fitted, setting);
    int r = run_at_full_size(trial, &settings, sample, error);
    if (r == 0 && trial->scans.has[SCAN_CACHED_BITMAP])
        r = run_cached_bitmap(trial, &settings, sample, error);
    if (r == -ENOEXEC && !setting_equal(setting, database->baseline)) {
        TEXT_SET(sample->error, error->message);
        sample->error_code = r;
        return 0;
    }
    /* To the runner, a trial of no bytes is one that found the budget spent. */
    sample->bytes = MAX(sample->bytes, database->page_bytes);
    /* The kernel's readahead makes that more than the scans asked for. If it is less, the scans'
     * own figure stands, so that the runner notices the cache that served them. */
    sample->moved[0][DIRECTION_READ] =
        MAX(children_read_bytes() - read_before_bytes, sample->bytes);
    return r;
}

int postgres_trial_run(void *state, const TrialRequest *request, Sample *ret, Error *error) {
    PgTrial *trial = state;
    int r = live_check_still_quiet(trial->database->runner, trial->database->live_pid, error);
    if (r < 0)
        return r;
    uint64_t start_usec = now_usec();
    r = run_reads(trial, request->setting, ret, error);
    ret->usec = now_usec() - start_usec;
    return r;
}
