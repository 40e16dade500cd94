/* The settings of a PostgreSQL server that bear on its I/O, and how it spells their values. */
#pragma once

#include "proto/wire.h"

enum { POSTGRES_OLDEST_MAJOR = 15, POSTGRES_NEWEST_MAJOR = 18 };

static inline bool postgres_is_supported(uint32_t major) {
    return major >= POSTGRES_OLDEST_MAJOR && major <= POSTGRES_NEWEST_MAJOR;
}

typedef enum PgName {
    /* The knobs, in the order in which the versions added them. */
    PG_EFFECTIVE_IO_CONCURRENCY,
    PG_WAL_SYNC_METHOD,
    PG_IO_COMBINE_LIMIT,
    PG_MAINTENANCE_IO_CONCURRENCY, /* It is older, but vacuum reads ahead by it only since 18. */
    PG_IO_METHOD,
    PG_IO_WORKERS,
    PG_IO_MAX_CONCURRENCY,

    /* No knob, but the advice raises it with io_combine_limit. */
    PG_IO_MAX_COMBINE_LIMIT,

    /* These are the user's to choose. They decide how many buffers a scan may pin, and how many
     * processes read. */
    PG_SHARED_BUFFERS,
    PG_HUGE_PAGES,
    PG_MAX_CONNECTIONS,
    PG_MAX_WORKER_PROCESSES,
    PG_MAX_PARALLEL_WORKERS,
    PG_MAX_PARALLEL_WORKERS_PER_GATHER,
    PG_MAX_WAL_SENDERS,
    PG_AUTOVACUUM_WORKER_SLOTS,
    PG_NAMES,
} PgName;

typedef enum IoMethod { IO_METHOD_WORKER, IO_METHOD_IO_URING, IO_METHOD_SYNC } IoMethod;
typedef enum HugePages { HUGE_PAGES_TRY, HUGE_PAGES_ON, HUGE_PAGES_OFF } HugePages;
extern const char *const io_method_names[], *const wal_sync_method_names[];

#define PG_PAGE_BYTES (8 * KIB)
#define DEFAULT_COMBINE_BYTES (128 * KIB)

/* Sizes are in bytes, and a choice is an index into its names. */
typedef struct PgSettings {
    uint32_t major;
    int64_t values[PG_NAMES];
} PgSettings;

PgSettings settings_built_in(uint32_t major);

const char *pg_name(PgName name);
bool pg_needs_restart(PgName name);
bool settings_have(const PgSettings *settings, PgName name);

/* Over the settings that this version has. */
#define FOR_EACH_NAME(name, settings)                  \
    for (PgName name = 0; (name) < PG_NAMES; (name)++) \
        if (settings_have((settings), name))

static inline bool pg_is_tuned(PgName name) {
    return name <= PG_IO_MAX_COMBINE_LIMIT;
}

/* Takes a name and a value as a configuration file has them. Returns the PgName; or -ENOENT if it
 * is none of these, and -EINVAL for a value that the server would refuse. */
int settings_set(PgSettings *settings, const char *name, const char *value);

/* As in postgresql.conf, such as "256kB". It lives to the end of the enclosing block. */
const char *pg_format_value(PgName name, int64_t value, char buffer[KNOB_TEXT_SIZE]);
#define PG_VALUE_TEXT(name, value) pg_format_value((name), (value), (char[KNOB_TEXT_SIZE]){0})

/* To and from the texts of a Program. What a text leaves out has its built-in value. */
enum { SETTINGS_TEXT_SIZE = sizeof(((Program *)0)->settings) };
void settings_to_text(const PgSettings *settings, char ret[SETTINGS_TEXT_SIZE]);
PgSettings settings_from_text(uint32_t major, const char *text);

/* How many processes the server keeps room for. Each has its share of the buffers to pin, and with
 * io_uring a descriptor that all the others inherit. */
uint64_t settings_count_processes(const PgSettings *settings);
