/* Decides which job runs next. */
#pragma once

#include "daemon/jobs/queue.h"

/* Starts or fails at most one job, and tells the others why they wait. */
void schedule(Queue *queue);
