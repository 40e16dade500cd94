/* Keeps track of what each entry lies on, as mounts come and go. */
#pragma once

#include "daemon/registry/entries.h"

int registry_watch_mounts(Registry *registry, Error *error);

bool registry_is_locating(const Registry *registry);

/* Looks the entry up anew. */
void entry_locate(Entry *entry);

/* For a call that began at that time, looks again for the entries that had been missing for a
 * while. A directory can appear with no change of the mounts. */
void registry_retry_missing(Registry *registry, uint64_t asked_usec);

/* Takes a location that was just examined as the entry's present one, and begins to store its
 * mount point if that is new. An entry whose first registration cannot be stored goes again. */
int entry_settle(Entry *entry, const Location *location, Error *error);

/* -ENOENT if the location is only what lies underneath a mount that is not there. */
int registry_check_mounted(const Registry *registry, const Location *location, Error *error);
