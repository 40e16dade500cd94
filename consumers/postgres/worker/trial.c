/* One trial of PostgreSQL: of its queries, its vacuum or its commits. */
#include <sys/resource.h>

#include "base/files.h"
#include "base/numbers.h"
#include "base/text.h"
#include "consumers/postgres/worker/tables.h"

/* With the default budget, a sequential scan runs for 0.3 s. The kernel's readahead can take a
 * third of that to reach its full size. A bitmap scan and commits settle sooner. */
#define SCAN_TIME_SHARE 0.005
#define LONGEST_SCAN_USEC (2.0 * SEC)
#define BITMAP_SHARE 0.5
#define COMMIT_SHARE 0.25

/* The clock is read after this many rows: those of 16 pages, or of about 4. */
enum { SEQUENTIAL_STEP = 256, BITMAP_STEP = 4 };

/* Each commit writes a page of the log, so this bounds a trial's writes on a fast drive. */
enum { MOST_COMMITS = 256 };
#define WAL_PAGE_BYTES (8 * KIB)

#define RELOAD_USEC (5 * SEC)
#define RELOAD_POLL_USEC MSEC

#define RUSAGE_BLOCK_BYTES 512

double postgres_scan_usec(const Runner *runner) {
    const JobSpec *job = runner->job;
    if (job->type == JOB_TYPE_SWEEP)
        return fmin(SCAN_TIME_SHARE * (double)runner->plan->summary.time_usec, LONGEST_SCAN_USEC);
    /* A shorter scan is slower, so a check's is as long as its sweep's was. */
    double swept_usec = (double)job->known.details.postgres.scan_usec;
    return swept_usec > 0 ? fmin(swept_usec, LONGEST_SCAN_USEC) : SCAN_TIME_SHARE * MINUTE;
}

/* A range of pages is read by the same code as a whole table, and lets each client have its own. */
static int send_sequential(Database *database, size_t client, Error *error) {
    uint64_t parts = 2 * database->n_clients;
    uint64_t pages = database->scanned.bytes / database->page_bytes / parts;
    const char *query = PATH("SELECT FROM scanned WHERE ctid >= '(%ju,0)' AND ctid < '(%ju,0)'",
                             (uintmax_t)(client * pages), (uintmax_t)((client + 1) * pages));
    const char *sql = PATH("SET enable_seqscan = off;\n"
                           "SELECT 'ok', * FROM time_scan($$%s$$, %d, %f, %ju);\n",
                           query, SEQUENTIAL_STEP, postgres_scan_usec(database->runner) / SEC,
                           (uintmax_t)(database->scanned.rows / parts / 3));
    return cluster_send(&database->cluster, client, sql, error);
}

static int send_bitmap(Database *database, size_t client, Error *error) {
    uint64_t rows = database->scanned.rows / (2 * database->n_clients);
    uint64_t first = (database->n_clients + client) * rows;
    const char *query = PATH("SELECT filler FROM scanned WHERE picked AND id >= %ju AND id < %ju",
                             (uintmax_t)first, (uintmax_t)(first + rows));
    const char *sql =
        PATH("SET enable_seqscan = off; SET enable_indexscan = off;\n"
             "SELECT 'ok', * FROM time_scan($$%s$$, %d, %f, %ju);\n",
             query, BITMAP_STEP, BITMAP_SHARE * postgres_scan_usec(database->runner) / SEC,
             (uintmax_t)(rows / ROWS_PER_PICKED_ROW / 3));
    return cluster_send(&database->cluster, client, sql, error);
}

/* Its answer has the form of time_scan()'s. No page may be skipped for being frozen already. */
static int send_vacuum(Database *database, size_t client, Error *error) {
    uintmax_t rows = database->vacuumed[client].rows;
    const char *sql =
        PATH("SELECT clock_timestamp() AS began \\gset\n"
             "VACUUM (DISABLE_PAGE_SKIPPING, TRUNCATE false) vacuumed_%zu;\n"
             "SELECT 'ok', %ju, date_part('epoch', clock_timestamp() - :'began'), %ju;\n",
             client, rows, rows);
    return cluster_send(&database->cluster, client, sql, error);
}

static int run_scan(PgTrial *trial, Scan scan, Sample *sample, Error *error) {
    typedef int Sender(Database *, size_t, Error *);
    static Sender *const senders[] = {[SCAN_SEQUENTIAL] = send_sequential,
                                      [SCAN_BITMAP] = send_bitmap,
                                      [SCAN_VACUUM] = send_vacuum};
    Database *database = trial->database;
    int r = 0;
    for (size_t i = 0; r == 0 && i < database->n_clients; i++)
        r = senders[scan](database, i, error);
    if (r < 0)
        return r;

    /* Few rows of a bitmap scan share a page. */
    double row_bytes = scan == SCAN_BITMAP
                           ? (double)database->page_bytes
                           : (double)database->scanned.bytes / (double)database->scanned.rows;
    for (size_t i = 0; i < database->n_clients; i++) {
        enum { TIMED_ROWS, TIMED_SECONDS, ALL_ROWS, COLUMNS };
        double row[COLUMNS];
        r = cluster_receive_numbers(&database->cluster, i, row, COLUMNS, error);
        if (r < 0)
            return r;
        trial->speeds[scan] += row[TIMED_ROWS] * row_bytes / fmax(row[TIMED_SECONDS] * SEC, 1);
        sample->bytes +=
            (uint64_t)(fmin(row[ALL_ROWS], (double)database->scanned.rows) * row_bytes);
    }
    if (trial->speeds[scan] <= 0)
        return fail(error, ENOTSUP, "the table is too small for a %s scan; raise --time",
                    scan_names[scan]);
    return 0;
}

/* The sequential scan comes last, since the kernel goes on reading ahead after it has stopped. */
static int run_queries(PgTrial *trial, Sample *sample, Error *error) {
    int r = database_evict(trial->database, &trial->database->scanned, error);
    if (r == 0)
        r = run_scan(trial, SCAN_BITMAP, sample, error);
    if (r == 0)
        r = run_scan(trial, SCAN_SEQUENTIAL, sample, error);
    sample->speed = sqrt(trial->speeds[SCAN_SEQUENTIAL] * trial->speeds[SCAN_BITMAP]);
    return r;
}

static int run_vacuum(PgTrial *trial, Sample *sample, Error *error) {
    Database *database = trial->database;
    int r = 0;
    for (size_t i = 0; r == 0 && i < database->n_clients; i++)
        r = database_evict(database, &database->vacuumed[i], error);
    if (r < 0)
        return r;
    return run_scan(trial, SCAN_VACUUM, sample, error);
}

/* Each client takes up a reload by itself, some time after it was asked for. */
static int wait_for_wal_method(Database *database, size_t client, const char *method,
                               Error *error) {
    uint64_t deadline_usec = now_usec() + RELOAD_USEC;
    while (now_usec() < deadline_usec) {
        char present[ROW_SIZE];
        int r = cluster_ask(&database->cluster, client,
                            "SELECT 'ok', current_setting('wal_sync_method');\n", present, error);
        if (r < 0 || streq(present, method))
            return r;
        usleep(RELOAD_POLL_USEC);
    }
    return fail(error, ENOTSUP, "PostgreSQL did not take up wal_sync_method = %s", method);
}

static int set_wal_method(Database *database, const char *method, Error *error) {
    const char *sql =
        PATH("ALTER SYSTEM SET wal_sync_method = %s; SELECT 'ok', pg_reload_conf();\n", method);
    int r = cluster_ask(&database->cluster, 0, sql, NULL, error);
    for (size_t i = 0; r == 0 && i < database->n_clients; i++)
        r = wait_for_wal_method(database, i, method, error);
    return r;
}

static int run_commits(PgTrial *trial, Setting setting, Sample *sample, Error *error) {
    Database *database = trial->database;
    int r =
        set_wal_method(database, wal_sync_method_names[setting.values[PG_WAL_SYNC_METHOD]], error);
    size_t most = MOST_COMMITS / database->n_clients;
    const char *sql = PATH("CALL time_commits(%f, %zu);\n",
                           COMMIT_SHARE * postgres_scan_usec(database->runner) / SEC, most);
    for (size_t i = 0; r == 0 && i < database->n_clients; i++)
        r = cluster_send(&database->cluster, i, sql, error);
    if (r < 0)
        return r;

    double commits = 0;
    double seconds = 0;
    for (size_t i = 0; i < database->n_clients; i++) {
        enum { COMMITS, SECONDS, COLUMNS };
        double row[COLUMNS];
        r = cluster_receive_numbers(&database->cluster, i, row, COLUMNS, error);
        if (r < 0)
            return r;
        commits += row[COMMITS];
        seconds += row[SECONDS];
    }
    trial->commit_usec = fmax(seconds * SEC / fmax(commits, 1), 1);
    /* Clients that commit at once share their writes. */
    double writes = fmin(commits / (double)database->n_clients, MOST_COMMITS) + 1;
    sample->bytes = (uint64_t)writes * WAL_PAGE_BYTES;
    return 0;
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
    int r = cluster_start(&database->cluster, DUTY_READ, setting, database->n_clients, error);
    if (r == -ENOEXEC && !setting_is_default(setting)) {
        TEXT_SET(sample->error, error->message);
        sample->error_code = r;
        return 0;
    }
    if (r < 0)
        return r;
    r = trial->exercise == EXERCISE_VACUUM ? run_vacuum(trial, sample, error)
                                           : run_queries(trial, sample, error);
    if (r == 0)
        r = cluster_stop(&database->cluster, error);
    /* The kernel's readahead makes that more than the scans asked for. If it is less, the scans'
     * own figure stands, so that the runner notices the cache that served them. */
    sample->moved[0][DIRECTION_READ] =
        MAX(children_read_bytes() - read_before_bytes, sample->bytes);
    return r;
}

int postgres_trial_run(void *state, const TrialRequest *request, Sample *ret, Error *error) {
    PgTrial *trial = state;
    uint64_t start_usec = now_usec();
    int r = trial->exercise == EXERCISE_COMMITS ? run_commits(trial, request->setting, ret, error)
                                                : run_reads(trial, request->setting, ret, error);
    ret->usec = now_usec() - start_usec;
    return r;
}
