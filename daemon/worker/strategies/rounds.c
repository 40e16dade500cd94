#include "daemon/worker/strategies/rounds.h"

#include "stats/estimate.h"

#define UNSEEN_MARGIN 0.02 /* Slow drift, which a few seconds cannot show. */
#define PAIRED_MARGIN 0.005
#define UNKNOWN_MARGIN 1.0 /* With a single trial. */

static double weight_of(const Point *point) {
    return point->unavailable[0] ? 0 : point->weight > 0 ? point->weight : 1;
}

static double metric_of(const Sample *sample, Metric metric) {
    const Histogram *latency = &sample->latency;
    switch (metric) {
    case METRIC_BANDWIDTH:
        return sample->bytes / sample->usec * SEC;
    case METRIC_REQUESTS:
        return sample->requests / sample->usec * SEC;
    case METRIC_TIME_EACH:
        return sample->usec / sample->requests;
    case METRIC_MEAN:
        return histogram_mean(latency);
    case METRIC_DEVIATION:
        return histogram_deviation(latency);
    default:
        return histogram_quantile(latency, metric == METRIC_P99 ? 0.99 : 0.5);
    }
}

static void keep(Point *point, unsigned round, const Sample *sample) {
    point->total.bytes += sample->bytes;
    point->total.requests += sample->requests;
    point->total.usec += sample->usec;
    histogram_merge(&point->total.latency, &sample->latency);
    for (Metric metric = 0; metric < METRIC_END; metric++)
        point->values[round][metric] = metric_of(sample, metric);
}

/* The point's share of what is left, beside the rest of this round and all the later ones. */
static Allowance allow(const Rounds *rounds, const size_t *order, size_t at, unsigned round,
                       uint64_t now) {
    double all = 0, writing = 0, own = weight_of(&rounds->points[order[at]]);
    for (size_t i = 0; i < rounds->n_points; i++) {
        const Point *point = &rounds->points[order[i]];
        double weight = weight_of(point) * (rounds->count - round - (i < at));
        all += weight;
        writing += point->direction == DIRECTION_WRITE ? weight : 0;
    }
    return (Allowance){now + (uint64_t)((double)less_by(rounds->end_usec, now) * own / all),
                       (uint64_t)((double)rounds->write_bytes * own / fmax(writing, own))};
}

int rounds_run(Rounds *rounds, Error *error) {
    AUTO_FREE size_t *order = calloc(rounds->n_points + 1, sizeof *order);
    if (!order)
        return fail_memory(error);
    for (size_t i = 0; i < rounds->n_points; i++)
        order[i] = i;

    for (unsigned round = 0; round < rounds->count; round++) {
        random_shuffle(&rounds->random, order, rounds->n_points);
        for (size_t at = 0; at < rounds->n_points; at++) {
            Point *point = &rounds->points[order[at]];
            uint64_t now = rounds->now(rounds->userdata);
            if (point->unavailable[0] ||
                (double)now + point->overrun_usec >= (double)rounds->end_usec)
                continue;
            Allowance allowance = allow(rounds, order, at, round, now);
            Sample sample = {0};
            int r = rounds->run(rounds->userdata, point, allowance, &sample, error);
            if (r < 0)
                return r;
            point->overrun_usec =
                (double)less_by(rounds->now(rounds->userdata), allowance.deadline_usec);
            if (point->direction == DIRECTION_WRITE)
                rounds->write_bytes = less_by(rounds->write_bytes, (uint64_t)sample.bytes);
            if (sample.bytes > 0 && sample.usec > 0 && !point->unavailable[0])
                keep(point, round, &sample);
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

Figure point_figure(const Point *point, Metric metric) {
    double logs[MOST_ROUNDS];
    size_t n = gather_logs(point, metric, logs);
    double value = point->total.usec > 0 ? metric_of(&point->total, metric) : 0;
    double factor = exp(
        n < 2 ? UNKNOWN_MARGIN
              : fmin(hypot(student_95((double)n - 1) * plain_mean(logs, n).sd, UNSEEN_MARGIN), 5));
    Unit unit = metric == METRIC_BANDWIDTH  ? UNIT_BYTES_PER_SECOND
                : metric == METRIC_REQUESTS ? UNIT_PER_SECOND
                                            : UNIT_MICROSECONDS;
    return (Figure){"", unit, value, value / factor, value * factor};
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
        return estimate_ratio((Estimate){logs[0], UNKNOWN_MARGIN}, 1);
    Estimate found = trimmed_mean(logs, pairs, &degrees);
    return estimate_ratio(
        (Estimate){found.mean, fmin(hypot(student_95(degrees) * found.sd, PAIRED_MARGIN), 5)}, 1);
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
    return (Figure){"", UNIT_MICROSECONDS, found.mean, found.mean - margin, found.mean + margin};
}

Ratio point_trend(const Point *point) {
    double logs[MOST_ROUNDS];
    size_t n = gather_logs(point, METRIC_BANDWIDTH, logs), half = n / 2;
    if (half < 2)
        return estimate_ratio((Estimate){0, UNKNOWN_MARGIN}, 1);
    Estimate early = plain_mean(logs, half), late = plain_mean(logs + n - half, half);
    return estimate_ratio(
        (Estimate){
            late.mean - early.mean,
            hypot(student_95(2 * (double)half - 2) * hypot(early.sd, late.sd), UNSEEN_MARGIN)},
        1);
}
