/* Predicts a training job's step with the recommended setting. */
#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"
#include "consumers/deepspeed/worker/trial.h"
#include "measure/strategies/gain.h"

/* Shares of the budgets: for new files and pipelining, and for timing the present setting. */
#define EXTRAS_SHARE 0.05
#define PRESENT_SHARE 0.06

/* A new file starts with this many blocks for each thread, and grows until it takes this long. */
enum { NEW_FILE_BLOCKS = 4, NEW_FILE_GROWTH = 4 };
#define NEW_FILE_USEC (60 * MSEC)

/* The size of the trial of pipelining: in the pick's time, and at most as a share of the writes
 * left. */
#define TRIAL_SECONDS 0.12
#define TRIAL_WRITE_SHARE 0.1

typedef struct Predictor {
    Runner *runner;
    Training *training;
    const TrainingJob *job;
    uint32_t ranks;
    Aio pick;
    Result *found;
    Error *error;
} Predictor;

static bool times_present(const Training *training) {
    return training->present.threads && !aio_equal(training->present, AIO_DEFAULTS);
}

static void reserve(const Runner *runner, double share, OpenWorkload *workload) {
    workload->reserved_usec = (uint64_t)(share * (double)runner->plan->summary.time_usec);
    workload->reserved_write_bytes = (uint64_t)(share * (double)runner->max_write_bytes);
}

void step_reserve(const Runner *runner, const Training *training, OpenWorkload *ret) {
    if (runner->job->type == JOB_TYPE_SWEEP)
        reserve(runner, EXTRAS_SHARE + (times_present(training) ? PRESENT_SHARE : 0), ret);
}

static const StepCurves *curves_of(const Predictor *p, Aio setting) {
    return &training_timings(p->training, setting)->curves;
}

static const StepLoad *load_of(const Predictor *p, Aio setting) {
    return load_cache_get(&p->training->loads, setting);
}

/* Adds the timings of a read beside a write to those of the pick, if the budgets allow. */
static int time_overlap(Predictor *p) {
    if (runner_time_left(p->runner) == 0)
        return 0;
    Setting setting = p->found->setting;
    double wanted = fmin(TRIAL_SECONDS * (double)p->found->write.bytes_per_second,
                         TRIAL_WRITE_SHARE * (double)runner_writes_left(p->runner));
    TrialRequest request = {
        .phase = PHASE_GAIN,
        .stream = STREAM_OVERLAPPED,
        .direction = DIRECTION_WRITE,
        .setting = setting,
        .bytes = training_trial_bytes(p->training, STREAM_OVERLAPPED, setting, wanted),
        .deadline_usec = p->runner->end_usec};
    return runner_trial(p->runner, p->training->workload->work, request, &(Sample){0}, p->error);
}

/* How many times as long a step takes with the present setting. 0 if that is unknown. */
static int measure_present(Predictor *p, double *ret_ratio) {
    OpenWorkload workload = *p->training->workload;
    workload.confirms = true;
    reserve(p->runner, EXTRAS_SHARE, &workload);
    CLEANUP(sweep_done) Sweep sweep;
    sweep_init(&sweep, p->runner, &workload, p->error);
    FOR_EACH_STREAM(s, &sweep) {
        const Rate *rate = sweep_writes(&sweep, s) ? &p->found->write : &p->found->read;
        sweep.speeds[s] = (double)rate->bytes_per_second / SEC;
    }
    Ratio gain = {0};
    int r = gain_measure(&sweep, p->found->setting, setting_from_aio(p->training->present),
                         DEMAND_NOTHING, &gain);
    *ret_ratio = gain.ratio;
    return r;
}

/* A setting with no timings has no parts. */
static Forecast forecast_of(const Predictor *p, Aio setting) {
    return forecast_step(load_of(p, setting), curves_of(p, setting));
}

/* The strategy's rates treat the streams as following one another, and pipelining hides some of the
 * gradients' reads. This is the share of that time which remains. */
static double unhidden_share(const Predictor *p, Aio setting) {
    double in_turn = 0;
    for (JobStream stream = 0; stream < STREAM_END; stream++)
        in_turn += forecast_stream(load_of(p, setting), curves_of(p, setting), stream);
    return in_turn > 0 ? forecast_of(p, setting).seconds / in_turn : 1;
}

static double seconds_at(const Predictor *p, uint64_t read_rate, uint64_t write_rate) {
    const uint64_t *bytes = p->training->stream_bytes;
    double seconds =
        (double)bytes[STREAM_READS] / (double)MAX(read_rate, 1U) +
        (double)(bytes[STREAM_WRITES] + bytes[STREAM_OVERLAPPED]) / (double)MAX(write_rate, 1U);
    return seconds * unhidden_share(p, p->pick);
}

static uint64_t node_bytes(const Predictor *p, double rank_bytes) {
    return (uint64_t)fmin(rank_bytes * p->ranks, (double)(INT64_MAX / 2));
}

static void set_totals(const Predictor *p, Step *step) {
    static const char *const names[] = {"state", "gradients", "parameters"};
    const Rate *read = &p->found->read, *write = &p->found->write;
    step->seconds = seconds_at(p, read->bytes_per_second, write->bytes_per_second);
    step->low = seconds_at(p, read->high, write->high);
    step->high = seconds_at(p, read->low, write->low);
    step->locked_bytes = training_locked_bytes(p->job, p->ranks);
    step->unswapped_bytes = training_unswapped_bytes(p->job, p->ranks, p->pick);

    Forecast forecast = forecast_of(p, p->pick);
    double scale = forecast.seconds > 0 ? step->seconds / forecast.seconds : 0;
    const StepLoad *load = load_of(p, p->pick);
    step->read_bytes = node_bytes(p, step_load_bytes(load, DIRECTION_READ));
    step->written_bytes = node_bytes(p, step_load_bytes(load, DIRECTION_WRITE));
    step->write_bursts = load->write_bursts;
    for (Content content = 0; content < CONTENT_END; content++) {
        if (load->bytes[content][DIRECTION_WRITE] == 0)
            continue;
        StepStream *stream = LIST_ADD(step->streams);
        *stream =
            (StepStream){.read_bytes = node_bytes(p, load->bytes[content][DIRECTION_READ]),
                         .written_bytes = node_bytes(p, load->bytes[content][DIRECTION_WRITE]),
                         .read_seconds = scale * forecast.parts[content][DIRECTION_READ],
                         .write_seconds = scale * forecast.parts[content][DIRECTION_WRITE]};
        TEXT_SET(stream->name, names[content]);
    }
}

/* Turns a ratio of the streams' times in turn into one of whole steps. */
static double step_ratio(const Predictor *p, Aio other, double ratio) {
    return ratio * unhidden_share(p, other) / unhidden_share(p, p->pick);
}

static StepBaseline baseline_of(const Predictor *p, Aio setting, double seconds) {
    if (seconds <= 0)
        return (StepBaseline){0};
    Forecast forecast = forecast_of(p, setting);
    const StepLoad *load = load_of(p, setting);
    StepBaseline baseline = {.read_bytes = node_bytes(p, step_load_bytes(load, DIRECTION_READ)),
                             .written_bytes = node_bytes(p, step_load_bytes(load, DIRECTION_WRITE)),
                             .seconds = seconds};
    if (forecast.seconds > 0)
        baseline.write_seconds = seconds * forecast.write_seconds / forecast.seconds;
    return baseline;
}

static int set_baselines(Predictor *p, Step *step) {
    Ratio *gain = &p->found->gain_over_default;
    *gain = (Ratio){.ratio = step_ratio(p, AIO_DEFAULTS, gain->ratio),
                    .low = step_ratio(p, AIO_DEFAULTS, gain->low),
                    .high = step_ratio(p, AIO_DEFAULTS, gain->high)};
    step->defaults = baseline_of(p, AIO_DEFAULTS, step->seconds * gain->ratio);

    Aio present = p->training->present;
    if (!present.threads)
        return 0;
    if (!times_present(p->training)) {
        step->present = step->defaults;
        return 0;
    }
    double ratio = 1;
    int r = aio_equal(present, p->pick) ? 0 : measure_present(p, &ratio);
    step->present = baseline_of(p, present, step->seconds * step_ratio(p, present, ratio));
    return r;
}

static int set_variants(Predictor *p, Step *step) {
    /* A job that is not pipelined has not yet shown how reads and writes share the device. */
    if (p->job->optimizer.element_bytes && !p->training->stream_bytes[STREAM_OVERLAPPED]) {
        int r = time_overlap(p);
        if (r < 0)
            return r;
    }
    if (forecast_of(p, p->pick).seconds > 0)
        step_add_variants(p->job, p->ranks, p->pick, p->found->device.sector_size,
                          curves_of(p, p->pick), step);
    return 0;
}

/* The seconds for each byte of one rank, or 0 if that is unknown. A write that extends a file waits
 * for the device, and may be a hundred times slower than others, so this starts small. */
static int measure_new_files(Predictor *p, double *ret_seconds_per_byte) {
    Work work = {.run = training_new_file_trial, .state = p->training};
    uint64_t most = p->training->filled_bytes;
    /* A checkpoint grows by one append at a time. */
    if (p->job->checkpoint_append_bytes)
        most = MIN(most, MAX(p->job->checkpoint_append_bytes, MIB));
    uint64_t bytes = (uint64_t)p->pick.block_size * p->pick.threads * NEW_FILE_BLOCKS;
    for (; runner_time_left(p->runner) > 0; bytes *= NEW_FILE_GROWTH) {
        bytes = MIN(bytes, most);
        if (bytes * p->ranks > runner_writes_left(p->runner))
            return 0;
        TrialRequest request = {.phase = PHASE_FILL,
                                .stream = STREAM_WRITES,
                                .direction = DIRECTION_WRITE,
                                .setting = setting_from_aio(p->pick),
                                .bytes = bytes * p->ranks,
                                .deadline_usec = p->runner->end_usec};
        Sample sample;
        int r = runner_trial(p->runner, work, request, &sample, p->error);
        if (r <= 0)
            return r;
        *ret_seconds_per_byte = (double)sample.usec / SEC / ((double)sample.bytes / p->ranks);
        if (sample.usec >= NEW_FILE_USEC || bytes == most)
            return 0;
    }
    return 0;
}

/* The master weights and the parameters get their files at start-up. The first step makes those of
 * the gradients and of the optimizer's other tensors, which it therefore does not read. */
static double first_extra_seconds(const Predictor *p, double new_seconds_per_byte) {
    uint32_t state_files = p->job->optimizer.state_files;
    if (state_files == 0)
        return 0;
    double new_share = 1 - 1.0 / state_files;
    Forecast usual = forecast_of(p, p->pick);
    const StepLoad *load = load_of(p, p->pick);
    double new_bytes = load->bytes[CONTENT_GRADIENTS][DIRECTION_WRITE] +
                       new_share * load->bytes[CONTENT_STATE][DIRECTION_WRITE];
    const double *state = usual.parts[CONTENT_STATE];
    double usual_seconds = usual.parts[CONTENT_GRADIENTS][DIRECTION_WRITE] +
                           new_share * (state[DIRECTION_READ] + state[DIRECTION_WRITE]);
    return fmax(new_bytes * new_seconds_per_byte - usual_seconds, 0);
}

static int set_new_file_costs(Predictor *p, Step *step) {
    double seconds_per_byte = 0;
    int r = measure_new_files(p, &seconds_per_byte);
    if (r < 0)
        return r;
    if (seconds_per_byte == 0) {
        runner_warn(p->runner, "no_first_step",
                    "the budgets ran out before new files were timed, so the first step's cost is "
                    "unknown; raise --time or --max-write");
        return 0;
    }
    step->first_extra_seconds = first_extra_seconds(p, seconds_per_byte);
    if (p->job->checkpoint_append_bytes) {
        double bytes = (double)training_checkpoint_bytes(p->job, p->ranks);
        step->checkpoint_bytes = node_bytes(p, bytes);
        step->checkpoint_seconds = bytes * seconds_per_byte;
    }
    return 0;
}

int step_predict(Runner *runner, Training *training, Result *found, Error *error) {
    Predictor p = {.runner = runner,
                   .training = training,
                   .job = &runner->job->inputs.training,
                   .ranks = runner->job->workload.ranks,
                   .pick = aio_from_setting(found->setting),
                   .found = found,
                   .error = error};
    Step *step = &found->details.step;
    set_totals(&p, step);
    int r = set_baselines(&p, step);
    if (r == 0)
        r = set_variants(&p, step);
    if (r == 0)
        r = set_new_file_costs(&p, step);
    step_use_sustained(step, &found->gain_over_default, &found->sustained);
    return r;
}
