/* A drive that is known by a few measured settings. Speeds are in MB/s. */
#pragma once

#include "proto/aio.h"

enum { MAX_MEASURED_CELLS = 512 };

typedef struct MeasuredCell {
    Aio aio; /* Its two flags are not used. */
    double speed[DIRECTION_END];
} MeasuredCell;

typedef struct MeasuredGrid {
    MeasuredCell cells[MAX_MEASURED_CELLS];
    size_t n;
    bool has_writes; /* If not, a sweep only reads, and its fill writes as fast as it would read. */
} MeasuredGrid;

/* Takes a cell from each word, up to a NULL. Either every cell has a write speed, or none has. */
#define CELL_USAGE "BLOCK,DEPTH,THREADS,READ[,WRITE]"
int measured_parse(char *const *words, MeasuredGrid *ret);

bool measured_has(const MeasuredGrid *grid, Aio aio);

/* A cell's own speed. Any other setting gets a mean of the nearest cells, so it is never faster
 * than the best one, and its requests never complete sooner than the quickest that were measured.
 */
double measured_speed(const MeasuredGrid *grid, Aio aio, Direction direction);

/* The highest harmonic mean of a cell's two speeds. */
double measured_best(const MeasuredGrid *grid);
