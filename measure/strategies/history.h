/* How the device's own speed moved during a job, with the effect of the settings taken out. */
#pragma once

#include "base/list.h"

/* Neighbouring trials of one stream, and how long they should have taken. */
typedef struct Stretch {
    uint64_t start_usec;
    double usec, expected_usec;
} Stretch;

/* The stretches of one stream, in the order in which they ran. */
typedef LIST(Stretch) History;

typedef struct Cliff {
    uint64_t at_usec; /* The start of the first slow stretch. 0: there is no cliff. */
    double ratio;     /* The speed after it, to that before. */
} Cliff;

/* The clearest lasting drop from `since_usec` on, if noise cannot explain it. */
Cliff history_find_cliff(const History *history, uint64_t since_usec);

/* Also finds a drop that lifted once, after a pause in which the cache drained, and came back. */
Cliff history_find_recurring_cliff(const History *history);

/* The speed of the fastest stretch, as a share of what was expected of it. 1 with no history. */
double history_best_ratio(const History *history);

/* How much the log of the speed varied from one span of time to another. Those of several streams
 * add up field by field. */
typedef struct Scatter {
    double squares; /* Of the spans' distances from their mean. */
    double steps;   /* The squares of the changes from each span to the next. */
    double degrees; /* Of freedom. */
} Scatter;

void history_add_scatter(const History *history, double span_usec, Scatter *sum);

/* The correlation of one span with the next. */
double scatter_persistence(Scatter scatter);
