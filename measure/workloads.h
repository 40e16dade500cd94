/* The workload of each consumer. */
#pragma once

#include "measure/runner/workload.h"

const WorkloadOps *workload_of(const Consumer *consumer);
