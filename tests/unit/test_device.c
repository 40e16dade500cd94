/* Device identity, on a made-up sysfs; and what makes a result stale. */
#include "base/text.h"
#include "daemon/device/health.h"
#include "daemon/registry/stale.h"
#include "tests/unit/unit.h"

static void link_to(const char *sys, const char *name, const char *block) {
    assert_ok(directory_make(dirname((char *)PATH("%s/%s", sys, name)), 0755));
    assert_int_equal(symlink(PATH("%s/devices/%s", sys, block), PATH("%s/%s", sys, name)), 0);
}

/* `block` is "sda" or "sda/sda1". Attributes come as "name=value", up to a NULL. */
static void add_block(const char *sys, const char *block, const char *number,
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

static void add_nvme(const char *sys, const char *name, const char *number, const char *serial) {
    BLOCK(sys, name, number, "nsid=1\n", "device/model=Fast 9000      \n",
          PATH("device/serial=%s     \n", serial), "device/firmware_rev=1.0  \n",
          PATH("wwid=eui.%s\n", number), "queue/scheduler=[none] mq-deadline\n");
}

static Device describe(const char *sys, const char *mountinfo, const char *path) {
    put(sys, "mountinfo", mountinfo);
    AUTO_MOUNTS MountTable *table = mounts_read(PATH("%s/mountinfo", sys));
    Device device;
    device_describe(sys, table, mounts_covering(table, path), &device, &(Counters){0});
    return device;
}

static Device on(const char *sys, const char *number) {
    return describe(sys, PATH("9 1 %s / /mnt rw - ext4 /dev/x rw\n", number), "/mnt");
}

TEST(nvme_is_known_by_model_serial_and_namespace) {
    FOLDER(sys);
    add_nvme(sys, "nvme0n1", "259:0", "AAA");
    BLOCK(sys, "nvme0n1/nvme0n1p1", "259:1", "start=2048");
    Device whole = on(sys, "259:0"), part = on(sys, "259:1");
    assert_string_equal(whole.id, "nvme-Fast_9000-AAA-n1");
    assert_string_equal(whole.queue, "scheduler=none");
    assert_int_equal(whole.size_bytes, GIB);
    assert_true(schema_equal(&Device_schema, &whole, &part));
}

static Device stack_of(const char *first, const char *second, const char *number) {
    FOLDER(sys);
    add_nvme(sys, "nvme0n1", "259:0", first);
    add_nvme(sys, "nvme1n1", "259:1", second);
    BLOCK(sys, "md0", "9:0", "md/level=raid0\n", "md/chunk_size=524288\n", "md/uuid=11-22\n");
    BLOCK(sys, "dm-0", "254:0", "dm/uuid=CRYPT-LUKS2-33\n");
    BLOCK(sys, "dm-1", "254:1", "dm/uuid=LVM-44\n");
    link_to(sys, "devices/md0/slaves/nvme0n1", "nvme0n1");
    link_to(sys, "devices/md0/slaves/nvme1n1", "nvme1n1");
    link_to(sys, "devices/dm-0/slaves/md0", "md0");
    link_to(sys, "devices/dm-1/slaves/dm-0", "dm-0");
    return on(sys, number);
}

TEST(stacks_are_the_same_whatever_the_kernel_names) {
    Device array = stack_of("AAA", "BBB", "9:0"), swapped = stack_of("BBB", "AAA", "9:0"),
           volume = stack_of("AAA", "BBB", "254:1");
    assert_true(schema_equal(&Device_schema, &array, &swapped));
    assert_string_equal(array.id, "md-11-22");
    assert_string_equal(volume.id, "dm-LVM-44");
    assert_string_equal(volume.layout, "lvm on crypt on raid0 of 2 by 512 KiB");
    assert_string_equal(volume.members, "nvme-Fast_9000-AAA-n1, nvme-Fast_9000-BBB-n1");
}

TEST(btrfs_bind_mounts_and_overlays_lead_to_their_drives) {
    static const char mounts[] =
        "1 0 0:30 / / rw - overlay overlay rw,upperdir=/var/lib/docker/u\n"
        "2 1 259:0 / /mnt/my\\040disk rw - xfs /dev/nvme0n1 rw\n"
        "3 1 259:0 /sub /bound rw - xfs /dev/nvme0n1 rw\n"
        "4 1 0:31 / /merged rw - overlay overlay rw,lowerdir=/l,upperdir=/bound/u\n"
        "5 1 0:32 / /pool rw - btrfs /dev/sda rw\n";
    FOLDER(sys);
    add_nvme(sys, "nvme0n1", "259:0", "AAA");
    BLOCK(sys, "sda", "8:0", "device/model=Spin\n", "device/wwid=naa.5000\n");
    const char *const paths[] = {"/mnt/my disk/x", "/bound", "/merged"};
    for (size_t i = 0; i < LENGTH(paths); i++)
        assert_true(streq(describe(sys, mounts, paths[i]).id, "nvme-Fast_9000-AAA-n1"));
    assert_true(streq(describe(sys, mounts, "/").id, ""));
    assert_true(streq(describe(sys, mounts, "/pool").id, "scsi-naa.5000"));

    link_to(sys, "fs/btrfs/f00d/devices/sda", "sda");
    link_to(sys, "fs/btrfs/f00d/devices/nvme0n1", "nvme0n1");
    Device pool = describe(sys, mounts, "/pool");
    assert_string_equal(pool.id, "btrfs-f00d");
    assert_string_equal(pool.model, "Fast 9000, Spin");
}

TEST(an_absurd_attribute_loses_only_itself) {
    FOLDER(sys);
    BLOCK(sys, "nvme0n1", "259:0", "nsid=1", "device/serial=AAA", "device/model=M",
          "queue/logical_block_size=777", "size=99999999999999999999999", "device/numa_node=-1");
    Device device = on(sys, "259:0");
    assert_string_equal(device.id, "nvme-M-AAA-n1");
    assert_true(!device.sector_size && !device.size_bytes && !device.numa_nodes[0] &&
                !device.firmware[0]);
}

static void expect_health(const char *sys, bool active, const char *codes) {
    SCOPED(Findings) findings = {0};
    char found[128] = "";
    health_check(sys, &(Location){.device.name = "nvme0n1"}, active, &findings);
    FOR_EACH(finding, findings.findings)
        TEXT_APPEND(found, "%s ", finding->code);
    assert_string_equal(found, codes);
}

TEST(a_slow_link_and_a_hot_drive_are_found_with_or_without_multipath) {
    for (int multipath = 0; multipath < 2; multipath++) {
        FOLDER(sys);
        add_nvme(sys, "nvme0n1", "259:0", "AAA");
        const char *controller =
            PATH("%s/devices/nvme0n1/device%s", sys, multipath ? "/nvme3" : "");
        put(controller, "device/max_link_speed", "16.0 GT/s PCIe\n");
        put(controller, "device/current_link_speed", "16.0 GT/s PCIe\n");
        put(controller, "device/max_link_width", "4\n");
        put(controller, "device/current_link_width", "4\n");
        put(controller, "hwmon2/temp1_max", "76850\n");
        put(controller, "hwmon2/temp1_input", "72850\n");
        expect_health(sys, true, "");
        put(controller, "hwmon2/temp1_input", "80850\n");
        put(controller, "device/current_link_width", "2\n");
        expect_health(sys, true, "pcie_link hot ");
        put(controller, "device/current_link_width", "4\n");
        put(controller, "device/current_link_speed", "8.0 GT/s PCIe\n");
        expect_health(sys, false, "pcie_link ");
    }
}

static const Device measured = {.firmware = "1.0",
                                .members = "a, b",
                                .filesystem = "xfs",
                                .queue = "scheduler=none",
                                .sector_size = 512};

static void expect_reason(Present present, const char *reason) {
    SCOPED(Recommendation) result = {.measured_at = 1000,
                                     .kernel = "6.1.0-18",
                                     .device = measured,
                                     .aio = DEEPSPEED_DEFAULTS,
                                     .workload = {.engine = ENGINE_LIBAIO, .ranks = 8}};
    assert_ok(stale_check(&result, &present));
    assert_int_equal(result.status, reason ? STATUS_STALE : STATUS_FRESH);
    assert_int_equal(result.stale_reasons.n, reason != NULL);
    if (reason)
        assert_contains(result.stale_reasons.items[0], reason);
}

TEST(each_change_makes_a_result_stale_with_its_reason) {
    expect_reason((Present){&measured, "6.1.0-25", 640, 1060, MINUTE}, NULL);
    expect_reason((Present){&(Device){.size_bytes = 0}, "", 0, 1, MINUTE}, NULL);
    expect_reason((Present){&(Device){.firmware = "2.0"}, ""},
                  "firmware changed from \"1.0\" to \"2.0\"");
    expect_reason((Present){&(Device){.members = "a, c"}, ""}, "members");
    expect_reason((Present){&(Device){.sector_size = 4096}, ""}, "sector size");
    expect_reason((Present){&(Device){.filesystem = "ext4"}, ""}, "filesystem");
    expect_reason((Present){&(Device){.queue = "scheduler=bfq"}, ""}, "queue settings");
    expect_reason((Present){&measured, "6.12.0"}, "kernel series");
    expect_reason((Present){&measured, "", .aio_max_nr = 639}, "fs.aio-max-nr");
    expect_reason((Present){&measured, "", .time = 1061, .max_age_usec = MINUTE}, "max_age");
}

RUN_TESTS(T(nvme_is_known_by_model_serial_and_namespace),
          T(stacks_are_the_same_whatever_the_kernel_names),
          T(btrfs_bind_mounts_and_overlays_lead_to_their_drives),
          T(an_absurd_attribute_loses_only_itself),
          T(a_slow_link_and_a_hot_drive_are_found_with_or_without_multipath),
          T(each_change_makes_a_result_stale_with_its_reason))
