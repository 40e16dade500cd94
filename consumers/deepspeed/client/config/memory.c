#include "consumers/deepspeed/client/config/memory.h"

#include <math.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "consumers/deepspeed/client/config/values.h"

/* DeepSpeed's defaults. Sizes count elements. */
#define DEFAULT_SUB_GROUP_SIZE 1e9
#define DEFAULT_BUFFER_SIZE 1e8
enum { DEFAULT_OPTIMIZER_BUFFERS = 4, DEFAULT_PARAMETER_BUFFERS = 5 };
enum { FP32_BYTES = 4, FP16_BYTES = 2 };

/* About the size of GPT-2. A smaller model has no use for a drive. */
#define SMALL_MODEL_PARAMETERS 1e8

#define MEMLOCK_FIX                                                                               \
    "echo '* - memlock unlimited' | sudo tee /etc/security/limits.d/memlock.conf  # then log in " \
    "again; in a unit: LimitMEMLOCK=infinity"

static void add_optimizer(LockedMemory *locked, double buffers, double sub_group_size,
                          uint32_t ranks) {
    locked->most_bytes += buffers * sub_group_size * FP32_BYTES;
    double small_sub_group = fmin(sub_group_size, SMALL_MODEL_PARAMETERS / ranks);
    locked->least_bytes += buffers * small_sub_group * FP32_BYTES;
    TEXT_APPEND(locked->basis,
                "%s%g optimizer buffers of %g elements of %d bytes, if the model fills a sub-group",
                locked->basis[0] ? ", and " : "", buffers, sub_group_size, FP32_BYTES);
}

static bool may_enable(const DsConfig *config, const Member *section) {
    return ds_config_enables(config, section) ||
           value_is_auto(&config->document, hjson_find(&config->document, section, "enabled"));
}

static void add_parameters(LockedMemory *locked, const DsConfig *config) {
    const Member *section = config->parameters.section;
    const Member *fp16 = hjson_find(&config->document, config->root, "fp16");
    bool is_half = may_enable(config, fp16) || may_enable(config, ds_config_bf16(config));
    int element_bytes = is_half ? FP16_BYTES : FP32_BYTES;
    double buffers = ds_config_count(config, section, "buffer_count", DEFAULT_PARAMETER_BUFFERS);
    double elements = ds_config_count(config, section, "buffer_size", DEFAULT_BUFFER_SIZE);
    locked->least_bytes += buffers * elements * element_bytes;
    locked->most_bytes += buffers * elements * element_bytes;
    TEXT_APPEND(locked->basis, "%g parameter buffers of %g elements of %d bytes", buffers, elements,
                element_bytes);
}

LockedMemory locked_memory_of_config(const DsConfig *config, uint32_t ranks) {
    LockedMemory locked = {0};
    /* With GPUDirect Storage, the parameters' buffers are on the GPU. */
    if (config->parameters.swaps && !ds_config_uses_gds(config))
        add_parameters(&locked, config);
    if (!config->optimizer.swaps)
        return locked;
    double buffers = ds_config_count(config, config->optimizer.section, "buffer_count",
                                     DEFAULT_OPTIMIZER_BUFFERS);
    double size = ds_config_count(config, config->zero, "sub_group_size", DEFAULT_SUB_GROUP_SIZE);
    add_optimizer(&locked, buffers, size, ranks);
    return locked;
}

LockedMemory locked_memory_by_default(uint32_t ranks) {
    LockedMemory locked = {0};
    add_optimizer(&locked, DEFAULT_OPTIMIZER_BUFFERS, DEFAULT_SUB_GROUP_SIZE, ranks);
    TEXT_APPEND(locked.basis, "; these are DeepSpeed's defaults");
    return locked;
}

LockedMemory locked_memory_exactly(uint64_t bytes) {
    return (LockedMemory){.least_bytes = (double)bytes,
                          .most_bytes = (double)bytes,
                          .basis = "the swap buffers for the job's model"};
}

/* Whether this process may lock more than its limit, as with CAP_IPC_LOCK. The capability does not
 * count inside a user namespace, so the kernel is asked. The mapping takes no memory. */
static bool may_exceed_limit(rlim_t limit) {
    size_t size = (size_t)limit + (size_t)getpagesize();
    void *region = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (region == MAP_FAILED)
        return false;
    bool locked = mlock2(region, size, MLOCK_ONFAULT) == 0;
    munmap(region, size);
    return locked;
}

static void check_limit(const LockedMemory *locked, rlim_t limit, Findings *findings) {
    if (limit == RLIM_INFINITY || locked->most_bytes <= (double)limit)
        return;
    const char *sum =
        PATH("each rank locks %s (%s), and this shell's memlock limit is %s for each process",
             SIZE_TEXT(locked->most_bytes), locked->basis, SIZE_TEXT(limit));
    if (may_exceed_limit(limit)) {
        findings_add(findings, SEVERITY_NOTE, "memlock", MEMLOCK_FIX,
                     "%s; this shell has the privilege to pass it, and other users may not", sum);
        return;
    }
    FindingKind kind = {.severity = SEVERITY_PROBLEM, .code = "memlock"};
    if (locked->least_bytes > (double)limit)
        kind.consequence = CONSEQUENCE_CRASH;
    findings_report(findings, kind, MEMLOCK_FIX, "%s", sum);
}

static void check_host(const LockedMemory *locked, uint32_t ranks, rlim_t limit,
                       Findings *findings) {
    double host_bytes = (double)sysconf(_SC_PHYS_PAGES) * getpagesize();
    if (locked->most_bytes * ranks <= host_bytes)
        return;
    FindingKind kind = {.severity = SEVERITY_NOTE, .code = "host_memory"};
    const char *advice = "the config with --model gives the real sum";
    if (locked->least_bytes * ranks > host_bytes) {
        kind.severity = SEVERITY_PROBLEM;
        kind.consequence = CONSEQUENCE_CRASH;
        advice = "use fewer or smaller buffers";
    }
    findings_report(findings, kind, NULL,
                    "%u rank%s would lock %s (for each rank, %s). This host has %s of memory, and "
                    "the memlock limit is %s; %s",
                    ranks, PLURAL(ranks), SIZE_TEXT(locked->most_bytes * ranks), locked->basis,
                    SIZE_TEXT(host_bytes), limit == RLIM_INFINITY ? "unlimited" : SIZE_TEXT(limit),
                    advice);
}

void locked_memory_check(const LockedMemory *locked, uint32_t ranks, Findings *findings) {
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    check_host(locked, ranks, limit.rlim_cur, findings);
    check_limit(locked, limit.rlim_cur, findings);
}
