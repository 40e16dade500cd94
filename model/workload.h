/* The workload of a job or a result, and what a sweep is asked to do. */
#pragma once

#include "model/consumer.h"
#include "proto/aio.h"

/* Fills in the defaults. */
Workload workload_from_options(const WorkloadOptions *options);

WorkloadOptions workload_to_options(const Workload *workload);

/* What `top` spells out, and for the rest what `base` does. */
WorkloadOptions workload_overlay(const WorkloadOptions *base, const WorkloadOptions *top);

/* Whether the workload has every value that the options spell out. Options that name no consumer
 * match those with the aio knobs alone, so no consumer is handed another's result. */
bool workload_matches(const Workload *workload, const WorkloadOptions *options);

/* -EINVAL unless its consumer is known, and can run it with these inputs. */
int workload_check(const Workload *workload, const Inputs *inputs, Error *error);

/* Whether a result of the workload advises for any job of its consumer. */
static inline bool workload_is_for_any_job(const Workload *workload) {
    return consumer_of(workload)->jobless_name && !workload->job.digest[0];
}

/* Whether results of the workload are settings of the aio knobs. */
bool workload_has_aio(const Workload *workload);

/* The text that stored results are found by. It must never change for a workload that exists. */
enum { WORKLOAD_KEY_SIZE = 128 };
const char *workload_key(const Workload *workload, char buffer[WORKLOAD_KEY_SIZE]);
#define WORKLOAD_KEY(workload) workload_key((workload), (char[WORKLOAD_KEY_SIZE]){0})

/* Whether both have the same key. */
bool workload_equal(const Workload *a, const Workload *b);

static inline bool workload_runs_in_client(const Workload *workload) {
    return consumer_of(workload)->runs_in_client;
}

/* The digest of such a workload's job ends in this mark and its owner's uid. So each user has their
 * own results, history and checks under one name. */
#define OWNER_MARK "@"
void job_set_owner(WorkloadJob *job, uint32_t uid);
/* Returns false, and leaves `ret` alone, if the digest names nobody. */
bool job_find_owner(const WorkloadJob *job, uint32_t *ret_uid);

size_t grid_size(const Grid *grid);

/* The workload that a request stands for. -EINVAL if its parts contradict each other. */
int sweep_request_workload(const SweepRequest *request, Workload *ret, Error *error);
