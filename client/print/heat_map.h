/* A sweep's heat map, for the terminal and for the report. It is drawn over two knobs, with the
 * others at the pick's values. */
#pragma once

#include "model/result.h"

enum { MAX_AXIS_VALUES = MAX_GRID_VALUES };

typedef struct Axis {
    size_t index; /* Of the knob. */
    const Knob *knob;
    uint32_t values[MAX_AXIS_VALUES]; /* In rising order. */
    size_t n;
} Axis;

typedef struct HeatMap {
    const Explanation *explanation;
    Setting pick;
    Axis rows, columns;
    bool has_inferred; /* Some cells had no trial. */
    char caption[2 * SETTING_TEXT_SIZE];
} HeatMap;

/* Returns false if there is nothing to draw. The map borrows the explanation. */
bool heat_map_make(const Explanation *explanation, Setting recommended, HeatMap *ret);

/* NULL if nothing is known of that setting. */
const Cell *heat_map_cell(const HeatMap *map, size_t row, size_t column);

bool heat_map_is_pick(const HeatMap *map, const Cell *cell);

/* Of the fastest. What was only inferred is never shown as beating it. */
double cell_share(const Cell *cell);
