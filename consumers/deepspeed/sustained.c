/* A sweep writes too little to fill a drive's write cache, and a training run fills it at once. */
#include "base/numbers.h"
#include "consumers/deepspeed/training.h"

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
    step.seconds += fmax(drain_seconds - step.write_seconds, 0);
    step.write_seconds = fmax(drain_seconds, step.write_seconds);
    return step;
}

void step_use_sustained(Step *step, Ratio *gain, const Sustained *sustained) {
    if (step->seconds <= 0 || step->sustained_bytes_per_second ||
        sustained->direction != DIRECTION_WRITE || sustained->sustained_bytes_per_second == 0)
        return;
    step->sustained_bytes_per_second = sustained->sustained_bytes_per_second;

    Drain drain = {.bytes_per_second = (double)sustained->sustained_bytes_per_second,
                   .cached_bytes = (double)sustained->cliff_bytes * step->write_bursts};
    StepBaseline before = {.written_bytes = step->written_bytes, .seconds = step->seconds};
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
    step->checkpoint_seconds =
        fmax(step->checkpoint_seconds, (double)step->checkpoint_bytes / drain.bytes_per_second);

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
