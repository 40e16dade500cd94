/* Points whose trials stand for whole transfers, so that settings can be held against each other.
 */
#pragma once

#include "consumers/transfer/worker/trials.h"
#include "measure/strategies/points.h"

typedef struct Contest {
    TransferShape shape;
    const Workload *workload;
    PointWork work; /* Moves the bytes. */
} Contest;

/* Deep queues need long trials, so the write budget allows them fewer rounds. */
unsigned contest_rounds(const Contest *contest, PointList points, const Runner *runner);

/* Keeps each trial within a transfer, and rates it as a whole one. A short trial spends much of its
 * time on filling the queue, which would count against the deeper setting. */
PointWork contest_work(Contest *contest);
