/* Walking a sweep's heat map, for the terminal and for the report. */
#pragma once

#include "proto/results.h"

/* The least block size or depth in the map above `after`, or 0. */
uint32_t heat_map_next(const Explanation *explanation, bool depth, uint32_t after);

/* NULL if that was no candidate. */
const Cell *heat_map_cell(const Explanation *explanation, uint32_t block_size,
                          uint32_t queue_depth);

/* Untried, and too far from any trial to tell. */
bool cell_is_vague(const Cell *cell);

/* Of the leader. What was only inferred is never shown as beating it. */
double cell_share(const Cell *cell);
