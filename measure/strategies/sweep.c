#include "measure/strategies/sweep.h"

#include "base/numbers.h"

/* So many settings do not fail for reasons of their own: it is the drive. */
enum { MOST_FAILURES_IN_A_ROW = 12 };

#define LEAST_TRIAL_BYTES MIB /* For a workload that does not say. */

#define UNSTEADY_SD 0.1 /* Of the log of the speed. */

/* See drain_usec(). The speed is in bytes a microsecond. */
#define SMALL_WINDOW_BYTES (16.0 * MIB)
#define THROTTLED_SPEED 25.0
#define MOST_DRAIN_SHARE 0.1

static uint64_t least_trial_bytes(const Runner *runner) {
    return MAX(runner->write_unit_bytes, LEAST_TRIAL_BYTES);
}

void sweep_init(Sweep *sweep, Runner *runner, const OpenWorkload *workload, Error *error) {
    *sweep = (Sweep){.runner = runner, .workload = workload, .error = error};
    FOR_EACH_STREAM(s, sweep)
        sweep->speeds[s] = workload->streams[s].first_speed;
}

void sweep_keep_rate_bytes(Sweep *sweep) {
    FOR_EACH_STREAM(s, sweep)
        if (sweep_writes(sweep, s) && !sweep->workload->confirms)
            sweep->runner->kept_write_bytes += least_trial_bytes(sweep->runner);
}

void sweep_done(Sweep *sweep) {
    for (size_t s = 0; s < MAX_STREAMS; s++)
        free(sweep->histories[s].items);
    free(sweep->peaks.items);
    sweep->runner->refill = (Refill){0};
}

size_t sweep_main_stream(const Sweep *sweep, Direction direction) {
    const Stream *streams = sweep->workload->streams;
    size_t found = 0;
    FOR_EACH_STREAM(s, sweep) {
        bool alike = streams[s].direction == streams[found].direction;
        if (alike ? streams[s].bytes > streams[found].bytes : streams[s].direction == direction)
            found = s;
    }
    return found;
}

/* What is in flight at a deadline cannot be taken back, and a cliff may come just then. The runner
 * leaves time for a small window, and this for the rest of a large one. */
static uint64_t drain_usec(const Sweep *sweep) {
    const Runner *runner = sweep->runner;
    if (!sweep->workload->window_bytes || !runner->best.knobs)
        return 0;
    double bytes = fmax(sweep->workload->window_bytes(runner->best) - SMALL_WINDOW_BYTES, 0);
    return (uint64_t)fmin(bytes / THROTTLED_SPEED, MOST_DRAIN_SHARE * sweep_budget_usec(sweep));
}

uint64_t sweep_end_usec(const Sweep *sweep) {
    return less_by(sweep->runner->end_usec, sweep->workload->reserved_usec + drain_usec(sweep));
}

uint64_t sweep_time_left(const Sweep *sweep) {
    return less_by(sweep_end_usec(sweep), runner_now(sweep->runner));
}

uint64_t sweep_writes_left(const Sweep *sweep) {
    return less_by(runner_writes_left(sweep->runner), sweep->workload->reserved_write_bytes);
}

double sweep_work_usec(const Sweep *sweep) {
    double usec = 0;
    FOR_EACH_STREAM(s, sweep)
        usec += (double)sweep->workload->streams[s].bytes / sweep->speeds[s];
    return usec;
}

double sweep_work_write_bytes(const Sweep *sweep) {
    double bytes = 0;
    FOR_EACH_STREAM(s, sweep)
        if (sweep_writes(sweep, s))
            bytes += (double)sweep->workload->streams[s].bytes;
    return bytes;
}

uint64_t sweep_trial_bytes(const Sweep *sweep, size_t stream, Setting setting,
                           double wanted_bytes) {
    const OpenWorkload *workload = sweep->workload;
    if (workload->trial_bytes)
        return workload->trial_bytes(workload->work.state, stream, setting, wanted_bytes);
    return (uint64_t)fmin(fmax(wanted_bytes, LEAST_TRIAL_BYTES),
                          (double)workload->streams[stream].bytes);
}

Scatter sweep_scatter(const Sweep *sweep, size_t stream, double span_usec) {
    Scatter scatter = {0};
    FOR_EACH_STREAM(s, sweep)
        if (s == stream || !sweep_writes(sweep, s))
            history_add_scatter(&sweep->histories[s], span_usec, &scatter);
    return scatter;
}

bool sweep_is_unsteady(const Sweep *sweep, size_t stream) {
    Scatter seen = sweep_scatter(sweep, stream, 0);
    return seen.squares > square(UNSTEADY_SD) * seen.degrees;
}

static Peaks *find_peaks(const Sweep *sweep, Setting setting) {
    FOR_EACH(peaks, sweep->peaks)
        if (setting_equal(peaks->setting, setting))
            return peaks;
    return NULL;
}

static void note_speed(Sweep *sweep, const TrialRequest *request, const Sample *sample) {
    size_t stream = request->stream;
    if (setting_is_default(request->setting))
        sweep->defaults_peaks[stream] = fmax(sweep->defaults_peaks[stream], sample->speed);
    if (request->phase == PHASE_SOAK)
        return;
    Peaks *peaks = find_peaks(sweep, request->setting) ?: LIST_ADD(sweep->peaks);
    peaks->setting = request->setting;
    peaks->speeds[stream] = fmax(peaks->speeds[stream], sample->nominal_speed);
}

double sweep_peak_speed(const Sweep *sweep, Setting setting, size_t stream) {
    const Peaks *peaks = find_peaks(sweep, setting);
    return peaks && !sweep_is_past_cliff(sweep, stream) ? peaks->speeds[stream] : 0;
}

int sweep_trial(Sweep *sweep, TrialRequest request, Sample *ret) {
    Runner *runner = sweep->runner;
    request.direction = sweep->workload->streams[request.stream].direction;
    if (request.phase == PHASE_RATE && sweep_writes(sweep, request.stream) &&
        !sweep->has_rate[request.stream]) {
        sweep->has_rate[request.stream] = true;
        runner->kept_write_bytes = less_by(runner->kept_write_bytes, least_trial_bytes(runner));
    }
    int r = runner_trial(runner, sweep->workload->work, request, ret, sweep->error);
    if (r < 0)
        return r;
    if (!ret->error[0]) {
        sweep->failures_in_a_row = 0;
        if (r > 0 && setting_equal(request.setting, sweep->runner->best))
            sweep->latest_speeds[request.stream] = ret->speed;
        note_speed(sweep, &request, ret);
        return r;
    }
    sweep->last_failure = negative_errno(ret->error_code);
    sweep->failures_in_a_row++;
    bool can_skip = request.phase == PHASE_SCREEN || request.phase == PHASE_SEARCH ||
                    request.phase == PHASE_GAIN;
    /* A program may well refuse many of its settings, and its workload reports them. */
    if (can_skip && sweep->workload->run_usec)
        return 0;
    if (!can_skip || sweep->failures_in_a_row == MOST_FAILURES_IN_A_ROW)
        return sweep->last_failure;
    runner_warn(runner, "skipped", "%s was skipped: %s", SETTING_TEXT(request.setting),
                sweep->error->message);
    return 0;
}

int sweep_fail_unmeasured(const Sweep *sweep, size_t stream) {
    return fail(sweep->error, ENOTSUP,
                "the budgets ran out before a %s was measured; raise --time or --max-write",
                direction_names[sweep->workload->streams[stream].direction]);
}

void sweep_set_best(Sweep *sweep, Setting best) {
    double bytes = 0;
    FOR_EACH_STREAM(s, sweep)
        bytes += (double)sweep->workload->streams[s].bytes;
    if (!setting_equal(best, sweep->runner->best))
        memset(sweep->latest_speeds, 0, sizeof sweep->latest_speeds);
    sweep->runner->best = best;
    sweep->runner->best_speed = bytes / sweep_work_usec(sweep);
}

Rate rate_of_direction(const OpenWorkload *workload, const Rate rates[MAX_STREAMS],
                       Direction direction) {
    double bytes = 0;
    double seconds = 0;
    double longest = 0;
    double shortest = 0;
    double peak_seconds = 0;
    Rate all = {.watched_usec = UINT64_MAX};
    for (size_t s = 0; s < workload->n_streams; s++) {
        const Stream *stream = &workload->streams[s];
        const Rate *rate = &rates[s];
        if (stream->direction != direction)
            continue;
        double stream_seconds = (double)stream->bytes / (double)MAX(rate->bytes_per_second, 1);
        bytes += (double)stream->bytes;
        seconds += stream_seconds;
        longest += (double)stream->bytes / (double)MAX(rate->low, 1);
        shortest += (double)stream->bytes / (double)MAX(rate->high, 1);
        peak_seconds += rate->peak > 0 ? stream_seconds / rate->peak : INFINITY;
        all.peak_margin = fmax(all.peak_margin, rate->peak_margin);
        all.watched_usec = MIN(all.watched_usec, rate->watched_usec);
    }
    if (bytes == 0)
        return (Rate){0};
    all.bytes_per_second = (uint64_t)(bytes / seconds + 0.5);
    all.low = (uint64_t)(bytes / longest + 0.5);
    all.high = (uint64_t)(bytes / shortest + 0.5);
    all.peak = seconds / peak_seconds;
    return all;
}
