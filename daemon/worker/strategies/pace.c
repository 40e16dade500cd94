#include "daemon/worker/strategies/pace.h"

#include "stats/estimate.h"

#define LEAST_DROP 0.2    /* Of the log of the speed. */
#define LEAST_CLARITY 6.0 /* The drop, in standard errors. Far above 2, since noise persists. */
#define LEAST_SD 0.03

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

static double log_speed(const Pace *pace) {
    return log(pace->expected_usec / pace->usec);
}

static Cliff find_cliff(const PaceList *paces, Direction direction, uint64_t since_usec,
                        const Pace *ignored) {
    Moments before = {0}, after = {0};
    FOR_EACH(pace, *paces)
        if (pace->direction == direction && pace->start_usec >= since_usec && pace != ignored)
            moments_add(&after, log_speed(pace), 1);

    Cliff cliff = {0};
    double clearest = LEAST_CLARITY;
    FOR_EACH(pace, *paces) {
        if (pace->direction != direction || pace->start_usec < since_usec || pace == ignored)
            continue;
        if (before.n >= 2 && after.n >= 2) {
            double drop = before.sum / before.n - after.sum / after.n;
            double variance =
                (moments_spread(before) + moments_spread(after)) / (before.n + after.n - 2);
            double clarity =
                drop / sqrt((variance + square(LEAST_SD)) * (1 / before.n + 1 / after.n));
            if (drop > LEAST_DROP && clarity > clearest) {
                clearest = clarity;
                cliff = (Cliff){pace->start_usec, exp(-drop)};
            }
        }
        moments_add(&before, log_speed(pace), 1);
        moments_add(&after, log_speed(pace), -1);
    }
    return cliff;
}

Cliff pace_find_cliff(const PaceList *paces, Direction direction, uint64_t since_usec) {
    return find_cliff(paces, direction, since_usec, NULL);
}

/* The stretch that followed the longest pause in this direction, the last one aside. */
static const Pace *most_rested(const PaceList *paces, Direction direction) {
    const Pace *rested = NULL, *previous = NULL;
    double pause = 0, longest = 0;
    FOR_EACH(pace, *paces) {
        if (pace->direction != direction)
            continue;
        if (pause > longest) {
            longest = pause;
            rested = previous;
        }
        if (previous)
            pause = (double)pace->start_usec - (double)previous->start_usec - previous->usec;
        previous = pace;
    }
    return rested;
}

Cliff pace_find_recurring_cliff(const PaceList *paces, Direction direction) {
    Cliff cliff = find_cliff(paces, direction, 0, NULL);
    return cliff.at_usec ? cliff : find_cliff(paces, direction, 0, most_rested(paces, direction));
}

Scatter pace_scatter(const PaceList *paces, double span_usec) {
    Moments spans = {0};
    Pace span = {0};
    double previous = 0, steps = 0;
    FOR_EACH(pace, *paces) {
        span.usec += pace->usec;
        span.expected_usec += pace->expected_usec;
        if (span.usec < 0.7 * span_usec)
            continue;
        if (spans.n > 0)
            steps += square(log_speed(&span) - previous);
        previous = log_speed(&span);
        moments_add(&spans, previous, 1);
        span = (Pace){0};
    }
    if (spans.n < 2)
        return (Scatter){0};
    double spread = moments_spread(spans);
    return (Scatter){spread / (spans.n - 1), spans.n - 1,
                     spread > 0 ? fmax(1 - steps / (2 * spread), 0) : 0};
}
