/* Keeps track of what each entry lies on, as mounts come and go. */
#include <fcntl.h>

#include "base/files.h"
#include "base/text.h"
#include "daemon/common/log.h"
#include "daemon/registry/registry.h"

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

int registry_check_mounted(const Registry *registry, const Location *location, Error *error) {
    if (location->awaited_mount)
        return fail(error, ENOENT,
                    "its drive is missing: fstab has a mount on %s that is not mounted, and the "
                    "directory is now a plain folder on %s",
                    location->awaited_mount, location->mount_point);
    FOR_EACH(item, registry->entries) {
        const char *expected = (*item)->mount_point;
        if (expected && path_is_within(location->path, expected) &&
            strlen(location->mount_point) < strlen(expected))
            return fail(error, ENOENT,
                        "its drive is missing: nothing is mounted on %s, and the directory is now "
                        "a plain folder on %s; mount the drive, or run: tunectl unregister %s",
                        expected, location->mount_point, (*item)->path);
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
    FOR_EACH(item, registry->entries)
        if (streq((*item)->path, path))
            return *item;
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

int entry_store(Entry *entry, const char *mount_point, Error *error) {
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

int entry_settle(Entry *entry, const Location *location, Error *error) {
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
    FOR_EACH(item, registry->entries)
        running += (*item)->lookup != NULL;
    FOR_EACH(item, registry->entries) {
        Entry *entry = *item;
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
    FOR_EACH(item, registry->entries)
        if ((*item)->state == ENTRY_LOCATING)
            return true;
    return false;
}

void entry_locate(Entry *entry) {
    set_state(entry, ENTRY_LOCATING, NULL);
    start_lookups(entry->registry);
}

static bool was_missing_before(const Entry *entry, uint64_t usec) {
    uint64_t pause_usec = entry->hung ? HUNG_RETRY_USEC : 0;
    return entry->state == ENTRY_MISSING && entry->located_usec + pause_usec < usec;
}

void registry_retry_missing(Registry *registry, uint64_t asked_usec) {
    FOR_EACH(item, registry->entries)
        if (was_missing_before(*item, less_by(asked_usec, RETRY_USEC)))
            entry_locate(*item);
}

static void on_mounts_changed(evutil_socket_t fd, short what, void *userdata) {
    (void)fd, (void)what;
    Registry *registry = userdata;
    MountTable *mounts = mounts_read(MOUNTINFO);
    if (!mounts)
        return;
    mnt_unref_table(registry->mounts);
    registry->mounts = mounts;
    FOR_EACH(item, registry->entries) {
        Entry *entry = *item;
        bool moved = note_mount(entry);
        /* A missing configured path may be a link to the new mount. */
        if (moved || (entry->config && was_missing_before(entry, now_usec())))
            entry_locate(entry);
        else if (entry->state == ENTRY_PRESENT)
            entry_facts(entry, now_usec()); /* It may have been remounted read-only. */
    }
}

int registry_watch_mounts(Registry *registry, Error *error) {
    int fd = open(MOUNTINFO, O_RDONLY | O_CLOEXEC);
    registry->mounts = mounts_read(MOUNTINFO);
    if (fd < 0 || !registry->mounts)
        return fail(error, EIO, "cannot read " MOUNTINFO "; is /proc mounted?");
    /* The file is always readable, and has an edge at each change. */
    must_watch(registry->processes->base, fd, EV_READ | EV_ET, on_mounts_changed, registry);
    return 0;
}
