/* Holds a device's latest rates against its history. docs/method.md explains how. */
#pragma once

#include "proto/study.h"

enum { MAX_READINGS = 72 };

typedef struct Trend {
    CheckVerdict verdict;
    Ratio of_normal;
    double normal; /* Bytes a second. */
    size_t since;  /* With a bad verdict: the first slow reading. The one before it was normal. */
} Trend;

/* The readings of one direction, oldest first. The last is the one to judge. */
Trend trend_judge(const Rate *readings, size_t n);
