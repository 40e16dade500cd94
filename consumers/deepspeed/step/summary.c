#include "consumers/deepspeed/step/summary.h"

#include <math.h>

#include "base/memory.h"
#include "consumers/deepspeed/step/needs.h"

/* Of a recorded job whose config is not known. */
enum { USUAL_STATE_FILES = 3 };

static uint64_t node_bytes(const StepBasis *basis, double rank_bytes) {
    return (uint64_t)fmin(rank_bytes * basis->ranks, (double)(INT64_MAX / 2));
}

/* The master weights and the parameters get their files at start-up. The first step makes those of
 * the gradients and of the optimizer's other tensors, which it therefore does not read. */
static double first_extra_seconds(const StepBasis *basis, const Forecast *usual) {
    const StepLoad *load = basis->load;
    double new_share = 1 - 1.0 / (basis->job->optimizer.state_files ?: USUAL_STATE_FILES);
    double new_bytes = load->bytes[CONTENT_GRADIENTS][DIRECTION_WRITE] +
                       new_share * load->bytes[CONTENT_STATE][DIRECTION_WRITE];
    const double *state = usual->parts[CONTENT_STATE];
    double usual_seconds = usual->parts[CONTENT_GRADIENTS][DIRECTION_WRITE] +
                           new_share * (state[DIRECTION_READ] + state[DIRECTION_WRITE]);
    return fmax(new_bytes * basis->new_seconds_per_byte - usual_seconds, 0);
}

StepBaseline step_baseline(const StepBasis *basis, double seconds) {
    if (seconds <= 0)
        return (StepBaseline){0};
    Forecast forecast = forecast_step(basis->load, basis->curves);
    StepBaseline baseline = {
        .read_bytes = node_bytes(basis, step_load_bytes(basis->load, DIRECTION_READ)),
        .written_bytes = node_bytes(basis, step_load_bytes(basis->load, DIRECTION_WRITE)),
        .seconds = seconds,
        .first_extra_seconds = first_extra_seconds(basis, &forecast)};
    if (forecast.seconds > 0)
        baseline.write_seconds = seconds * forecast.write_seconds / forecast.seconds;
    return baseline;
}

void step_summarize(const StepBasis *basis, Step *step) {
    const StepLoad *load = basis->load;
    StepBaseline totals = step_baseline(basis, step->seconds);
    step->read_bytes = totals.read_bytes;
    step->written_bytes = totals.written_bytes;
    step->first_extra_seconds = totals.first_extra_seconds;
    step->write_bursts = load->write_bursts;
    step->locked_bytes = training_locked_bytes(basis->job, basis->ranks);
    step->unswapped_bytes = training_unswapped_bytes(basis->job, basis->ranks, basis->setting);

    Forecast forecast = forecast_step(load, basis->curves);
    double scale = forecast.seconds > 0 ? step->seconds / forecast.seconds : 0;
    FOR_EACH_CONTENT(content) {
        if (load->bytes[content][DIRECTION_READ] == 0)
            continue;
        StepStream *stream = LIST_ADD(step->streams);
        *stream =
            (StepStream){.read_bytes = node_bytes(basis, load->bytes[content][DIRECTION_READ]),
                         .written_bytes = node_bytes(basis, load->bytes[content][DIRECTION_WRITE]),
                         .read_seconds = scale * forecast.parts[content][DIRECTION_READ],
                         .write_seconds = scale * forecast.parts[content][DIRECTION_WRITE]};
        TEXT_SET(stream->name, content_names[content]);
    }
}
