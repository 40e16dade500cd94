/* The registered and configured directories, as they are kept in memory. */
#pragma once

#include "daemon/jobs/lookup.h"
#include "daemon/store/store_thread.h"

typedef struct Registry Registry;

typedef enum EntryState { ENTRY_LOCATING, ENTRY_PRESENT, ENTRY_MISSING } EntryState;

/* What an answer is held against. */
typedef struct Facts {
    Device device;
    uint64_t aio_max_nr;
    bool read_only;
    uint64_t read_usec;
} Facts;

typedef struct Entry {
    Registry *registry;
    char name[NAME_SIZE];
    char *path;
    const MountConfig *config; /* NULL unless it is configured. */
    bool registered;
    bool removing;     /* Its registration is being deleted from the store. */
    Credentials owner; /* Who looks it up. Root, unless it is registered. */
    char *mount_point; /* Where it was last seen, or NULL. */

    EntryState state;
    Location location; /* While present. */
    char *absence;     /* While missing: why. */
    bool hung;
    Lookup *lookup;
    uint64_t located_usec;
    int mount_id;
    dev_t mount_number;
    Facts facts;
} Entry;

/* Each look at a hung drive leaves a process stuck. */
#define HUNG_RETRY_USEC (10 * MINUTE)

/* A place that a stored answer took its consumer's program from, and what is there now. */
typedef struct Installation {
    Registry *registry;
    const Consumer *consumer;
    char folder[FOLDER_SIZE]; /* Empty for the usual places. */
    uint32_t major;           /* 0 if it is not known. */
    bool gone, hung;
    Lookup *lookup;
    uint64_t looked_usec;
} Installation;

struct Registry {
    const Config *config;
    StoreThread *store;
    Lookups *lookups;
    struct event *changed; /* Made active when an entry comes, goes or changes. */
    LIST(Entry *) entries;
    LIST(Installation *) installations;
    SectionJobList section_jobs;
    MountTable *mounts;
    int mountinfo_fd;
    struct event *mount_watch;
    char kernel[72];
    Generation generation;
    uint64_t revision; /* Grows with each change of an entry. */
};

/* It is neither registered nor configured yet. NULL without memory. */
Entry *registry_new_entry(Registry *registry, const char *path);
void entry_free(Entry *entry);

/* Call when its configuration has changed. */
void entry_update_name(Entry *entry);

/* By path, as it was given or canonical; or by name. */
Entry *registry_find(const Registry *registry, const char *key);

/* Frees the entries that are neither registered nor configured. It also sorts the rest, so that
 * lists are the same after a restart. */
void registry_prune(Registry *registry);

void registry_announce_change(Registry *registry);

/* Reads a mount's facts from the kernel's memory. `known` gives an id that only a worker finds. */
void facts_read(const Registry *registry, MountEntry *mount, const Device *known, Facts *ret);

/* A present entry's facts, read again unless they are from `not_before_usec` or later. */
const Facts *entry_facts(Entry *entry, uint64_t not_before_usec);
