/* What the [mount] sections ask for. A section may name its job's files, which the daemon
 * never reads. A caller describes the job, and that holds for as long as the section names the same
 * files. */
#pragma once

#include "daemon/registry/entries.h"

static inline bool section_reads_files(const MountConfig *config) {
    return consumer_find(config->workload.consumer)->reads_files;
}

/* Zeros for NULL. */
Section registry_section(const Registry *registry, const MountConfig *config);

/* Of the configured mounts on the device: the one that `key` names or lies in, else the first. NULL
 * if there is none. */
const MountConfig *registry_find_config(const Registry *registry, const char *device_id,
                                        const char *key);

/* Begins to store that this is the section's job, unless that is known already. */
int registry_describe_job(Registry *registry, const MountConfig *config, const Inputs *inputs,
                          Error *error);
