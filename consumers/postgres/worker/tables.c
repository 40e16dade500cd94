#include "consumers/postgres/worker/tables.h"

#include <fcntl.h>

#include "base/files.h"
#include "base/text.h"

/* With this much filler, a row takes 512 bytes of the table. */
enum { FILLER_LENGTH = 452, ROW_BYTES = 512, ROWS_PER_SEND = 128 };
#define CHUNK_BYTES (8 * MIB)

/* One row of each page is in one of ten lots, so a lot is as sparse as the picked rows. */
#define IN_A_LOT "id % 16 = 0"
#define LOT "(hashint4(id) & 65535) % 10"

/* time_scan() steps through a query's rows for a time, and gives the rows and the seconds from the
 * end of its warm-up on. Both ends fall just after a wait, so reads that complete in bursts do not
 * skew the rate. */
static const char functions[] =
    "CREATE FUNCTION time_scan(query text, step int, seconds float8, most_warm_rows int,\n"
    "        OUT timed_rows int, OUT timed_seconds float8, OUT all_rows int) AS $$\n"
    "DECLARE\n"
    "    scan refcursor; moved int; elapsed float8; warm_rows int := 0; warm float8 := 0;\n"
    "    began timestamptz := clock_timestamp();\n"
    "BEGIN\n"
    "    OPEN scan NO SCROLL FOR EXECUTE query;\n"
    "    all_rows := 0;\n"
    "    LOOP\n"
    "        MOVE FORWARD step FROM scan;\n"
    "        GET DIAGNOSTICS moved = ROW_COUNT;\n"
    "        all_rows := all_rows + moved;\n"
    "        elapsed := date_part('epoch', clock_timestamp() - began);\n"
    "        EXIT WHEN moved < step OR elapsed > seconds;\n"
    "        IF warm = 0 AND (elapsed > seconds / 3 OR all_rows > most_warm_rows) THEN\n"
    "            warm := elapsed;\n"
    "            warm_rows := all_rows;\n"
    "        END IF;\n"
    "    END LOOP;\n"
    "    IF warm_rows = all_rows THEN\n"
    "        warm := 0;\n"
    "        warm_rows := 0;\n"
    "    END IF;\n"
    "    timed_rows := all_rows - warm_rows;\n"
    "    timed_seconds := elapsed - warm;\n"
    "END $$ LANGUAGE plpgsql;\n"

    /* time_lots() runs short bitmap scans, each of one lot, and answers in the same form with their
     * median. The first seven fill the server's buffers, so that the others replace pages there. */
    "CREATE FUNCTION time_lots(name text, seconds float8,\n"
    "        OUT timed_rows int, OUT timed_seconds float8, OUT all_rows int) AS $$\n"
    "DECLARE\n"
    "    turn int := 0; began timestamptz; took float8; spent float8 := 0; paces float8[];\n"
    "BEGIN\n"
    "    WHILE spent < seconds LOOP\n"
    "        began := clock_timestamp();\n"
    "        EXECUTE format('SELECT count(filler) FROM %I WHERE %s AND %s = %s', name,\n"
    "            '" IN_A_LOT "', '" LOT "', turn % 10) INTO all_rows;\n"
    "        took := date_part('epoch', clock_timestamp() - began);\n"
    "        turn := turn + 1;\n"
    "        CONTINUE WHEN turn <= 7;\n"
    "        spent := spent + took;\n"
    "        paces := paces || took / greatest(all_rows, 1);\n"
    "    END LOOP;\n"
    "    timed_rows := 1000;\n"
    "    SELECT timed_rows * percentile_cont(0.5) WITHIN GROUP (ORDER BY pace) INTO timed_seconds\n"
    "        FROM unnest(paces) AS pace;\n"
    "END $$ LANGUAGE plpgsql;\n";

static const struct {
    const char *name, *index;
} kinds[TABLE_KINDS] = {
    [TABLE_SCANNED] = {"scanned", "(id) WHERE picked"},
    [TABLE_CACHED] = {"cached", "((" LOT ")) WHERE " IN_A_LOT},
    [TABLE_VACUUMED] = {"vacuumed"},
};

static int ask_number(Database *database, const char *sql, uint64_t *ret, Error *error) {
    double number = 0;
    int r = cluster_send(&database->cluster, 0, sql, error);
    if (r == 0)
        r = cluster_receive_numbers(&database->cluster, 0, &number, 1, error);
    if (r < 0)
        return r;
    if (number < 1 || number > (double)MAX_IO_SIZE)
        return fail(error, ENOTSUP, "PostgreSQL gave %g as a size", number);
    *ret = (uint64_t)number;
    return 0;
}

/* The filler is random, so that a filesystem or a drive can neither share nor much compress it. */
static char *format_row(Random *random, uint64_t id, char *at) {
    static const char letters[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    enum { BITS = 6, LETTERS_PER_NUMBER = 64 / BITS };
    bool picked = random_below(random, ROWS_PER_PICKED_ROW) == 0;
    at += sprintf(at, "%u\t%c\t", (unsigned)id, picked ? 't' : 'f');
    uint64_t bits = 0;
    for (size_t i = 0; i < FILLER_LENGTH; i++) {
        bits = i % LETTERS_PER_NUMBER == 0 ? random_next(random) : bits >> BITS;
        *at++ = letters[bits % (1U << BITS)];
    }
    *at++ = '\n';
    *at = '\0';
    return at;
}

/* Calls posix_fadvise() or sync_file_range() on each of the files that a table is split into. */
static int for_each_segment(const Database *database, const PgTable *table, int (*act)(int fd)) {
    for (unsigned segment = 0;; segment++) {
        const char *path = segment > 0 ? PATH("%s.%u", table->path, segment) : table->path;
        AUTO_CLOSE int fd = cluster_open_file(&database->cluster, path);
        if (fd < 0)
            return fd == -ENOENT && segment > 0 ? 0 : fd;
        int r = act(fd);
        if (r < 0)
            return r;
    }
}

static int evict_file(int fd) {
    return -posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
}

/* It waits for the last chunk, and starts on this one. So a load keeps pace with the drive. */
static int write_file(int fd) {
    unsigned flags = SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE;
    return sync_file_range(fd, 0, 0, flags) < 0 ? -errno : 0;
}

/* The kernel does extra work for a page at its first two reads, which no trial should pay for. */
static int warm_file(int fd) {
    char buffer[64 * KIB];
    for (int pass = 0; pass < 2; pass++)
        for (off_t offset = 0; pread(fd, buffer, sizeof buffer, offset) > 0;)
            offset += (off_t)sizeof buffer;
    return 0;
}

int database_evict(const Database *database, TableKind kind, Error *error) {
    for (size_t i = 0; i < database->n_clients; i++) {
        int r = for_each_segment(database, &database->tables[kind][i], evict_file);
        if (r < 0)
            return fail(error, r, "cannot drop a table from the page cache: %s", strerror(-r));
    }
    return 0;
}

uint64_t database_bytes(const Database *database, TableKind kind) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < database->n_clients; i++)
        bytes += database->tables[kind][i].bytes;
    return bytes;
}

typedef struct Load {
    Database *database;
    const char *name;
    PgTable *table;
} Load;

/* FREEZE leaves nothing for a later read to write back, as it would the rows' hint bits. Until
 * the CHECKPOINT the file holds empty pages, and writing those out would double the writes. */
static int load_chunk(void *state, const TrialRequest *request, Sample *ret, Error *error) {
    const Load *load = state;
    Database *database = load->database;
    uint64_t start_usec = now_usec();
    uint64_t end_row = load->table->rows + request->bytes / ROW_BYTES;
    int r = live_check_still_quiet(database->runner, database->live_pid, error);
    if (r == 0)
        r = cluster_send(&database->cluster, 0, PATH("COPY %s FROM STDIN (FREEZE);\n", load->name),
                         error);
    while (r == 0 && load->table->rows < end_row) {
        char text[ROWS_PER_SEND * ROW_BYTES] = "";
        char *at = text;
        for (size_t i = 0; i < ROWS_PER_SEND && load->table->rows < end_row; i++)
            at = format_row(&database->runner->random, load->table->rows++, at);
        r = cluster_send(&database->cluster, 0, text, error);
    }
    if (r == 0)
        r = ask_number(database,
                       PATH("\\.\nCHECKPOINT; SELECT 'ok', pg_relation_size('%s');\n", load->name),
                       &load->table->bytes, error);
    if (r < 0)
        return r;
    r = for_each_segment(database, load->table, write_file);
    if (r < 0)
        return fail(error, r, "cannot write a table: %s", strerror(-r));
    *ret = (Sample){.bytes = request->bytes, .usec = now_usec() - start_usec};
    return 0;
}

static TrialRequest fill_request(const Database *database, uint64_t bytes) {
    return (TrialRequest){.phase = PHASE_FILL,
                          .direction = DIRECTION_WRITE,
                          .setting = database->baseline,
                          .bytes = bytes,
                          .deadline_usec = UINT64_MAX};
}

static int load_table(Load *load, uint64_t bytes, uint64_t deadline_usec, Error *error) {
    Database *database = load->database;
    char path[ROW_SIZE];
    int r = cluster_ask(&database->cluster, 0,
                        PATH("BEGIN; CREATE TABLE %s (id int, picked bool, filler text);\n"
                             "SELECT 'ok', pg_relation_filepath('%s');\n",
                             load->name, load->name),
                        path, error);
    if (r < 0)
        return r;
    TEXT_SET(load->table->path, path);

    Work work = {.run = load_chunk, .state = load};
    for (uint64_t left = bytes; left > 0; left = less_by(left, CHUNK_BYTES)) {
        Sample sample;
        r = runner_trial(database->runner, work, fill_request(database, MIN(left, CHUNK_BYTES)),
                         &sample, error);
        if (r < 0)
            return r;
        if (r == 0 || now_usec() > deadline_usec)
            break;
    }
    if (load->table->rows == 0)
        return fail(error, ENOTSUP,
                    "the budget ran out before the tables were made; raise --max-write");
    return cluster_ask(&database->cluster, 0, "COMMIT; SELECT 'ok', '';\n", NULL, error);
}

static int make_cluster(void *state, const TrialRequest *request, Sample *ret, Error *error) {
    (void)request;
    Cluster *cluster = state;
    uint64_t start_usec = now_usec();
    int r = cluster_init(cluster, error);
    if (r < 0)
        return r;
    uint64_t bytes = cluster_write_back(cluster);
    *ret = (Sample){.bytes = bytes, .usec = now_usec() - start_usec};
    return 0;
}

/* A load leaves its last chunk in flight, and every server leaves dirty pages. */
static void write_back(void *cluster) {
    cluster_write_back(cluster);
}

int database_init(Database *database, Error *error) {
    Runner *runner = database->runner;
    runner->write_back = write_back;
    runner->write_back_state = &database->cluster;
    Work work = {.run = make_cluster, .state = &database->cluster};
    int r = runner_trial(runner, work, fill_request(database, 1), &(Sample){0}, error);
    return MIN(r, 0);
}

/* The first client's table has its share of the time, and the others get the same size. */
static int load_kind(Database *database, TableKind kind, TableOrder order, Error *error) {
    uint64_t bytes = round_down(order.bytes / database->n_clients, ROW_BYTES);
    uint64_t deadline_usec = now_usec() + order.usec / database->n_clients;
    int r = 0;
    for (size_t i = 0; r == 0 && i < database->n_clients; i++) {
        Load load = {.database = database,
                     .name = PATH("%s_%zu", kinds[kind].name, i),
                     .table = &database->tables[kind][i]};
        r = load_table(&load, bytes, i == 0 ? deadline_usec : UINT64_MAX, error);
        bytes = load.table->rows * ROW_BYTES;
        if (r == 0 && kind == TABLE_CACHED)
            for_each_segment(database, load.table, warm_file);
        if (r == 0 && kinds[kind].index)
            r = cluster_send(&database->cluster, 0,
                             PATH("CREATE INDEX ON %s %s;\n", load.name, kinds[kind].index), error);
    }
    return r;
}

int database_load(Database *database, const TableOrder orders[TABLE_KINDS], Error *error) {
    Cluster *cluster = &database->cluster;
    /* With few buffers, each checkpoint has few to look through. */
    PgSettings settings = settings_built_in(database->present.major);
    int r = cluster_start(cluster, DUTY_LOAD, &settings, 1, error);
    if (r == 0 && database->page_bytes == 0)
        r = cluster_send(cluster, 0, functions, error);
    for (TableKind kind = 0; r == 0 && kind < TABLE_KINDS; kind++)
        if (orders[kind].bytes > 0)
            r = load_kind(database, kind, orders[kind], error);
    if (r == 0)
        r = ask_number(database, "SELECT 'ok', current_setting('block_size');\n",
                       &database->page_bytes, error);
    if (r == 0)
        r = cluster_stop(cluster, error);
    if (r == 0)
        cluster_write_back(cluster);
    return r;
}
