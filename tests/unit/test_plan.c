/* A sweep's plan, on hosts that are short of something. */
#include "consumers/transfer/worker/aio_limits.h"
#include "daemon/worker/job.h"
#include "device/host.h"
#include "measure/runner/traffic.h"
#include "tests/unit/unit.h"

typedef struct Case {
    JobSpec job;
    Location location;
    Host host;
    JobPlan made;
    Error error;
} Case;

static void case_done(Case *c) {
    job_plan_clear(&c->made);
}

#define CASE(name)                                                                  \
    CLEANUP(case_done)                                                              \
    Case name = {.job = {.type = JOB_TYPE_SWEEP,                                    \
                         .paths.n = 1,                                              \
                         .workload = workload_from_options(&(WorkloadOptions){0})}, \
                 .location = {.free_bytes = 900 * GIB,                              \
                              .total_bytes = 1000 * GIB,                            \
                              .device.sector_size = 512},                           \
                 .host = {.cpus = 64,                                               \
                          .granted_cpus = 64,                                       \
                          .granted_memory_bytes = 512 * GIB,                        \
                          .aio_max_nr = 65536}}

static int plan(Case *c) {
    job_plan_clear(&c->made);
    return job_plan(&c->job, &c->location, &c->host, (PlanLimits){.reserve_percent = 5}, &c->made,
                    &c->error);
}

TEST(nothing_that_could_be_recommended_exceeds_aio_max_nr) {
    CASE(c);
    c.job.workload.ranks = 8;
    assert_ok(plan(&c));
    assert_in_range(c.made.candidates.n, 1000, 1799);
    FOR_EACH(s, c.made.candidates)
        assert_true(8 * 5 * (aio_from_setting(*s).threads + 1) * aio_from_setting(*s).queue_depth <=
                    65536);
    assert_int_equal(c.made.summary.max_write_bytes, 32 * GIB);
    assert_int_equal(c.made.summary.warnings.n, 0);
}

TEST(scarce_aio_events_leave_headroom) {
    CASE(c);
    c.host.aio_nr = 65536 - 100;
    assert_ok(plan(&c));
    uint32_t depths[MAX_THREADS];
    aio_limits_depths(&c.made, depths);
    uint32_t events = 0;
    for (size_t t = 0; t < MAX_THREADS; t++)
        events += depths[t];
    assert_in_range(events, 8, 50);
    assert_contains(c.made.summary.warnings.items[0].message, "fs.aio-max-nr");

    c.host.aio_nr = 65536;
    assert_int_equal(plan(&c), -ENOTSUP);
    assert_contains(c.error.message, "fs.aio-max-nr");
}

TEST(little_space_shrinks_the_file_and_keeps_the_key) {
    CASE(c);
    c.location.free_bytes = 50 * GIB + 101 * MIB;
    assert_ok(plan(&c));
    assert_int_equal(c.made.summary.space_bytes, 100 * MIB);
    assert_int_equal(c.made.summary.workload.io_size, 400 * MIB);
    assert_true(warned(&c.made.summary.warnings, "shrunk_for_space"));
    c.location.free_bytes = 50 * GIB;
    assert_int_equal(plan(&c), -ENOTSUP);
}

TEST(it_plans_for_what_the_control_group_grants) {
    FOLDER(root);
    put(root, "proc/meminfo", "MemAvailable:   99999999 kB\n");
    put(root, "proc/self/cgroup", "0::/slurm/job\n");
    put(root, "sys/fs/cgroup/slurm/memory.max", "268435456\n");
    put(root, "sys/fs/cgroup/slurm/job/memory.max", "max\n");
    put(root, "sys/fs/cgroup/slurm/job/cpu.max", "100000 100000\n");
    CASE(c);
    host_read(root, &c.host);
    c.host.cpus = 64;
    assert_ok(plan(&c));
    assert_in_range(c.made.summary.memory_bytes, 128 * MIB, 200 * MIB);
    FOR_EACH(s, c.made.candidates)
        assert_int_equal(aio_from_setting(*s).threads, 1);
    assert_true(warned(&c.made.summary.warnings, "shrunk_for_memory") &&
                warned(&c.made.summary.warnings, "few_cpus"));
}

TEST(a_block_below_the_sector_size_is_refused_by_name) {
    CASE(c);
    c.location.device.sector_size = 4096;
    NumberList one = {(uint32_t[]){1}, 1};
    FlagList yes = {(bool[]){true}, 1};
    c.job.grid = (Grid){{(uint32_t[]){2048}, 1}, one, one, yes, yes};
    assert_int_equal(plan(&c), -ENOTSUP);
    assert_contains(c.error.message, "the minimum is 4096");
}

/* Whether 1 GiB of our own each way, with these counters, draws this warning. */
static bool counters_draw(uint64_t read_mib, uint64_t written_mib, const char *code) {
    FOLDER(sysfs);
    put(sysfs, "class/block/sda/stat", "1 0 8 0 1 0 8 0");
    Traffic traffic;
    traffic_start(&traffic, sysfs, &(Counters){"sda"}, 0);
    traffic.own[DIRECTION_READ] = traffic.own[DIRECTION_WRITE] = GIB;
    put(sysfs, "class/block/sda/stat",
        PATH("1 0 %ju 0 1 0 %ju 0", (uintmax_t)(8 + 2048 * read_mib),
             (uintmax_t)(8 + 2048 * written_mib)));
    WarningList warnings = {0};
    assert_ok(traffic_warn(&traffic, MIB, 10 * SEC, &warnings));
    bool found = warned(&warnings, code);
    free(warnings.items);
    return found;
}

TEST(the_counters_show_caches_and_neighbours) {
    assert_false(counters_draw(1024, 1030, "not_direct") || counters_draw(1024, 1030, "busy"));
    assert_true(counters_draw(0, 1024, "not_direct") && counters_draw(1024, 300, "not_direct"));
    assert_true(counters_draw(1200, 1024, "busy"));
}

RUN_TESTS(T(nothing_that_could_be_recommended_exceeds_aio_max_nr),
          T(scarce_aio_events_leave_headroom), T(little_space_shrinks_the_file_and_keeps_the_key),
          T(it_plans_for_what_the_control_group_grants),
          T(a_block_below_the_sector_size_is_refused_by_name),
          T(the_counters_show_caches_and_neighbours))
