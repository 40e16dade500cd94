/* The workload of each profile. */
#pragma once

#include "daemon/worker/runner/workload.h"

const WorkloadOps *workload_of(const Profile *profile);
