#include "measure/strategies/points.h"

#define ENDLESS_BYTES (GIB * GIB) /* A read goes on until its deadline. */

typedef struct Schedule {
    Rounds rounds;
    PointList points;
    PointWork work;
    unsigned count;
    size_t turns; /* Of all points, so far. */
    uint64_t start_usec;
    Point *current;
} Schedule;

static double weight_of(const Point *point) {
    if (point->unavailable[0])
        return 0;
    return point->weight > 0 ? point->weight : 1;
}

static double metric_of(const Sample *sample, Metric metric) {
    const Histogram *latency = &sample->latency;
    switch (metric) {
    case METRIC_BANDWIDTH:
        return (double)sample->bytes / (double)sample->usec * SEC;
    case METRIC_REQUESTS:
        return sample->requests / (double)sample->usec * SEC;
    case METRIC_TIME_EACH:
        return (double)sample->usec / sample->requests;
    case METRIC_MEAN:
        return histogram_mean(latency);
    case METRIC_DEVIATION:
        return histogram_deviation(latency);
    default:
        return histogram_quantile(latency, metric == METRIC_P99 ? 0.99 : 0.5);
    }
}

static void keep(Point *point, const Sample *sample) {
    point->total.bytes += sample->bytes;
    point->total.requests += sample->requests;
    point->total.usec += sample->usec;
    histogram_merge(&point->total.latency, &sample->latency);
    for (Metric metric = 0; metric < METRIC_END; metric++)
        point->series[metric].values[point->turns] = metric_of(sample, metric);
}

/* The point gets its share of what is left, beside all the turns that are still to come. */
static TrialRequest make_request(const Schedule *schedule, const Point *point) {
    double all = 0;
    double writing = 0;
    FOR_EACH(other, schedule->points) {
        double weight = weight_of(other) * (double)(schedule->count - other->turns);
        all += weight;
        writing += other->direction == DIRECTION_WRITE ? weight : 0;
    }
    const Runner *runner = schedule->rounds.runner;
    TrialRequest request = {
        .phase = PHASE_RATE,
        .direction = point->direction,
        .setting = setting_from_aio(point->aio),
        .bytes = ENDLESS_BYTES,
        .deadline_usec = runner_now(runner) +
                         (uint64_t)((double)runner_time_left(runner) * weight_of(point) / all),
    };
    if (point->direction == DIRECTION_WRITE)
        request.bytes = (uint64_t)((double)runner_writes_left(runner) * weight_of(point) / writing);
    return request;
}

static int run_point(void *state, const TrialRequest *request, Sample *ret, Error *error) {
    const Schedule *schedule = state;
    return schedule->work.run(schedule->work.state, schedule->current, request, ret, error);
}

/* Trials often end before their deadlines, so the turns so far tell more than the budget does. */
static void estimate_end(const Schedule *schedule) {
    Runner *runner = schedule->rounds.runner;
    double done = (double)schedule->turns;
    double all = (double)(schedule->count * schedule->points.n);
    double spent_usec = (double)(runner_now(runner) - schedule->start_usec);
    if (done >= fmin((double)schedule->points.n, all / 10))
        runner->expected_end_usec = schedule->start_usec + (uint64_t)(spent_usec * all / done);
}

static int take_turn(void *state, size_t side, Error *error) {
    Schedule *schedule = state;
    Runner *runner = schedule->rounds.runner;
    Point *point = &schedule->points.items[side];
    if (!point->unavailable[0] && point->overrun_usec < runner_time_left(runner)) {
        schedule->current = point;
        TrialRequest request = make_request(schedule, point);
        Sample sample;
        int r = runner_required_trial(runner, (Work){.run = run_point, .state = schedule}, request,
                                      &sample, error);
        if (r < 0)
            return r;
        point->overrun_usec = less_by(runner_now(runner), request.deadline_usec);
        if (r > 0 && !point->unavailable[0])
            keep(point, &sample);
    }
    point->turns++;
    schedule->turns++;
    estimate_end(schedule);
    return 1;
}

int points_run(Runner *runner, PointList points, unsigned count, PointWork work, Error *error) {
    Schedule schedule = {.rounds = {.runner = runner,
                                    .n_sides = points.n,
                                    .take_turn = take_turn,
                                    .state = &schedule},
                         .points = points,
                         .work = work,
                         .count = count,
                         .start_usec = runner_now(runner)};
    int r = 1;
    while (r > 0 && schedule.rounds.n < count)
        r = rounds_run_next(&schedule.rounds, error);
    return MIN(r, 0);
}

size_t point_trials(const Point *point) {
    return series_logs(&point->series[METRIC_BANDWIDTH], NULL, (double[MOST_ROUNDS]){0});
}

static Unit unit_of(Metric metric) {
    if (metric == METRIC_BANDWIDTH)
        return UNIT_BYTES_PER_SECOND;
    return metric == METRIC_REQUESTS ? UNIT_PER_SECOND : UNIT_MICROSECONDS;
}

Figure point_figure(const Point *point, Metric metric) {
    double value = point->total.usec > 0 ? metric_of(&point->total, metric) : 0;
    double factor = ratio_with_margin(0, series_margin(&point->series[metric])).high;
    return (Figure){
        .unit = unit_of(metric), .value = value, .low = value / factor, .high = value * factor};
}

Ratio points_ratio(const Point *a, const Point *b) {
    return series_ratio(&b->series[METRIC_BANDWIDTH], &a->series[METRIC_BANDWIDTH], PAIRED_MARGIN);
}

Figure points_extra_time(const Point *base, const Point *point) {
    const double *before = base->series[METRIC_TIME_EACH].values;
    const double *after = point->series[METRIC_TIME_EACH].values;
    double extras[MOST_ROUNDS] = {0};
    size_t n = 0;
    for (size_t round = 0; round < MOST_ROUNDS; round++)
        if (before[round] > 0 && after[round] > 0)
            extras[n++] = after[round] - before[round];
    Estimate found = n < 2 ? (Estimate){extras[0], fabs(extras[0])} : trimmed_mean(extras, n);
    double margin = hypot(estimate_margin(found), UNSEEN_MARGIN * found.mean);
    return (Figure){.unit = UNIT_MICROSECONDS,
                    .value = found.mean,
                    .low = found.mean - margin,
                    .high = found.mean + margin};
}

Ratio point_trend(const Point *point) {
    double logs[MOST_ROUNDS];
    size_t n = series_logs(&point->series[METRIC_BANDWIDTH], NULL, logs), half = n / 2;
    if (half < 2)
        return ratio_with_margin(0, UNKNOWN_MARGIN);
    Estimate early = plain_mean(logs, half);
    Estimate late = plain_mean(logs + n - half, half);
    double margin = student_95(2 * (double)half - 2) * hypot(early.sd, late.sd);
    return ratio_with_margin(late.mean - early.mean, hypot(margin, UNSEEN_MARGIN));
}
