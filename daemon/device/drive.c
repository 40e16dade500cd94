#include "daemon/device/drive.h"

#include <stdio.h>

#include "base/files.h"
#include "base/text.h"

#define READ(array, directory, name) \
    file_read_text(PATH("%s/%s", (directory), (name)), (array), sizeof(array))

void device_set_id(Device *device, const char *prefix, const char *text) {
    if (strlen(text) <= 150)
        snprintf(device->id, sizeof device->id, "%.32s-%.150s", prefix, text);
    else
        snprintf(device->id, sizeof device->id, "%.32s-%.120s-%016jx", prefix, text,
                 (uintmax_t)text_hash(text));
    text_make_name(device->id);
}

/* The wwid is no part of the id: it changes when two drives report the same one. */
static void describe_nvme(const char *directory, uint64_t namespace, Device *device) {
    READ(device->firmware, directory, "device/firmware_rev");
    READ(device->serial, directory, "device/serial");
    READ(device->wwid, directory, "wwid");
    if (device->serial[0])
        device_set_id(device, "nvme",
                      PATH("%s-%s-n%ju", device->model, device->serial, (uintmax_t) namespace));
    else if (device->wwid[0])
        device_set_id(device, "nvme", device->wwid);
}

static void describe_other(const char *directory, Device *device) {
    READ(device->firmware, directory, "device/rev");
    READ(device->wwid, directory, "device/wwid");

    /* The SCSI serial number page: four bytes of header, then text. */
    AUTO_FREE char *page = NULL;
    size_t size = 0;
    if (file_read(PATH("%s/device/vpd_pg80", directory), 4096, &page, &size) == 0 && size > 4)
        TEXT_SET(device->serial, text_trim(page + 4));

    if (device->wwid[0])
        device_set_id(device, "scsi", device->wwid);
    else if (device->serial[0])
        device_set_id(device, "scsi", PATH("%s-%s", device->model, device->serial));
}

static void describe_queue(const char *directory, Device *device) {
    static const char *const settings[] = {"scheduler", "nr_requests", "max_sectors_kb", "nomerges",
                                           "write_cache"};
    for (size_t i = 0; i < LENGTH(settings); i++) {
        char text[96];
        if (file_read_text(PATH("%s/queue/%s", directory, settings[i]), text, sizeof text) < 0 ||
            !text[0])
            continue;
        /* Of "[none] mq-deadline", only the choice. */
        char *value = strchr(text, '[') ? strchr(text, '[') + 1 : text;
        value[strcspn(value, "]")] = '\0';
        text_make_name(value);
        TEXT_APPEND(device->queue, "%s%s=%s", device->queue[0] ? " " : "", settings[i], value);
    }
}

void drive_describe(const char *directory, Device *ret) {
    *ret = (Device){0};
    drive_measure(directory, ret);
    READ(ret->model, directory, "device/model");
    uint64_t namespace = file_read_number(PATH("%s/nsid", directory), 0);
    if (namespace > 0 || starts_with(ret->name, "nvme"))
        describe_nvme(directory, namespace, ret);
    else
        describe_other(directory, ret);
    if (!ret->model[0])
        TEXT_SET(ret->model, starts_with(ret->name, "vd")     ? "virtio disk"
                             : starts_with(ret->name, "loop") ? "loop device"
                                                              : "unknown");
    describe_queue(directory, ret);

    static const char *const places[] = {"device/numa_node", "device/device/numa_node",
                                         "device/../numa_node"};
    for (size_t i = 0; i < LENGTH(places) && !ret->numa_nodes[0]; i++) {
        uint64_t node = file_read_number(PATH("%s/%s", directory, places[i]), UINT64_MAX);
        if (node < 4096)
            TEXT_APPEND(ret->numa_nodes, "%ju", (uintmax_t)node);
    }
}

void drive_measure(const char *directory, Device *device) {
    TEXT_SET(device->name, strrchr(directory, '/') + 1);
    uint64_t sectors = file_read_number(PATH("%s/size", directory), 0);
    uint64_t sector_size = file_read_number(PATH("%s/queue/logical_block_size", directory), 0);
    device->size_bytes = sectors < INT64_MAX / 512 ? sectors * 512 : 0;
    device->sector_size = sector_size >= 512 && sector_size <= 64 * KIB && powerof2(sector_size)
                              ? (uint32_t)sector_size
                              : 0;
}
