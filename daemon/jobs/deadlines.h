/* How jobs share a timeout. schedule.c enforces it. */
#pragma once

#include "base/basics.h"

/* The time that each of `n_jobs` may measure for, if all are to end within one timeout. */
static inline uint64_t deadline_budget_usec(uint64_t timeout_usec, size_t n_jobs) {
    return timeout_usec / 2 / n_jobs;
}
