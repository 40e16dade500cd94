#include "model/result.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

const char *const direction_names[] = {"", "read", "write", NULL};
const char *const phase_names[] = {"",     "fill", "soak",    "screen", "search",
                                   "rate", "gain", "confirm", NULL};
const char *const source_names[] = {"", "measured", "imported", "verified", NULL};
const char *const status_names[] = {"", "fresh", "stale", NULL};
static const char *const reason_names[] = {"",         "fastest", "tie",      "standing",
                                           "defaults", "known",   "imported", NULL};
static const char *const ending_names[] = {"", "decided", "budget", NULL};
static const char *const verdict_names[] = {"", "matters", "no_difference", "untested", NULL};

/* clang-format off */
DEFINE_SCHEMA(Trial,
    FIELD(Trial, phase, AS_ENUM, .names = phase_names),
    FIELD(Trial, direction, AS_ENUM, .names = direction_names),
    SETTING_FIELDS(Trial, setting, "aio", "setting", OPTIONAL),
    FIELD(Trial, bytes, AS_INT),
    FIELD(Trial, start_usec, AS_INT),
    FIELD(Trial, duration_usec, AS_INT),
    FIELD(Trial, warm_bytes, AS_INT),
    FIELD(Trial, warm_usec, AS_INT),
    FIELD(Trial, error, AS_TEXT, OPTIONAL));

DEFINE_SCHEMA(Warning,
    FIELD(Warning, code, AS_TEXT),
    FIELD(Warning, message, AS_TEXT));

DEFINE_SCHEMA(Device,
    FIELD(Device, id, AS_TEXT),
    FIELD(Device, name, AS_TEXT),
    FIELD(Device, model, AS_TEXT),
    FIELD(Device, serial, AS_TEXT, OPTIONAL),
    FIELD(Device, wwid, AS_TEXT, OPTIONAL),
    FIELD(Device, firmware, AS_TEXT, OPTIONAL),
    FIELD(Device, layout, AS_TEXT, OPTIONAL),
    FIELD(Device, members, AS_TEXT, OPTIONAL),
    FIELD(Device, filesystem, AS_TEXT, OPTIONAL),
    FIELD(Device, queue, AS_TEXT, OPTIONAL),
    FIELD(Device, size_bytes, AS_INT, OPTIONAL),
    FIELD(Device, sector_size, AS_INT, OPTIONAL),
    FIELD(Device, numa_nodes, AS_TEXT, OPTIONAL));

DEFINE_SCHEMA(Host,
    FIELD(Host, name, AS_TEXT),
    FIELD(Host, kernel, AS_TEXT),
    FIELD(Host, cpus, AS_INT),
    FIELD(Host, granted_cpus, AS_INT),
    FIELD(Host, granted_memory_bytes, AS_INT),
    FIELD(Host, aio_max_nr, AS_INT, OPTIONAL),
    FIELD(Host, aio_nr, AS_INT),
    FIELD(Host, cpu_list, AS_TEXT, OPTIONAL),
    FIELD(Host, numa_nodes, AS_TEXT, OPTIONAL));

DEFINE_SCHEMA(Sustained,
    FIELD(Sustained, direction, AS_ENUM, .names = direction_names),
    FIELD(Sustained, burst_bytes_per_second, AS_INT),
    FIELD(Sustained, sustained_bytes_per_second, AS_INT),
    FIELD(Sustained, cliff_bytes, AS_INT, OPTIONAL),
    FIELD(Sustained, cliff_usec, AS_INT, OPTIONAL),
    FIELD(Sustained, total_bytes, AS_INT));

DEFINE_SCHEMA(Together,
    LIST_FIELD(Together, devices, MAX_PATHS, AS_STRING),
    FIELD(Together, read, OF(Rate), OPTIONAL),
    FIELD(Together, write, OF(Rate), OPTIONAL));

DEFINE_SCHEMA(Reference,
    FIELD(Reference, name, AS_TEXT),
    FIELD(Reference, read, OF(Rate), OPTIONAL),
    FIELD(Reference, write, OF(Rate), OPTIONAL));

DEFINE_SCHEMA(Result,
    FIELD(Result, status, AS_ENUM, .names = status_names),
    LIST_FIELD(Result, stale_reasons, 32, AS_STRING),
    FIELD(Result, source, AS_ENUM, .names = source_names),
    FIELD(Result, run, AS_INT),
    FIELD(Result, measured_at, AS_INT),
    FIELD(Result, kernel, AS_TEXT),
    FIELD(Result, device, OF(Device)),
    FIELD(Result, workload, OF(Workload)),
    SETTING_FIELDS(Result, setting, "aio", "setting"),
    FIELD(Result, read, OF(Rate), OPTIONAL),
    FIELD(Result, write, OF(Rate), OPTIONAL),
    FIELD(Result, gain_over_default, OF(Ratio), OPTIONAL),
    FIELD(Result, sustained, OF(Sustained), OPTIONAL),
    FIELD(Result, together, OF(Together), OPTIONAL),
    LIST_FIELD(Result, warnings, 32, OF(Warning)),
    FIELD(Result, training, OF(TrainingJob), OPTIONAL),
    FIELD(Result, step, OF(Step), OPTIONAL),
    FIELD(Result, postgres, OF(PostgresResult), OPTIONAL),
    FIELD(Result, label, AS_TEXT, OPTIONAL),
    FIELD(Result, pinned, AS_BOOL, OPTIONAL),
    FIELD(Result, short_of, OF(Reference), OPTIONAL));

DEFINE_SCHEMA(Leader,
    SETTING_FIELDS(Leader, setting, "aio", "setting", OPTIONAL),
    FIELD(Leader, of_best, OF(Ratio)),
    FIELD(Leader, trials, AS_INT),
    FIELD(Leader, tied, AS_BOOL));

DEFINE_SCHEMA(Cell,
    FIELD(Cell, block_size, AS_INT, OPTIONAL),
    FIELD(Cell, queue_depth, AS_INT, OPTIONAL),
    FIELD(Cell, setting, AS_SETTING, OPTIONAL),
    FIELD(Cell, of_best, OF(Ratio)),
    FIELD(Cell, trials, AS_INT));

DEFINE_SCHEMA(Effect,
    FIELD(Effect, knob, AS_TEXT),
    FIELD(Effect, verdict, AS_ENUM, .names = verdict_names),
    SETTING_FIELDS(Effect, changed_to, "changed_to", "changed_setting", OPTIONAL),
    FIELD(Effect, of_pick, OF(Ratio), OPTIONAL));

DEFINE_SCHEMA(Explanation,
    FIELD(Explanation, reason, AS_ENUM, .names = reason_names),
    FIELD(Explanation, ending, AS_ENUM, .names = ending_names),
    FIELD(Explanation, candidates, AS_INT),
    FIELD(Explanation, tried, AS_INT),
    LIST_FIELD(Explanation, leaders, 256, OF(Leader)),
    LIST_FIELD(Explanation, heat_map, MAX_GRID_SETTINGS, OF(Cell)),
    LIST_FIELD(Explanation, effects, 16, OF(Effect)),
    SETTING_FIELDS(Explanation, displaced, "displaced", "displaced_setting", OPTIONAL),
    FIELD(Explanation, summary, AS_TEXT, OPTIONAL));

DEFINE_SCHEMA(Cost,
    FIELD(Cost, duration_usec, AS_INT),
    FIELD(Cost, written_bytes, AS_INT),
    FIELD(Cost, read_bytes, AS_INT),
    FIELD(Cost, transfer_bytes, AS_INT),
    FIELD(Cost, trials, AS_INT));
/* clang-format on */

bool is_aio_recommendation(const void *result) {
    return is_aio_setting(&((const Result *)result)->setting);
}

bool is_other_recommendation(const void *result) {
    return is_other_setting(&((const Result *)result)->setting);
}

bool recommendation_has_sane_server(const Result *found) {
    if (!workload_is_postgres(&found->workload))
        return found->postgres.server.major == 0;
    return postgres_result_is_sane(&found->postgres, found->setting);
}

Cell cell_of(Setting setting, Ratio of_best, uint32_t trials) {
    Aio aio = aio_from_setting(setting);
    return (Cell){.block_size = aio.block_size,
                  .queue_depth = aio.queue_depth,
                  .setting = setting_is_aio(setting) ? (Setting){0} : setting,
                  .of_best = of_best,
                  .trials = trials};
}

Setting cell_setting(const Cell *cell, Setting pick) {
    if (cell->setting.knobs)
        return cell->setting;
    Aio aio = aio_from_setting(pick);
    aio.block_size = cell->block_size;
    aio.queue_depth = cell->queue_depth;
    return setting_from_aio(aio);
}

bool warned(const WarningList *list, const char *code) {
    FOR_EACH(warning, *list)
        if (streq(warning->code, code))
            return true;
    return false;
}

int add_warning(WarningList *list, const char *code, const char *format, ...) {
    if (warned(list, code))
        return 0;
    Warning *warning = LIST_APPEND(*list);
    if (!warning)
        return -ENOMEM;
    TEXT_SET(warning->code, code);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(warning->message, sizeof warning->message, format, arguments);
    va_end(arguments);
    return 0;
}

bool device_is_same_array(const Device *a, const Device *b) {
    if (!a->members[0] || strstr(a->members, UNNAMED_MEMBER))
        return false;
    return streq(a->members, b->members) && streq(a->layout, b->layout) &&
           a->size_bytes == b->size_bytes;
}
