/* Holds a drive against others of its kind, for when it has no history to be held against. */
#pragma once

#include "daemon/store/store.h"

/* `name` says where the result comes from. */
Reference reference_of(const Result *result, const char *name);

/* What the device still has to reach for this workload: the rates of an imported answer, or those
 * that its answer fell short of. `ret` stays zero if there are none, or a check was accepted since.
 */
int shortfall_find_standing(Store *store, const char *device_id, const Workload *workload,
                            Reference *ret, Error *error);

/* Gives a sweep's result the warning slow_for_kind if it earns it. */
int shortfall_note(Store *store, const JobSpec *job, Result *found, Error *error);
