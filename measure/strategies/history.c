#include "measure/strategies/history.h"

#include "base/numbers.h"

#define LEAST_DROP 0.2    /* Of the log of the speed, which is 18%. */
#define LEAST_CLARITY 6.0 /* The drop, in standard errors. It is the clearest of many cuts. */
#define LEAST_SD 0.03     /* A few stretches can agree by chance. */
#define FULL_SPAN 0.7     /* Stretches do not add up to a span exactly. This share will do. */

/* A second cliff looks like persistent noise, and must not hide the first. */
#define MOST_PERSISTENCE 0.8

/* One slow stretch may be a stall, and one fast one luck. */
enum { LEAST_STRETCHES = 2 };

typedef struct Moments {
    double n, sum, squares;
} Moments;

static void moments_add(Moments *moments, double value, double weight) {
    moments->n += weight;
    moments->sum += weight * value;
    moments->squares += weight * value * value;
}

static double moments_spread(Moments moments) {
    return fmax(moments.squares - square(moments.sum) / moments.n, 0);
}

static double log_speed(const Stretch *stretch) {
    return log(stretch->expected_usec / stretch->usec);
}

/* The variance of one stretch, raised as far as noise that persists fails to average out. */
static double variance_of_means(Scatter scatter) {
    double persistence = fmin(scatter_persistence(scatter), MOST_PERSISTENCE);
    return scatter.squares / scatter.degrees * (1 + persistence) / (1 - persistence) +
           square(LEAST_SD);
}

/* Tries each place to cut the history in two, with Student's test of the two means. */
static Cliff find_cliff(const History *history, uint64_t since_usec, const Stretch *ignored) {
    Moments before = {0};
    Moments after = {0};
    double previous = 0;
    double steps = 0;
    FOR_EACH(stretch, *history) {
        if (stretch->start_usec < since_usec || stretch == ignored)
            continue;
        steps += after.n > 0 ? square(log_speed(stretch) - previous) : 0;
        previous = log_speed(stretch);
        moments_add(&after, previous, 1);
    }

    Cliff cliff = {0};
    double clearest = LEAST_CLARITY;
    FOR_EACH(stretch, *history) {
        if (stretch->start_usec < since_usec || stretch == ignored)
            continue;
        if (before.n >= LEAST_STRETCHES && after.n >= LEAST_STRETCHES) {
            double drop = before.sum / before.n - after.sum / after.n;
            Scatter within = {.squares = moments_spread(before) + moments_spread(after),
                              .steps = steps - square(log_speed(stretch) - previous),
                              .degrees = before.n + after.n - 2};
            double clarity = drop / sqrt(variance_of_means(within) * (1 / before.n + 1 / after.n));
            if (drop > LEAST_DROP && clarity > clearest) {
                clearest = clarity;
                cliff = (Cliff){.at_usec = stretch->start_usec, .ratio = exp(-drop)};
            }
        }
        previous = log_speed(stretch);
        moments_add(&before, previous, 1);
        moments_add(&after, previous, -1);
    }
    return cliff;
}

Cliff history_find_cliff(const History *history, uint64_t since_usec) {
    return find_cliff(history, since_usec, NULL);
}

/* The stretch that followed the longest pause, the last one aside. */
static const Stretch *most_rested(const History *history) {
    const Stretch *rested = NULL;
    double longest_usec = 0;
    for (size_t i = 1; i + 1 < history->n; i++) {
        const Stretch *previous = &history->items[i - 1];
        double pause_usec =
            (double)(history->items[i].start_usec - previous->start_usec) - previous->usec;
        if (pause_usec > longest_usec) {
            longest_usec = pause_usec;
            rested = &history->items[i];
        }
    }
    return rested;
}

Cliff history_find_recurring_cliff(const History *history) {
    Cliff cliff = find_cliff(history, 0, NULL);
    return cliff.at_usec ? cliff : find_cliff(history, 0, most_rested(history));
}

double history_best_ratio(const History *history) {
    double best = history->n > 0 ? 0 : 1;
    FOR_EACH(stretch, *history)
        best = fmax(best, stretch->expected_usec / stretch->usec);
    return best;
}

void history_add_scatter(const History *history, double span_usec, Scatter *sum) {
    Moments spans = {0};
    Stretch span = {0};
    double previous = 0;
    FOR_EACH(stretch, *history) {
        span.usec += stretch->usec;
        span.expected_usec += stretch->expected_usec;
        if (span.usec < FULL_SPAN * span_usec)
            continue;
        if (spans.n > 0)
            sum->steps += square(log_speed(&span) - previous);
        previous = log_speed(&span);
        moments_add(&spans, previous, 1);
        span = (Stretch){0};
    }
    if (spans.n == 0)
        return;
    sum->squares += moments_spread(spans);
    sum->degrees += spans.n - 1;
}

double scatter_persistence(Scatter scatter) {
    /* Von Neumann's ratio: with independent spans, the steps are twice the squares. */
    return scatter.squares > 0 ? fmax(1 - scatter.steps / (2 * scatter.squares), 0) : 0;
}
