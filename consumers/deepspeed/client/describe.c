#include "consumers/deepspeed/client/describe.h"

#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "base/units.h"

/* Drives are rated in terabytes of this many bytes. */
#define TERABYTE 1e12

/* Three digits, and never an exponent. */
static const char *format_figure(double value, char *buffer) {
    int decimals = (int)fmin(fmax(2 - floor(log10(value)), 0), 4);
    snprintf(buffer, UNIT_TEXT_SIZE, "%.*f", value > 0 ? decimals : 0, value);
    return buffer;
}
#define FIGURE(value) format_figure((value), (char[UNIT_TEXT_SIZE]){0})

static double stream_seconds(const StepStream *stream) {
    return stream->read_seconds + stream->write_seconds;
}

static void describe_streams(const Step *step, Lines *lines) {
    const char *label = "Streams";
    FOR_EACH(stream, step->streams) {
        lines_add(lines, label, "%s: %.0f%% of the time; reads %s in %s s, writes %s in %s s",
                  stream->name, 100 * stream_seconds(stream) / step->seconds,
                  SIZE_TEXT(stream->read_bytes), FIGURE(stream->read_seconds),
                  SIZE_TEXT(stream->written_bytes), FIGURE(stream->write_seconds));
        label = "";
    }
}

static void describe_baseline(const char *label, Aio aio, const StepBaseline *baseline,
                              const Step *step, Lines *lines) {
    if (baseline->seconds <= 0) {
        lines_add(lines, label, "%s: not measured", AIO_TEXT(aio));
        return;
    }
    char moved[96] = "";
    uint64_t bytes = baseline->read_bytes + baseline->written_bytes;
    /* Padding alone changes the bytes by far less than this. */
    if (fabs((double)bytes / (double)(step->read_bytes + step->written_bytes) - 1) > 0.001)
        TEXT_APPEND(moved, "; reads %s, writes %s", SIZE_TEXT(baseline->read_bytes),
                    SIZE_TEXT(baseline->written_bytes));
    lines_add(lines, label, "%s s, %.2f times as long, with %s%s", FIGURE(baseline->seconds),
              baseline->seconds / step->seconds, AIO_TEXT(aio), moved);
}

static void describe_baselines(const TrainingJob *job, const Step *step, Aio setting,
                               Lines *lines) {
    if (!job->present.threads)
        lines_add(lines, "Present", "DeepSpeed cannot use the config's aio section");
    else if (aio_equal(job->present, setting))
        lines_add(lines, "Present", "the config had this setting already");
    else if (aio_equal(job->present, DEEPSPEED_DEFAULTS))
        lines_add(lines, "Present", "the config had DeepSpeed's defaults");
    else
        describe_baseline("Present", job->present, &step->present, step, lines);
    if (!aio_equal(setting, DEEPSPEED_DEFAULTS))
        describe_baseline("Defaults", DEEPSPEED_DEFAULTS, &step->defaults, step, lines);
}

static void describe_writes(const TrainingJob *job, const Step *step, Lines *lines) {
    if (step->sustained_bytes_per_second)
        lines_add(lines, "Writes", "foretold at the drive's sustained rate of %s",
                  RATE_TEXT(step->sustained_bytes_per_second));
    else
        lines_add(lines, "Writes",
                  "foretold at a burst rate, which a write cache may flatter; after tunectl sweep "
                  "DIR --sustained, this answer uses the sustained rate");

    double written = (double)step->written_bytes;
    char rating[128] = "";
    if (job->endurance_bytes && written > 0)
        TEXT_APPEND(rating, "; a rated endurance of %s TB allows %.0f steps",
                    FIGURE((double)job->endurance_bytes / TERABYTE),
                    floor((double)job->endurance_bytes / written));
    lines_add(lines, "Wear", "%s TB written for 1,000 steps%s", FIGURE(1000 * written / TERABYTE),
              rating);
}

static void describe_memory(const Step *step, Lines *lines) {
    lines_add(lines, "Memory", "each rank locks %s of buffers", SIZE_TEXT(step->locked_bytes));
    if (step->unswapped_bytes)
        lines_add(lines, "",
                  "and keeps %s of tensors that are smaller than the block in memory, gradients on "
                  "the GPU",
                  SIZE_TEXT(step->unswapped_bytes));

    const char *label = "Options";
    FOR_EACH(variant, step->variants) {
        lines_add(lines, label, "%s: %s s a step (%+.0f%%), and each rank locks %s",
                  variant->options, FIGURE(variant->seconds),
                  100 * (variant->seconds / step->seconds - 1), SIZE_TEXT(variant->locked_bytes));
        label = "";
    }
}

void step_describe(const TrainingJob *job, const Step *step, Aio setting, Lines *ret) {
    ret->n = 0;
    if (step->seconds <= 0)
        return;
    if (job->assumed_shape)
        lines_add(ret, "Model", "assumed: a usual shape of that size; --model gives the real one");
    else if (job->model[0])
        lines_add(ret, "Model", "%s", job->model);
    lines_add(ret, "Step", "%s s of I/O  (95%% interval: %s to %s); reads %s, writes %s",
              FIGURE(step->seconds), FIGURE(step->low), FIGURE(step->high),
              SIZE_TEXT(step->read_bytes), SIZE_TEXT(step->written_bytes));
    describe_baselines(job, step, setting, ret);
    describe_streams(step, ret);
    if (step->first_extra_seconds > 0)
        lines_add(ret, "First", "the first step makes the files, and takes about %s s more",
                  FIGURE(step->first_extra_seconds));
    else
        lines_add(ret, "First",
                  "no extra cost was found for the first step, which makes the files");
    if (step->checkpoint_seconds > 0)
        lines_add(ret, "Save", "a checkpoint writes %s in about %s s",
                  SIZE_TEXT(step->checkpoint_bytes), FIGURE(step->checkpoint_seconds));
    describe_writes(job, step, ret);
    describe_memory(step, ret);
}
