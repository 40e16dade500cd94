/* What a run says of the settings that it did not recommend. */
#include "consumers/deepspeed/client/verb/ranking.h"
#include "tests/unit/unit.h"

static Aio aio_of(uint32_t block_kib, uint32_t depth) {
    return (Aio){.block_size = block_kib * (uint32_t)KIB,
                 .queue_depth = depth,
                 .threads = 1,
                 .overlap_events = true};
}

static Result recommending(Aio aio) {
    return (Result){.workload = {.read = true, .write = true}, .setting = setting_from_aio(aio)};
}

static Trial trial_of(Aio aio, Direction direction, uint64_t msec) {
    return (Trial){.phase = PHASE_SEARCH,
                   .direction = direction,
                   .setting = setting_from_aio(aio),
                   .bytes = 100 * MIB,
                   .duration_usec = msec * MSEC};
}

TEST(a_share_is_of_the_recommendation_and_spans_both_intervals) {
    Result answer = recommending(aio_of(512, 32));
    Leader leaders[] = {
        {.setting = answer.setting, .of_best = {.ratio = 0.9, .low = 0.8, .high = 1}},
        {.setting = setting_from_aio(aio_of(256, 4)),
         .of_best = {.ratio = 0.72, .low = 0.6, .high = 0.84}},
    };
    Ratio half = {.ratio = 0.45, .low = 0.4, .high = 0.5};
    Cell cells[] = {cell_of(setting_from_aio(aio_of(128, 4)), half, 2),
                    cell_of(setting_from_aio(aio_of(64, 4)), half, 0)};
    Run run = {.explanation = {.leaders = {.items = leaders, .n = LENGTH(leaders)},
                               .heat_map = {.items = cells, .n = LENGTH(cells)}}};

    Ratio speed = ranking_compare(&answer, &run, aio_of(256, 4), aio_of(512, 32)).speed;
    assert_near(speed.ratio, 0.8, 1e-9);
    assert_near(speed.low, 0.6, 1e-9);
    assert_near(speed.high, 1.05, 1e-9);
    speed = ranking_compare(&answer, &run, aio_of(128, 4), aio_of(512, 32)).speed;
    assert_near(speed.ratio, 0.5, 1e-9);
    /* A cell without trials is a guess. */
    assert_true(ranking_compare(&answer, &run, aio_of(64, 4), aio_of(512, 32)).speed.ratio == 0);
}

TEST(the_best_with_a_layout_is_judged_in_both_directions) {
    /* A block above 1 MiB pads the swap files differently. */
    Result answer = recommending(aio_of(2048, 32));
    Trial trials[] = {
        trial_of(aio_of(2048, 32), DIRECTION_READ, 10),
        trial_of(aio_of(2048, 32), DIRECTION_WRITE, 10),
        trial_of(aio_of(64, 4), DIRECTION_READ, 11),
        trial_of(aio_of(64, 4), DIRECTION_WRITE, 90),
        trial_of(aio_of(64, 8), DIRECTION_READ, 20),
        trial_of(aio_of(64, 8), DIRECTION_WRITE, 20),
        trial_of(aio_of(64, 16), DIRECTION_READ, 12),
    };
    RunReply measured = {.trials = {.items = trials, .n = LENGTH(trials)}};
    assert_int_equal(ranking_best_with_layout(&answer, &measured, aio_of(64, 1)).queue_depth, 8);
    assert_int_equal(ranking_best_with_layout(&answer, &measured, aio_of(1024, 1)).queue_depth, 8);
    assert_int_equal(ranking_best_with_layout(&answer, &measured, aio_of(2048, 1)).queue_depth, 32);
    assert_int_equal(ranking_best_with_layout(&answer, &measured, aio_of(4096, 1)).threads, 0);
}

RUN_TESTS(T(a_share_is_of_the_recommendation_and_spans_both_intervals),
          T(the_best_with_a_layout_is_judged_in_both_directions))
