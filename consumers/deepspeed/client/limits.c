#include "consumers/deepspeed/client/limits.h"

#include "base/files.h"
#include "consumers/deepspeed/client/config/hazards.h"
#include "consumers/deepspeed/client/config/memory.h"
#include "consumers/deepspeed/client/job/options.h"

/* The kernel's default for fs.aio-max-nr. */
enum { DEFAULT_AIO_MAX_NR = 65536 };

void check_aio_limit(Findings *findings, Aio setting, uint32_t ranks, bool count_used) {
    uint64_t limit = file_read_number("/proc/sys/fs/aio-max-nr", UINT64_MAX);
    uint64_t used = count_used ? file_read_number("/proc/sys/fs/aio-nr", 0) : 0;
    uint64_t events = aio_events(setting, ranks);
    if (events + used <= limit)
        return;
    /* Twice the need leaves room for other programs. The sysctl holds up to LONG_MAX. */
    uint64_t enough = DEFAULT_AIO_MAX_NR;
    while (enough / 2 < events + used && enough <= INT64_MAX / 2)
        enough *= 2;
    FindingKind kind = {
        .severity = SEVERITY_PROBLEM, .code = "aio_limit", .consequence = CONSEQUENCE_CRASH};
    findings_report(findings, kind, PATH("sudo sysctl -w fs.aio-max-nr=%ju", (uintmax_t)enough),
                    "%u rank%s at depth %u with %u thread%s can need %ju aio events, and "
                    "fs.aio-max-nr is %ju%s",
                    ranks, PLURAL(ranks), setting.queue_depth, setting.threads,
                    PLURAL(setting.threads), (uintmax_t)events, (uintmax_t)limit,
                    used ? PATH(", of which %ju are in use", (uintmax_t)used) : "");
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

static int check_config_memory(const Arguments *arguments, uint32_t ranks, Findings *findings,
                               Error *error) {
    const char *path = option_text(arguments, "ds-config");
    CLEANUP(ds_config_done) DsConfig config = {0};
    SCOPED(TrainingJob) job = {0};
    int r = ds_config_read(path, &config, error);
    if (r == 0 && model_options_given(arguments))
        r = training_from_config(arguments, &config, path, ranks, &job, error);
    if (r == 0)
        hazards_check_buffers((Launch){.job = &job, .ranks = ranks}, &config, findings);
    return r;
}

int limits_examine(const Arguments *arguments, const ResultList *answers, Findings *findings,
                   Error *error) {
    uint64_t asked_ranks = 0;
    int r = option_count(arguments, "ranks", 1, MAX_RANKS, &asked_ranks, error);
    if (r < 0)
        return r;
    Demand demand = find_demand(answers, (uint32_t)asked_ranks);
    check_aio_limit(findings, demand.setting, demand.ranks, true);
    if (option_text(arguments, "ds-config"))
        return check_config_memory(arguments, demand.ranks, findings, error);
    if (model_options_given(arguments))
        return fail(error, EINVAL, "--model and --parameters need --ds-config FILE");
    LockedMemory locked = demand.locked_bytes ? locked_memory_exactly(demand.locked_bytes)
                                              : locked_memory_by_default(demand.ranks);
    locked_memory_check(&locked, demand.ranks, findings);
    return 0;
}
