/* The daemon looks at the drives. The limits that matter are the caller's own, so they are read
 * here. */
#include <linux/io_uring.h>
#include <sys/syscall.h>

#include "base/files.h"
#include "client/calls/answer.h"
#include "client/cli/consumers.h"
#include "client/cli/mount_name.h"
#include "client/print/findings.h"

static const Option options[] = {
    {.name = "ranks",
     .value = "N",
     .help = "check the limits for this many ranks (those that the drive was tuned for)"},
    {0},
};

typedef struct Examination {
    Command *command;
    Findings findings;
    ResultList answers; /* Of the drives that were examined. */
    bool uses_io_uring;
} Examination;

static void examination_done(Examination *exam) {
    Findings_clear(&exam->findings);
    FOR_EACH(answer, exam->answers)
        Result_clear(answer);
    free(exam->answers.items);
}

static void add_answer(Examination *exam, const Result *answer) {
    must_succeed(schema_copy(&Result_schema, answer, LIST_ADD(exam->answers)));
}

/* As its engine, or as the value of a knob, such as a database's choice of I/O method. */
static bool answer_uses_io_uring(const Result *answer) {
    return answer->workload.engine == ENGINE_IO_URING ||
           (answer->setting.knobs && strstr(SETTING_TEXT(answer->setting), "io_uring"));
}

static bool mount_uses_io_uring(const Mount *mount) {
    FOR_EACH(answer, mount->answers)
        if (answer_uses_io_uring(answer))
            return true;
    return mount->engine == ENGINE_IO_URING || answer_uses_io_uring(&mount->result);
}

static bool is_known(const Findings *findings, const char *message) {
    FOR_EACH(finding, findings->findings)
        if (finding->message && streq(finding->message, message))
            return true;
    return false;
}

/* Directories on one drive have the same faults, and each fault is listed once. */
static int diagnose(Examination *exam, char *path, Error *error) {
    SCOPED(Findings) found = {0};
    int r = CALL(&exam->command->link, Diagnose, &(PathParameter){.path = path}, &found, error);
    FOR_EACH(finding, found.findings)
        if (!is_known(&exam->findings, finding->message))
            findings_add(&exam->findings, finding->severity, finding->code, finding->fix, "%s",
                         finding->message);
    return r;
}

static int examine_directory(Examination *exam, const char *typed, Error *error) {
    char path[PATH_MAX];
    int r = resolve_directory_or_mount(&exam->command->link, typed, "examine", path, NULL, error);
    if (r < 0)
        return r;
    SCOPED(Result) answer = {0};
    if (answer_get(exam->command, path, ENGINE_LIBAIO, &answer, error) == 0)
        add_answer(exam, &answer);
    return diagnose(exam, path, error);
}

static void examine_mounts(Examination *exam, const MountListing *list) {
    if (list->mounts.n == 0)
        findings_add(&exam->findings, SEVERITY_NOTE, "unchecked", "tunectl doctor DIR",
                     "no directory is registered, so no drive was checked");
    FOR_EACH(mount, list->mounts) {
        Error error;
        add_answer(exam, &mount->result);
        if (mount->state == MOUNT_MISSING)
            findings_add(&exam->findings, SEVERITY_PROBLEM, "missing",
                         PATH("sudo mount %s", QUOTED(mount->path)), "%s: %s", mount->path,
                         mount->message ? mount->message : "missing");
        else if (diagnose(exam, mount->path, &error) < 0)
            findings_add(&exam->findings, SEVERITY_NOTE, "unchecked", NULL, "%s", error.message);
    }
}

static int examine_drives(Examination *exam, Error *error) {
    const Arguments *arguments = &exam->command->arguments;
    SCOPED(MountListing) list = {0};
    int r = CALL(&exam->command->link, ListMounts, NULL, &list, error);
    if (r < 0)
        return r;
    FOR_EACH(mount, list.mounts)
        if (mount_uses_io_uring(mount))
            exam->uses_io_uring = true;
    if (arguments->operands.n > 0)
        return examine_directory(exam, arguments->operands.items[0], error);
    examine_mounts(exam, &list);
    return 0;
}

static bool io_uring_is_forbidden(void) {
    /* A ring of no entries is never made: where io_uring is allowed, this fails with EINVAL. */
    struct io_uring_params parameters = {0};
    return syscall(SYS_io_uring_setup, 0, &parameters) < 0 && (errno == EPERM || errno == ENOSYS);
}

static void check_io_uring(Examination *exam) {
    if (!io_uring_is_forbidden())
        return;
    const char *cause = "a seccomp filter or the kernel's build";
    const char *fix = "grep Seccomp /proc/self/status  # then allow io_uring_setup in the "
                      "container's or unit's filter";
    if (file_read_number("/proc/sys/kernel/io_uring_disabled", 0)) {
        cause = "a sysctl";
        fix = "sudo sysctl -w kernel.io_uring_disabled=0";
    }
    if (exam->uses_io_uring)
        findings_add(&exam->findings, SEVERITY_PROBLEM, "io_uring", fix,
                     "io_uring is forbidden by %s, and a mount is tuned for it", cause);
    else
        findings_add(&exam->findings, SEVERITY_NOTE, "io_uring", NULL,
                     "io_uring is forbidden by %s; no mount is tuned for it", cause);
}

static int run(Command *command, Error *error) {
    CLEANUP(examination_done) Examination exam = {.command = command};
    int r = workload_options_read(&command->arguments, &(WorkloadOptions){0}, error);
    if (r == 0)
        r = examine_drives(&exam, error);
    FOR_EACH_CONSUMER(consumer)
        if (r == 0 && client_of(consumer)->examine)
            r = client_of(consumer)->examine(&command->arguments, &exam.answers, &exam.findings,
                                             error);
    if (r < 0)
        return r;
    check_io_uring(&exam);
    return print_findings(command, &exam.findings, "No problem was found.");
}

const Verb doctor_verb = {
    .name = "doctor",
    .operands = "[DIR]",
    .summary = "Explain why this host is slower than it should be",
    .details =
        "It checks DIR's drives, or every registered one, and the limits of the calling shell, so\n"
        "run it where your program runs. It changes nothing, and exits 5 for a problem.",
    .example = "tunectl doctor /mnt/nvme --ranks 8",
    .most_operands = 1,
    .options = {options},
    .run = run,
};
