/* Which version of a consumer's program is installed now, in each place that an answer took it
 * from. Finding out reads files, so a worker does it. */
#pragma once

#include "daemon/registry/entries.h"

/* Looks again wherever the last look began before `not_before_usec`. Returns whether any look is
 * under way; its end is announced as a change of the registry. */
bool installations_refresh(Registry *registry, uint64_t not_before_usec);

/* The same, for a call that began at this time. Calls that come close together share one look. */
static inline bool installations_refresh_for_call(Registry *registry, uint64_t begun_usec) {
    return installations_refresh(registry, less_by(begun_usec, SEC));
}

/* What the last look found in place of this result's program, or NULL if there has been none. */
const Installation *installations_find(const Registry *registry, const Result *result);

void installations_clear(Registry *registry);
