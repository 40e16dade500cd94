/* Directories come into the registry and leave it, and what each lies on is kept up to date as
 * mounts come and go. */
#include "daemon/registry/registry.h"

#include <fcntl.h>
#include <sys/utsname.h>

#include "base/files.h"
#include "daemon/common/log.h"

/* Each is a process. Enough that one slow drive does not hold up the others. */
enum { LOOKUPS_AT_ONCE = 4 };

/* Clients that poll for a missing drive share one look-up for this long. */
#define RETRY_USEC SEC

static void start_lookups(Registry *registry);

/* Notes the mount that the entry's path is on by the letter, and returns whether that changed. */
static bool note_mount(Entry *entry) {
    MountEntry *mount =
        mounts_covering(entry->registry->mounts, entry->location.path ?: entry->path);
    int id = mount ? mnt_fs_get_id(mount) : -1;
    dev_t number = mount ? mnt_fs_get_devno(mount) : 0;
    bool changed = id != entry->mount_id || number != entry->mount_number;
    entry->mount_id = id;
    entry->mount_number = number;
    return changed;
}

static void set_state(Entry *entry, EntryState state, const char *absence) {
    process_kill(TAKE(entry->lookup));
    text_replace(&entry->absence, absence);
    entry->state = state;
    entry->located_usec = now_usec();
    entry->facts.read_usec = 0;
    note_mount(entry);
    registry_announce_change(entry->registry);
}

/* Looks the entry up anew. */
static void entry_locate(Entry *entry) {
    set_state(entry, ENTRY_LOCATING, NULL);
    start_lookups(entry->registry);
}

int registry_check_mounted(const Registry *registry, const Location *location, Error *error) {
    if (location->awaited_mount)
        return fail(error, ENOENT,
                    "its drive is missing: fstab has a mount on %s that is not mounted, and the "
                    "directory is now a plain folder on %s",
                    location->awaited_mount, location->mount_point);
    FOR_EACH_LINKED(entry, &registry->entries) {
        const char *expected = entry->mount_point;
        if (expected && path_is_within(location->path, expected) &&
            strlen(location->mount_point) < strlen(expected))
            return fail(error, ENOENT,
                        "its drive is missing: nothing is mounted on %s, and the directory is now "
                        "a plain folder on %s; mount the drive, or run: tunectl unregister %s",
                        expected, location->mount_point, entry->path);
    }
    return 0;
}

typedef struct RegistrationWrite {
    Registration registration;
    Registry *registry;
} RegistrationWrite;

static void write_registration(Store *store, void *data) {
    store_put_registration(store, &((RegistrationWrite *)data)->registration);
}

/* registry_find() may give another entry, whose path leads to this one's through a link. */
static Entry *find_exactly(const Registry *registry, const char *path) {
    FOR_EACH_LINKED(entry, &registry->entries)
        if (streq(entry->path, path))
            return entry;
    return NULL;
}

static void on_registration_written(void *data, int result, const Error *error) {
    RegistrationWrite *write = data;
    const char *mount_point = write->registration.mount_point;
    Credentials_clear(&write->registration.owner);
    Entry *entry = find_exactly(write->registry, write->registration.path);
    if (!entry)
        return;
    bool is_removal = !mount_point[0];
    if (is_removal)
        entry->removing = false;
    if (result < 0)
        log_line(LOG_WARNING, "%s: %s", entry->path, error->message);
    else
        text_replace(&entry->mount_point, is_removal ? NULL : mount_point);

    bool is_stored = result < 0 ? entry->mount_point != NULL : !is_removal;
    if (is_stored)
        return;
    entry->registered = false;
    if (is_removal && entry->config)
        entry_locate(entry);
    registry_prune(write->registry);
}

/* Begins to store where the entry was seen; or with an empty mount point, to forget it. */
static int entry_store(Entry *entry, const char *mount_point, Error *error) {
    StoreTask task = {
        .access = STORE_WRITE, .run = write_registration, .done = on_registration_written};
    RegistrationWrite write = {.registration.has_owner = entry->registered,
                               .registry = entry->registry};
    TEXT_SET(write.registration.path, entry->path);
    TEXT_SET(write.registration.mount_point, mount_point);
    if (schema_copy(&Credentials_schema, &entry->owner, &write.registration.owner) < 0 ||
        store_thread_add(entry->registry->store, task, &write, sizeof write, error) < 0) {
        Credentials_clear(&write.registration.owner);
        return fail_memory(error);
    }
    entry->removing = !mount_point[0];
    return 0;
}

/* Takes a location that was just examined as the entry's present one, and begins to store its
 * mount point if that is new. An entry whose first registration cannot be stored goes again. */
static int entry_settle(Entry *entry, const Location *location, Error *error) {
    Location copy;
    if (schema_copy(&Location_schema, location, &copy) < 0)
        return fail_memory(error);
    Location_clear(&entry->location);
    entry->location = copy;
    set_state(entry, ENTRY_PRESENT, NULL);
    start_lookups(entry->registry);
    bool is_known = entry->mount_point && streq(entry->mount_point, location->mount_point);
    return is_known || entry->removing ? 0 : entry_store(entry, location->mount_point, error);
}

/* On the root filesystem, a configured path is far more likely a drive that has not come up. */
static int check_root(const Entry *entry, const Location *location, Error *error) {
    if (!entry->config || !location->on_root)
        return 0;
    Tristate allowed =
        entry->config->allow_root_filesystem ?: entry->registry->config->allow_root_filesystem;
    if (allowed == TRISTATE_YES)
        return 0;
    return fail(error, ENOENT,
                "its drive is missing: the directory is on the root filesystem; if that is meant, "
                "set allow_root_filesystem = yes");
}

static void on_located(void *userdata, int result, Report *report, const Error *cause) {
    const Location *location = result == 0 ? &report->location : NULL;
    Entry *entry = userdata;
    Error error = result < 0 ? *cause : (Error){0};
    entry->lookup = NULL;
    entry->hung = result == -ETIMEDOUT;
    if (result == 0)
        result = registry_check_mounted(entry->registry, location, &error);
    if (result == 0)
        result = check_root(entry, location, &error);
    if (result == 0 && entry_settle(entry, location, &error) < 0)
        log_line(LOG_WARNING, "%s: %s", entry->path, error.message);
    if (entry->state != ENTRY_PRESENT)
        set_state(entry, ENTRY_MISSING, error.message);
    start_lookups(entry->registry);
}

static void start_lookups(Registry *registry) {
    size_t running = 0;
    FOR_EACH_LINKED(entry, &registry->entries)
        running += entry->lookup != NULL;
    FOR_EACH_LINKED(entry, &registry->entries) {
        if (entry->state != ENTRY_LOCATING || entry->lookup || running >= LOOKUPS_AT_ONCE)
            continue;
        Error error;
        WorkerRequest request = {
            .task = TASK_LOOK_UP,
            .job = {.caller = entry->config ? (Credentials){0} : entry->owner,
                    .paths = {.items = &entry->path, .n = 1}},
            .tidy = true,
        };
        if (lookup_start(registry->processes, &request, on_located, entry, &entry->lookup,
                         &error) == 0)
            running++;
        else
            set_state(entry, ENTRY_MISSING, error.message);
    }
}

bool registry_is_locating(const Registry *registry) {
    FOR_EACH_LINKED(entry, &registry->entries)
        if (entry->state == ENTRY_LOCATING)
            return true;
    return false;
}

static bool was_missing_before(const Entry *entry, uint64_t usec) {
    uint64_t pause_usec = entry->hung ? HUNG_RETRY_USEC : 0;
    return entry->state == ENTRY_MISSING && entry->located_usec + pause_usec < usec;
}

void registry_retry_missing(Registry *registry, uint64_t asked_usec) {
    FOR_EACH_LINKED(entry, &registry->entries)
        if (was_missing_before(entry, less_by(asked_usec, RETRY_USEC)))
            entry_locate(entry);
}

static void on_mounts_changed(evutil_socket_t fd, short what, void *userdata) {
    (void)fd, (void)what;
    Registry *registry = userdata;
    MountTable *mounts = mounts_read(MOUNTINFO);
    if (!mounts)
        return;
    mnt_unref_table(registry->mounts);
    registry->mounts = mounts;
    FOR_EACH_LINKED(entry, &registry->entries) {
        bool moved = note_mount(entry);
        /* A missing configured path may be a link to the new mount. */
        if (moved || (entry->config && was_missing_before(entry, now_usec())))
            entry_locate(entry);
        else if (entry->state == ENTRY_PRESENT)
            entry_facts(entry, now_usec()); /* It may have been remounted read-only. */
    }
}

static int registry_watch_mounts(Registry *registry, Error *error) {
    int fd = open(MOUNTINFO, O_RDONLY | O_CLOEXEC);
    registry->mounts = mounts_read(MOUNTINFO);
    if (fd < 0 || !registry->mounts)
        return fail(error, EIO, "cannot read " MOUNTINFO "; is /proc mounted?");
    /* The file is always readable, and has an edge at each change. */
    must_watch(registry->processes->base, fd, EV_READ | EV_ET, on_mounts_changed, registry);
    return 0;
}

int registry_configure(Registry *registry, Error *error) {
    int r = 0;
    FOR_EACH_LINKED(entry, &registry->entries)
        entry->config = NULL;
    FOR_EACH(mount, registry->config->mounts) {
        Entry *entry = registry_find(registry, mount->path);
        if (!entry || entry->config)
            entry = registry_new_entry(registry, mount->path);
        if (entry)
            entry->config = mount;
        else
            r = fail_memory(error);
    }
    registry_prune(registry);
    FOR_EACH_LINKED(entry, &registry->entries) {
        entry_update_name(entry);
        if (entry->state != ENTRY_PRESENT || entry->config)
            entry_locate(entry);
    }
    return r;
}

int registry_add(Registry *registry, const Credentials *caller, const Location *location,
                 Error *error) {
    Entry *entry = registry_find(registry, location->path);
    if (entry)
        return entry_settle(entry, location, error);
    if (registry->n_entries >= registry->config->limits.mounts)
        return fail(error, EDQUOT,
                    "%u directories are registered, which is the limit (mounts); see tunectl "
                    "unregister",
                    registry->n_entries);

    entry = registry_new_entry(registry, location->path);
    if (!entry)
        return fail_memory(error);
    entry->registered = true;
    int r = schema_copy(&Credentials_schema, caller, &entry->owner) < 0 ? fail_memory(error) : 0;
    if (r == 0)
        r = entry_settle(entry, location, error);
    if (r < 0)
        entry->registered = false;
    registry_prune(registry);
    return r;
}

int entry_remove(Entry *entry, Error *error) {
    /* For a configured mount, this only forgets a drive that is gone for good. */
    bool drive_is_gone = entry->state == ENTRY_MISSING && entry->mount_point;
    if (entry->config && !drive_is_gone)
        return fail(error, ENOTSUP,
                    "%s is configured, at %s; remove it there and reload the service", entry->path,
                    entry->config->origin);
    return entry_store(entry, "", error);
}

int registry_start(Registry *registry, StoreThread *store, Processes *processes,
                   struct event *changed, Error *error) {
    *registry = (Registry){.config = processes->config,
                           .store = store,
                           .processes = processes,
                           .changed = changed,
                           .generation = store_get_generation(store->store)};
    TAILQ_INIT(&registry->entries);
    struct utsname names;
    if (uname(&names) == 0)
        TEXT_SET(registry->kernel, names.release);

    store_list_section_jobs(store->store, &registry->section_jobs);
    Registration stored = {0};
    while (store_next_registration(store->store, &stored)) {
        Entry *entry = must(registry_new_entry(registry, stored.path));
        entry->mount_point = must(strdup(stored.mount_point));
        entry->registered = stored.has_owner;
        entry->owner = stored.owner;
    }
    int r = store_end(store->store, error);
    if (r == 0)
        r = registry_watch_mounts(registry, error);
    return r < 0 ? r : registry_configure(registry, error);
}
