/* What a job needs of the host, held against the limits of the calling process. */
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/cgroup.h"
#include "consumers/deepspeed/client/client.h"
#include "consumers/deepspeed/client/job/job.h"
#include "consumers/deepspeed/step/needs.h"

/* The kernel's default for fs.aio-max-nr. */
enum { DEFAULT_AIO_MAX_NR = 65536 };

/* About the size of GPT-2. A smaller model has no use for a drive. */
#define SMALL_MODEL_PARAMETERS 1e8

#define MEMLOCK_FIX                                                                               \
    "echo '* - memlock unlimited' | sudo tee /etc/security/limits.d/memlock.conf  # then log in " \
    "again; in a unit: LimitMEMLOCK=infinity"

void limits_check_aio(Aio setting, uint32_t ranks, uint64_t used, Findings *findings) {
    uint64_t limit = file_read_number("/proc/sys/fs/aio-max-nr", UINT64_MAX);
    uint64_t events = aio_events(setting, ranks);
    if (events + used <= limit)
        return;
    /* Twice the need leaves room for other programs. The sysctl holds up to LONG_MAX. */
    uint64_t enough = DEFAULT_AIO_MAX_NR;
    while (enough / 2 < events + used && enough <= INT64_MAX / 2)
        enough *= 2;
    findings_report(findings, crash_finding("aio_limit"),
                    PATH("sudo sysctl -w fs.aio-max-nr=%ju", (uintmax_t)enough),
                    "%u rank%s at depth %u with %u thread%s can need %ju aio events, and "
                    "fs.aio-max-nr is %ju%s",
                    ranks, PLURAL(ranks), setting.queue_depth, setting.threads,
                    PLURAL(setting.threads), (uintmax_t)events, (uintmax_t)limit,
                    used ? PATH(", of which %ju are in use", (uintmax_t)used) : "");
}

/* For one rank. The optimizer's buffers are as large as the largest sub-group, which a small model
 * does not fill, so without a model the sum is a range. */
typedef struct LockedMemory {
    double least_bytes, most_bytes;
    char basis[256]; /* Where the sum comes from, for a message. */
} LockedMemory;

static LockedMemory locked_exactly(uint64_t bytes) {
    return (LockedMemory){.least_bytes = (double)bytes,
                          .most_bytes = (double)bytes,
                          .basis = "the swap buffers for the job's model"};
}

static LockedMemory locked_without_model(const TrainingJob *job, uint32_t ranks) {
    const ParameterOffload *parameters = &job->parameters;
    const OptimizerOffload *optimizer = &job->optimizer;
    double elements = (double)parameters->buffer_size, sub_group = (double)job->sub_group_size;
    double fixed = elements * parameters->buffer_count * parameters->element_bytes;
    double per_element = (double)optimizer->buffer_count * optimizer->element_bytes;
    LockedMemory locked = {
        .least_bytes = fixed + per_element * fmin(sub_group, SMALL_MODEL_PARAMETERS / ranks),
        .most_bytes = fixed + per_element * sub_group};
    if (parameters->element_bytes)
        TEXT_APPEND(locked.basis, "%u parameter buffers of %g elements of %u bytes",
                    parameters->buffer_count, elements, parameters->element_bytes);
    if (optimizer->element_bytes)
        TEXT_APPEND(locked.basis,
                    "%s%u optimizer buffers of %g elements of %u bytes, if the model fills a "
                    "sub-group",
                    locked.basis[0] ? ", and " : "", optimizer->buffer_count, sub_group,
                    optimizer->element_bytes);
    return locked;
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

static void check_memlock(const LockedMemory *locked, rlim_t limit, Findings *findings) {
    const char *sum =
        PATH("each rank locks %s (%s), and this shell's memlock limit is %s for each process",
             SIZE_TEXT(locked->most_bytes), locked->basis, SIZE_TEXT(limit));
    if (may_exceed_limit(limit))
        findings_add(findings, SEVERITY_NOTE, "memlock", MEMLOCK_FIX,
                     "%s; this shell has the privilege to pass it, and other users may not", sum);
    else if (locked->least_bytes > (double)limit)
        findings_report(findings, crash_finding("memlock"), MEMLOCK_FIX, "%s", sum);
    else
        findings_add(findings, SEVERITY_PROBLEM, "memlock", MEMLOCK_FIX, "%s", sum);
}

static void lower_to_limit(const char *group, void *userdata) {
    double *bytes = userdata;
    *bytes = fmin(*bytes, (double)file_read_number(PATH("%s/memory.max", group), UINT64_MAX));
    *bytes =
        fmin(*bytes, (double)file_read_number(PATH("%s/memory.limit_in_bytes", group), UINT64_MAX));
}

/* The host's memory, or the less that a batch system allows, binds all ranks together, and the
 * memlock limit each process. */
static void check_locked(LockedMemory locked, uint32_t ranks, Findings *findings) {
    struct rlimit limits = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_MEMLOCK, &limits);
    rlim_t limit = limits.rlim_cur;
    double host_bytes = (double)sysconf(_SC_PHYS_PAGES) * getpagesize();
    double all_bytes = host_bytes;
    cgroups_visit("", lower_to_limit, &host_bytes);
    const char *sum =
        PATH("%u rank%s would lock %s (for each rank, %s). This %s %s of "
             "memory, and the memlock limit is %s",
             ranks, PLURAL(ranks), SIZE_TEXT(locked.most_bytes * ranks), locked.basis,
             host_bytes < all_bytes ? "shell's cgroup allows" : "host has", SIZE_TEXT(host_bytes),
             limit == RLIM_INFINITY ? "unlimited" : SIZE_TEXT(limit));
    if (locked.least_bytes * ranks > host_bytes)
        findings_report(findings, crash_finding("host_memory"), NULL,
                        "%s; use fewer or smaller buffers, or give the job more than %s", sum,
                        SIZE_TEXT(locked.least_bytes * ranks));
    else if (locked.most_bytes * ranks > host_bytes)
        findings_add(findings, SEVERITY_NOTE, "host_memory", NULL,
                     "%s; the config with --model gives the real sum", sum);
    if (limit != RLIM_INFINITY && locked.most_bytes > (double)limit)
        check_memlock(&locked, limit, findings);
}

void limits_check_buffers(const DsConfig *config, const TrainingJob *job, uint32_t ranks,
                          Findings *findings) {
    WarningList faults = {0};
    Aio setting = ds_config_setting(config);
    if (training_is_set(job))
        training_check_buffers(job, ranks, setting.threads ? setting : AIO_DEFAULTS, &faults);
    /* The check of the file alone has told of too few buffers for the optimizer. */
    bool is_told = findings_have(findings, "few_buffers");
    FOR_EACH(fault, faults)
        if (streq(fault->code, "prefetch_twice"))
            findings_add(findings, SEVERITY_PROBLEM, fault->code, NULL, "%s", fault->message);
        else if (!is_told || !starts_with(fault->message, "offload_optimizer"))
            findings_report(findings, crash_finding(fault->code), NULL, "%s", fault->message);
    free(faults.items);
}

void limits_check_memory(const DsConfig *config, const TrainingJob *job, uint32_t ranks,
                         Findings *findings) {
    if (training_is_set(job) && !config->uses_gds) {
        check_locked(locked_exactly(training_locked_bytes(job, ranks)), ranks, findings);
        return;
    }
    /* The defaults stand in for any bad values. */
    CLEANUP(string_list_clear) StringList assumptions = {0};
    TrainingJob offloads = {0};
    offload_read(config, (JobContext){.world_size = ranks}, &offloads, &assumptions, &(Error){0});
    /* With GPUDirect Storage, the parameters' buffers are on the GPU. */
    if (config->uses_gds)
        offloads.parameters = (ParameterOffload){0};
    check_locked(locked_without_model(&offloads, ranks), ranks, findings);
}

/* The most that any of the drives' answers asks of the host. */
typedef struct Demand {
    Aio setting;
    uint32_t ranks;
    uint64_t locked_bytes; /* For one rank. Only an answer for a job knows it. */
} Demand;

static Demand find_demand(const ResultList *answers, uint32_t asked_ranks) {
    Demand demand = {.ranks = 0};
    FOR_EACH(answer, *answers) {
        Aio setting = aio_from_setting(answer->setting);
        uint32_t ranks = asked_ranks ?: answer->workload.ranks;
        if (aio_events(setting, ranks) > aio_events(demand.setting, demand.ranks)) {
            demand.setting = setting;
            demand.ranks = ranks;
        }
        demand.locked_bytes = MAX(demand.locked_bytes, answer->details.step.locked_bytes);
    }
    return demand.ranks ? demand : (Demand){.setting = AIO_DEFAULTS, .ranks = MAX(asked_ranks, 1U)};
}

static int examine_config(const Arguments *arguments, uint32_t ranks, Findings *findings,
                          Error *error) {
    const char *path = option_text(arguments, "ds-config");
    CLEANUP(ds_config_done) DsConfig config = {0};
    SCOPED(TrainingJob) job = {0};
    int r = ds_config_read(path, &config, error);
    if (r == 0 && model_options_given(arguments))
        r = training_from_config(arguments, &config, path, &ranks, &job, error);
    if (r < 0)
        return r;
    limits_check_buffers(&config, &job, ranks, findings);
    limits_check_memory(&config, &job, ranks, findings);
    return 0;
}

int deepspeed_examine(const Arguments *arguments, const ResultList *answers, Findings *findings,
                      Error *error) {
    static const TrainingJob usual_job = {
        .sub_group_size = DEFAULT_SUB_GROUP_SIZE,
        .optimizer = {.buffer_count = DEFAULT_OPTIMIZER_BUFFERS, .element_bytes = 4}};
    uint64_t asked_ranks = 0;
    int r = option_count(arguments, "ranks", 1, MAX_RANKS, &asked_ranks, error);
    if (r < 0)
        return r;
    Demand demand = find_demand(answers, (uint32_t)asked_ranks);
    limits_check_aio(demand.setting, demand.ranks, file_read_number("/proc/sys/fs/aio-nr", 0),
                     findings);
    if (option_text(arguments, "ds-config"))
        return examine_config(arguments,
                              option_text(arguments, "job") ? (uint32_t)asked_ranks : demand.ranks,
                              findings, error);
    if (model_options_given(arguments))
        return fail(error, EINVAL, "--model and --parameters need --ds-config FILE");

    LockedMemory usual = locked_without_model(&usual_job, demand.ranks);
    TEXT_APPEND(usual.basis, "; these are DeepSpeed's defaults");
    check_locked(demand.locked_bytes ? locked_exactly(demand.locked_bytes) : usual, demand.ranks,
                 findings);
    return 0;
}
