/* Fits the user's settings to a throwaway server, and lists the settings to choose from. */
#pragma once

#include "consumers/postgres/knobs.h"
#include "consumers/postgres/worker/live.h"

/* About what a server takes with these settings, once it has used all its buffers. */
uint64_t sizing_memory_bytes(const PgSettings *settings);

/* The settings, scaled down to what the host can spare. */
PgSettings sizing_fit(const PgSettings *settings, const Host *host);

/* Adds the warning scaled_down if the two differ. */
void sizing_warn(const PgSettings *present, const PgSettings *fitted, WarningList *warnings);

/* For a server whose buffers are too few for tables of this size, so that its reads go to the page
 * cache again and again. A scan may pin as many buffers as before, as far as that is possible. */
PgSettings sizing_miss_buffers(const PgSettings *settings, uint64_t table_bytes, size_t n_clients);

/* Replaces the list with the present setting, and those that differ from it in how queries read and
 * that the host has the memory for. */
void sizing_list_candidates(const PgSettings *present, const Host *host, SettingList *list);

/* Whether a server with io_uring would have enough descriptors left for its files. */
bool sizing_has_descriptors(const PgSettings *settings, ProcessLimits limits);
