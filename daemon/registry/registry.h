/* The registered and configured directories, and what each lies on now, kept in memory. */
#pragma once

#include "daemon/jobs/lookup.h"
#include "daemon/store/store.h"
#include "proto/export.h"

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

struct Registry {
    const Config *config;
    Store *store;
    Lookups *lookups;
    struct event *changed; /* Made active when an entry comes, goes or changes state. */
    LIST(Entry *) entries;
    MountTable *mounts;
    int mountinfo_fd;
    struct event *mount_watch;
    char kernel[72];
    Generation generation;
    uint64_t revision; /* Grows with each change of an entry. */
};

/* registry.c */

int registry_new(const Config *config, Store *store, Lookups *lookups, struct event *changed,
                 Registry **ret, Error *error);
void registry_free(Registry *registry);

/* Call whenever the configuration has been replaced. */
int registry_configure(Registry *registry, Error *error);

/* By path, as it was given or canonical; or by name. */
Entry *registry_find(const Registry *registry, const char *key);

int registry_add(Registry *registry, const Credentials *caller, const Location *location,
                 Entry **ret, Error *error);
int registry_remove(Registry *registry, Entry *entry, Error *error);

/* locate.c */

int registry_watch_mounts(Registry *registry, Error *error);

bool registry_is_locating(const Registry *registry);

/* Looks the entry up anew. */
void entry_locate(Entry *entry);

/* Looks again for entries that were missing before `usec`. A directory can appear with no mount. */
void registry_retry_missing(Registry *registry, uint64_t usec);

/* Takes a location that was just examined as the entry's present one. */
int entry_settle(Entry *entry, const Location *location, Error *error);

/* -ENOENT if the location is only what lies underneath a mount that is not there. */
int registry_check_mounted(const Registry *registry, const Location *location, Error *error);

/* answers.c */

/* Reads a mount's facts from the kernel's memory. `known` supplies an id that only a worker can
 * find. */
void facts_read(const Registry *registry, MountEntry *mount, const Device *known, Facts *ret);

/* A present entry's facts, read again unless they are from `not_before_usec` or later. */
const Facts *entry_facts(Entry *entry, uint64_t not_before_usec);

/* Sets the status of a recommendation for the device, and its present name. */
int registry_judge(const Registry *registry, const Facts *facts, Recommendation *recommendation);

/* A stored recommendation, judged. */
int registry_recall(const Registry *registry, const Facts *facts, uint64_t run, Recommendation *ret,
                    Error *error);

/* The recommendation that a query gets, checked for staleness. -ENODATA if there is none. */
int registry_answer(const Registry *registry, const Facts *facts, const MountConfig *config,
                    const Query *query, Recommendation *ret, Error *error);

/* All but the job. */
int entry_describe(Entry *entry, uint64_t not_before_usec, Mount *ret, Error *error);

/* Every entry, in the same order, and their generation. None may be locating. */
int registry_list(Registry *registry, uint64_t not_before_usec, MountList *ret, Error *error);

/* publish.c: brings the directory of NAME.json files and the metrics up to date. Either may be
 * NULL. */
void registry_publish(Registry *registry, const char *directory, const char *metrics_file);

/* transfer.c */

/* Adds the device's answers, unless the export has them. */
int registry_export(const Registry *registry, const Facts *facts, const char *mount, Export *export,
                    Error *error);

/* To every present entry of each result's kind, or to `only`. */
int registry_import(Registry *registry, const Export *export, const Entry *only, ImportReply *reply,
                    Error *error);
