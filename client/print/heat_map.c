#include "client/print/heat_map.h"

#define VAGUE_RATIO 1.5 /* From the low to the high end of a cell's interval. */

uint32_t heat_map_next(const Explanation *explanation, bool depth, uint32_t after) {
    uint32_t next = 0;
    FOR_EACH(cell, explanation->heat_map) {
        uint32_t value = depth ? cell->queue_depth : cell->block_size;
        if (value > after && (next == 0 || value < next))
            next = value;
    }
    return next;
}

const Cell *heat_map_cell(const Explanation *explanation, uint32_t block_size,
                          uint32_t queue_depth) {
    FOR_EACH(cell, explanation->heat_map)
        if (cell->block_size == block_size && cell->queue_depth == queue_depth)
            return cell;
    return NULL;
}

bool cell_is_vague(const Cell *cell) {
    /* It takes less to know that a setting is poor. */
    return !cell->trials && cell->of_best.high > (cell->of_best.high > 0.9 ? 1 : 1.4) *
                                                     VAGUE_RATIO * cell->of_best.low;
}

double cell_share(const Cell *cell) {
    return MIN(cell->of_best.ratio, cell->trials ? 9.99 : 1);
}
