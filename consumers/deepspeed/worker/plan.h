/* Which settings a training job's sweep may try, and what the sweep needs. */
#pragma once

#include "measure/runner/plan.h"

int deepspeed_plan(const PlanInput *input, JobPlan *plan, Needs *ret, Error *error);

/* Whether a default search considers this candidate. */
bool deepspeed_is_shortlisted(Setting setting);

/* How many of the plan's candidates are. With none, a search considers them all. */
uint32_t deepspeed_count_shortlisted(const JobPlan *plan);

/* The config's present setting if the sweep can run it, and otherwise zeros. */
Aio deepspeed_plan_present(const PlanInput *input, const JobPlan *plan);

/* The deepest queue that a handle's n-th thread needs, with that setting too. Returns their sum. */
uint64_t deepspeed_plan_depths(const JobPlan *plan, Aio present, uint32_t ret[MAX_THREADS]);
