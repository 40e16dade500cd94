/* A consumer that the product knows nothing of, with a knob of each kind. It is linked into copies
 * of both programs, whose table of consumers has one more row. Its speeds are made up, so that its
 * best setting is known: mapped, 64 KiB, 4 readers, no prefetch. */
#include "measure/runner/scratch_files.h"
#include "measure/runner/workload.h"

enum { METHOD, CHUNK, READERS, PREFETCH };
enum { METHOD_PLAIN, METHOD_MAPPED, METHOD_SPLICED };

#define FILE_BYTES (16 * MIB)
#define DEFAULT_SPEED 100.0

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
    .consumer = "Toy",
    .items = knobs,
    .n = LENGTH(knobs),
    .map_rows = METHOD,
    .map_columns = CHUNK,
};

const Consumer toy_consumer = {.name = "toy", .knobs = &toy_knobs};

static double speed_of(Setting setting) {
    static const double by_method[] = {
        [METHOD_PLAIN] = 1, [METHOD_MAPPED] = 2, [METHOD_SPLICED] = 0.5};
    double speed = DEFAULT_SPEED * by_method[setting.values[METHOD]];
    speed *= setting.values[CHUNK] == 64 * KIB ? 1.5 : 1;
    speed *= setting.values[READERS] >= 4 ? 2 : 1;
    return setting.values[PREFETCH] ? 0.7 * speed : speed;
}

static int run_trial(void *state, const TrialRequest *request, Sample *ret, Error *error) {
    (void)state, (void)error;
    ret->bytes = MIN(request->bytes, FILE_BYTES);
    ret->usec = (uint64_t)((double)ret->bytes / speed_of(request->setting)) + 1;
    usleep((useconds_t)ret->usec);
    return 0;
}

static int plan_toy(const PlanInput *input, JobPlan *plan, Needs *ret, Error *error) {
    (void)input, (void)plan, (void)error;
    *ret = (Needs){.file_bytes = FILE_BYTES,
                   .files = 1,
                   .passes = 1,
                   .other_write_bytes = MIB,
                   .time_usec = 30 * SEC,
                   .write_bytes = GIB};
    return 0;
}

static int open_toy(Runner *runner, OpenWorkload *ret, Error *error) {
    *ret = (OpenWorkload){
        .work.run = run_trial,
        .streams = {{.name = "scan",
                     .direction = DIRECTION_READ,
                     .bytes = FILE_BYTES,
                     .first_speed = DEFAULT_SPEED}},
        .n_streams = 1,
    };
    return runner_open_filled_file(runner, 0.1, &(Scratch){0}, &(Filled){0}, error);
}

const WorkloadOps toy_workload = {.plan = plan_toy, .open = open_toy, .buffered = true};
