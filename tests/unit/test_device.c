/* Device identity, on a made-up sysfs; and what makes a result stale. */
#include "model/export.h"
#include "model/stale.h"
#include "tests/unit/sysfs.h"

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

TEST(an_array_is_the_same_only_on_the_same_identified_drives) {
    Device array = stack_of("AAA", "BBB", "9:0");
    Device swapped = stack_of("BBB", "AAA", "9:0");
    Device other = stack_of("AAA", "CCC", "9:0");
    Device layered = stack_of("AAA", "BBB", "254:1");
    assert_true(device_is_same_array(&array, &swapped));
    assert_false(device_is_same_array(&array, &other));
    assert_false(device_is_same_array(&array, &layered));

    FOLDER(sys);
    BLOCK(sys, "vda", "252:0", "ro=0");
    BLOCK(sys, "md0", "9:0", "md/level=raid0\n", "md/uuid=12ab\n");
    link_to(sys, "devices/md0/slaves/vda", "vda");
    Device unnamed = on(sys, "9:0");
    assert_false(device_is_same_array(&unnamed, &unnamed));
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

TEST(an_overlay_with_a_relative_upper_layer_is_on_no_known_drive) {
    FOLDER(sys);
    add_nvme(sys, "nvme0n1", "259:0", "AAA");
    Device device = describe(sys,
                             "1 0 259:0 / / rw - xfs /dev/nvme0n1 rw\n"
                             "2 1 0:31 / /merged rw - overlay overlay rw,lowerdir=l,upperdir=u\n",
                             "/merged");
    assert_string_equal(device.id, "");
}

TEST(a_mount_is_read_only_by_its_own_options_or_its_filesystems) {
    FOLDER(folder);
    put(folder, "mountinfo",
        "1 0 8:0 / /writable rw - ext4 /dev/sda rw,errors=remount-ro\n"
        "2 0 8:0 / /bound ro - ext4 /dev/sda rw\n"
        "3 0 8:1 / /remounted rw - ext4 /dev/sdb ro\n"
        "4 0 8:2 / /aborted rw - ext4 /dev/sdc rw,emergency_ro\n");
    AUTO_MOUNTS MountTable *table = mounts_read(PATH("%s/mountinfo", folder));
    for (int id = 1; id <= 4; id++)
        check(mounts_is_read_only(mounts_by_id(table, id)) == (id > 1), "mount %d", id);
}

TEST(only_a_read_only_view_of_a_system_folder_counts_as_protected) {
    FOLDER(folder);
    put(folder, "mountinfo",
        "1 0 8:0 /usr /usr ro - ext4 /dev/sda rw\n"
        "2 1 8:1 / /usr/local/pgsql/data ro - xfs /dev/sdb rw\n"
        "3 1 8:0 /usr/allowed /usr/allowed rw - ext4 /dev/sda rw\n"
        "4 1 8:2 / /usr/failed ro - ext4 /dev/sdc rw,emergency_ro\n"
        "5 0 8:3 / /boot ro - ext4 /dev/sdd ro\n"
        "6 0 8:0 /data /usr2 ro - ext4 /dev/sda rw\n");
    AUTO_MOUNTS MountTable *table = mounts_read(PATH("%s/mountinfo", folder));
    for (int id = 1; id <= 6; id++)
        check(mounts_is_protected(mounts_by_id(table, id)) == (id <= 2), "mount %d", id);
}

TEST(zeros_are_no_identity) {
    FOLDER(sys);
    add_nvme(sys, "nvme0n1", "259:0", "00000000");
    BLOCK(sys, "nvme1n1", "259:1", "device/serial=000", "wwid=nvme.1b36-303030-4d-00000001");
    BLOCK(sys, "sda", "8:0", "device/wwid=naa.0000000000000000\n");
    BLOCK(sys, "md0", "9:0", "md/level=raid0\n", "md/uuid=00000000-0000-0000-0000-000000000000\n");
    link_to(sys, "devices/md0/slaves/sda", "sda");
    const char *const cases[][2] = {
        {"259:0", "nvme-eui.259_0"}, {"259:1", ""}, {"8:0", ""}, {"9:0", ""}};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        Device device = on(sys, cases[i][0]);
        assert_string_equal(device.id, cases[i][1]);
    }
}

TEST(an_arrays_uuid_is_its_identity_only_if_a_superblock_keeps_it) {
    FOLDER(sys);
    BLOCK(sys, "sda", "8:0", "device/wwid=naa.1\n");
    BLOCK(sys, "md0", "9:0", "md/level=raid0\n", "md/uuid=12ab\n", "md/metadata_version=1.2\n");
    BLOCK(sys, "md1", "9:1", "md/level=raid0\n", "md/uuid=34cd\n", "md/metadata_version=none\n");
    link_to(sys, "devices/md0/slaves/sda", "sda");
    link_to(sys, "devices/md1/slaves/sda", "sda");
    Device kept = on(sys, "9:0");
    Device drawn = on(sys, "9:1");
    assert_string_equal(kept.id, "md-12ab");
    assert_string_equal(drawn.id, "");
}

TEST(mounts_without_a_disk_are_alike_only_with_the_same_source) {
    const char *mounts = PATH("1 0 0:40 / /0 rw - nfs4 fast:/export rw\n"
                              "2 0 0:41 / /1 rw - nfs4 slow:/export rw\n"
                              "3 0 0:42 / /2 rw - lustre 10.0.0.1@tcp:/scratch rw\n"
                              "4 0 0:43 / /3 rw - zfs tank rw\n"
                              "5 0 0:44 / /4 rw - zfs flash rw\n"
                              "6 0 0:45 / /5 rw - nfs4 fast:/%0200d rw\n"
                              "7 0 0:46 / /6 rw - nfs4 fast:/%0200d rw\n"
                              "8 0 0:47 / /again rw - nfs4 fast:/export rw\n",
                              1, 2);
    FOLDER(sys);
    Device devices[7];
    for (size_t i = 0; i < LENGTH(devices); i++) {
        devices[i] = describe(sys, mounts, PATH("/%zu", i));
        for (size_t j = 0; j < i; j++)
            check(device_kind_differs(&devices[i], &devices[j]), "%zu and %zu", i, j);
    }
    Device again = describe(sys, mounts, "/again");
    assert_null(device_kind_differs(&devices[0], &again));
    assert_string_equal(again.model, "nfs4 fast:/export");

    /* Another host's pool of the same name may be made of any drives. */
    char host[HOST_NAME_MAX + 1];
    assert_int_equal(gethostname(host, sizeof host), 0);
    assert_string_equal(devices[3].model, PATH("zfs tank on %s", host));
}

/* In sectors, or the error. */
static int64_t count_reads(const char *sys, const char *names) {
    Counters counters;
    TEXT_SET(counters.names, names);
    uint64_t bytes[DIRECTION_END];
    int r = counters_read(sys, &counters, bytes);
    return r < 0 ? r : (int64_t)bytes[DIRECTION_READ] / 512;
}

TEST(a_multipath_drive_without_counters_is_counted_by_its_paths) {
    FOLDER(sys);
    BLOCK(sys, "nvme1n1", "259:0", "stat=0 0 0 0 0 0 0");
    BLOCK(sys, "nvme1c0n1", "0:1", "stat=1 0 100 0 0 0 0");
    BLOCK(sys, "nvme1c12n1", "0:2", "stat=1 0 20 0 0 0 0");
    BLOCK(sys, "nvme1c2n1", "0:3", "stat=0 0 0 0 0 0 0");
    BLOCK(sys, "nvme1c0n11", "0:4", "stat=1 0 5000 0 0 0 0");
    BLOCK(sys, "nvme11c0n1", "0:5", "stat=1 0 5000 0 0 0 0");
    assert_int_equal(count_reads(sys, "nvme1n1"), 120);
    put(sys, "devices/nvme1n1/stat", "2 0 120 0 0 0 0");
    assert_int_equal(count_reads(sys, "nvme1n1"), 120);
}

TEST(a_multipath_drive_has_the_nodes_and_the_scheduler_of_its_paths) {
    FOLDER(sys);
    BLOCK(sys, "nvme1n1", "259:0", "nsid=1", "queue/nomerges=0");
    BLOCK(sys, "nvme1c0n1", "0:1", "device/numa_node=10", "queue/scheduler=[none] bfq");
    BLOCK(sys, "nvme1c2n1", "0:2", "device/numa_node=2", "queue/scheduler=[none] bfq");
    BLOCK(sys, "nvme1c0n2", "0:3", "device/numa_node=7", "queue/scheduler=none [kyber]");
    Device drive = on(sys, "259:0");
    assert_string_equal(drive.numa_nodes, "2, 10");
    assert_string_equal(drive.queue, "nomerges=0");

    put(sys, "devices/nvme1c0n1/queue/scheduler", "none [bfq]");
    put(sys, "devices/nvme1c2n1/queue/scheduler", "none [bfq]");
    drive = on(sys, "259:0");
    assert_string_equal(drive.queue, "nomerges=0 path_scheduler=bfq");

    BLOCK(sys, "nvme2n1", "259:1", "nsid=1", "device/numa_node=2");
    BLOCK(sys, "md0", "9:0", "md/level=raid0\n");
    link_to(sys, "devices/md0/slaves/nvme1n1", "nvme1n1");
    link_to(sys, "devices/md0/slaves/nvme2n1", "nvme2n1");
    Device array = on(sys, "9:0");
    assert_string_equal(array.numa_nodes, "2, 10");
}

TEST(counters_that_are_switched_off_are_not_taken_for_an_idle_drive) {
    FOLDER(sys);
    BLOCK(sys, "sda", "8:0", "stat=1 0 8 0 0 0 0", "mq/0=", "queue/iostats=1");
    BLOCK(sys, "sdb", "8:16", "stat=1 0 8 0 0 0 0", "mq/0=", "queue/iostats=0");
    BLOCK(sys, "dm-0", "254:0", "stat=1 0 16 0 0 0 0", "queue/iostats=0");
    assert_int_equal(count_reads(sys, "sda"), 8);
    assert_int_equal(count_reads(sys, "sda sdb"), -ENODATA);
    assert_int_equal(count_reads(sys, "dm-0"), 16);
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

static const Device measured = {.firmware = "1.0",
                                .members = "a, b",
                                .filesystem = "xfs",
                                .queue = "scheduler=none",
                                .size_bytes = GIB,
                                .sector_size = 512};

static void expect_reason(Present present, const char *reason) {
    SCOPED(Result) result = {.measured_at = 1000,
                             .kernel = "6.1.0-18",
                             .device = measured,
                             .setting = knobs_defaults(&aio_knobs),
                             .workload = {.engine = ENGINE_LIBAIO, .ranks = 8}};
    assert_ok(stale_check(&result, &present));
    assert_int_equal(result.status, reason ? STATUS_STALE : STATUS_FRESH);
    assert_int_equal(result.stale_reasons.n, reason != NULL);
    if (reason)
        assert_contains(result.stale_reasons.items[0], reason);
}

static void expect_change(Device now, const char *reason) {
    expect_reason((Present){.device = &now, .kernel = ""}, reason);
}

static Freshness status_with(uint32_t threads, uint32_t sector_size, Workload workload) {
    Aio aio = aio_from_setting(knobs_defaults(&aio_knobs));
    aio.threads = threads;
    SCOPED(Result) result = {.device = {.sector_size = sector_size},
                             .setting = setting_from_aio(aio),
                             .workload = workload};
    assert_ok(stale_check(&result, &(Present){.device = &result.device, .kernel = ""}));
    return result.status;
}

TEST(several_threads_on_large_sectors_are_stale_unless_a_job_or_a_grid_chose_them) {
    const Workload plain = {.engine = ENGINE_LIBAIO};
    assert_int_equal(status_with(2, 4096, plain), STATUS_STALE);
    assert_int_equal(status_with(1, 4096, plain), STATUS_FRESH);
    assert_int_equal(status_with(2, 512, plain), STATUS_FRESH);

    const Workload others[] = {{.engine = ENGINE_IO_URING},
                               {.engine = ENGINE_LIBAIO, .mode = MODE_GRID},
                               {.engine = ENGINE_LIBAIO, .consumer = "deepspeed"}};
    for (size_t i = 0; i < LENGTH(others); i++)
        assert_int_equal(status_with(2, 4096, others[i]), STATUS_FRESH);
}

TEST(each_change_makes_a_result_stale_with_its_reason) {
    const Present unchanged = {.device = &measured,
                               .kernel = "6.1.0-25",
                               .aio_max_nr = 640,
                               .time = 1060,
                               .max_age_usec = MINUTE};
    expect_reason(unchanged, NULL);
    expect_change((Device){0}, NULL);
    expect_change((Device){.firmware = "2.0"}, "firmware changed from \"1.0\" to \"2.0\"");
    expect_change((Device){.members = "a, c"}, "members");
    expect_change((Device){.size_bytes = 2 * GIB}, "capacity changed from \"1 GiB\" to \"2 GiB\"");
    expect_change((Device){.sector_size = 4096}, "sector size");
    expect_change((Device){.filesystem = "ext4"}, "filesystem");
    expect_change((Device){.queue = "scheduler=bfq"}, "queue settings");

    Present later = unchanged;
    later.kernel = "6.12.0";
    expect_reason(later, "kernel series");
    later = unchanged;
    later.aio_max_nr--;
    expect_reason(later, "fs.aio-max-nr");
    later = unchanged;
    later.time++;
    expect_reason(later, "max_age");
}

RUN_TESTS(T(nvme_is_known_by_model_serial_and_namespace),
          T(stacks_are_the_same_whatever_the_kernel_names),
          T(an_array_is_the_same_only_on_the_same_identified_drives),
          T(btrfs_bind_mounts_and_overlays_lead_to_their_drives),
          T(an_overlay_with_a_relative_upper_layer_is_on_no_known_drive), T(zeros_are_no_identity),
          T(an_arrays_uuid_is_its_identity_only_if_a_superblock_keeps_it),
          T(a_mount_is_read_only_by_its_own_options_or_its_filesystems),
          T(mounts_without_a_disk_are_alike_only_with_the_same_source),
          T(a_multipath_drive_without_counters_is_counted_by_its_paths),
          T(counters_that_are_switched_off_are_not_taken_for_an_idle_drive),
          T(an_absurd_attribute_loses_only_itself),
          T(a_multipath_drive_has_the_nodes_and_the_scheduler_of_its_paths),
          T(only_a_read_only_view_of_a_system_folder_counts_as_protected),
          T(several_threads_on_large_sectors_are_stale_unless_a_job_or_a_grid_chose_them),
          T(each_change_makes_a_result_stale_with_its_reason))
