#include "consumers/postgres/settings.h"

#include <math.h>
#include <strings.h>

#include "base/text.h"

/* Version 18 keeps room for 32 I/O workers and 6 other helpers, and for 2 special workers. */
enum { OTHER_PROCESSES = 40 };

const char *const io_method_names[] = {"worker", "io_uring", "sync", NULL};
const char *const wal_sync_method_names[] = {"fdatasync", "open_datasync", "fsync", "open_sync",
                                             NULL};
static const char *const huge_pages_names[] = {"try", "on", "off", NULL};

typedef struct Definition {
    const char *name;
    uint32_t since;
    int64_t built_in, min, max;
    const char *const *choices;
    bool is_size, needs_restart;
} Definition;

enum { MOST_PROCESSES = 262143 };

/* clang-format off */
static const Definition definitions[PG_NAMES] = {
    [PG_EFFECTIVE_IO_CONCURRENCY] = {"effective_io_concurrency", .built_in = 16, .max = 1000},
    [PG_WAL_SYNC_METHOD] = {"wal_sync_method", .choices = wal_sync_method_names},
    [PG_IO_COMBINE_LIMIT] = {"io_combine_limit", .since = 17, .built_in = DEFAULT_COMBINE_BYTES, .min = PG_PAGE_BYTES, .max = MIB, .is_size = true},
    [PG_MAINTENANCE_IO_CONCURRENCY] = {"maintenance_io_concurrency", .since = 18, .built_in = 16, .max = 1000},
    [PG_IO_METHOD] = {"io_method", .since = 18, .choices = io_method_names, .needs_restart = true},
    [PG_IO_WORKERS] = {"io_workers", .since = 18, .built_in = 3, .min = 1, .max = 32},
    [PG_IO_MAX_CONCURRENCY] = {"io_max_concurrency", .since = 18, .built_in = -1, .min = -1, .max = 1024, .needs_restart = true},
    [PG_IO_MAX_COMBINE_LIMIT] = {"io_max_combine_limit", .since = 18, .built_in = DEFAULT_COMBINE_BYTES, .min = PG_PAGE_BYTES, .max = MIB, .is_size = true, .needs_restart = true},
    [PG_SHARED_BUFFERS] = {"shared_buffers", .built_in = 128 * MIB, .min = 128 * KIB, .max = 8192 * GIB, .is_size = true},
    [PG_HUGE_PAGES] = {"huge_pages", .choices = huge_pages_names},
    [PG_MAX_CONNECTIONS] = {"max_connections", .built_in = 100, .min = 1, .max = MOST_PROCESSES},
    [PG_MAX_WORKER_PROCESSES] = {"max_worker_processes", .built_in = 8, .max = MOST_PROCESSES},
    [PG_MAX_PARALLEL_WORKERS] = {"max_parallel_workers", .built_in = 8, .max = 1024},
    [PG_MAX_PARALLEL_WORKERS_PER_GATHER] = {"max_parallel_workers_per_gather", .built_in = 2, .max = 1024},
    [PG_MAX_WAL_SENDERS] = {"max_wal_senders", .built_in = 10, .max = MOST_PROCESSES},
    [PG_AUTOVACUUM_WORKER_SLOTS] = {"autovacuum_worker_slots", .since = 18, .built_in = 16, .min = 1, .max = MOST_PROCESSES},
};
/* clang-format on */

static const struct {
    const char *name;
    int64_t bytes;
} units[] = {{"TB", 1024 * GIB}, {"GB", GIB}, {"MB", MIB}, {"kB", KIB}, {"B", 1}};

PgSettings settings_built_in(uint32_t major) {
    PgSettings settings = {.major = major};
    for (PgName name = 0; name < PG_NAMES; name++)
        settings.values[name] = definitions[name].built_in;
    if (major < 18)
        settings.values[PG_EFFECTIVE_IO_CONCURRENCY] = 1;
    return settings;
}

const char *pg_name(PgName name) {
    return definitions[name].name;
}

bool pg_needs_restart(PgName name) {
    return definitions[name].needs_restart;
}

bool settings_have(const PgSettings *settings, PgName name) {
    return settings->major >= definitions[name].since;
}

static int parse_choice(PgName name, const char *text, int64_t *ret) {
    if (name == PG_HUGE_PAGES && text_matches(text, "^([Tt][Rr][Uu][Ee]|[Yy][Ee][Ss]|1)$"))
        text = "on";
    if (name == PG_HUGE_PAGES && text_matches(text, "^([Ff][Aa][Ll][Ss][Ee]|[Nn][Oo]|0)$"))
        text = "off";
    for (int64_t i = 0; definitions[name].choices[i]; i++) {
        if (strcasecmp(text, definitions[name].choices[i]) == 0) {
            *ret = i;
            return 0;
        }
    }
    return -EINVAL;
}

/* The server also takes octal, hexadecimal and fractions, which it rounds. A size with no unit
 * counts pages. */
static int parse_number(const Definition *definition, const char *text, int64_t *ret) {
    char *end;
    double number = (double)strtoll(text, &end, 0);
    if (*end && strchr(".eE", *end))
        number = strtod(text, &end);
    if (end == text)
        return -EINVAL;
    char rest[KNOB_TEXT_SIZE];
    TEXT_SET(rest, end);
    const char *unit = text_trim(rest);

    for (size_t i = 0; definition->is_size && i < LENGTH(units); i++) {
        if (streq(unit, units[i].name)) {
            number *= (double)units[i].bytes / PG_PAGE_BYTES;
            unit = "";
        }
    }
    number = rint(number) * (definition->is_size ? (double)PG_PAGE_BYTES : 1);
    if (unit[0] || !(number >= (double)definition->min && number <= (double)definition->max))
        return -EINVAL;
    *ret = (int64_t)number;
    return 0;
}

int settings_set(PgSettings *settings, const char *name, const char *value) {
    FOR_EACH_NAME(known, settings) {
        const Definition *definition = &definitions[known];
        if (strcasecmp(name, definition->name) != 0)
            continue;
        int r = definition->choices ? parse_choice(known, value, &settings->values[known])
                                    : parse_number(definition, value, &settings->values[known]);
        return r < 0 ? r : (int)known;
    }
    return -ENOENT;
}

const char *pg_format_value(PgName name, int64_t value, char buffer[KNOB_TEXT_SIZE]) {
    if (definitions[name].choices)
        return definitions[name].choices[value];
    for (size_t i = 0; definitions[name].is_size && i < LENGTH(units); i++) {
        if (value % units[i].bytes == 0) {
            snprintf(buffer, KNOB_TEXT_SIZE, "%jd%s", (intmax_t)(value / units[i].bytes),
                     units[i].name);
            return buffer;
        }
    }
    snprintf(buffer, KNOB_TEXT_SIZE, "%jd", (intmax_t)value);
    return buffer;
}

void settings_to_text(const PgSettings *settings, char ret[SETTINGS_TEXT_SIZE]) {
    ret[0] = '\0';
    FOR_EACH_NAME(name, settings)
        text_append(ret, SETTINGS_TEXT_SIZE, "%s%s=%s", ret[0] ? " " : "", pg_name(name),
                    PG_VALUE_TEXT(name, settings->values[name]));
}

PgSettings settings_from_text(uint32_t major, const char *text) {
    PgSettings settings = settings_built_in(major);
    char copy[SETTINGS_TEXT_SIZE];
    TEXT_SET(copy, text);
    for (char *rest = copy; rest;) {
        char *value = strsep(&rest, " ");
        const char *name = strsep(&value, "=");
        if (value)
            settings_set(&settings, name, value);
    }
    return settings;
}

uint64_t settings_count_processes(const PgSettings *settings) {
    const int64_t *values = settings->values;
    return (uint64_t)(values[PG_MAX_CONNECTIONS] + values[PG_MAX_WORKER_PROCESSES] +
                      values[PG_MAX_WAL_SENDERS] + values[PG_AUTOVACUUM_WORKER_SLOTS] +
                      OTHER_PROCESSES);
}
