/* What doctor finds in drives and arrays, on a made-up sysfs. */
#include <sched.h>

#include "client/print/stripe.h"
#include "device/health.h"
#include "device/sockets.h"
#include "proto/aio.h"
#include "tests/unit/sysfs.h"

/* `codes` lists the findings, with a "?" after each note. One of them must hold `words`. */
static void expect(const Findings *findings, const char *codes, const char *words) {
    char found[256] = "";
    char messages[PATH_MAX] = "";
    FOR_EACH(finding, findings->findings) {
        bool is_note = finding->severity == SEVERITY_NOTE;
        TEXT_APPEND(found, "%s%s%s", found[0] ? " " : "", finding->code, is_note ? "?" : "");
        TEXT_APPEND(messages, "%s\n", finding->message);
        assert_true(is_note || finding->fix);
    }
    assert_string_equal(found, codes);
    assert_contains(messages, words);
}

static void expect_on(const char *sys, Device device, const char *codes, const char *words) {
    SCOPED(Findings) findings = {0};
    health_check(sys, &(Location){.device = device}, true, &findings);
    expect(&findings, codes, words);
}

static void expect_of(const char *sys, const char *name, const char *codes, const char *words) {
    Device device;
    assert_ok(device_describe_name(sys, name, &device));
    expect_on(sys, device, codes, words);
}

/* `which` is "current" or "max". */
static void set_link(const char *pci, const char *which, const char *speed, int lanes) {
    put(pci, PATH("%s_link_speed", which), PATH("%s GT/s PCIe\n", speed));
    put(pci, PATH("%s_link_width", which), PATH("%d\n", lanes));
}

#define SLOT(sys, n) PATH("%s/devices/port%d", (sys), (n))
#define PCI(sys, n) PATH("%s/devices/port%d/drive", (sys), (n))

/* Puts a drive of 16 GT/s x4 into a slot that allows as much. */
static void plug(const char *sys, int n, const char *controller) {
    set_link(SLOT(sys, n), "max", "16.0", 4);
    set_link(PCI(sys, n), "max", "16.0", 4);
    set_link(PCI(sys, n), "current", "16.0", 4);
    link_to(sys, PATH("devices/%s/device", controller), PATH("port%d/drive", n));
}

TEST(a_slow_link_and_a_hot_drive_are_found_with_or_without_multipath) {
    for (int multipath = 0; multipath < 2; multipath++) {
        FOLDER(sys);
        add_nvme(sys, "nvme0n1", "259:0", "AAA");
        const char *controller = multipath ? "nvme0n1/device/nvme3" : "nvme0n1/device";
        const char *sensor = PATH("%s/devices/%s/hwmon2", sys, controller);
        plug(sys, 0, controller);
        put(sensor, "temp1_max", "76850\n");
        put(sensor, "temp1_input", "72850\n");
        expect_of(sys, "nvme0n1", "", "");
        put(sensor, "temp1_input", "80850\n");
        set_link(PCI(sys, 0), "current", "16.0", 2);
        expect_of(sys, "nvme0n1", "pcie_link hot", "runs at 16 GT/s x2");

        set_link(PCI(sys, 0), "current", "8.0", 4);
        SCOPED(Findings) passive = {0};
        health_check(sys, &(Location){.device.name = "nvme0n1"}, false, &passive);
        expect(&passive, "pcie_link", "runs at 8 GT/s x4");
    }
}

TEST(a_link_is_held_against_its_slot) {
    FOLDER(sys);
    add_nvme(sys, "nvme0n1", "259:0", "AAA");
    plug(sys, 0, "nvme0n1/device");
    set_link(SLOT(sys, 0), "max", "8.0", 16);
    set_link(PCI(sys, 0), "current", "8.0", 4);
    expect_of(sys, "nvme0n1", "pcie_slot?", "to 8 GT/s x4, and the drive can do 16 GT/s x4");
    set_link(PCI(sys, 0), "current", "8.0", 2);
    expect_of(sys, "nvme0n1", "pcie_link", "the drive and its slot can do 8 GT/s x4");

    /* A port that claims less than the link has, or nothing, excuses nothing. */
    set_link(SLOT(sys, 0), "max", "2.5", 1);
    expect_of(sys, "nvme0n1", "pcie_link", "the drive can do 16 GT/s x4");
    put(SLOT(sys, 0), "max_link_speed", "Unknown\n");
    expect_of(sys, "nvme0n1", "pcie_link", "the drive can do 16 GT/s x4");
    set_link(PCI(sys, 0), "max", "16.0", 63);
    expect_of(sys, "nvme0n1", "", "");
}

TEST(the_scheduler_of_a_multipath_drive_is_that_of_each_path) {
    FOLDER(sys);
    BLOCK(sys, "nvme1n1", "259:0", "queue/rotational=0", "queue/scheduler=none");
    BLOCK(sys, "nvme1c0n1", "0:1", "queue/scheduler=[none] mq-deadline");
    BLOCK(sys, "nvme1c4n1", "0:2", "queue/scheduler=[none] mq-deadline");
    expect_of(sys, "nvme1n1", "", "");
    put(sys, "devices/nvme1c4n1/queue/scheduler", "none [mq-deadline]");
    expect_of(sys, "nvme1n1", "scheduler", "nvme1c4n1 uses the I/O scheduler mq-deadline,");
}

enum { MEMBERS = 4, REQUESTS = 100000, WAIT_MSEC = 20000, BUSY_MSEC = 8000 };

/* Requests of 128 KiB. The reads are as usual, and the writes as given. */
static void set_work(const char *sys, int n, int writes, int wait_msec, int busy_msec) {
    put(sys, PATH("devices/nvme%dn1/nvme%dn1p1/stat", n, n),
        PATH("%8d 0 %d %d %8d 0 %d %d 0 %d 0\n", REQUESTS, 256 * REQUESTS, WAIT_MSEC, writes,
             256 * writes, wait_msec, busy_msec));
}

/* Four sound drives, whose first partitions are listed in the folder `members`. */
static void add_members(const char *sys, const char *members) {
    for (int n = 0; n < MEMBERS; n++) {
        const char *name = PATH("nvme%dn1", n);
        const char *partition = PATH("%s/%sp1", name, name);
        add_nvme(sys, name, PATH("259:%d", n), name);
        BLOCK(sys, partition, PATH("259:1%d", n), "start=2048");
        plug(sys, n, PATH("%s/device", name));
        set_work(sys, n, REQUESTS, WAIT_MSEC, BUSY_MSEC);
        link_to(sys, PATH("%s/%sp1", members, name), partition);
    }
}

/* md0, under the volume dm-0. */
static void add_array(const char *sys) {
    BLOCK(sys, "md0", "9:0", "md/level=raid10\n", "md/sync_action=idle\n",
          "md/sync_completed=none\n", "md/degraded=0\n");
    BLOCK(sys, "dm-0", "254:0", "dm/uuid=LVM-44\n");
    link_to(sys, "devices/dm-0/slaves/md0", "md0");
    add_members(sys, "devices/md0/slaves");
    for (int n = 0; n < MEMBERS; n++)
        put(sys, PATH("devices/md0/md/dev-nvme%dn1p1/state", n), "in_sync\n");
    expect_of(sys, "dm-0", "", "");
}

static void narrow_the_slot(const char *sys, int n) {
    set_link(SLOT(sys, n), "max", "16.0", 2);
    set_link(PCI(sys, n), "current", "16.0", 2);
}

TEST(a_member_on_a_narrower_link_is_named) {
    FOLDER(sys);
    add_array(sys);
    narrow_the_slot(sys, 2);
    expect_of(sys, "dm-0", "pcie_slot? narrow_member",
              "md0's member nvme2n1p1 is on a PCIe link of 16 GT/s x2, and nvme0n1p1 has 16 GT/s "
              "x4");
    const char *const other_roles[] = {"spare", "in_sync,write_mostly", "journal", "faulty"};
    for (size_t i = 0; i < LENGTH(other_roles); i++) {
        put(sys, "devices/md0/md/dev-nvme2n1p1/state", other_roles[i]);
        expect_of(sys, "dm-0", "pcie_slot?", "");
    }
}

TEST(the_members_of_btrfs_and_of_a_volume_are_compared_too) {
    FOLDER(pool);
    add_members(pool, "fs/btrfs/f00d/devices");
    narrow_the_slot(pool, 3);
    expect_on(pool, describe(pool, "1 0 0:32 / /pool rw - btrfs /dev/nvme0n1p1 rw\n", "/pool"),
              "pcie_slot? narrow_member", "btrfs's member nvme3n1p1");

    FOLDER(volume);
    BLOCK(volume, "dm-0", "254:0", "dm/uuid=LVM-44\n");
    add_members(volume, "devices/dm-0/slaves");
    narrow_the_slot(volume, 3);
    expect_of(volume, "dm-0", "pcie_slot? narrow_member?", "dm-0's member nvme3n1p1");
}

TEST(a_member_that_is_slower_at_the_same_work_is_named) {
    FOLDER(sys);
    add_array(sys);
    set_work(sys, 1, REQUESTS, WAIT_MSEC * 3 / 2, BUSY_MSEC * 3 / 2);
    expect_of(sys, "dm-0", "", "");
    set_work(sys, 1, REQUESTS, 5 * WAIT_MSEC, BUSY_MSEC);
    expect_of(sys, "dm-0", "slow_member?", "nvme1n1p1 may be slower");
    set_work(sys, 1, REQUESTS, 5 * WAIT_MSEC, 2 * BUSY_MSEC);
    expect_of(sys, "dm-0", "slow_member",
              "nvme1n1p1 is slower than its siblings: since boot, its writes took 1 ms each, and "
              "theirs 0.2 ms");
    set_work(sys, 3, REQUESTS, 5 * WAIT_MSEC, 2 * BUSY_MSEC);
    expect_of(sys, "dm-0", "slow_member slow_member", "nvme3n1p1 is slower");
}

TEST(times_of_other_work_or_of_little_work_accuse_no_member) {
    FOLDER(sys);
    add_array(sys);
    /* As after a rebuild onto it. */
    set_work(sys, 1, 3 * REQUESTS, 30 * WAIT_MSEC, 5 * BUSY_MSEC);
    expect_of(sys, "dm-0", "", "");
    for (int n = 0; n < MEMBERS; n++)
        set_work(sys, n, 50, n ? 10 : 3000, n ? 10 : 3000);
    expect_of(sys, "dm-0", "", "");
}

TEST(a_resync_is_named_with_its_progress) {
    const char *const cases[][4] = {
        {"resync", "999 / 1000", "resync", "md0 has a resync in progress (99% done)"},
        {"check", "0 / 1000", "resync", "a scrub in progress (0% done)"},
        {"recover", "delayed", "resync", "a rebuild waiting"},
        {"resync", "none", "", ""},
        {"frozen", "none", "", ""},
    };
    FOLDER(sys);
    add_array(sys);
    for (size_t i = 0; i < LENGTH(cases); i++) {
        put(sys, "devices/md0/md/sync_action", cases[i][0]);
        put(sys, "devices/md0/md/sync_completed", cases[i][1]);
        expect_of(sys, "dm-0", cases[i][2], cases[i][3]);
    }
    put(sys, "devices/md0/md/degraded", "1\n");
    expect_of(sys, "dm-0", "degraded", "it lacks 1 member,");
}

/* On four members, by the layout that sysfs gives. `words` is "" where all is well. */
static void expect_stripe(const char *level, uint64_t chunk_bytes, Aio aio, uint32_t ranks,
                          const char *words) {
    FOLDER(sys);
    add_array(sys);
    put(sys, "devices/md0/md/level", level);
    put(sys, "devices/md0/md/chunk_size", PATH("%ju", (uintmax_t)chunk_bytes));
    Result answer = {
        .device = on(sys, "254:0"), .setting = setting_from_aio(aio), .workload.ranks = ranks};
    SCOPED(Findings) findings = {0};
    stripe_check(&answer, &findings);
    expect(&findings, words[0] ? "stripe?" : "", words);
}

TEST(a_chunk_too_large_for_the_advised_queue_is_named) {
    const Aio one_mib = {.block_size = 128 * KIB, .queue_depth = 8, .threads = 1};
    expect_stripe("raid0", 512 * KIB, one_mib, 1, "cover 2 of a stripe's 4 chunks");
    expect_stripe("raid0", 256 * KIB, one_mib, 1, "");
    expect_stripe("raid0", 512 * KIB, one_mib, 2, "");
    expect_stripe("raid5", 512 * KIB, one_mib, 1, "cover 2 of a stripe's 3 chunks");
    expect_stripe("raid6", 512 * KIB, one_mib, 1, "");
    expect_stripe("raid10", 16 * MIB, AIO_DEFAULTS, 1, "dm-0's chunk of 16 MiB");
    expect_stripe("raid1", 0, one_mib, 1, "");
}

/* This process's CPUs all lie on node 0, and a CPU that it lacks lies on each further node. */
static void add_nodes(const char *sys, const int *sockets, int nodes) {
    cpu_set_t allowed;
    assert_ok(sched_getaffinity(0, sizeof allowed, &allowed));
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        int node = CPU_ISSET(cpu, &allowed) ? 0 : CPU_SETSIZE - (int)cpu;
        if (node < nodes)
            put(sys,
                PATH("devices/system/node/node%d/cpu%zu/topology/physical_package_id", node, cpu),
                PATH("%d\n", sockets[node]));
    }
}

static void expect_sockets(const char *sys, const char *nodes, const char *codes,
                           const char *words) {
    Device device = {.name = "md0"};
    TEXT_SET(device.numa_nodes, nodes);
    SCOPED(Findings) findings = {0};
    sockets_check(sys, &device, 0, &findings);
    expect(&findings, codes, words);
    assert_int_equal(sockets_are_apart(sys, &device, 0), streq(codes, "other_socket"));
}

TEST(a_drive_on_another_socket_is_named_but_not_one_on_another_node_of_this_socket) {
    FOLDER(sys);
    add_nodes(sys, (int[]){36, 36, 8442, 8442}, 4);
    expect_sockets(sys, "", "", "");
    expect_sockets(sys, "0", "", "");
    expect_sockets(sys, "0, 1", "", "");
    expect_sockets(sys, "1", "", "");
    expect_sockets(sys, "2", "other_socket", "md0 hangs off NUMA node 2, and this process");
    expect_sockets(sys, "2, 3", "other_socket", "NUMA nodes 2, 3");
    expect_sockets(sys, "1, 3", "split_sockets?", "at NUMA nodes 1, 3");
    expect_sockets(sys, "10", "", ""); /* A node with memory alone. */
}

RUN_TESTS(T(a_drive_on_another_socket_is_named_but_not_one_on_another_node_of_this_socket),
          T(a_slow_link_and_a_hot_drive_are_found_with_or_without_multipath),
          T(a_link_is_held_against_its_slot),
          T(the_scheduler_of_a_multipath_drive_is_that_of_each_path),
          T(a_member_on_a_narrower_link_is_named),
          T(the_members_of_btrfs_and_of_a_volume_are_compared_too),
          T(a_member_that_is_slower_at_the_same_work_is_named),
          T(times_of_other_work_or_of_little_work_accuse_no_member),
          T(a_resync_is_named_with_its_progress),
          T(a_chunk_too_large_for_the_advised_queue_is_named))
