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

static void describe_queue(const char *directory, Device *device) {
    static const char *const settings[] = {"scheduler", "nr_requests", "max_sectors_kb", "nomerges",
                                           "write_cache"};
    for (size_t i = 0; i < LENGTH(settings); i++) {
        char text[96];
        file_read_text(PATH("%s/queue/%s", directory, settings[i]), text, sizeof text);
        if (!text[0])
            continue;
        /* A list such as "[none] mq-deadline" has the setting in brackets. */
        char *bracket = strchr(text, '[');
        char *value = bracket ? bracket + 1 : text;
        value[strcspn(value, "]")] = '\0';
        text_make_name(value);
        TEXT_APPEND(device->queue, "%s%s=%s", device->queue[0] ? " " : "", settings[i], value);
    }
}

static void describe_numa_node(const char *directory, Device *device) {
    /* Where the PCI device lies depends on the driver. */
    static const char *const places[] = {"device/numa_node", "device/device/numa_node",
                                         "device/../numa_node"};
    for (size_t i = 0; i < LENGTH(places); i++) {
        uint64_t node = file_read_number(PATH("%s/%s", directory, places[i]), UINT64_MAX);
        if (node < MAX_NUMA_NODES) {
            TEXT_APPEND(device->numa_nodes, "%ju", (uintmax_t)node);
            return;
        }
    }
}

static const char *model_from_name(const char *name) {
    if (starts_with(name, "vd"))
        return "virtio disk";
    if (starts_with(name, "loop"))
        return "loop device";
    return "unknown";
}

void drive_describe(const char *directory, Device *ret) {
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
    describe_queue(directory, ret);
    describe_numa_node(directory, ret);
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
