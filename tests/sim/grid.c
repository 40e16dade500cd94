#include "tests/sim/grid.h"

#include "base/numbers.h"
#include "base/units.h"

/* Where a setting lies, in doublings. */
enum { IN_FLIGHT, BLOCK, THREADS, AXES };

static double coordinate(Aio aio, int axis) {
    if (axis == IN_FLIGHT)
        return log2((double)aio_window_bytes(aio));
    /* The kernel merges and splits requests, so their size matters less than their sum. */
    return axis == BLOCK ? log2(aio.block_size) / 2 : log2(aio.threads);
}

static int parse_cell(const char *cursor, MeasuredCell *ret) {
    enum { FIELDS = 5, LEAST_FIELDS = 4 };
    double fields[FIELDS] = {0};
    size_t n = 0;
    do {
        if (n == FIELDS || scan_real(&cursor, &fields[n]) < 0 || fields[n] <= 0 ||
            fields[n] > UINT32_MAX)
            return -EINVAL;
        n++;
    } while (*cursor++ == ',');
    if (cursor[-1] || n < LEAST_FIELDS)
        return -EINVAL;
    *ret = (MeasuredCell){.aio = {.block_size = (uint32_t)ceil(fields[0]),
                                  .queue_depth = (uint32_t)ceil(fields[1]),
                                  .threads = (uint32_t)ceil(fields[2])},
                          .speed = {[DIRECTION_READ] = fields[3], [DIRECTION_WRITE] = fields[4]}};
    return 0;
}

int measured_parse(char *const *words, MeasuredGrid *ret) {
    MeasuredGrid grid = {0};
    for (; *words; words++) {
        if (grid.n == MAX_MEASURED_CELLS)
            return -E2BIG;
        MeasuredCell *cell = &grid.cells[grid.n++];
        if (parse_cell(*words, cell) < 0)
            return -EINVAL;
        bool has_write = cell->speed[DIRECTION_WRITE] > 0;
        if (grid.n > 1 && has_write != grid.has_writes)
            return -EINVAL;
        grid.has_writes = has_write;
        if (!has_write)
            cell->speed[DIRECTION_WRITE] = cell->speed[DIRECTION_READ];
    }
    *ret = grid;
    return 0;
}

bool measured_has(const MeasuredGrid *grid, Aio aio) {
    for (size_t i = 0; i < grid->n; i++) {
        Aio own = grid->cells[i].aio;
        if (own.block_size == aio.block_size && own.queue_depth == aio.queue_depth &&
            own.threads == aio.threads)
            return true;
    }
    return false;
}

/* Beyond the measured range, a setting counts as one on its edge. */
static double coordinate_within(const MeasuredGrid *grid, Aio aio, int axis) {
    double low = INFINITY;
    double high = -INFINITY;
    for (size_t i = 0; i < grid->n; i++) {
        low = fmin(low, coordinate(grid->cells[i].aio, axis));
        high = fmax(high, coordinate(grid->cells[i].aio, axis));
    }
    return clamp(coordinate(aio, axis), low, high);
}

static double squared_distance(const double place[AXES], Aio aio) {
    double sum = 0;
    for (int axis = 0; axis < AXES; axis++)
        sum += square(place[axis] - coordinate(aio, axis));
    return sum;
}

/* Whether another cell lies between this one and the place, by Gabriel's rule. */
static bool is_hidden(const MeasuredGrid *grid, const double place[AXES], Aio aio) {
    double own[AXES];
    for (int axis = 0; axis < AXES; axis++)
        own[axis] = coordinate(aio, axis);
    double whole = squared_distance(place, aio);
    for (size_t i = 0; i < grid->n; i++) {
        Aio other = grid->cells[i].aio;
        if (squared_distance(place, other) + squared_distance(own, other) < whole - 1e-9)
            return true;
    }
    return false;
}

double measured_speed(const MeasuredGrid *grid, Aio aio, Direction direction) {
    double place[AXES];
    for (int axis = 0; axis < AXES; axis++)
        place[axis] = coordinate_within(grid, aio, axis);

    double sum = 0;
    double weights = 0;
    double least_latency_usec = INFINITY;
    for (size_t i = 0; i < grid->n; i++) {
        const MeasuredCell *cell = &grid->cells[i];
        least_latency_usec =
            fmin(least_latency_usec, (double)aio_window_bytes(cell->aio) / cell->speed[direction]);
        if (is_hidden(grid, place, cell->aio))
            continue;
        /* The small term lets a cell outweigh all others at its own place. */
        double weight = 1 / square(squared_distance(place, cell->aio) + 1e-9);
        sum += weight * log(cell->speed[direction]);
        weights += weight;
    }
    return fmin(exp(sum / weights), (double)aio_window_bytes(aio) / least_latency_usec);
}

double measured_best(const MeasuredGrid *grid) {
    double best = 0;
    for (size_t i = 0; i < grid->n; i++) {
        const double *speed = grid->cells[i].speed;
        best = fmax(best, 2 / (1 / speed[DIRECTION_READ] + 1 / speed[DIRECTION_WRITE]));
    }
    return best;
}
