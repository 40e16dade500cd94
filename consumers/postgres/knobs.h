/* PostgreSQL's settings for reading ahead and for flushing its log, and the scans that judge them.
 */
#pragma once

#include "model/consumer.h"
#include "model/result.h"

#define POSTGRES_CONSUMER "postgres"

enum { POSTGRES_OLDEST_MAJOR = 15, POSTGRES_NEWEST_MAJOR = 18 };

/* Left to itself, the server lets one process have at most this many reads under way. */
enum { AUTOMATIC_MAX_CONCURRENCY = 64 };

/* In the order in which the versions added them, so an older version has only the first few. */
typedef enum PostgresKnob {
    PG_EFFECTIVE_IO_CONCURRENCY,
    PG_WAL_SYNC_METHOD,
    PG_IO_COMBINE_LIMIT,           /* Since 17. */
    PG_MAINTENANCE_IO_CONCURRENCY, /* It is older, but vacuum reads ahead by it only since 18. */
    PG_IO_METHOD,
    PG_IO_WORKERS,
} PostgresKnob;

typedef enum IoMethod { IO_METHOD_WORKER, IO_METHOD_IO_URING, IO_METHOD_SYNC } IoMethod;

/* Those that make a commit durable on Linux, from the default. */
typedef enum WalSyncMethod {
    WAL_FDATASYNC,
    WAL_OPEN_DATASYNC,
    WAL_FSYNC,
    WAL_OPEN_SYNC,
    WAL_SYNC_METHODS
} WalSyncMethod;

extern const KnobSet postgres15_knobs, postgres17_knobs, postgres18_knobs;
extern const char *const wal_sync_method_names[];

/* NULL for a version that is not supported. */
const KnobSet *postgres_knobs(uint32_t major);

static inline bool postgres_has_knob(Setting setting, PostgresKnob knob) {
    return (size_t)knob < setting.knobs->n;
}

static inline bool postgres_is_default(Setting setting, PostgresKnob knob) {
    return !postgres_has_knob(setting, knob) ||
           setting.values[knob] == setting.knobs->items[knob].default_value;
}

/* A line of postgresql.conf. */
typedef struct PostgresLine {
    const char *name;
    char value[KNOB_TEXT_SIZE];
    bool needs_restart;
} PostgresLine;

typedef struct PostgresLines {
    PostgresLine items[MAX_KNOBS];
    size_t n;
} PostgresLines;

/* The lines that turn the version's defaults into this setting. The measured server and the user
 * get the very same ones. */
PostgresLines postgres_lines(Setting setting);

extern const Consumer postgres_consumer;

typedef enum Scan { SCAN_SEQUENTIAL = 1, SCAN_BITMAP, SCAN_VACUUM, SCAN_END } Scan;
#define FOR_EACH_SCAN(scan) for (Scan scan = SCAN_SEQUENTIAL; (scan) < SCAN_END; (scan)++)
extern const char *const scan_names[];

/* How far the kernel reads ahead in the device's files. Returns whether that is known. */
bool readahead_find(const Device *device, uint64_t *ret_bytes);
