#include "device/array.h"

#include "base/files.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/units.h"
#include "device/device.h"
#include "device/drive.h"
#include "device/pcie.h"

/* The sound members of one array have been seen to differ by a fifth in their requests' times
 * (github.com/DandinPower/NVMe-Benchmark). Under a full queue, requests pile up at a member that is
 * only a little slower. So long waits alone are a hint, and a long busy time proves it. */
#define LONG_WAIT_RATIO 2.0
#define LONG_BUSY_RATIO 1.5

/* Times say something of the drives only if both did the same work, and enough of it. */
#define SAME_WORK_RATIO 1.25
#define LEAST_REQUESTS 1000
#define LEAST_WAIT_USEC SEC

typedef struct Member {
    const char *name;
    PcieLink link;
    DeviceWork work;
} Member;

typedef struct Array {
    const char *name;
    /* Of a member that lags. sysfs does not say what device-mapper uses each member for. */
    Severity severity;
    LIST(Member) members;
} Array;

static void array_done(Array *array) {
    free(array->members.items);
}

/* Spares, journals and failed members have other work or none, and a write-mostly one is meant to
 * be slow. Only md has these. */
static bool takes_equal_share(const char *layer, const char *name) {
    char state[128];
    if (file_read_text(PATH("%s/md/dev-%s/state", layer, name), state, sizeof state) < 0)
        return true;
    return strstr(state, "in_sync") && !strstr(state, "faulty") && !strstr(state, "journal") &&
           !strstr(state, "write_mostly");
}

/* The narrowest link under a member, which may be a partition, or a stack of its own. */
static PcieLink read_member_link(const char *sysfs, const char *name) {
    CLEANUP(stack_done) Stack stack = {0};
    stack_add(sysfs, name, &stack);
    PcieLink narrowest = {0};
    FOR_EACH(drive, stack.drives) {
        CLEANUP(globfree) glob_t controllers = {0};
        drive_find_controllers(*drive, &controllers);
        for (size_t i = 0; i < controllers.gl_pathc; i++) {
            PcieLink link = pcie_current_link(controllers.gl_pathv[i]);
            if (link.lanes && (!narrowest.lanes || pcie_capacity(link) < pcie_capacity(narrowest)))
                narrowest = link;
        }
    }
    return narrowest;
}

static void check_links(const Array *array, Findings *findings) {
    const Member *widest = array->members.items;
    FOR_EACH(member, array->members)
        if (pcie_capacity(member->link) > pcie_capacity(widest->link))
            widest = member;
    FOR_EACH(member, array->members)
        if (member->link.lanes && pcie_capacity(member->link) < pcie_capacity(widest->link))
            findings_add(findings, array->severity, "narrow_member",
                         "sudo lspci -vv -d ::0108 | grep -E '^[0-9a-f]|Lnk(Cap|Sta):'  # then "
                         "give each member an equal slot",
                         "%s's member %s is on a PCIe link of %s, and %s has %s; a stripe or a "
                         "mirror waits for its slowest member",
                         array->name, member->name, PCIE_TEXT(member->link), widest->name,
                         PCIE_TEXT(widest->link));
}

static bool are_alike(uint64_t a, uint64_t b) {
    return (double)MAX(a, b) <= SAME_WORK_RATIO * (double)MIN(a, b);
}

static bool did_same_work(Completed a, Completed b) {
    return are_alike(a.requests, b.requests) && are_alike(a.bytes, b.bytes);
}

static double mean_wait_usec(Completed done) {
    return (double)done.wait_usec / (double)done.requests;
}

/* Returns whether it found the member slow. */
static bool check_speed(const Array *array, const Member *member, Direction d, Findings *findings) {
    Completed own = member->work.done[d];
    if (own.requests < LEAST_REQUESTS || own.wait_usec < LEAST_WAIT_USEC)
        return false;
    AUTO_FREE double *waits = must(calloc(array->members.n, sizeof *waits));
    AUTO_FREE double *busy_times = must(calloc(array->members.n, sizeof *busy_times));
    size_t n = 0;
    FOR_EACH(sibling, array->members) {
        if (sibling == member || !did_same_work(own, sibling->work.done[d]))
            continue;
        waits[n] = mean_wait_usec(sibling->work.done[d]);
        busy_times[n++] = (double)sibling->work.busy_usec;
    }
    if (n == 0)
        return false;
    double usual_wait = median(waits, n);
    double usual_busy = median(busy_times, n);
    if (usual_wait <= 0 || mean_wait_usec(own) < LONG_WAIT_RATIO * usual_wait)
        return false;

    bool is_proven =
        usual_busy > 0 && (double)member->work.busy_usec >= LONG_BUSY_RATIO * usual_busy;
    findings_add(findings, is_proven ? array->severity : SEVERITY_NOTE, "slow_member",
                 "iostat -x 5  # under load, shows whether it still lags; if so, check its heat "
                 "and SMART log",
                 "%s's member %s %s slower than its siblings: since boot, its %ss took %.3g ms "
                 "each, and theirs %.3g ms",
                 array->name, member->name, is_proven ? "is" : "may be", direction_names[d],
                 mean_wait_usec(own) / MSEC, usual_wait / MSEC);
    return true;
}

static void check_resync(const char *layer, const char *name, Findings *findings) {
    static const struct {
        const char *action, *text;
    } actions[] = {{"resync", "a resync"},
                   {"recover", "a rebuild"},
                   {"reshape", "a reshape"},
                   {"check", "a scrub"},
                   {"repair", "a repair"}};
    char action[16];
    char progress[64]; /* "DONE / ALL" in sectors, "delayed" behind another array's, or "none". */
    file_read_text(PATH("%s/md/sync_action", layer), action, sizeof action);
    file_read_text(PATH("%s/md/sync_completed", layer), progress, sizeof progress);
    /* The action is also shown while it is only called for, as on a read-only array. */
    if (streq(progress, "none"))
        return;
    const char *cursor = progress;
    uint64_t done = next_count(&cursor);
    cursor += strspn(cursor, " /");
    uint64_t all = next_count(&cursor);
    for (size_t i = 0; i < LENGTH(actions); i++)
        if (streq(action, actions[i].action))
            findings_add(findings, SEVERITY_PROBLEM, "resync",
                         "cat /proc/mdstat  # wait for it to end, and repeat any sweep made since "
                         "it began",
                         "%s has %s %s, which takes bandwidth from everything else", name,
                         actions[i].text,
                         all ? PATH("in progress (%.0f%% done)",
                                    floor(100 * (double)MIN(done, all) / (double)all))
                             : "waiting");
}

static void check_degraded(const char *layer, const char *name, Findings *findings) {
    uint64_t missing = file_read_number(PATH("%s/md/degraded", layer), 0);
    if (missing > 0)
        findings_add(findings, SEVERITY_PROBLEM, "degraded",
                     PATH("sudo mdadm --detail /dev/%s", name),
                     "%s is degraded: it lacks %ju member%s, and the others do the work", name,
                     (uintmax_t)missing, PLURAL(missing));
}

void array_check(const char *sysfs, const char *layer, Findings *findings) {
    char level[24];
    file_read_text(PATH("%s/md/level", layer), level, sizeof level);
    bool is_btrfs = access(PATH("%s/slaves", layer), F_OK) < 0;
    CLEANUP(array_done)
    Array array = {.name = is_btrfs ? "btrfs" : path_last_name(layer),
                   .severity =
                       is_btrfs || starts_with(level, "raid") ? SEVERITY_PROBLEM : SEVERITY_NOTE};

    CLEANUP(globfree) glob_t links = {0};
    layer_find_members(layer, &links);
    for (size_t i = 0; i < links.gl_pathc; i++) {
        const char *name = path_last_name(links.gl_pathv[i]);
        if (!takes_equal_share(layer, name))
            continue;
        Member *member = LIST_ADD(array.members);
        *member = (Member){.name = name, .link = read_member_link(sysfs, name)};
        counters_read_work(sysfs, name, &member->work);
    }

    check_links(&array, findings);
    FOR_EACH(member, array.members)
        if (!check_speed(&array, member, DIRECTION_READ, findings))
            check_speed(&array, member, DIRECTION_WRITE, findings);
    check_resync(layer, array.name, findings);
    check_degraded(layer, array.name, findings);
}
