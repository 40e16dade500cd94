/* Entries as clients see them: each with its state and its answers. */
#pragma once

#include "daemon/registry/entries.h"

/* All but the job. The facts are from `not_before_usec` or later. */
int entry_describe(Entry *entry, uint64_t not_before_usec, Mount *ret, Error *error);

/* Every entry, in the same order, and their generation. None may be locating. */
int registry_list(Registry *registry, uint64_t not_before_usec, MountListing *ret, Error *error);
