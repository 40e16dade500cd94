/* PostgreSQL's settings for reading ahead as knobs, and the scans that judge them. */
#pragma once

#include "consumers/postgres/settings.h"
#include "model/consumer.h"
#include "model/result.h"

#define POSTGRES_CONSUMER "postgres"

/* Left to itself, the server lets one process have at most this many reads under way. */
enum { AUTOMATIC_MAX_CONCURRENCY = 64 };

/* A knob's index is its PgName, and an older version has only the first few. */
extern const KnobSet postgres15_knobs, postgres17_knobs, postgres18_knobs;

/* NULL for a version that is not supported. */
const KnobSet *postgres_knobs(uint32_t major);

static inline bool postgres_has_knob(Setting setting, PgName knob) {
    return (size_t)knob < setting.knobs->n;
}

/* The setting that a server with these settings runs. */
Setting postgres_setting(const PgSettings *settings);

/* The settings of a server that has `present` once it runs this setting, with as few changes as
 * will do. The measured server and the user get the very same ones. */
PgSettings postgres_apply(const PgSettings *present, Setting setting);

/* A result's settings: those that were found, those that the advice makes of them, and those that
 * ALTER SYSTEM RESET would leave. */
typedef struct Advice {
    PgSettings present, advised, inherited;
} Advice;

Advice postgres_advice(const Result *result);

static inline bool advice_changes(const Advice *advice, PgName name) {
    return advice->advised.values[name] != advice->present.values[name];
}

extern const Consumer postgres_consumer;

/* Whether the options say --pg-prefer cold, and --pg-if-busy run. */
bool postgres_prefers_cold(const Inputs *inputs);
bool postgres_runs_if_busy(const Inputs *inputs);

typedef enum Scan {
    SCAN_SEQUENTIAL = 1,
    SCAN_BITMAP,
    SCAN_CACHED_SEQUENTIAL,
    SCAN_CACHED_BITMAP,
    SCAN_VACUUM,
    SCAN_END
} Scan;
#define FOR_EACH_SCAN(scan) for (Scan scan = SCAN_SEQUENTIAL; (scan) < SCAN_END; (scan)++)
extern const char *const scan_names[];

static inline bool scan_is_cached(Scan scan) {
    return scan == SCAN_CACHED_SEQUENTIAL || scan == SCAN_CACHED_BITMAP;
}

/* A scan's name for people. It lives to the end of the enclosing block. */
const char *scan_words(const char *name, char buffer[KNOB_TEXT_SIZE]);
#define SCAN_WORDS(name) scan_words((name), (char[KNOB_TEXT_SIZE]){0})

/* How far the kernel reads ahead in the device's files. Returns whether that is known. */
bool readahead_find(const Device *device, uint64_t *ret_bytes);
