/* The one path of every job: it is planned, and then run by a runner. */
#pragma once

#include "device/location.h"
#include "measure/runner/runner.h"

/* There is a location for each of the job's paths. It does no I/O. */
int job_plan(const JobSpec *job, const Location *locations, const Host *host, PlanLimits limits,
             JobPlan *ret, Error *error);

/* `world` has the job's locations and directories, its start, and where the progress goes. Fills in
 * the report's runs and last trials, and sets its failure if that is of a kind of its own. */
int job_run(const WorkerRequest *request, RunnerSetup world, Report *report, Error *error);
