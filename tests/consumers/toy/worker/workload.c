/* The toy's speeds are made up, so that its best setting is known: mapped, 64 KiB, a reader for
 * each core, no prefetch. */
#include <math.h>

#include "base/memory.h"
#include "measure/runner/scratch_files.h"
#include "measure/runner/workload.h"
#include "tests/consumers/toy/consumer.h"

#define FILE_BYTES (16 * MIB)
#define DEFAULT_SPEED 100.0

static uint64_t count_cores(const Runner *runner) {
    return option_values(toy_consumer.options, &runner->job->inputs.options, "toy-cores").items[0];
}

static double speed_of(Setting setting, uint64_t cores) {
    static const double by_method[] = {
        [METHOD_PLAIN] = 1, [METHOD_MAPPED] = 2, [METHOD_SPLICED] = 0.5};
    double speed = DEFAULT_SPEED * by_method[setting.values[METHOD]];
    speed *= setting.values[CHUNK] == 64 * KIB ? 1.5 : 1;
    speed *= sqrt((double)MIN(setting.values[READERS], cores));
    return setting.values[PREFETCH] ? 0.7 * speed : speed;
}

static int run_trial(void *state, const TrialRequest *request, Sample *ret, Error *error) {
    (void)error;
    ret->bytes = MIN(request->bytes, FILE_BYTES);
    ret->usec = (uint64_t)((double)ret->bytes / speed_of(request->setting, count_cores(state))) + 1;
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
        .work = {.run = run_trial, .state = runner},
        .streams = {{.name = "scan",
                     .direction = DIRECTION_READ,
                     .bytes = FILE_BYTES,
                     .first_speed = DEFAULT_SPEED}},
        .n_streams = 1,
    };
    return runner_open_filled_file(runner, 0.1, &(Scratch){0}, &(Filled){0}, error);
}

static int conclude_toy(Runner *runner, void *state, size_t directory, Result *result,
                        Error *error) {
    (void)state, (void)directory, (void)error;
    NamedValue *note = LIST_ADD(result->details.notes);
    TEXT_SET(note->name, "Cores");
    TEXT_APPEND(note->value, "%ju", (uintmax_t)count_cores(runner));
    return 0;
}

const WorkloadOps toy_workload = {
    .plan = plan_toy, .open = open_toy, .conclude = conclude_toy, .buffered = true};
