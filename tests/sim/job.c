#include "tests/sim/job.h"

#include <sys/mman.h>

#include "consumers/deepspeed/step/calls.h"
#include "consumers/deepspeed/worker/handles.h"
#include "measure/consumer_job.h"

/* The sampler holds deadlines against the real clock, so the virtual one runs far ahead of that. */
#define CLOCK_LEAD_USEC (36500 * DAY)

static Sim *running;

static TensorRun layer[] = {{.elements = 1 << 22, .count = 4},
                            {.elements = 11 << 20, .count = 3},
                            {.elements = 1 << 19, .count = 2}};
static TensorBlock layers = {.runs = {.items = layer, .n = LENGTH(layer)}, .repeat = 1};
const TrainingJob sim_training = {
    .tensors = {.items = &layers, .n = 1},
    .nodes = 1,
    .sub_group_size = 25000000,
    .optimizer = {.state_files = 3, .element_bytes = 4, .buffer_count = 4},
};

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__typeof__(scratch_open) __wrap_scratch_open;
__typeof__(handles_open) __wrap_handles_open;
__typeof__(handles_run) __wrap_handles_run;

int __wrap_scratch_open(int directory_fd, uint64_t size_bytes, Scratch *ret, Error *error) {
    (void)directory_fd, (void)size_bytes, (void)error;
    *ret = (Scratch){
        .fd = memfd_create("scratch", MFD_CLOEXEC), .alignment = 512, .memory_alignment = 512};
    return 0;
}

int __wrap_handles_open(const HandlesSpec *spec, Handles **ret, Error *error) {
    (void)spec, (void)error;
    *ret = NULL;
    return 0;
}

static void move_batch(Aio setting, Direction direction, uint64_t deadline_usec, FileBatch *batch) {
    for (uint32_t file = 0; file < batch->files && !batch->cut_short; file++) {
        TrialRequest request = {.phase = PHASE_RATE,
                                .direction = direction,
                                .setting = setting_from_aio(setting),
                                .bytes = batch->file_bytes,
                                .deadline_usec = less_by(deadline_usec, CLOCK_LEAD_USEC)};
        Sample sample;
        sim_trial(running, &request, &sample, NULL);
        batch->bytes += sample.bytes;
        batch->usec += sample.usec;
        batch->cut_short = sample.bytes < request.bytes;
        if (file > 0)
            continue;
        batch->first_file_usec = sample.usec;
        batch->warm_bytes = sample.warm_bytes;
        batch->warm_usec = sample.warm_usec;
    }
}

int __wrap_handles_run(Handles *handles, Aio setting, FileBatch batches[DIRECTION_END],
                       uint64_t deadline_usec, Error *error) {
    (void)handles, (void)error;
    FOR_EACH_DIRECTION(d)
        move_batch(setting, d, deadline_usec, &batches[d]);
    return 0;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static uint64_t lead_now(void *sim) {
    return sim_now(sim) + CLOCK_LEAD_USEC;
}

int sim_sweep_job(Sim *sim, const TrainingJob *job, Result *ret, Error *error) {
    running = sim;
    WorkloadOptions options = {.consumer = TRAINING_CONSUMER};
    consumer_identify(&(Inputs){.training = *job}, &options);
    sim->job.workload = workload_from_options(&options);
    sim->job.inputs.training = *job;
    RunnerSetup setup = {.directory_fds = &(int){-1}, .start_usec = lead_now(sim), .now = lead_now};
    int r = sim_start(sim, setup, error);
    if (r < 0)
        return r;
    /* Its counters are not read, and its one result is still made. */
    sim->runner.setup.n_directories = 1;
    SCOPED(RunsReply) found = {0};
    r = consumer_job_sweep(&sim->runner, (Setting){0}, &found.runs, error);
    if (r < 0)
        return r;
    return schema_copy(&Result_schema, &found.runs.items[0].result, ret);
}

typedef struct Replay {
    const Drive *drive;
    Aio setting;
    double usec;
} Replay;

static void replay_call(const SwapCall *call, void *userdata) {
    Replay *replay = userdata;
    if (!call->direction)
        return;
    Timing timing = drive_timing(replay->drive, replay->setting, call->direction, 1, call->bytes);
    replay->usec += call->times * (timing.ramp_usec + (double)call->bytes / timing.speed);
}

double sim_true_step_seconds(const Sim *sim, Aio setting) {
    Replay replay = {.drive = &sim->drive, .setting = setting};
    step_visit_calls(&sim_training, 1, setting, replay_call, &replay);
    return replay.usec / SEC;
}
