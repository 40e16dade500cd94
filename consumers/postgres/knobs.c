#include "consumers/postgres/knobs.h"

#include "base/text.h"

#define PAGE_BYTES (8 * KIB)
#define DEFAULT_COMBINE_BYTES (128 * KIB)

const char *const wal_sync_method_names[] = {"fdatasync", "open_datasync", "fsync", "open_sync",
                                             NULL};

#define WAL_SYNC_METHOD_KNOB \
    { .name = "wal_sync_method", .kind = KNOB_CHOICE, .choices = wal_sync_method_names }

static const Knob knobs_before_18[] = {
    [PG_EFFECTIVE_IO_CONCURRENCY] = {.name = "effective_io_concurrency",
                                     .kind = KNOB_COUNT,
                                     .default_value = 1,
                                     .searched = KNOB_VALUES(1, 4, 16, 64, 256),
                                     .max = 1000},
    [PG_WAL_SYNC_METHOD] = WAL_SYNC_METHOD_KNOB,
    [PG_IO_COMBINE_LIMIT] = {.name = "io_combine_limit",
                             .kind = KNOB_SIZE,
                             .default_value = DEFAULT_COMBINE_BYTES,
                             .searched = KNOB_VALUES(32 * KIB, 128 * KIB, 256 * KIB),
                             .min = PAGE_BYTES,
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
                             .min = PAGE_BYTES,
                             .max = MIB,
                             .cost = "a restart"},
    [PG_MAINTENANCE_IO_CONCURRENCY] = {.name = "maintenance_io_concurrency",
                                       .kind = KNOB_COUNT,
                                       .default_value = 16,
                                       .searched = KNOB_VALUES(16, 64),
                                       .max = 1000},
    [PG_IO_METHOD] = {.name = "io_method",
                      .kind = KNOB_CHOICE,
                      .choices = (const char *const[]){"worker", "io_uring", "sync", NULL},
                      .cost = "a restart"},
    [PG_IO_WORKERS] = {.name = "io_workers",
                       .kind = KNOB_COUNT,
                       .default_value = 3,
                       .searched = KNOB_VALUES(3, 8, 16, 32),
                       .min = 1,
                       .max = 32,
                       .cost = "processes"},
};

/* Gives the knob's value under this name. */
static void add_line(PostgresLines *lines, const char *name, Setting setting, PostgresKnob k,
                     bool needs_restart) {
    const Knob *knob = &setting.knobs->items[k];
    PostgresLine *line = &lines->items[lines->n++];
    *line = (PostgresLine){.name = name, .needs_restart = needs_restart};
    if (knob->kind == KNOB_SIZE)
        TEXT_APPEND(line->value, "%ukB", (unsigned)(setting.values[k] / KIB));
    else
        TEXT_SET(line->value, KNOB_PLAIN_TEXT(knob, setting.values[k]));
}

PostgresLines postgres_lines(Setting setting) {
    static const PostgresKnob order[] = {PG_IO_METHOD,
                                         PG_IO_WORKERS,
                                         PG_EFFECTIVE_IO_CONCURRENCY,
                                         PG_MAINTENANCE_IO_CONCURRENCY,
                                         PG_IO_COMBINE_LIMIT,
                                         PG_WAL_SYNC_METHOD};
    PostgresLines lines = {0};
    for (const PostgresKnob *k = order; k < order + LENGTH(order); k++)
        if (!postgres_is_default(setting, *k))
            add_line(&lines, setting.knobs->items[*k].name, setting, *k, *k == PG_IO_METHOD);
    if (!postgres_has_knob(setting, PG_IO_METHOD))
        return lines;

    /* Version 18 caps two knobs by settings of their own, which have to rise with them. */
    if (setting.values[PG_IO_COMBINE_LIMIT] > DEFAULT_COMBINE_BYTES)
        add_line(&lines, "io_max_combine_limit", setting, PG_IO_COMBINE_LIMIT, true);
    if (setting.values[PG_EFFECTIVE_IO_CONCURRENCY] > AUTOMATIC_MAX_CONCURRENCY)
        add_line(&lines, "io_max_concurrency", setting, PG_EFFECTIVE_IO_CONCURRENCY, true);
    return lines;
}

static const char *format_setting(Setting setting, char buffer[SETTING_TEXT_SIZE]) {
    PostgresLines lines = postgres_lines(setting);
    if (lines.n == 0)
        return "the defaults";
    buffer[0] = '\0';
    FOR_EACH(line, lines)
        text_append(buffer, SETTING_TEXT_SIZE, "%s%s=%s", buffer[0] ? ", " : "", line->name,
                    line->value);
    return buffer;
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
