/* What other offload options would do to a step. */
#include <math.h>

#include "base/memory.h"
#include "base/text.h"
#include "consumers/deepspeed/step/forecast.h"
#include "consumers/deepspeed/step/needs.h"

#define NOTABLE_CHANGE 0.1

/* sub_group_size is tried at this many times its value, and at that fraction of it. */
enum { SIZE_FACTOR = 10 };

typedef struct Baseline {
    const TrainingJob *job;
    uint32_t ranks, sector_bytes;
    Aio setting;
    const StepCurves *curves;
} Baseline;

/* The copy borrows the job's tensors. */
static TrainingJob vary(const Baseline *c, uint64_t sub_group_size, bool pipelined) {
    TrainingJob other = *c->job;
    other.sub_group_size = sub_group_size;
    if (pipelined != training_is_pipelined(c->job)) {
        other.optimizer.pipeline_read = pipelined;
        other.optimizer.pipeline_write = pipelined;
        other.optimizer.buffer_count = 0;
    }
    other.optimizer.buffer_count =
        MAX(other.optimizer.buffer_count, training_buffers_needed(&other, c->ranks));
    return other;
}

static double seconds_of(const Baseline *c, const TrainingJob *job) {
    StepLoad load;
    step_load(job, c->ranks, c->setting, &load);
    return forecast_step(&load, c->curves).seconds;
}

static void name_options(const TrainingJob *job, const TrainingJob *other, StepVariant *variant) {
    char list[sizeof variant->options] = "";
    if (other->sub_group_size != job->sub_group_size)
        TEXT_APPEND(list, ", sub_group_size %ju", (uintmax_t)other->sub_group_size);
    if (training_is_pipelined(other) != training_is_pipelined(job))
        TEXT_APPEND(list, ", pipeline_read and pipeline_write %s",
                    bool_text(training_is_pipelined(other)));
    if (other->optimizer.buffer_count != job->optimizer.buffer_count)
        TEXT_APPEND(list, ", buffer_count %u", other->optimizer.buffer_count);
    TEXT_SET(variant->options, list + strspn(list, ", "));
}

/* Returns whether it was notable, and so was added. */
static bool consider(const Baseline *c, TrainingJob other, Step *step) {
    if (step_is_refused(&other, c->ranks, c->setting, c->sector_bytes))
        return false;
    /* Sub-groups that are too small to swap, or that fit in max_in_cpu, would move less by taking
     * memory that is not counted here. */
    StepLoad load;
    step_load(&other, c->ranks, c->setting, &load);
    double written = step_load_bytes(&load, DIRECTION_WRITE) * c->ranks;
    if (written < (1 - NOTABLE_CHANGE / 2) * (double)step->written_bytes)
        return false;

    double ratio = seconds_of(c, &other) / seconds_of(c, c->job);
    uint64_t locked_bytes = training_locked_bytes(&other, c->ranks);
    bool saves = ratio < 1 || locked_bytes < step->locked_bytes;
    if (!saves || fabs(ratio - 1) <= NOTABLE_CHANGE)
        return false;
    StepVariant *variant = LIST_ADD(step->variants);
    variant->seconds = step->seconds * ratio;
    variant->locked_bytes = locked_bytes;
    name_options(c->job, &other, variant);
    return true;
}

void step_add_variants(const TrainingJob *job, uint32_t ranks, Aio setting, uint32_t sector_bytes,
                       const StepCurves *curves, Step *step) {
    if (!job->optimizer.element_bytes || training_is_recorded(job))
        return;
    const Baseline c = {.job = job,
                        .ranks = ranks,
                        .sector_bytes = sector_bytes,
                        .setting = setting,
                        .curves = curves};
    bool pipelined = training_is_pipelined(job);
    uint64_t size = job->sub_group_size;
    uint64_t smaller = MAX(size / SIZE_FACTOR, 1U);

    consider(&c, vary(&c, MIN(size * SIZE_FACTOR, MAX_PARAMETERS), pipelined), step);
    consider(&c, vary(&c, smaller, pipelined), step);
    if (curves->paired[DIRECTION_READ].n == 0)
        return;
    if (consider(&c, vary(&c, size, !pipelined), step) || pipelined)
        return;
    /* A pipeline needs several sub-groups, and a rank of many may have only one. */
    TrainingJob other = vary(&c, smaller, true);
    if (seconds_of(&c, &other) < seconds_of(&c, job))
        consider(&c, other, step);
}
