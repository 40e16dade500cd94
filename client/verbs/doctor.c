/* The daemon looks at the drives. The limits that matter are the caller's own, so they are read
 * here. */
#include <linux/io_uring.h>
#include <sys/syscall.h>

#include "client/calls/answer.h"
#include "client/cli/mount_name.h"
#include "client/print/findings.h"
#include "client/print/stripe.h"

static const Option options[] = {
    {"ranks", "N", "check the limits for this many ranks (those that the drive was tuned for)"},
    {0},
};

/* As its engine, or as the value of a knob, such as a database's choice of I/O method. */
static bool answer_uses_io_uring(const Result *answer) {
    return answer->workload.engine == ENGINE_IO_URING ||
           (answer->setting.knobs && strstr(SETTING_TEXT(answer->setting), "io_uring"));
}

static bool any_uses_io_uring(const MountListing *list) {
    bool uses = false;
    FOR_EACH(mount, list->mounts) {
        uses |= mount->engine == ENGINE_IO_URING || answer_uses_io_uring(&mount->result);
        FOR_EACH(answer, mount->answers)
            uses |= answer_uses_io_uring(answer);
    }
    return uses;
}

static bool is_known(const Findings *findings, const char *message) {
    FOR_EACH(finding, findings->findings)
        if (finding->message && streq(finding->message, message))
            return true;
    return false;
}

/* Directories on one drive have the same faults, and each fault is listed once. */
static void add_unknown(const Findings *found, Findings *findings) {
    FOR_EACH(finding, found->findings)
        if (!is_known(findings, finding->message))
            findings_add(findings, finding->severity, finding->code, finding->fix, "%s",
                         finding->message);
}

static int diagnose(Command *command, char *path, const Result *answer, Findings *findings,
                    Error *error) {
    SCOPED(Findings) found = {0};
    int r = CALL(&command->link, Diagnose, &(PathParameter){.path = path}, &found, error);
    stripe_check(answer, &found);
    add_unknown(&found, findings);
    return r;
}

/* `ret_answer` stays zeroed if the drive has none. */
static int examine_directory(Command *command, Result *ret_answer, Findings *findings,
                             Error *error) {
    char path[PATH_MAX];
    int r = resolve_directory_or_mount(&command->link, command_operand(command, 0), "examine", path,
                                       NULL, error);
    if (r < 0)
        return r;
    CLEANUP(subject_done) Subject subject = {0};
    if (subject_read(&command->arguments, &subject, error) == 0) {
        subject.workload.engine = ENGINE_LIBAIO;
        answer_get(command, path, &subject, ret_answer, error);
    }
    return diagnose(command, path, ret_answer, findings, error);
}

static void examine_mounts(Command *command, const MountListing *list, Findings *findings) {
    if (list->mounts.n == 0)
        findings_add(findings, SEVERITY_NOTE, "unchecked", "tunectl doctor DIR",
                     "no directory is registered, so no drive was checked");
    FOR_EACH(mount, list->mounts) {
        Error error;
        if (mount->state == MOUNT_MISSING)
            findings_add(findings, SEVERITY_PROBLEM, "missing",
                         PATH("sudo mount %s", QUOTED(mount->path)), "%s: %s", mount->path,
                         mount->message ?: "missing");
        else if (diagnose(command, mount->path, &mount->result, findings, &error) < 0)
            findings_add(findings, SEVERITY_NOTE, "unchecked", NULL, "%s", error.message);
    }
}

static bool io_uring_is_forbidden(void) {
    /* A ring of no entries is never made: where io_uring is allowed, this fails with EINVAL. */
    struct io_uring_params parameters = {0};
    return syscall(SYS_io_uring_setup, 0, &parameters) < 0 && (errno == EPERM || errno == ENOSYS);
}

static void check_io_uring(bool is_used, Findings *findings) {
    if (!io_uring_is_forbidden())
        return;
    const char *cause = "a seccomp filter or the kernel's build";
    const char *fix = "grep Seccomp /proc/self/status  # then allow io_uring_setup in the "
                      "container's or unit's filter";
    if (file_read_number("/proc/sys/kernel/io_uring_disabled", 0)) {
        cause = "a sysctl";
        fix = "sudo sysctl -w kernel.io_uring_disabled=0";
    }
    if (is_used)
        findings_add(findings, SEVERITY_PROBLEM, "io_uring", fix,
                     "io_uring is forbidden by %s, and a mount is tuned for it", cause);
    else
        findings_add(findings, SEVERITY_NOTE, "io_uring", NULL,
                     "io_uring is forbidden by %s; no mount is tuned for it", cause);
}

static int run(Command *command, Error *error) {
    SCOPED(MountListing) list = {0};
    int r = workload_options_read(&command->arguments, &(WorkloadOptions){0}, error);
    if (r == 0)
        r = CALL(&command->link, ListMounts, NULL, &list, error);
    if (r < 0)
        return r;

    SCOPED(Findings) findings = {0};
    SCOPED(Result) answer = {0};
    AUTO_FREE Result *borrowed = must(calloc(list.mounts.n + 1, sizeof *borrowed));
    ResultList answers = {.items = borrowed};
    if (command->arguments.operands.n > 0) {
        r = examine_directory(command, &answer, &findings, error);
        answers.items[answers.n++] = answer;
    } else {
        examine_mounts(command, &list, &findings);
        FOR_EACH(mount, list.mounts)
            answers.items[answers.n++] = mount->result;
    }
    FOR_EACH_CONSUMER(consumer)
        if (r == 0 && client_of(consumer)->examine)
            r = client_of(consumer)->examine(&command->arguments, &answers, &findings, error);
    if (r < 0)
        return r;
    check_io_uring(any_uses_io_uring(&list), &findings);
    return print_findings(command, &findings, "No problem was found.");
}

const Verb doctor_verb = {
    .name = "doctor",
    .operands = "[DIR]",
    .summary = "Explain why this host is slower than it should be",
    .details = "It checks DIR's drives and array, or every registered one, and the limits of the "
               "calling shell, so "
               "run it where your program runs. It changes nothing, and exits 5 for a problem.",
    .example = "tunectl doctor /mnt/nvme --ranks 8",
    .most_operands = 1,
    .options = {options},
    .run = run,
};
