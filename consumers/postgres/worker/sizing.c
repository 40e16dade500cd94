#include "consumers/postgres/worker/sizing.h"

#include "base/files.h"

/* The rest of what is available stays with the page cache and the live server. */
#define MEMORY_SHARE 0.5

/* Each trial starts a server, which takes longer the more buffers it has. */
#define MOST_BUFFERS_BYTES (8 * GIB)
#define LEAST_BUFFERS_BYTES (16 * MIB)

/* Estimates: of what any server takes, and of the tables that describe its buffers, its processes,
 * and each read that a process may have under way with each page of it. */
#define BASE_BYTES (32 * MIB)
#define BUFFER_OVERHEAD 0.04
#define PROCESS_BYTES (64 * KIB)
enum { READ_BYTES = 160, READ_PAGE_BYTES = 24 };

#define MOST_SYNC_WINDOW_BYTES (8 * MIB)

/* Beside the rings. With fewer than about 60, the server does not start. */
enum { SPARE_DESCRIPTORS = 128 };

/* Beside the clients: those that are reserved for superusers, and one to spare. */
enum { SPARE_CONNECTIONS = 4 };

static uint64_t aio_bytes(const PgSettings *settings) {
    if (!settings_have(settings, PG_IO_MAX_CONCURRENCY))
        return 0;
    int64_t reads = settings->values[PG_IO_MAX_CONCURRENCY];
    uint64_t pages = (uint64_t)settings->values[PG_IO_MAX_COMBINE_LIMIT] / PG_PAGE_BYTES;
    return settings_count_processes(settings) *
           (reads > 0 ? (uint64_t)reads : AUTOMATIC_MAX_CONCURRENCY) *
           (READ_BYTES + pages * READ_PAGE_BYTES);
}

uint64_t sizing_memory_bytes(const PgSettings *settings) {
    double buffers = (1 + BUFFER_OVERHEAD) * (double)settings->values[PG_SHARED_BUFFERS];
    return BASE_BYTES + (uint64_t)buffers + settings_count_processes(settings) * PROCESS_BYTES +
           aio_bytes(settings);
}

/* A scan may pin its process's share of the buffers, so the connections shrink along with them. */
static PgSettings with_buffers(const PgSettings *settings, uint64_t bytes, size_t n_clients) {
    PgSettings scaled = *settings;
    int64_t *values = scaled.values;
    double share = (double)bytes / (double)values[PG_SHARED_BUFFERS];
    double spared = (1 - share) * (double)settings_count_processes(settings);
    int64_t least = MIN((int64_t)n_clients + SPARE_CONNECTIONS, values[PG_MAX_CONNECTIONS]);
    values[PG_SHARED_BUFFERS] = (int64_t)bytes;
    values[PG_MAX_CONNECTIONS] = MAX(values[PG_MAX_CONNECTIONS] - (int64_t)spared, least);
    return scaled;
}

PgSettings sizing_fit(const PgSettings *settings, const Host *host) {
    uint64_t most_bytes = (uint64_t)(MEMORY_SHARE * (double)host->granted_memory_bytes);
    uint64_t bytes = MIN((uint64_t)settings->values[PG_SHARED_BUFFERS], MOST_BUFFERS_BYTES);
    PgSettings fitted = with_buffers(settings, bytes, MAX_RANKS);
    while (sizing_memory_bytes(&fitted) > most_bytes && bytes > LEAST_BUFFERS_BYTES) {
        bytes = round_down(bytes / 2, MIB);
        fitted = with_buffers(settings, bytes, MAX_RANKS);
    }
    return fitted;
}

void sizing_warn(const PgSettings *present, const PgSettings *fitted, WarningList *warnings) {
    char list[KIB] = "";
    FOR_EACH_NAME(name, present)
        if (fitted->values[name] != present->values[name])
            TEXT_APPEND(list, "%s%s from %s to %s", list[0] ? " and " : "", pg_name(name),
                        PG_VALUE_TEXT(name, present->values[name]),
                        PG_VALUE_TEXT(name, fitted->values[name]));
    if (list[0])
        must_succeed(add_warning(warnings, "scaled_down",
                                 "the throwaway server scaled down %s, since it takes at most half "
                                 "of the available memory and %s of buffers",
                                 list, PG_VALUE_TEXT(PG_SHARED_BUFFERS, MOST_BUFFERS_BYTES)));
}

PgSettings sizing_miss_buffers(const PgSettings *settings, uint64_t table_bytes, size_t n_clients) {
    uint64_t bytes = MAX(round_down(table_bytes / 2, MIB), MIB);
    if ((uint64_t)settings->values[PG_SHARED_BUFFERS] <= bytes)
        return *settings;
    return with_buffers(settings, bytes, n_clients);
}

/* A worker does one read at a time, so neither number is of use far beyond the other. With sync, a
 * scan that stops early must first read all that it had planned to, one read after another. */
static bool is_sensible(Setting setting) {
    const uint32_t *values = setting.values;
    uint32_t concurrency = values[PG_EFFECTIVE_IO_CONCURRENCY];
    if (!postgres_has_knob(setting, PG_IO_METHOD) || values[PG_IO_METHOD] == IO_METHOD_IO_URING)
        return true;
    if (values[PG_IO_METHOD] == IO_METHOD_SYNC)
        return (uint64_t)concurrency * values[PG_IO_COMBINE_LIMIT] <= MOST_SYNC_WINDOW_BYTES;
    return values[PG_IO_WORKERS] <= concurrency && concurrency <= AUTOMATIC_MAX_CONCURRENCY;
}

/* What makes no difference to its queries stays as the user has it. */
static Setting keep_the_rest(Setting setting, Setting present) {
    uint32_t *values = setting.values;
    values[PG_WAL_SYNC_METHOD] = present.values[PG_WAL_SYNC_METHOD];
    if (!postgres_has_knob(setting, PG_IO_METHOD))
        return setting;
    values[PG_MAINTENANCE_IO_CONCURRENCY] = present.values[PG_MAINTENANCE_IO_CONCURRENCY];
    if (values[PG_IO_METHOD] != IO_METHOD_WORKER)
        values[PG_IO_WORKERS] = present.values[PG_IO_WORKERS];
    if (present.values[PG_IO_MAX_CONCURRENCY] >= values[PG_EFFECTIVE_IO_CONCURRENCY])
        values[PG_IO_MAX_CONCURRENCY] = present.values[PG_IO_MAX_CONCURRENCY];
    return setting;
}

/* With huge_pages = on, a server that needs more than the pages set aside does not start. */
static bool has_memory_for(const PgSettings *present, Setting setting, const Host *host) {
    PgSettings changed = postgres_apply(present, setting);
    uint64_t more_bytes = less_by(aio_bytes(&changed), aio_bytes(present));
    if (present->values[PG_HUGE_PAGES] != HUGE_PAGES_ON)
        return more_bytes <= host->granted_memory_bytes / 4;
    bool adds_rings = changed.values[PG_IO_METHOD] == IO_METHOD_IO_URING &&
                      present->values[PG_IO_METHOD] != IO_METHOD_IO_URING;
    return more_bytes == 0 && !adds_rings;
}

void sizing_list_candidates(const PgSettings *present, const Host *host, SettingList *list) {
    Setting own = postgres_setting(present);
    CLEANUP(setting_list_clear) SettingList all = {0};
    must_succeed(knobs_combine(own.knobs, NULL, &all));
    setting_list_clear(list);
    *LIST_ADD(*list) = own;
    FOR_EACH(setting, all) {
        Setting candidate = keep_the_rest(*setting, own);
        if (is_sensible(candidate) && has_memory_for(present, candidate, host))
            *LIST_ADD(*list) = candidate;
    }
    consumer_sort(&postgres_consumer, list);
}

bool sizing_has_descriptors(const PgSettings *settings, ProcessLimits limits) {
    return settings_count_processes(settings) + SPARE_DESCRIPTORS <= limits.open_files;
}
