#include "consumers/deepspeed/sustained.h"

#include "base/numbers.h"

/* For each rank. A result that does not say what its sweep wrote had this budget by default. */
#define USUAL_MEASURED_BYTES (4 * GIB)

/* A sustained sweep that saw no cliff ran with a setting of its own, which may be somewhat slower
 * than the job's. If it got less than this share of the job's rate, the cache was full already. */
#define FULL_CACHE_SHARE 0.6

typedef struct Drain {
    double bytes_per_second;
    double cached_bytes; /* What the cache can take in a step, if it empties before each burst. */
} Drain;

/* The writes wait for the cache to drain, less what it drains while the step reads. */
static StepBaseline slowed(Drain drain, StepBaseline step) {
    double read_seconds = step.seconds - step.write_seconds;
    double hidden_bytes = fmin(drain.cached_bytes, read_seconds * drain.bytes_per_second);
    double drain_seconds = ((double)step.written_bytes - hidden_bytes) / drain.bytes_per_second;
    double added_seconds = fmax(drain_seconds - step.write_seconds, 0);
    step.seconds += added_seconds;
    /* Writes to new files are slow by themselves, and that time too lets the cache drain. */
    step.first_extra_seconds = fmax(step.first_extra_seconds - added_seconds, 0);
    step.write_seconds = fmax(drain_seconds, step.write_seconds);
    return step;
}

static Drain drain_of(const Sustained *sustained, uint32_t write_bursts) {
    double rate = (double)sustained->sustained_bytes_per_second;
    /* The cache went on draining while the bytes before the cliff were written. */
    double burst = (double)sustained->burst_bytes_per_second;
    double cache_bytes = (double)sustained->cliff_bytes * (burst > rate ? 1 - rate / burst : 1);
    return (Drain){.bytes_per_second = rate, .cached_bytes = cache_bytes * write_bursts};
}

static bool has_write_cliff(const Sustained *sustained) {
    return sustained->direction == DIRECTION_WRITE && sustained->cliff_bytes > 0 &&
           sustained->sustained_bytes_per_second > 0;
}

StepBaseline step_past_cliff(StepBaseline step, uint32_t write_bursts, const Sustained *sustained) {
    return has_write_cliff(sustained) ? slowed(drain_of(sustained, write_bursts), step) : step;
}

void step_use_sustained(Step *step, Ratio *gain, const Sustained *sustained) {
    if (step->seconds <= 0 || step->sustained_bytes_per_second ||
        sustained->direction != DIRECTION_WRITE || sustained->sustained_bytes_per_second == 0)
        return;
    step->sustained_bytes_per_second = sustained->sustained_bytes_per_second;

    Drain drain = drain_of(sustained, step->write_bursts);
    StepBaseline before = {.written_bytes = step->written_bytes,
                           .seconds = step->seconds,
                           .first_extra_seconds = step->first_extra_seconds};
    FOR_EACH(stream, step->streams)
        before.write_seconds += stream->write_seconds;
    double sustained_seconds = (double)step->written_bytes / drain.bytes_per_second;
    if (sustained->cliff_bytes == 0 && before.write_seconds > FULL_CACHE_SHARE * sustained_seconds)
        return;
    StepBaseline after = slowed(drain, before);
    double added_seconds = after.seconds - before.seconds;
    if (added_seconds <= 0)
        return;

    FOR_EACH(stream, step->streams)
        stream->write_seconds +=
            added_seconds * (double)stream->written_bytes / (double)step->written_bytes;
    /* The upper bound is for a drive that drains nothing while it is read. */
    double undrained_seconds = slowed((Drain){drain.bytes_per_second, 0}, before).seconds;
    step->low *= after.seconds / before.seconds;
    step->high = fmax(step->high * after.seconds / before.seconds, undrained_seconds);
    step->seconds = after.seconds;
    step->first_extra_seconds = after.first_extra_seconds;

    StepBaseline defaults = slowed(drain, step->defaults);
    if (defaults.seconds > 0 && gain->ratio > 0) {
        double factor = defaults.seconds / after.seconds / gain->ratio;
        *gain = (Ratio){
            .ratio = gain->ratio * factor, .low = gain->low * factor, .high = gain->high * factor};
    }
    step->defaults = defaults;
    step->present = slowed(drain, step->present);
    /* The drain now sets the pace, and no offload option changes what is written. */
    step->variants.n = 0;
}

/* Until a cliff has been found, there may be one just past what was written. */
static void bound_step(Step *step, uint32_t ranks, const Sustained *sustained) {
    uint64_t measured_bytes = step->measured_write_bytes ?: USUAL_MEASURED_BYTES * ranks;
    if (sustained->direction == DIRECTION_WRITE)
        measured_bytes = MAX(measured_bytes, sustained->total_bytes);
    if (step->written_bytes > measured_bytes && !has_write_cliff(sustained))
        step->high = 0;
    else if (step->high == 0 && step->low > 0)
        step->high = square(step->seconds) / step->low;
}

/* Against the config's setting, or where that is the answer or was not measured, the defaults. */
static uint64_t payback_steps(const Step *step) {
    const StepBaseline *other =
        step->present.seconds > step->seconds ? &step->present : &step->defaults;
    double cost_seconds = step->first_extra_seconds - other->first_extra_seconds;
    if (cost_seconds <= 0 || other->seconds <= step->seconds)
        return 0;
    return (uint64_t)fmin(ceil(cost_seconds / (other->seconds - step->seconds)), UINT32_MAX);
}

/* A file may stay open while the job computes, so the recorded time in flight is an upper bound on
 * the time that the job waited. */
static double whole_seconds(const Step *step, const RecordedStep *recorded) {
    if (recorded->seconds <= 0 || step->present.seconds <= 0)
        return 0;
    double io_seconds = fmin(recorded->io_seconds, step->present.seconds);
    return recorded->seconds - io_seconds * (1 - step->seconds / step->present.seconds);
}

void step_complete(Result *result, const Sustained *sustained) {
    Step *step = &result->details.step;
    if (step->seconds <= 0)
        return;
    if (has_write_cliff(&result->sustained))
        sustained = &result->sustained;
    step_use_sustained(step, &result->gain_over_default, sustained);
    bound_step(step, result->workload.ranks, sustained);
    if (step->measured_write_bytes)
        step->payback_steps = payback_steps(step);
    step->whole_seconds = whole_seconds(step, &result->inputs.training.recorded);
}
