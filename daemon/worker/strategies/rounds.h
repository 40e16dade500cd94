/* Measures a fixed set of points in shuffled rounds, so that all meet the same noise, and gives
 * their figures with intervals. It is pure: it is handed a trial function and a clock. */
#pragma once

#include "base/histogram.h"
#include "base/random.h"
#include "proto/study.h"

enum { MOST_ROUNDS = 32 };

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

typedef struct Sample {
    double bytes, requests, usec;
    Histogram latency;
} Sample;

typedef struct Point {
    Direction direction;
    Aio aio;
    unsigned variant; /* Its meaning is the workload's. */
    bool scattered;
    double weight;        /* Its share of the budgets, against a usual point's 1. 0 is 1 too. */
    char unavailable[96]; /* Why it does not run. */

    Sample total;
    double values[MOST_ROUNDS][METRIC_END]; /* Zeros for a round that it missed. */
    double overrun_usec;
} Point;

/* What one trial may use. */
typedef struct Allowance {
    uint64_t deadline_usec, write_bytes;
} Allowance;

typedef struct Rounds {
    Point *points;
    size_t n_points;
    unsigned count;
    uint64_t end_usec, write_bytes;
    Random random;
    /* A point that cannot run says why in `unavailable`. A negative return ends the rounds. */
    int (*run)(void *userdata, Point *point, Allowance allowance, Sample *ret, Error *error);
    uint64_t (*now)(void *userdata);
    void *userdata;
} Rounds;

int rounds_run(Rounds *rounds, Error *error);

size_t point_trials(const Point *point);

/* From the totals, with an interval from the scatter between rounds. */
Figure point_figure(const Point *point, Metric metric);

/* These pair the rounds. The ratio is of b's bandwidth to a's; of the harmonic mean of `n` points
 * each, where there are several. */
Ratio points_ratio(const Point *a, const Point *b, size_t n);
Figure points_extra_time(const Point *base, const Point *point);

/* The bandwidth of the later half of the rounds, to that of the earlier. */
Ratio point_trend(const Point *point);
