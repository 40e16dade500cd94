/* The registered and configured directories, and their answers. A function that changes what is
 * stored only begins the write. What it fills in is the caller's to clear, even after a failure. */
#pragma once

#include "daemon/jobs/process.h"
#include "daemon/store/store_thread.h"
#include "model/choice.h"
#include "model/export.h"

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
    TAILQ_ENTRY(Entry) link;
    Registry *registry;
    char name[NAME_SIZE];
    char *path;
    const MountConfig *config; /* NULL unless it is configured. */
    bool registered;
    bool removing;     /* Its registration is being deleted from the store. */
    Credentials owner; /* Who looks it up. Root, unless it is registered. */
    char *mount_point; /* Where it was last seen, once that is stored. Or NULL. */

    EntryState state;
    Location location; /* While present. */
    char *absence;     /* While missing: why. */
    bool hung;
    Process *lookup;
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
    Inputs place; /* Only its program_folder and its data_directory are set. */
    Program program;
    bool known, gone, hung;
    Process *lookup;
    uint64_t looked_usec;
} Installation;

struct Registry {
    const Config *config;
    StoreThread *store;
    Processes *processes;
    struct event *changed;       /* Made active when an entry comes, goes or changes. */
    TAILQ_HEAD(, Entry) entries; /* By path, so that lists are the same after a restart. */
    uint32_t n_entries;
    LIST(Installation *) installations;
    SectionJobList section_jobs;
    MountTable *mounts;
    char kernel[72];
    Generation generation;
    uint64_t revision; /* Grows with each change of an entry. */
};

/* registry.c */

int registry_start(Registry *registry, StoreThread *store, Processes *processes,
                   struct event *changed, Error *error);

/* Call whenever the configuration has been replaced. */
int registry_configure(Registry *registry, Error *error);

/* If the directory has an entry, this only notes its location. */
int registry_add(Registry *registry, const Credentials *caller, const Location *location,
                 Error *error);

/* The entry goes once the store has forgotten it. */
int entry_remove(Entry *entry, Error *error);

bool registry_is_locating(const Registry *registry);

/* For a call that began at that time, looks again for the entries that had been missing for a
 * while. A directory can appear with no change of the mounts. */
void registry_retry_missing(Registry *registry, uint64_t asked_usec);

/* -ENOENT if the location is only what lies underneath a mount that is not there. */
int registry_check_mounted(const Registry *registry, const Location *location, Error *error);

/* entries.c */

static inline bool entry_is_on(const Entry *entry, const char *device_id) {
    return entry->state == ENTRY_PRESENT && streq(entry->location.device.id, device_id);
}

/* It is neither registered nor configured yet. NULL without memory. */
Entry *registry_new_entry(Registry *registry, const char *path);

/* Call when its configuration has changed. */
void entry_update_name(Entry *entry);

/* By path, as it was given or canonical; or by name. */
Entry *registry_find(const Registry *registry, const char *key);

/* The first that is present on this device, or NULL. */
Entry *registry_find_on(const Registry *registry, const char *device_id);

/* Frees the entries that are neither registered nor configured. */
void registry_prune(Registry *registry);

void registry_announce_change(Registry *registry);

/* Reads a mount's facts from the kernel's memory. `known` gives an id that only a worker finds. */
void facts_read(const Registry *registry, MountEntry *mount, const Device *known, Facts *ret);

/* A present entry's facts, read again unless they are from `not_before_usec` or later. */
const Facts *entry_facts(Entry *entry, uint64_t not_before_usec);

/* sections.c */

static inline bool section_reads_files(const MountConfig *config) {
    return consumer_find(config->workload.consumer)->reads_files && config->job_options.n > 0;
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

/* installations.c */

/* Looks again wherever the last look began before `not_before_usec`. Returns whether any look is
 * under way; its end is announced as a change of the registry. */
bool installations_refresh(Registry *registry, uint64_t not_before_usec);

/* The same, for a call that began at this time. Calls that come close together share one look. */
static inline bool installations_refresh_for_call(Registry *registry, uint64_t begun_usec) {
    return installations_refresh(registry, less_by(begun_usec, SEC));
}

/* What the last look found in place of this result's program, or NULL if there has been none. */
Installation *installations_find(const Registry *registry, const Result *result);

/* answers.c */

/* Borrowed until the loop next runs. */
const DeviceResults *registry_results(const Registry *registry, const Facts *facts);

/* Why the drive counts as failing, or NULL. */
const char *registry_fault(const Registry *registry, const Facts *facts);

/* Offers the choice each of the device's present results. */
void registry_choose(const Registry *registry, const Facts *facts, Choice *choice);

/* Sets the status of a result for the device, and its present name. */
int registry_judge(const Registry *registry, const Facts *facts, Result *result);

/* A copy of a stored result, judged. */
int registry_recall(const Registry *registry, const Facts *facts, const Result *stored, Result *ret,
                    Error *error);

/* The result that the choice takes, judged. -ENODATA if there is none. */
int registry_answer(const Registry *registry, const Facts *facts, Choice choice, Result *ret,
                    Error *error);

/* describe.c */

/* All but the job. The facts are from `not_before_usec` or later. */
int entry_describe(Entry *entry, uint64_t not_before_usec, Mount *ret, Error *error);

/* Every entry, in the same order, and their generation. None may be locating. */
int registry_list(Registry *registry, uint64_t not_before_usec, MountListing *ret, Error *error);

/* import.c */

/* Begins to store the results: for every present entry of each one's kind, or for `only`. No other
 * write may be under way, since the reply names the ids that the runs will get. */
int registry_import(Registry *registry, const ImportRequest *request, const Entry *only,
                    ImportReply *reply, Error *error);

/* settings_watch.c */

/* `changed` is made active soon after a write to a kernel setting that answers depend on. Returns
 * the watch's descriptor, or -1 with errno if the kernel refuses. */
int settings_watch_start(struct event *changed);

/* Takes in the drives that have appeared since the last call. */
void settings_watch_add_drives(int watch_fd);
