/* The daemon looks at the drives. The limits that matter are the caller's own, so they are read
 * here. */
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/files.h"
#include "client/calls/answer.h"
#include "client/cli/paths.h"
#include "client/print/findings.h"

static const Option options[] = {
    {"ranks", "N", "check the limits for this many ranks (those that the drive was tuned for)"},
    {0},
};

/* The most that any of the drives' recommendations asks of the host. */
typedef struct Demand {
    Aio setting;
    uint32_t ranks;
    uint64_t io_size;
} Demand;

static void raise_demand(Demand *demand, const Recommendation *found, uint32_t ranks) {
    ranks = ranks ? ranks : found->workload.ranks;
    demand->io_size = MAX(demand->io_size, found->workload.io_size);
    if (aio_events(aio_from_setting(found->setting), ranks) >
        aio_events(demand->setting, demand->ranks))
        *demand = (Demand){aio_from_setting(found->setting), ranks, demand->io_size};
}

static void check_memlock(Findings *findings, Demand demand) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur < demand.io_size * demand.ranks)
        findings_add(findings, SEVERITY_PROBLEM, "memlock",
                     "echo '* - memlock unlimited' | sudo tee /etc/security/limits.d/memlock.conf  "
                     "# in a unit: LimitMEMLOCK=infinity",
                     "%u rank%s would lock %s of buffers, and this shell's memlock limit is %s",
                     demand.ranks, PLURAL(demand.ranks), SIZE_TEXT(demand.io_size * demand.ranks),
                     SIZE_TEXT(limit.rlim_cur));
}

static void check_io_uring(Findings *findings) {
    /* Where it is allowed, this fails for its arguments instead. */
    uint32_t parameters[30] = {0};
    if (syscall(SYS_io_uring_setup, 0, parameters) >= 0 || (errno != EPERM && errno != ENOSYS))
        return;
    bool by_sysctl = file_read_number("/proc/sys/kernel/io_uring_disabled", 0);
    findings_add(
        findings, SEVERITY_PROBLEM, "io_uring",
        by_sysctl ? "sudo sysctl -w kernel.io_uring_disabled=0"
                  : "grep Seccomp /proc/self/status  # then allow io_uring_setup in the "
                    "container's or unit's filter",
        "io_uring is forbidden by %s; DeepSpeed does without it, and some databases are slower",
        by_sysctl ? "a sysctl" : "a seccomp filter or the kernel's build");
}

static int examine(Command *command, char *path, Findings *all, Error *error) {
    SCOPED(Findings) found = {0};
    int r = CALL(&command->link, "Diagnose", PathParameter, &(PathParameter){path}, Findings,
                 &found, error);
    FOR_EACH(finding, found.findings) {
        bool known = false;
        FOR_EACH(other, all->findings)
            known |= other->message && streq(other->message, finding->message);
        if (!known)
            findings_add(all, finding->severity, finding->code, finding->fix, "%s",
                         finding->message);
    }
    return r;
}

static int examine_one(Command *command, const char *typed, uint32_t ranks, Demand *demand,
                       Findings *findings, Error *error) {
    char path[PATH_MAX];
    SCOPED(Recommendation) found = {0};
    int r = resolve_directory(typed, "examine", path, error);
    if (r == 0 && answer_get(command, typed, ENGINE_LIBAIO, &found, error) == 0)
        raise_demand(demand, &found, ranks);
    return r < 0 ? r : examine(command, path, findings, error);
}

static int examine_all(Command *command, uint32_t ranks, Demand *demand, Findings *findings,
                       Error *error) {
    SCOPED(MountList) list = {0};
    int r = CALL(&command->link, "ListMounts", Nothing, NULL, MountList, &list, error);
    if (r == 0 && list.mounts.n == 0)
        findings_add(findings, SEVERITY_NOTE, "unchecked", "tunectl doctor DIR",
                     "no directory is registered, so no drive was checked");
    FOR_EACH(mount, list.mounts) {
        raise_demand(demand, &mount->recommendation, ranks);
        if (mount->state == MOUNT_MISSING)
            findings_add(findings, SEVERITY_PROBLEM, "missing",
                         PATH("sudo mount %s", QUOTED(mount->path)), "%s: %s", mount->path,
                         mount->message ? mount->message : "missing");
        else if (examine(command, mount->path, findings, error) < 0)
            findings_add(findings, SEVERITY_NOTE, "unchecked", NULL, "%s", error->message);
    }
    return r;
}

static int run(Command *command, Error *error) {
    const Arguments *arguments = &command->arguments;
    SCOPED(Findings) findings = {0};
    WorkloadOptions asked = {0};
    Demand demand = {0};
    int r = workload_options_read(arguments, &asked, error);
    if (r == 0)
        r = arguments->operands.n ? examine_one(command, arguments->operands.items[0], asked.ranks,
                                                &demand, &findings, error)
                                  : examine_all(command, asked.ranks, &demand, &findings, error);
    if (r < 0)
        return r;
    if (demand.ranks == 0)
        raise_demand(&demand,
                     &(Recommendation){.setting = knobs_defaults(&aio_knobs),
                                       .workload = workload_from_options(&asked)},
                     0);
    check_aio_limit(&findings, demand.setting, demand.ranks, true);
    check_memlock(&findings, demand);
    check_io_uring(&findings);
    return print_findings(command, &findings, "No problem was found.", error);
}

const Verb doctor_verb = {
    .name = "doctor",
    .operands = "[DIR]",
    .summary = "Explain why this host is slower than it should be",
    .details =
        "It checks DIR's drives, or every registered one, and the limits of the calling shell, so "
        "run\n"
        "it where the training job runs. It changes nothing, and exits 5 if it finds a problem.",
    .example = "tunectl doctor /mnt/nvme --ranks 8",
    .most_operands = 1,
    .options = {options},
    .run = run,
};
