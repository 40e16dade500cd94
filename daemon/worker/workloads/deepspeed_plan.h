/* Which settings a training job's sweep may try, and what the sweep needs. */
#pragma once

#include "daemon/worker/runner/plan.h"

int deepspeed_plan(const PlanInput *input, JobPlan *plan, Needs *ret, Error *error);

/* The config's present setting if the sweep can run it, and otherwise zeros. */
Aio deepspeed_plan_present(const PlanInput *input, const JobPlan *plan);

/* The deepest queue that a handle's n-th thread needs, with that setting too. */
void deepspeed_plan_depths(const JobPlan *plan, Aio present, uint32_t ret[MAX_THREADS]);
