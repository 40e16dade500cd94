#include "device/host.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "base/cgroup.h"
#include "base/files.h"
#include "base/units.h"

/* Finds the line that starts with `key` in a file such as meminfo, and copies the rest of it. */
static void read_line(const char *path, const char *key, char *ret, size_t size) {
    AUTO_FREE char *text = NULL;
    char *rest = NULL;
    ret[0] = '\0';
    if (file_read(path, MIB, &text, NULL) < 0)
        return;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        if (starts_with(line, key))
            text_copy(ret, size, text_trim(line + strlen(key)));
}

static uint64_t read_line_number(const char *path, const char *key) {
    char text[32];
    read_line(path, key, text, sizeof text);
    const char *cursor = text;
    return next_count(&cursor);
}

static void limit_memory(const char *group, const char *limit_name, const char *usage_name,
                         const char *cache_key, Host *host) {
    uint64_t limit = file_read_number(PATH("%s/%s", group, limit_name), UINT64_MAX);
    uint64_t usage = file_read_number(PATH("%s/%s", group, usage_name), 0);
    uint64_t cache = read_line_number(PATH("%s/memory.stat", group), cache_key);
    /* The kernel drops inactive page cache before it enforces the limit. */
    uint64_t room = less_by(limit, less_by(usage, cache));
    host->granted_memory_bytes = MIN(host->granted_memory_bytes, room);
}

static void limit_cpus(uint64_t quota, uint64_t period, Host *host) {
    if (quota > 0 && period > 0)
        host->granted_cpus = (uint32_t)MIN(host->granted_cpus, howmany(quota, period));
}

/* Takes the limits of one control group, of either version. */
static void apply_group(const char *group, void *userdata) {
    Host *host = userdata;
    limit_memory(group, "memory.max", "memory.current", "inactive_file ", host);
    limit_memory(group, "memory.high", "memory.current", "inactive_file ", host);
    limit_memory(group, "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file ",
                 host);

    char text[64]; /* "QUOTA PERIOD", or "max PERIOD" for no limit. */
    file_read_text(PATH("%s/cpu.max", group), text, sizeof text);
    const char *cursor = text;
    uint64_t quota = next_count(&cursor);
    uint64_t period = next_count(&cursor);
    limit_cpus(quota, period, host);
    limit_cpus(file_read_number(PATH("%s/cpu.cfs_quota_us", group), 0),
               file_read_number(PATH("%s/cpu.cfs_period_us", group), 0), host);
}

uint64_t host_aio_max_nr(const char *root) {
    return file_read_number(PATH("%s/proc/sys/fs/aio-max-nr", root), 0);
}

void host_read(const char *root, Host *ret) {
    Host host = {.cpus = (uint32_t)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1),
                 .aio_max_nr = host_aio_max_nr(root),
                 .aio_nr = file_read_number(PATH("%s/proc/sys/fs/aio-nr", root), 0)};
    struct utsname names;
    if (uname(&names) == 0) {
        TEXT_SET(host.name, names.nodename);
        TEXT_SET(host.kernel, names.release);
    }
    read_line(PATH("%s/proc/self/status", root), "Cpus_allowed_list:", host.cpu_list,
              sizeof host.cpu_list);
    read_line(PATH("%s/proc/self/status", root), "Mems_allowed_list:", host.numa_nodes,
              sizeof host.numa_nodes);

    cpu_set_t allowed;
    host.granted_cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                            ? (uint32_t)CPU_COUNT(&allowed)
                            : host.cpus;
    uint64_t available = read_line_number(PATH("%s/proc/meminfo", root), "MemAvailable:") * KIB;
    host.granted_memory_bytes =
        available ? available : (uint64_t)sysconf(_SC_AVPHYS_PAGES) * (uint64_t)getpagesize();
    /* Code, stacks and rings take address space too, so buffers get only half of it. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0)
        host.granted_memory_bytes = MIN(host.granted_memory_bytes, limit.rlim_cur / 2);
    cgroups_visit(root, apply_group, &host);
    *ret = host;
}
