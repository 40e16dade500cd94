/* A simulated drive that follows a measured grid. */
#include "tests/sim/sim.h"
#include "tests/unit/unit.h"

static MeasuredGrid parse(char **words) {
    MeasuredGrid grid;
    assert_ok(measured_parse(words, &grid));
    return grid;
}
#define GRID(...) parse((char *[]){__VA_ARGS__, NULL})

static double read_speed(const MeasuredGrid *grid, uint32_t block, uint32_t depth,
                         uint32_t threads) {
    Aio aio = {.block_size = block, .queue_depth = depth, .threads = threads};
    return measured_speed(grid, aio, DIRECTION_READ);
}

TEST(cells_keep_their_speeds_and_other_settings_get_no_more_than_was_seen) {
    MeasuredGrid grid = GRID("1048576,2,1,1000,500", "1048576,8,1,4000,1000");
    assert_near(read_speed(&grid, MIB, 2, 1), 1000, 1e-6);
    assert_near(read_speed(&grid, MIB, 8, 1), 4000, 1e-6);
    assert_near(read_speed(&grid, MIB, 4, 1), 2000, 1e-6);
    assert_near(read_speed(&grid, 16 * MIB, 256, 16), 4000, 1e-6);
    assert_near(read_speed(&grid, 512 * KIB, 1, 1), 250, 1e-6);
    assert_near(measured_best(&grid), 1600, 1e-6);
}

TEST(a_bad_cell_is_refused) {
    char *const cells[] = {"", "1,1,1", "1,1,1,0", "1,1,1,1,", "1,1,1,1x", "1,1,1,1,1,1"};
    MeasuredGrid grid;
    for (size_t i = 0; i < LENGTH(cells); i++)
        check(measured_parse((char *[]){cells[i], NULL}, &grid) == -EINVAL, "\"%s\"", cells[i]);
    assert_int_equal(measured_parse((char *[]){"1,1,1,1", "1,2,1,1,1", NULL}, &grid), -EINVAL);
}

TEST(a_grid_without_writes_is_judged_by_reads_against_its_best_cell) {
    /* No setting of the search has ten threads. */
    MeasuredGrid grid = GRID("1048576,8,1,3000", "1048576,8,10,9000", "1048576,8,16,6000");
    CLEANUP(sim_done) Sim sim;
    sim_init(&sim, drive_from_grid(&grid, 1), 1);
    assert_false(sim.job.workload.write);
    assert_near(sim_true_score(&sim, knobs_defaults(&aio_knobs)), 3000e6, 1e-6);
    assert_near(sim_optimum(&sim).score, 9000e6, 1e-6);
}

RUN_TESTS(T(cells_keep_their_speeds_and_other_settings_get_no_more_than_was_seen),
          T(a_bad_cell_is_refused),
          T(a_grid_without_writes_is_judged_by_reads_against_its_best_cell))
