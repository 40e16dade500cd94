#include "consumers/postgres/knobs.h"

#include <assert.h>

#include "base/text.h"

/* No sweep changes it. It is a knob because stored settings have it. */
#define WAL_SYNC_METHOD_KNOB \
    { .name = "wal_sync_method", .kind = KNOB_CHOICE, .choices = wal_sync_method_names }

static const Knob knobs_before_18[] = {
    [PG_EFFECTIVE_IO_CONCURRENCY] = {.name = "effective_io_concurrency",
                                     .kind = KNOB_COUNT,
                                     .default_value = 1,
                                     .searched = KNOB_VALUES(1, 4, 8, 16, 32, 64, 128, 256),
                                     .max = 1000},
    [PG_WAL_SYNC_METHOD] = WAL_SYNC_METHOD_KNOB,
    [PG_IO_COMBINE_LIMIT] = {.name = "io_combine_limit",
                             .kind = KNOB_SIZE,
                             .default_value = DEFAULT_COMBINE_BYTES,
                             .searched = KNOB_VALUES(32 * KIB, 128 * KIB, 256 * KIB),
                             .min = PG_PAGE_BYTES,
                             .max = 256 * KIB},
};

static const Knob knobs_of_18[] = {
    [PG_EFFECTIVE_IO_CONCURRENCY] = {.name = "effective_io_concurrency",
                                     .kind = KNOB_COUNT,
                                     .default_value = 16,
                                     .searched = KNOB_VALUES(4, 16, 64, 256),
                                     .max = 1000},
    [PG_WAL_SYNC_METHOD] = WAL_SYNC_METHOD_KNOB,
    [PG_IO_COMBINE_LIMIT] = {.name = "io_combine_limit",
                             .kind = KNOB_SIZE,
                             .default_value = DEFAULT_COMBINE_BYTES,
                             .searched = KNOB_VALUES(128 * KIB, MIB),
                             .min = PG_PAGE_BYTES,
                             .max = MIB,
                             .cost = "a restart"},
    [PG_MAINTENANCE_IO_CONCURRENCY] = {.name = "maintenance_io_concurrency",
                                       .kind = KNOB_COUNT,
                                       .default_value = 16,
                                       .searched = KNOB_VALUES(16, 64),
                                       .max = 1000},
    [PG_IO_METHOD] = {.name = "io_method",
                      .kind = KNOB_CHOICE,
                      .choices = io_method_names,
                      .cost = "a restart"},
    [PG_IO_WORKERS] = {.name = "io_workers",
                       .kind = KNOB_COUNT,
                       .default_value = 3,
                       .searched = KNOB_VALUES(3, 8, 16, 32),
                       .min = 1,
                       .max = 32,
                       .cost = "processes"},
    /* With 0 the server chooses it, unless effective_io_concurrency needs more. */
    [PG_IO_MAX_CONCURRENCY] = {.name = "io_max_concurrency",
                               .kind = KNOB_COUNT,
                               .searched = KNOB_VALUES(0),
                               .max = 1024},
};

const char *const scan_names[] = {
    "", "sequential", "bitmap", "cached_sequential", "cached_bitmap", "vacuum", NULL};

const char *scan_words(const char *name, char buffer[KNOB_TEXT_SIZE]) {
    text_copy(buffer, KNOB_TEXT_SIZE, name);
    char *gap = strchr(buffer, '_');
    if (gap)
        *gap = ' ';
    return buffer;
}

Setting postgres_setting(const PgSettings *settings) {
    Setting setting = {.knobs = postgres_knobs(settings->major)};
    assert(setting.knobs);
    for (size_t k = 0; k < setting.knobs->n; k++)
        setting.values[k] = (uint32_t)MAX(settings->values[k], 0);
    if (settings_have(settings, PG_IO_MAX_COMBINE_LIMIT))
        setting.values[PG_IO_COMBINE_LIMIT] = (uint32_t)MIN(
            settings->values[PG_IO_COMBINE_LIMIT], settings->values[PG_IO_MAX_COMBINE_LIMIT]);
    return setting;
}

PgSettings postgres_apply(const PgSettings *present, Setting setting) {
    Setting before = postgres_setting(present);
    PgSettings settings = *present;
    int64_t *values = settings.values;
    for (size_t k = 0; k < setting.knobs->n; k++)
        if (setting.values[k] != before.values[k])
            values[k] = setting.values[k];
    if (!postgres_has_knob(setting, PG_IO_METHOD))
        return settings;

    /* Version 18 caps two knobs by settings of their own, which have to rise with them. */
    values[PG_IO_MAX_COMBINE_LIMIT] =
        MAX(values[PG_IO_MAX_COMBINE_LIMIT], setting.values[PG_IO_COMBINE_LIMIT]);
    if (setting.values[PG_IO_MAX_CONCURRENCY] > 0)
        return settings;
    int64_t concurrency = values[PG_EFFECTIVE_IO_CONCURRENCY];
    bool needs_more = concurrency > AUTOMATIC_MAX_CONCURRENCY &&
                      concurrency != present->values[PG_EFFECTIVE_IO_CONCURRENCY];
    values[PG_IO_MAX_CONCURRENCY] = needs_more ? concurrency : -1;
    return settings;
}

Advice postgres_advice(const Result *result) {
    const Program *server = &result->details.postgres.server;
    Advice advice = {.present = settings_from_text(server->major, server->settings),
                     .inherited = settings_from_text(server->major, server->inherited_settings)};
    advice.advised = postgres_apply(&advice.present, result->setting);
    return advice;
}

static const char *format_setting(Setting setting, char buffer[SETTING_TEXT_SIZE]) {
    buffer[0] = '\0';
    for (PgName name = 0; postgres_has_knob(setting, name); name++)
        if (setting.values[name] != setting.knobs->items[name].default_value)
            text_append(buffer, SETTING_TEXT_SIZE, "%s%s=%s", buffer[0] ? ", " : "", pg_name(name),
                        PG_VALUE_TEXT(name, setting.values[name]));
    return buffer[0] ? buffer : "the defaults";
}

const KnobSet postgres15_knobs = {.name = "postgres15",
                                  .items = knobs_before_18,
                                  .n = PG_WAL_SYNC_METHOD + 1,
                                  .map_rows = PG_EFFECTIVE_IO_CONCURRENCY,
                                  .map_columns = PG_WAL_SYNC_METHOD,
                                  .format = format_setting};

const KnobSet postgres17_knobs = {.name = "postgres17",
                                  .items = knobs_before_18,
                                  .n = LENGTH(knobs_before_18),
                                  .map_rows = PG_EFFECTIVE_IO_CONCURRENCY,
                                  .map_columns = PG_IO_COMBINE_LIMIT,
                                  .format = format_setting};

const KnobSet postgres18_knobs = {.name = "postgres18",
                                  .items = knobs_of_18,
                                  .n = LENGTH(knobs_of_18),
                                  .map_rows = PG_EFFECTIVE_IO_CONCURRENCY,
                                  .map_columns = PG_IO_WORKERS,
                                  .format = format_setting};

const KnobSet *postgres_knobs(uint32_t major) {
    if (major == 15 || major == 16)
        return &postgres15_knobs;
    if (major == 17)
        return &postgres17_knobs;
    return major == 18 ? &postgres18_knobs : NULL;
}
