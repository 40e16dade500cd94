#include "device/drive.h"

#include "base/files.h"

#define READ(array, directory, name) \
    file_read_text(PATH("%s/%s", (directory), (name)), (array), sizeof(array))

/* The largest logical block that Linux supports. */
#define MAX_SECTOR_BYTES (64 * KIB)
/* Above any kernel's MAX_NUMNODES. */
enum { MAX_NUMA_NODES = 4096 };

bool is_identifier(const char *text) {
    static const char *const wwid_prefixes[] = {"eui.", "naa.", "uuid."};
    for (size_t i = 0; i < LENGTH(wwid_prefixes); i++)
        if (starts_with(text, wwid_prefixes[i]))
            text += strlen(wwid_prefixes[i]);
    return text[strspn(text, "0-: ")] != '\0';
}

void device_set_id(Device *device, const char *prefix, const char *text) {
    /* Results are stored under these ids, so the lengths must never change. */
    enum { LONGEST_PREFIX = 32, LONGEST_TEXT = 150, KEPT_BEFORE_HASH = 120 };
    if (strlen(text) <= LONGEST_TEXT)
        snprintf(device->id, sizeof device->id, "%.*s-%.*s", LONGEST_PREFIX, prefix, LONGEST_TEXT,
                 text);
    else
        snprintf(device->id, sizeof device->id, "%.*s-%.*s-%016jx", LONGEST_PREFIX, prefix,
                 KEPT_BEFORE_HASH, text, (uintmax_t)text_hash(text));
    text_make_name(device->id);
}

/* The serial number comes before the wwid, which the kernel changes when two drives report the
 * same one. */
static void describe_nvme(const char *directory, uint64_t nsid, Device *device) {
    READ(device->firmware, directory, "device/firmware_rev");
    READ(device->serial, directory, "device/serial");
    READ(device->wwid, directory, "wwid");
    if (is_identifier(device->serial)) {
        device_set_id(device, "nvme",
                      PATH("%s-%s-n%ju", device->model, device->serial, (uintmax_t)nsid));
        return;
    }
    /* For a drive without a wwid, the kernel makes one ("nvme.") from the serial number. */
    bool made_from_zeros = device->serial[0] && starts_with(device->wwid, "nvme.");
    if (is_identifier(device->wwid) && !made_from_zeros)
        device_set_id(device, "nvme", device->wwid);
}

static void describe_scsi(const char *directory, Device *device) {
    READ(device->firmware, directory, "device/rev");
    READ(device->wwid, directory, "device/wwid");

    /* The Unit Serial Number page has a binary header, and then text. */
    enum { HEADER_BYTES = 4 };
    AUTO_FREE char *page = NULL;
    size_t size = 0;
    int r = file_read(PATH("%s/device/vpd_pg80", directory), 4 * KIB, &page, &size);
    if (r == 0 && size > HEADER_BYTES)
        TEXT_SET(device->serial, text_trim(page + HEADER_BYTES));

    if (is_identifier(device->wwid))
        device_set_id(device, "scsi", device->wwid);
    else if (is_identifier(device->serial))
        device_set_id(device, "scsi", PATH("%s-%s", device->model, device->serial));
}

bool drive_find_paths(const char *sysfs, const char *name, glob_t *ret) {
    if (!starts_with(name, "nvme"))
        return false;
    const char *namespace = strrchr(name, 'n');
    int subsystem_length = (int)(namespace - name);
    return glob(PATH("%s/class/block/%.*sc[0-9]*%s", sysfs, subsystem_length, name, namespace), 0,
                NULL, ret) == 0;
}

void drive_find_controllers(const char *directory, glob_t *ret) {
    /* Under native multipath, `device` is the subsystem, and the controllers lie in that. */
    glob(PATH("%s/device/{,nvme[0-9],nvme[0-9][0-9],nvme[0-9][0-9][0-9]}", directory), GLOB_BRACE,
         NULL, ret);
}

void drive_read_queue(const char *directory, const char *setting, char ret[QUEUE_SETTING_SIZE]) {
    char text[QUEUE_SETTING_SIZE];
    file_read_text(PATH("%s/queue/%s", directory, setting), text, sizeof text);
    char *bracket = strchr(text, '[');
    char *value = bracket ? bracket + 1 : text;
    value[strcspn(value, "]")] = '\0';
    text_make_name(value);
    text_copy(ret, QUEUE_SETTING_SIZE, value);
}

static void note_queue_setting(Device *device, const char *name, const char *value) {
    if (value[0] && !strstr(device->queue, PATH("%s=%s", name, value)))
        TEXT_APPEND(device->queue, "%s%s=%s", device->queue[0] ? " " : "", name, value);
}

static void describe_queue(const char *sysfs, const char *directory, Device *device) {
    static const char *const settings[] = {"scheduler", "nr_requests", "max_sectors_kb", "nomerges",
                                           "write_cache"};
    char value[QUEUE_SETTING_SIZE];
    for (size_t i = 0; i < LENGTH(settings); i++) {
        drive_read_queue(directory, settings[i], value);
        note_queue_setting(device, settings[i], value);
    }

    /* Results go stale when this text changes. So it says nothing of paths without a scheduler,
     * which is the kernel's default, and stays the same when such a path comes or goes. */
    CLEANUP(globfree) glob_t paths = {0};
    drive_find_paths(sysfs, device->name, &paths);
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        drive_read_queue(paths.gl_pathv[i], "scheduler", value);
        if (!streq(value, "none"))
            note_queue_setting(device, "path_scheduler", value);
    }
}

static void mark_numa_node(const char *directory, bool used[MAX_NUMA_NODES]) {
    /* Where the PCI device lies depends on the driver. */
    static const char *const places[] = {"device/numa_node", "device/device/numa_node",
                                         "device/../numa_node"};
    for (size_t i = 0; i < LENGTH(places); i++) {
        uint64_t node = file_read_number(PATH("%s/%s", directory, places[i]), UINT64_MAX);
        if (node < MAX_NUMA_NODES) {
            used[node] = true;
            return;
        }
    }
}

void drives_locate(const char *sysfs, const StringList *directories, Device *device) {
    bool used[MAX_NUMA_NODES] = {0};
    FOR_EACH(directory, *directories) {
        CLEANUP(globfree) glob_t paths = {0};
        if (!drive_find_paths(sysfs, path_last_name(*directory), &paths))
            mark_numa_node(*directory, used);
        for (size_t i = 0; i < paths.gl_pathc; i++)
            mark_numa_node(paths.gl_pathv[i], used);
    }
    for (size_t node = 0; node < MAX_NUMA_NODES; node++)
        if (used[node])
            TEXT_APPEND(device->numa_nodes, "%s%zu", device->numa_nodes[0] ? ", " : "", node);
}

static const char *model_from_name(const char *name) {
    if (starts_with(name, "vd"))
        return "virtio disk";
    if (starts_with(name, "loop"))
        return "loop device";
    return "unknown";
}

void drive_describe(const char *sysfs, const char *directory, Device *ret) {
    *ret = (Device){0};
    drive_measure(directory, ret);
    READ(ret->model, directory, "device/model");
    uint64_t nsid = file_read_number(PATH("%s/nsid", directory), 0);
    if (nsid > 0 || starts_with(ret->name, "nvme"))
        describe_nvme(directory, nsid, ret);
    else
        describe_scsi(directory, ret);
    if (!ret->model[0])
        TEXT_SET(ret->model, model_from_name(ret->name));
    describe_queue(sysfs, directory, ret);
}

void drive_measure(const char *directory, Device *device) {
    TEXT_SET(device->name, path_last_name(directory));

    uint64_t sectors = file_read_number(PATH("%s/size", directory), 0);
    bool size_fits = sectors < INT64_MAX / SYSFS_SECTOR_BYTES;
    device->size_bytes = size_fits ? sectors * SYSFS_SECTOR_BYTES : 0;

    uint64_t sector_size = file_read_number(PATH("%s/queue/logical_block_size", directory), 0);
    bool is_possible = sector_size >= SYSFS_SECTOR_BYTES && sector_size <= MAX_SECTOR_BYTES &&
                       powerof2(sector_size);
    device->sector_size = is_possible ? (uint32_t)sector_size : 0;
}
