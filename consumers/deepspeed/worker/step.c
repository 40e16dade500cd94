#include "consumers/deepspeed/worker/step.h"

#include "base/numbers.h"
#include "consumers/deepspeed/step/summary.h"
#include "consumers/deepspeed/sustained.h"
#include "measure/strategies/gain.h"

/* Shares of the budgets: for new files and pipelining, and for timing the present setting. */
#define EXTRAS_SHARE 0.05
#define PRESENT_SHARE 0.06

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

void step_reserve(Training *training) {
    reserve(training->runner, EXTRAS_SHARE + (times_present(training) ? PRESENT_SHARE : 0),
            training->workload);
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
    int r = runner_trial(p->runner, p->training->workload->work, request, &(Sample){0}, p->error);
    return MIN(r, 0);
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

/* Turns a ratio of the streams' times in turn into one of whole steps. */
static double step_ratio(const Predictor *p, Aio other, double ratio) {
    return ratio * unhidden_share(p, other) / unhidden_share(p, p->pick);
}

/* Of the config's setting, over the pick's. 0 if that is unknown. */
static int find_present_ratio(Predictor *p, double *ret_ratio) {
    Aio present = p->training->present;
    *ret_ratio = aio_equal(present, p->pick);
    if (!times_present(p->training) || aio_equal(present, p->pick))
        return 0;
    int r = measure_present(p, ret_ratio);
    *ret_ratio = step_ratio(p, present, *ret_ratio);
    return r;
}

static int time_missing_overlap(Predictor *p) {
    /* A job that is not pipelined has not yet shown how reads and writes share the device. */
    bool could_overlap = p->job->optimizer.element_bytes && !training_is_recorded(p->job) &&
                         p->training->stream_bytes[STREAM_WRITES] > 0;
    return could_overlap && !p->training->stream_bytes[STREAM_OVERLAPPED] ? time_overlap(p) : 0;
}

/* The result points into lists that the next such call may change. */
static int find_basis(Predictor *p, Aio setting, StepBasis *ret) {
    double seconds_per_byte = 0;
    bool makes_files = load_of(p, setting)->bytes[CONTENT_STATE][DIRECTION_WRITE] > 0;
    int r = makes_files ? training_time_new_files(p->training, setting, &seconds_per_byte, p->error)
                        : 0;
    if (r < 0)
        return r;
    if (makes_files && seconds_per_byte == 0)
        runner_warn(p->runner, "no_first_step",
                    "the budgets ran out before new files were timed, so the first step's cost is "
                    "unknown; raise --time or --max-write");
    *ret = (StepBasis){.job = p->job,
                       .ranks = p->ranks,
                       .setting = setting,
                       .load = load_of(p, setting),
                       .curves = curves_of(p, setting),
                       .new_seconds_per_byte = seconds_per_byte};
    return 0;
}

static int find_baseline(Predictor *p, const StepBasis *of_pick, Aio setting, double seconds,
                         StepBaseline *ret) {
    StepBasis basis = *of_pick;
    basis.curves = curves_of(p, p->pick);
    int r = seconds > 0 && !aio_equal(setting, p->pick) ? find_basis(p, setting, &basis) : 0;
    if (r == 0)
        *ret = step_baseline(&basis, seconds);
    return r;
}

static int describe_step(Predictor *p, double present_ratio, Step *step) {
    StepBasis basis;
    int r = find_basis(p, p->pick, &basis);
    if (r < 0)
        return r;
    step_summarize(&basis, step);
    if (forecast_of(p, p->pick).seconds > 0)
        step_add_variants(p->job, p->ranks, p->pick, p->found->device.sector_size,
                          curves_of(p, p->pick), step);
    r = find_baseline(p, &basis, AIO_DEFAULTS, step->seconds * p->found->gain_over_default.ratio,
                      &step->defaults);
    if (r == 0 && times_present(p->training))
        return find_baseline(p, &basis, p->training->present, step->seconds * present_ratio,
                             &step->present);
    if (p->training->present.threads)
        step->present = step->defaults;
    return r;
}

int step_predict(Training *training, Result *found, Error *error) {
    Runner *runner = training->runner;
    Predictor p = {.runner = runner,
                   .training = training,
                   .job = &runner->job->inputs.training,
                   .ranks = runner->job->workload.ranks,
                   .pick = aio_from_setting(found->setting),
                   .found = found,
                   .error = error};
    Step *step = &found->details.step;
    step->seconds = seconds_at(&p, found->read.bytes_per_second, found->write.bytes_per_second);
    step->low = seconds_at(&p, found->read.high, found->write.high);
    step->high = seconds_at(&p, found->read.low, found->write.low);
    Ratio *gain = &found->gain_over_default;
    *gain = (Ratio){.ratio = step_ratio(&p, AIO_DEFAULTS, gain->ratio),
                    .low = step_ratio(&p, AIO_DEFAULTS, gain->low),
                    .high = step_ratio(&p, AIO_DEFAULTS, gain->high)};

    /* New files come last, since their trials empty the scratch files. */
    double present_ratio = 0;
    int r = find_present_ratio(&p, &present_ratio);
    if (r == 0)
        r = time_missing_overlap(&p);
    if (r == 0)
        r = describe_step(&p, present_ratio, step);
    step->measured_write_bytes = runner->cost.written_bytes;
    step_complete(found, &found->sustained);
    return r;
}
