#include "measure/strategies/points.h"

#include "stats/estimate.h"

/* Margins are half-widths of 95% intervals, of the log of a figure. */
#define UNSEEN_MARGIN 0.02  /* Slow drift, which a few seconds cannot show. */
#define PAIRED_MARGIN 0.005 /* What is left of that between trials that take turns. */
#define UNKNOWN_MARGIN 1.0  /* With a single trial. */
#define WIDEST_MARGIN 5.0   /* Anything wider says no more, and is hard to print. */

#define ENDLESS_BYTES (GIB * GIB) /* A read goes on until its deadline. */

/* Where the rounds have got to. */
typedef struct Rounds {
    Runner *runner;
    PointList points;
    PointWork work;
    unsigned count, round;
    size_t *order;
    size_t at; /* In the order. */
} Rounds;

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

static void keep(Point *point, unsigned round, Sample *sample) {
    /* A short trial counts at the speed that it foretells for a whole transfer. */
    if (sample->speed > 0)
        sample->usec = (uint64_t)MAX(llround((double)sample->bytes / sample->speed), 1);
    point->total.bytes += sample->bytes;
    point->total.requests += sample->requests;
    point->total.usec += sample->usec;
    histogram_merge(&point->total.latency, &sample->latency);
    for (Metric metric = 0; metric < METRIC_END; metric++)
        point->values[round][metric] = metric_of(sample, metric);
}

static Point *point_in_hand(const Rounds *rounds) {
    return &rounds->points.items[rounds->order[rounds->at]];
}

/* The point gets its share of what is left, beside the rest of this round and all later ones. */
static TrialRequest make_request(const Rounds *rounds) {
    double all = 0;
    double writing = 0;
    for (size_t i = 0; i < rounds->points.n; i++) {
        const Point *point = &rounds->points.items[rounds->order[i]];
        unsigned turns = rounds->count - rounds->round - (i < rounds->at);
        all += weight_of(point) * turns;
        writing += point->direction == DIRECTION_WRITE ? weight_of(point) * turns : 0;
    }
    const Point *point = point_in_hand(rounds);
    const Runner *runner = rounds->runner;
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
    const Rounds *rounds = state;
    return rounds->work.run(rounds->work.state, point_in_hand(rounds), request, ret, error);
}

static int take_turn(Rounds *rounds, Error *error) {
    Runner *runner = rounds->runner;
    Point *point = point_in_hand(rounds);
    if (point->unavailable[0] || point->overrun_usec >= runner_time_left(runner))
        return 0;
    TrialRequest request = make_request(rounds);
    Sample sample;
    int r = runner_required_trial(runner, (Work){.run = run_point, .state = rounds}, request,
                                  &sample, error);
    if (r < 0)
        return r;
    point->overrun_usec = less_by(runner_now(runner), request.deadline_usec);
    if (r > 0 && !point->unavailable[0])
        keep(point, rounds->round, &sample);
    return 0;
}

/* Trials often end before their deadlines, so the turns so far tell more than the budget does. */
static void estimate_end(const Rounds *rounds, uint64_t start_usec) {
    double done = (double)(rounds->round * rounds->points.n + rounds->at + 1);
    double all = (double)(rounds->count * rounds->points.n);
    double spent_usec = (double)(runner_now(rounds->runner) - start_usec);
    if (done >= fmin((double)rounds->points.n, all / 10))
        rounds->runner->expected_end_usec = start_usec + (uint64_t)(spent_usec * all / done);
}

int points_run(Runner *runner, PointList points, unsigned count, PointWork work, Error *error) {
    AUTO_FREE size_t *order = calloc(points.n + 1, sizeof *order);
    if (!order)
        return fail_memory(error);
    for (size_t i = 0; i < points.n; i++)
        order[i] = i;

    uint64_t start_usec = runner_now(runner);
    Rounds rounds = {
        .runner = runner, .points = points, .work = work, .count = count, .order = order};
    for (; rounds.round < count; rounds.round++) {
        random_shuffle(&runner->random, order, points.n);
        for (rounds.at = 0; rounds.at < points.n; rounds.at++) {
            int r = take_turn(&rounds, error);
            if (r < 0)
                return r;
            estimate_end(&rounds, start_usec);
        }
    }
    return 0;
}

static size_t gather_logs(const Point *point, Metric metric, double ret[MOST_ROUNDS]) {
    size_t n = 0;
    for (size_t round = 0; round < MOST_ROUNDS; round++)
        if (point->values[round][metric] > 0)
            ret[n++] = log(point->values[round][metric]);
    return n;
}

size_t point_trials(const Point *point) {
    return gather_logs(point, METRIC_BANDWIDTH, (double[MOST_ROUNDS]){0});
}

static Unit unit_of(Metric metric) {
    if (metric == METRIC_BANDWIDTH)
        return UNIT_BYTES_PER_SECOND;
    return metric == METRIC_REQUESTS ? UNIT_PER_SECOND : UNIT_MICROSECONDS;
}

static Ratio ratio_of(double log_ratio, double margin) {
    return estimate_ratio((Estimate){.mean = log_ratio, .sd = fmin(margin, WIDEST_MARGIN)}, 1);
}

Figure point_figure(const Point *point, Metric metric) {
    double logs[MOST_ROUNDS];
    size_t n = gather_logs(point, metric, logs);
    double margin = UNKNOWN_MARGIN;
    if (n >= 2)
        margin = hypot(series_margin(logs, n), UNSEEN_MARGIN);
    double value = point->total.usec > 0 ? metric_of(&point->total, metric) : 0;
    double factor = ratio_of(0, margin).high;
    return (Figure){
        .unit = unit_of(metric), .value = value, .low = value / factor, .high = value * factor};
}

/* The time that a byte takes through each of the points, in one round. Infinite if one missed it.
 */
static double round_trip(const Point *points, size_t n, size_t round) {
    double time = 0;
    for (size_t i = 0; i < n; i++)
        time += points[i].values[round][METRIC_BANDWIDTH] > 0
                    ? 1 / points[i].values[round][METRIC_BANDWIDTH]
                    : INFINITY;
    return time;
}

Ratio points_ratio(const Point *a, const Point *b, size_t n) {
    double logs[MOST_ROUNDS] = {0}, degrees = 0;
    size_t pairs = 0;
    for (size_t round = 0; round < MOST_ROUNDS; round++)
        if (isfinite(round_trip(a, n, round) + round_trip(b, n, round)))
            logs[pairs++] = log(round_trip(a, n, round) / round_trip(b, n, round));
    if (pairs < 2)
        return ratio_of(logs[0], UNKNOWN_MARGIN);
    Estimate found = trimmed_mean(logs, pairs, &degrees);
    return ratio_of(found.mean, hypot(student_95(degrees) * found.sd, PAIRED_MARGIN));
}

Figure points_extra_time(const Point *base, const Point *point) {
    double extras[MOST_ROUNDS] = {0}, degrees = 0;
    size_t n = 0;
    for (size_t round = 0; round < MOST_ROUNDS; round++)
        if (base->values[round][METRIC_TIME_EACH] > 0 && point->values[round][METRIC_TIME_EACH] > 0)
            extras[n++] =
                point->values[round][METRIC_TIME_EACH] - base->values[round][METRIC_TIME_EACH];
    Estimate found =
        n < 2 ? (Estimate){extras[0], fabs(extras[0])} : trimmed_mean(extras, n, &degrees);
    double margin = hypot(student_95(degrees) * found.sd, UNSEEN_MARGIN * found.mean);
    return (Figure){.unit = UNIT_MICROSECONDS,
                    .value = found.mean,
                    .low = found.mean - margin,
                    .high = found.mean + margin};
}

Ratio point_trend(const Point *point) {
    double logs[MOST_ROUNDS];
    size_t n = gather_logs(point, METRIC_BANDWIDTH, logs), half = n / 2;
    if (half < 2)
        return ratio_of(0, UNKNOWN_MARGIN);
    Estimate early = plain_mean(logs, half);
    Estimate late = plain_mean(logs + n - half, half);
    double margin = student_95(2 * (double)half - 2) * hypot(early.sd, late.sd);
    return ratio_of(late.mean - early.mean, hypot(margin, UNSEEN_MARGIN));
}
