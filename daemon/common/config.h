/* The configuration. etc/aiotune.conf documents each key. */
#pragma once

#include "model/mount.h"

typedef struct Budget {
    uint64_t time_usec, max_write_bytes;
} Budget;

typedef struct MountConfig {
    char name[NAME_SIZE];
    char *path;
    WorkloadOptions workload;
    Budget budget;
    Tristate allow_root_filesystem;
    StringList job_options; /* Its consumer's own keys, as options of tunectl sweep. */
    char *consumer;         /* It is in `workload` too, once the file is read. */
    Inputs inputs;          /* What those options say, unless they name files. */
    char *origin;           /* "FILE:LINE" of its section. */
    char *seed;             /* An export, which tunectl autotune reads. May be NULL. */
} MountConfig;

typedef struct Limits {
    uint64_t request_size, request_depth, unread_replies, client_memory;
    uint64_t connections, connections_per_user;
    uint64_t queued_jobs, queued_jobs_per_user, attempts, job_grace_usec;
    uint64_t lookups_per_user, lookup_timeout_usec, store_timeout_usec;
    uint64_t mounts, holds, reserve_percent;
} Limits;

typedef struct Config {
    char *group, *publish_directory, *metrics_file;
    uint64_t max_age_usec, keep_trials;
    Budget budget;

    Tristate allow_root_filesystem;
    uint64_t daily_write_bytes, idle_bytes_per_second, idle_wait_usec;

    Limits limits;
    LIST(MountConfig) mounts;

    gid_t group_id;      /* (gid_t)-1 if there is no such group. */
    StringList warnings; /* Of what was accepted, but is probably a mistake. */
} Config;

/* Reads `path`, then path.d/NAME.conf in order. An error names the file, the line and the key. */
int config_load(const char *path, bool must_exist, Config *ret, Error *error);
void config_clear(Config *config);

const MountConfig *config_find_mount(const Config *config, const char *name);

/* config_keys.c */

void config_set_defaults(Config *config);

/* The section's name as the table of keys spells it, or NULL if there is no such section. */
const char *config_find_section(const char *name);

/* Sets a key of `section` in `config`, or in `mount` for a [mount] section. `value` is all that
 * follows the "=". Returns 1, with the warning in `error`, for a value that is taken but is
 * probably not what was meant. */
int config_set_key(Config *config, MountConfig *mount, const char *section, const char *name,
                   const char *value, Error *error);
