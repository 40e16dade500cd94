#include "device/sockets.h"

#include <glob.h>
#include <sched.h>

#include "base/files.h"
#include "base/list.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

/* A socket can have several NUMA nodes, and I/O between those does not leave it. */
typedef struct Cpu {
    uint64_t socket;
    bool is_by_a_drive; /* A drive hangs off its node. */
    bool is_allowed;
} Cpu;

typedef LIST(Cpu) CpuList;

/* How the CPUs that a process may use lie to the drives. */
typedef struct Placement {
    unsigned near, far;
    bool is_split; /* The drives hang off several sockets. */
} Placement;

static bool has_drive_on(const Device *device, uint64_t node) {
    for (const char *cursor = device->numa_nodes; *cursor; cursor += strcspn(cursor, "0123456789"))
        if (next_count(&cursor) == node)
            return true;
    return false;
}

static void read_cpus(const char *sysfs, const Device *device, pid_t pid, CpuList *cpus) {
    cpu_set_t allowed;
    CLEANUP(globfree) glob_t paths = {0};
    const char *prefix = PATH("%s/devices/system/node/node", sysfs);
    if (!device->numa_nodes[0] || sched_getaffinity(pid, sizeof allowed, &allowed) < 0 ||
        glob(PATH("%s[0-9]*/cpu[0-9]*", prefix), 0, NULL, &paths) != 0)
        return;
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        const char *path = paths.gl_pathv[i];
        const char *cursor = path + strlen(prefix);
        uint64_t node = next_count(&cursor);
        cursor += strlen("/cpu");
        uint64_t number = next_count(&cursor);
        /* An offline CPU has none. */
        uint64_t socket =
            file_read_number(PATH("%s/topology/physical_package_id", path), UINT64_MAX);
        if (socket != UINT64_MAX)
            *LIST_ADD(*cpus) = (Cpu){.socket = socket,
                                     .is_by_a_drive = has_drive_on(device, node),
                                     .is_allowed = CPU_ISSET(number, &allowed)};
    }
}

/* Zeros if the kernel does not say where the drives are. */
static Placement find_placement(const char *sysfs, const Device *device, pid_t pid) {
    CpuList cpus = {0};
    read_cpus(sysfs, device, pid, &cpus);
    Placement placement = {0};
    FOR_EACH(cpu, cpus) {
        bool has_near_drive = false;
        bool has_far_drive = false;
        FOR_EACH(other, cpus) {
            has_near_drive |= other->is_by_a_drive && other->socket == cpu->socket;
            has_far_drive |= other->is_by_a_drive && other->socket != cpu->socket;
        }
        placement.is_split |= has_near_drive && has_far_drive;
        placement.near += cpu->is_allowed && has_near_drive;
        placement.far += cpu->is_allowed && has_far_drive && !has_near_drive;
    }
    free(cpus.items);
    return placement;
}

static bool is_apart(Placement placement) {
    return placement.far > 0 && placement.near == 0;
}

bool sockets_are_apart(const char *sysfs, const Device *device, pid_t pid) {
    return is_apart(find_placement(sysfs, device, pid));
}

void sockets_check(const char *sysfs, const Device *device, pid_t pid, Findings *findings) {
    Placement placement = find_placement(sysfs, device, pid);
    const char *nodes = device->numa_nodes;
    const char *plural = strchr(nodes, ',') ? "s" : "";
    uintmax_t first = next_count(&(const char *){nodes});
    const char *fix =
        PATH("numactl --cpunodebind=%ju --preferred=%ju COMMAND  # runs it there", first, first);
    if (is_apart(placement))
        findings_add(findings, SEVERITY_PROBLEM, "other_socket", fix,
                     "%s hangs off NUMA node%s %s, and this process may run only on another "
                     "socket, so all of its I/O crosses the link between the sockets",
                     device->name, plural, nodes);
    else if (placement.is_split)
        findings_add(findings, SEVERITY_NOTE, "split_sockets", NULL,
                     "%s is attached to several sockets, at NUMA nodes %s, so some I/O may cross "
                     "the link between them wherever a program runs",
                     device->name, nodes);
    else if (placement.far > 0)
        findings_add(findings, SEVERITY_NOTE, "other_socket", fix,
                     "%s hangs off NUMA node%s %s, so the I/O of a rank that runs on another "
                     "socket crosses the link between the sockets",
                     device->name, plural, nodes);
}
