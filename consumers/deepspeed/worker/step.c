#include "consumers/deepspeed/worker/step.h"

#include "base/numbers.h"
#include "base/text.h"
#include "consumers/deepspeed/step/sustained.h"
#include "consumers/deepspeed/step/variants.h"
#include "measure/strategies/gain.h"

/* Shares of the budgets: for new files and pipelining, and for timing the present setting. */
#define EXTRAS_SHARE 0.05
#define PRESENT_SHARE 0.06

/* A new file starts with this many blocks for each thread, and grows until it takes this long. */
enum { NEW_FILE_BLOCKS = 4, NEW_FILE_GROWTH = 4 };
#define NEW_FILE_USEC (60 * MSEC)

/* The size of a trial here: in the pick's time, and at most as a share of the writes left. */
#define TRIAL_SECONDS 0.12
#define TRIAL_WRITE_SHARE 0.1

typedef struct Foreteller {
    Runner *runner;
    Training *training;
    const TrainingJob *job;
    uint32_t ranks;
    Aio pick;
    Result *found;
    Error *error;
} Foreteller;

static bool times_present(const Training *training) {
    return training->present.threads && !aio_equal(training->present, AIO_DEFAULTS);
}

static double reserved_share(const Runner *runner, const Training *training) {
    if (runner->job->type == JOB_TYPE_CHECK)
        return 0;
    return EXTRAS_SHARE + (times_present(training) ? PRESENT_SHARE : 0);
}

uint64_t step_reserved_usec(const Runner *runner, const Training *training) {
    return (uint64_t)(reserved_share(runner, training) * (double)runner->plan->summary.time_usec);
}

uint64_t step_reserved_write_bytes(const Runner *runner, const Training *training) {
    return (uint64_t)(reserved_share(runner, training) * (double)runner->max_write_bytes);
}

static const StepLoad *load_of(const Foreteller *f, Aio setting) {
    return load_cache_get(&f->training->loads, setting);
}

/* Returns 1 if the trial gave a speed, and 0 if the budgets or the setting did not let it. */
static int try_stream(Foreteller *f, Aio aio, JobStream stream, Sample *ret) {
    if (runner_time_left(f->runner) == 0)
        return 0;
    Setting setting = setting_from_aio(aio);
    double wanted = fmin(TRIAL_SECONDS * (double)f->found->write.bytes_per_second,
                         TRIAL_WRITE_SHARE * (double)runner_writes_left(f->runner));
    TrialRequest request = {.phase = PHASE_GAIN,
                            .stream = stream,
                            .direction = stream_direction(stream),
                            .setting = setting,
                            .bytes = training_trial_bytes(f->training, stream, setting, wanted),
                            .deadline_usec = f->runner->end_usec};
    Work work = {.run = training_trial, .state = f->training};
    return runner_trial(f->runner, work, request, ret, f->error);
}

/* How many times as long a step takes with the present setting. 0 if that is unknown. */
static int measure_present(Foreteller *f, double *ret_ratio) {
    OpenWorkload workload = *f->training->workload;
    workload.confirms = true;
    workload.reserved_usec = (uint64_t)(EXTRAS_SHARE * (double)f->runner->plan->summary.time_usec);
    workload.reserved_write_bytes = (uint64_t)(EXTRAS_SHARE * (double)f->runner->max_write_bytes);
    CLEANUP(sweep_done) Sweep sweep;
    sweep_init(&sweep, f->runner, &workload, f->error);
    FOR_EACH_STREAM(s, &sweep) {
        const Rate *rate = sweep_writes(&sweep, s) ? &f->found->write : &f->found->read;
        sweep.speeds[s] = (double)rate->bytes_per_second / SEC;
    }
    Ratio gain = {0};
    int r = gain_measure(&sweep, f->found->setting, setting_from_aio(f->training->present),
                         DEMAND_NOTHING, &gain);
    *ret_ratio = gain.ratio;
    return r;
}

/* A setting with no timings has no parts. */
static Forecast forecast_of(const Foreteller *f, Aio setting) {
    const Timings *timings = training_timings(f->training, setting);
    return timings ? forecast_step(load_of(f, setting), &timings->curves) : (Forecast){0};
}

/* The strategy's rates treat the streams as following one another, and pipelining hides some of the
 * gradients' reads. This is the share of that time which remains. */
static double unhidden_share(const Foreteller *f, Aio setting) {
    const Timings *timings = training_timings(f->training, setting);
    if (!timings)
        return 1;
    double in_turn = 0;
    for (JobStream stream = 0; stream < STREAM_END; stream++)
        in_turn += stream_seconds(load_of(f, setting), &timings->curves, stream);
    return in_turn > 0 ? forecast_of(f, setting).seconds / in_turn : 1;
}

static double seconds_at(const Foreteller *f, uint64_t read_rate, uint64_t write_rate) {
    const uint64_t *bytes = f->training->stream_bytes;
    double seconds =
        (double)bytes[STREAM_READS] / (double)MAX(read_rate, 1U) +
        (double)(bytes[STREAM_WRITES] + bytes[STREAM_OVERLAPPED]) / (double)MAX(write_rate, 1U);
    return seconds * unhidden_share(f, f->pick);
}

static uint64_t node_bytes(const Foreteller *f, double rank_bytes) {
    return (uint64_t)fmin(rank_bytes * f->ranks, (double)(INT64_MAX / 2));
}

static int set_totals(const Foreteller *f, Step *step) {
    static const char *const names[] = {"state", "gradients", "parameters"};
    const Rate *read = &f->found->read, *write = &f->found->write;
    step->seconds = seconds_at(f, read->bytes_per_second, write->bytes_per_second);
    step->low = seconds_at(f, read->high, write->high);
    step->high = seconds_at(f, read->low, write->low);
    step->locked_bytes = training_locked_bytes(f->job, f->ranks);
    step->unswapped_bytes = training_unswapped_bytes(f->job, f->ranks, f->pick);

    Forecast forecast = forecast_of(f, f->pick);
    double scale = forecast.seconds > 0 ? step->seconds / forecast.seconds : 0;
    const StepLoad *load = load_of(f, f->pick);
    step->read_bytes = node_bytes(f, step_load_bytes(load, DIRECTION_READ));
    step->written_bytes = node_bytes(f, step_load_bytes(load, DIRECTION_WRITE));
    step->write_bursts = load->write_bursts;
    for (Content content = 0; content < CONTENT_END; content++) {
        if (load->bytes[content][DIRECTION_WRITE] == 0)
            continue;
        StepStream *stream = LIST_APPEND(step->streams);
        if (!stream)
            return fail_memory(f->error);
        *stream =
            (StepStream){.read_bytes = node_bytes(f, load->bytes[content][DIRECTION_READ]),
                         .written_bytes = node_bytes(f, load->bytes[content][DIRECTION_WRITE]),
                         .read_seconds = scale * forecast.parts[content][DIRECTION_READ],
                         .write_seconds = scale * forecast.parts[content][DIRECTION_WRITE]};
        TEXT_SET(stream->name, names[content]);
    }
    return 0;
}

/* Turns a ratio of the streams' times in turn into one of whole steps. */
static double step_ratio(const Foreteller *f, Aio other, double ratio) {
    return ratio * unhidden_share(f, other) / unhidden_share(f, f->pick);
}

static StepBaseline baseline_of(const Foreteller *f, Aio setting, double seconds) {
    if (seconds <= 0)
        return (StepBaseline){0};
    Forecast forecast = forecast_of(f, setting);
    const StepLoad *load = load_of(f, setting);
    StepBaseline baseline = {.read_bytes = node_bytes(f, step_load_bytes(load, DIRECTION_READ)),
                             .written_bytes = node_bytes(f, step_load_bytes(load, DIRECTION_WRITE)),
                             .seconds = seconds};
    if (forecast.seconds > 0)
        baseline.write_seconds = seconds * forecast_write_seconds(&forecast) / forecast.seconds;
    return baseline;
}

static int set_baselines(Foreteller *f, Step *step) {
    Ratio *gain = &f->found->gain_over_default;
    *gain = (Ratio){.ratio = step_ratio(f, AIO_DEFAULTS, gain->ratio),
                    .low = step_ratio(f, AIO_DEFAULTS, gain->low),
                    .high = step_ratio(f, AIO_DEFAULTS, gain->high)};
    step->defaults = baseline_of(f, AIO_DEFAULTS, step->seconds * gain->ratio);

    Aio present = f->training->present;
    if (!present.threads)
        return 0;
    if (!times_present(f->training)) {
        step->present = step->defaults;
        return 0;
    }
    double ratio = 1;
    int r = aio_equal(present, f->pick) ? 0 : measure_present(f, &ratio);
    step->present = baseline_of(f, present, step->seconds * step_ratio(f, present, ratio));
    return r;
}

static int set_variants(Foreteller *f, Step *step) {
    /* A job that is not pipelined has not yet shown how reads and writes share the device. */
    if (f->job->optimizer.element_bytes && !f->training->stream_bytes[STREAM_OVERLAPPED]) {
        Sample sample;
        int r = try_stream(f, f->pick, STREAM_OVERLAPPED, &sample);
        if (r < 0)
            return r;
    }
    const Timings *timings = training_timings(f->training, f->pick);
    uint32_t sector_bytes = f->found->device.sector_size;
    if (timings &&
        step_add_variants(f->job, f->ranks, f->pick, sector_bytes, &timings->curves, step) < 0)
        return fail_memory(f->error);
    return 0;
}

/* The seconds for each byte of one rank, or 0 if that is unknown. A write that extends a file waits
 * for the device, and may be a hundred times slower than others, so this starts small. */
static int measure_new_files(Foreteller *f, double *ret_seconds_per_byte) {
    Work work = {.run = training_new_file_trial, .state = f->training};
    uint64_t most = f->training->sampler.filled_bytes;
    /* A checkpoint grows by one append at a time. */
    if (f->job->checkpoint_append_bytes)
        most = MIN(most, MAX(f->job->checkpoint_append_bytes, MIB));
    uint64_t bytes = (uint64_t)f->pick.block_size * f->pick.threads * NEW_FILE_BLOCKS;
    for (; runner_time_left(f->runner) > 0; bytes *= NEW_FILE_GROWTH) {
        bytes = MIN(bytes, most);
        if (bytes * f->ranks > runner_writes_left(f->runner))
            return 0;
        TrialRequest request = {.phase = PHASE_FILL,
                                .stream = STREAM_WRITES,
                                .direction = DIRECTION_WRITE,
                                .setting = setting_from_aio(f->pick),
                                .bytes = bytes * f->ranks,
                                .deadline_usec = f->runner->end_usec};
        Sample sample;
        int r = runner_trial(f->runner, work, request, &sample, f->error);
        if (r <= 0)
            return r;
        *ret_seconds_per_byte = (double)sample.usec / SEC / ((double)sample.bytes / f->ranks);
        if (sample.usec >= NEW_FILE_USEC || bytes == most)
            return 0;
    }
    return 0;
}

/* The master weights and the parameters get their files at start-up. The first step makes those of
 * the gradients and of the optimizer's other tensors, which it therefore does not read. */
static double first_extra_seconds(const Foreteller *f, double new_seconds_per_byte) {
    uint32_t state_files = f->job->optimizer.state_files;
    if (state_files == 0)
        return 0;
    double new_share = 1 - 1.0 / state_files;
    Forecast usual = forecast_of(f, f->pick);
    const StepLoad *load = load_of(f, f->pick);
    double new_bytes = load->bytes[CONTENT_GRADIENTS][DIRECTION_WRITE] +
                       new_share * load->bytes[CONTENT_STATE][DIRECTION_WRITE];
    const double *state = usual.parts[CONTENT_STATE];
    double usual_seconds = usual.parts[CONTENT_GRADIENTS][DIRECTION_WRITE] +
                           new_share * (state[DIRECTION_READ] + state[DIRECTION_WRITE]);
    return fmax(new_bytes * new_seconds_per_byte - usual_seconds, 0);
}

static int set_new_file_costs(Foreteller *f, Step *step) {
    double seconds_per_byte = 0;
    int r = measure_new_files(f, &seconds_per_byte);
    if (r < 0)
        return r;
    if (seconds_per_byte == 0)
        return runner_warn(f->runner, f->error, "no_first_step",
                           "the budgets ran out before new files were timed, so the first step's "
                           "cost is unknown; raise --time or --max-write");
    step->first_extra_seconds = first_extra_seconds(f, seconds_per_byte);
    if (f->job->checkpoint_append_bytes) {
        double bytes = (double)training_checkpoint_bytes(f->job, f->ranks);
        step->checkpoint_bytes = node_bytes(f, bytes);
        step->checkpoint_seconds = bytes * seconds_per_byte;
    }
    return 0;
}

int step_foretell(Runner *runner, Training *training, Result *found, Error *error) {
    Foreteller f = {.runner = runner,
                    .training = training,
                    .job = &runner->job->inputs.training,
                    .ranks = runner->job->workload.ranks,
                    .pick = aio_from_setting(found->setting),
                    .found = found,
                    .error = error};
    Step *step = &found->details.step;
    int r = set_totals(&f, step);
    if (r < 0)
        return r;
    r = set_baselines(&f, step);
    if (r < 0)
        return r;
    r = set_variants(&f, step);
    if (r < 0)
        return r;
    r = set_new_file_costs(&f, step);
    if (r < 0)
        return r;
    step_use_sustained(step, &found->gain_over_default, &found->sustained);
    return 0;
}
