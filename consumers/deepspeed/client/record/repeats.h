/* Finds the step in a rank's transfers. Pauses do not mark its end, but from the second step on,
 * each moves the same files. */
#pragma once

#include "consumers/deepspeed/client/record/log.h"

/* The last run of steps that were alike. */
typedef struct Repeats {
    uint32_t steps;    /* 0 if no step has come twice in a row. */
    size_t first, end; /* The transfers of the last of them. */
    uint64_t usec;     /* Its length. */
    bool is_enough;    /* Watching for longer would show nothing new. */
} Repeats;

Repeats repeats_find(const RankLog *log);
