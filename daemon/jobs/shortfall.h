/* Holds a drive against others of its kind, for when it has no history to be held against. */
#pragma once

#include "daemon/store/store.h"

/* Of the expected rate. The same share decides whether a known drive's result holds on a new one.
 */
#define LEAST_SHARE 0.85

/* `name` says where the result comes from. */
Reference reference_of(const Recommendation *result, const char *name);

/* The rate as a share of the expected one, with its interval. */
Ratio share_of(Rate rate, Rate expected);

/* Whether it lies further below than drives of one kind differ, and beyond doubt. */
bool falls_short(Rate rate, Rate expected);

/* What the device still has to reach for this workload: the rates of an imported answer, or those
 * that its answer fell short of. `ret` stays zero if there are none, or a check was accepted since.
 */
int shortfall_find_standing(Store *store, const char *device_id, const Workload *workload,
                            Reference *ret, Error *error);

/* Gives a sweep's result the warning slow_for_kind if it earns it. */
int shortfall_note(Store *store, const JobSpec *job, Recommendation *found, Error *error);
