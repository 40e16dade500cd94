/* The strategy of benchmarks. It measures a fixed set of points in shuffled rounds,
 * so that all meet the same noise, and gives their figures with intervals. */
#pragma once

#include "measure/strategies/rounds.h"

typedef enum Metric {
    METRIC_BANDWIDTH,
    METRIC_REQUESTS,  /* Each second. */
    METRIC_TIME_EACH, /* The whole time, over the requests. */
    METRIC_MEDIAN,    /* Of the latencies, as are the rest. */
    METRIC_P99,
    METRIC_MEAN,
    METRIC_DEVIATION,
    METRIC_END,
} Metric;

typedef struct Point {
    Direction direction;
    Aio aio;
    unsigned variant; /* Its meaning is the benchmark's. */
    Pattern pattern;
    double weight;        /* Its share of the budgets, against a usual point's 1. 0 is 1 too. */
    char unavailable[96]; /* Why it does not run. */

    Sample total;
    Series series[METRIC_END];
    size_t turns;
    uint64_t overrun_usec; /* By how much its last trial passed its deadline. */
    double reached_depth;  /* The most requests that it had in flight, on average over a trial. */
} Point;

typedef LIST(Point) PointList;

/* Runs one trial of a point. A point that cannot run says why in `unavailable`, and moves nothing.
 */
typedef struct PointWork {
    int (*run)(void *state, Point *point, const TrialRequest *request, Sample *ret, Error *error);
    void *state;
} PointWork;

/* Shares what is left of the runner's budgets among `count` rounds of the points. */
int points_run(Runner *runner, PointList points, unsigned count, PointWork work, Error *error);

size_t point_trials(const Point *point);

/* From the totals, with an interval from the scatter between rounds. */
Figure point_figure(const Point *point, Metric metric);

/* These pair the rounds. The ratio is of b's bandwidth to a's. */
Ratio points_ratio(const Point *a, const Point *b);
Figure points_extra_time(const Point *base, const Point *point);

/* The bandwidth of the later half of the rounds, to that of the earlier. */
Ratio point_trend(const Point *point);
