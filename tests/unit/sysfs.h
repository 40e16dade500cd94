/* A made-up sysfs. */
#pragma once

#include "base/text.h"
#include "device/device.h"
#include "tests/unit/unit.h"

static inline void link_to(const char *sys, const char *name, const char *block) {
    assert_ok(directory_make(dirname((char *)PATH("%s/%s", sys, name)), 0755));
    assert_int_equal(symlink(PATH("%s/devices/%s", sys, block), PATH("%s/%s", sys, name)), 0);
}

/* `block` is "sda" or "sda/sda1". Attributes come as "name=value", up to a NULL. */
static inline void add_block(const char *sys, const char *block, const char *number,
                             const char *const *attributes) {
    put(sys, PATH("devices/%s/size", block), "2097152\n");
    put(sys,
        PATH("devices/%s/%s", block, strchr(block, '/') ? "partition" : "queue/logical_block_size"),
        "512\n");
    link_to(sys, PATH("dev/block/%s", number), block);
    link_to(sys, PATH("class/block/%s", strchr(block, '/') ? strchr(block, '/') + 1 : block),
            block);
    for (; *attributes; attributes++)
        put(sys, PATH("devices/%s/%.*s", block, (int)strcspn(*attributes, "="), *attributes),
            strchr(*attributes, '=') + 1);
}
#define BLOCK(sys, block, number, ...) \
    add_block((sys), (block), (number), (const char *[]){__VA_ARGS__, NULL})

static inline void add_nvme(const char *sys, const char *name, const char *number,
                            const char *serial) {
    BLOCK(sys, name, number, "nsid=1\n", "device/model=Fast 9000      \n",
          PATH("device/serial=%s     \n", serial), "device/firmware_rev=1.0  \n",
          PATH("wwid=eui.%s\n", number), "queue/scheduler=[none] mq-deadline\n");
}

static inline Device describe(const char *sys, const char *mountinfo, const char *path) {
    put(sys, "mountinfo", mountinfo);
    AUTO_MOUNTS MountTable *table = mounts_read(PATH("%s/mountinfo", sys));
    Device device;
    device_describe(sys, table, mounts_covering(table, path), &device, &(Counters){0});
    return device;
}

static inline Device on(const char *sys, const char *number) {
    return describe(sys, PATH("9 1 %s / /mnt rw - ext4 /dev/x rw\n", number), "/mnt");
}
