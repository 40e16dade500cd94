#include "client/print/heat_map.h"

#include "base/text.h"

/* Older sweeps inferred cells from their neighbours. One is too vague to show if the ends of its
 * interval are further apart than this; it takes less to know that a setting is poor. */
#define VAGUE_RATIO 1.5
#define VAGUE_RATIO_IF_POOR 2.1
#define POOR_SHARE 0.9

static bool is_vague(const Cell *cell) {
    double widest = cell->of_best.high > POOR_SHARE ? VAGUE_RATIO : VAGUE_RATIO_IF_POOR;
    return cell->trials == 0 && cell->of_best.high > widest * cell->of_best.low;
}

static void axis_add(Axis *axis, Setting setting) {
    uint32_t value = setting.values[axis->index];
    size_t at = 0;
    while (at < axis->n && axis->values[at] < value)
        at++;
    if (axis->n == MAX_AXIS_VALUES || (at < axis->n && axis->values[at] == value))
        return;
    memmove(&axis->values[at + 1], &axis->values[at], (axis->n - at) * sizeof value);
    axis->values[at] = value;
    axis->n++;
}

static void write_caption(HeatMap *map) {
    const KnobSet *knobs = map->pick.knobs;
    const char *joint = ", with ";
    TEXT_APPEND(map->caption, "Speed in %% of the fastest, by %s (down) and %s (across)",
                map->rows.knob->name, map->columns.knob->name);
    for (size_t k = 0; k < knobs->n; k++) {
        const Knob *knob = &knobs->items[k];
        if (k == map->rows.index || k == map->columns.index ||
            map->pick.values[k] == knob->default_value)
            continue;
        TEXT_APPEND(map->caption, "%s%s %s", joint, knob->name,
                    KNOB_TEXT(knob, map->pick.values[k]));
        joint = ", ";
    }
}

bool heat_map_make(const Explanation *explanation, Setting recommended, HeatMap *ret) {
    Setting pick = explanation_pick(explanation, recommended);
    const KnobSet *knobs = pick.knobs;
    if (!knobs || knobs->map_rows == knobs->map_columns)
        return false;
    HeatMap map = {
        .explanation = explanation,
        .pick = pick,
        .rows = {.index = knobs->map_rows, .knob = &knobs->items[knobs->map_rows]},
        .columns = {.index = knobs->map_columns, .knob = &knobs->items[knobs->map_columns]},
    };
    FOR_EACH(cell, explanation->heat_map) {
        if (is_vague(cell))
            continue;
        axis_add(&map.rows, cell_setting(cell, pick));
        axis_add(&map.columns, cell_setting(cell, pick));
        map.has_inferred |= cell->trials == 0;
    }
    write_caption(&map);
    *ret = map;
    return map.rows.n > 0;
}

const Cell *heat_map_cell(const HeatMap *map, size_t row, size_t column) {
    Setting wanted = map->pick;
    wanted.values[map->rows.index] = map->rows.values[row];
    wanted.values[map->columns.index] = map->columns.values[column];
    FOR_EACH(cell, map->explanation->heat_map)
        if (setting_equal(cell_setting(cell, map->pick), wanted))
            return is_vague(cell) ? NULL : cell;
    return NULL;
}

bool heat_map_is_pick(const HeatMap *map, const Cell *cell) {
    return setting_equal(cell_setting(cell, map->pick), map->pick);
}

double cell_share(const Cell *cell) {
    return cell->trials > 0 ? cell->of_best.ratio : MIN(cell->of_best.ratio, 1);
}
