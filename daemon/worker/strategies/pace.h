/* How the device's pace moved during a sweep, with the effect of the settings taken out. */
#pragma once

#include "proto/results.h"

/* A stretch of trials in one direction, and how long they should have taken. */
typedef struct Pace {
    Direction direction;
    uint64_t start_usec;
    double usec, expected_usec;
} Pace;

typedef LIST(Pace) PaceList;

typedef struct Cliff {
    uint64_t at_usec; /* The start of the first slow stretch. 0: there is no cliff. */
    double ratio;     /* The speed after it, to that before. */
} Cliff;

/* The clearest lasting drop in this direction from `since_usec` on, if noise cannot explain it. */
Cliff pace_find_cliff(const PaceList *paces, Direction direction, uint64_t since_usec);

/* Also finds a drop that lifted once, after a pause in which the cache drained, and came back. */
Cliff pace_find_recurring_cliff(const PaceList *paces, Direction direction);

typedef struct Scatter {
    double variance; /* Of the log of the speed, from one span to another. */
    double degrees;
    double persistence; /* The correlation of one span with the next. */
} Scatter;

Scatter pace_scatter(const PaceList *paces, double span_usec);
