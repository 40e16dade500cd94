#include "tests/consumers/toy/consumer.h"

static const Knob knobs[] = {
    [METHOD] = {.name = "method",
                .kind = KNOB_CHOICE,
                .default_value = METHOD_PLAIN,
                .choices = (const char *const[]){"plain", "mapped", "spliced", NULL}},
    [CHUNK] = {.name = "chunk",
               .kind = KNOB_SIZE,
               .default_value = 16 * KIB,
               .searched = KNOB_VALUES(16 * KIB, 64 * KIB, 256 * KIB),
               .min = KIB,
               .max = MIB},
    [READERS] = {.name = "readers",
                 .kind = KNOB_COUNT,
                 .default_value = 1,
                 .searched = KNOB_VALUES(1, 4, 16),
                 .min = 1,
                 .max = 64,
                 .cost = "cores"},
    [PREFETCH] = {.name = "prefetch", .kind = KNOB_FLAG, .default_value = false},
};

static const KnobSet toy_knobs = {
    .name = "toy",
    .items = knobs,
    .n = LENGTH(knobs),
    .map_rows = METHOD,
    .map_columns = CHUNK,
};

static const Option options[] = {
    {"toy-cores", "N", "for toy: how many readers can run at once", .fallback = "4",
     .parse = parse_count, .min = 1, .max = 64},
    {0},
};

const Consumer toy_consumer = {
    .name = "toy", .program = "Toy", .knobs = &toy_knobs, .options = options};
