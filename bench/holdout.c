/* Predicts each read rate of a measured grid without it, in three ways, and prints a line of JSON
 * for each. `bench/grids --holdout` sums them up. */
#include <stdio.h>

#include "base/numbers.h"
#include "base/units.h"
#include "tests/sim/drive.h"

enum { DRAWS = 501 };

/* From the grid's other cells. */
static double interpolate(MeasuredGrid grid, size_t left_out) {
    Aio aio = grid.cells[left_out].aio;
    grid.cells[left_out] = grid.cells[--grid.n];
    return measured_speed(&grid, aio, DIRECTION_READ);
}

/* The median of a kind's drives, which are told only the highest rate and the members. */
static double predict(DriveKind kind, double peak, uint32_t members, Aio aio) {
    /* As fio runs by default. */
    aio.single_submit = true;
    aio.overlap_events = true;
    double speeds[DRAWS];
    for (size_t i = 0; i < DRAWS; i++) {
        Drive drive = drive_draw_like(kind, peak, members, i + 1);
        speeds[i] = drive_timing(&drive, aio, DIRECTION_READ, 1, 64 * GIB).speed;
    }
    return median(speeds, DRAWS);
}

int main(int argc, char **argv) {
    uint64_t count;
    MeasuredGrid grid;
    if (argc < 4 || parse_count(argv[1], &count) < 0 || count == 0 || count > UINT16_MAX ||
        measured_parse(argv + 2, &grid) < 0) {
        fputs("usage: holdout MEMBERS " CELL_USAGE " " CELL_USAGE "...\n", stderr);
        return 2;
    }
    uint32_t members = (uint32_t)count;
    DriveKind usual = members > 1 ? DRIVE_ARRAY : DRIVE_NVME;
    DriveKind fitted = members > 1 ? DRIVE_FITTED_ARRAY : DRIVE_FITTED_NVME;
    double peak = 0;
    for (size_t i = 0; i < grid.n; i++)
        peak = fmax(peak, grid.cells[i].speed[DIRECTION_READ]);

    for (size_t i = 0; i < grid.n; i++) {
        Aio aio = grid.cells[i].aio;
        printf("{\"measured\": %f, \"interpolated\": %f, \"usual\": %f, \"fitted\": %f}\n",
               grid.cells[i].speed[DIRECTION_READ], interpolate(grid, i),
               predict(usual, peak, members, aio), predict(fitted, peak, members, aio));
    }
    return 0;
}
