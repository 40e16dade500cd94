#include "client/print/findings.h"

#include "base/files.h"
#include "client/cli/wrap.h"

/* The kernel's default for fs.aio-max-nr. */
enum { DEFAULT_AIO_MAX_NR = 65536 };

static bool fix_came_before(const Findings *findings, const Finding *finding) {
    for (const Finding *earlier = findings->findings.items; earlier < finding; earlier++)
        if (earlier->fix && streq(earlier->fix, finding->fix))
            return true;
    return false;
}

static void print_text(const Findings *findings, const char *all_well) {
    FOR_EACH(finding, findings->findings) {
        const char *label = finding->severity == SEVERITY_PROBLEM ? "Problem" : "Note";
        print_labelled(stdout, label, "%s", finding->message);
        /* A command is for pasting, so it stays on one line. */
        if (finding->fix && !fix_came_before(findings, finding))
            printf("  Fix     %s\n", PRINTABLE(finding->fix));
    }
    if (!findings_have_problem(findings))
        print_paragraph(stdout, "%s", all_well);
}

int print_findings(Command *command, const Findings *findings, const char *all_well, Error *error) {
    if (findings->failed)
        return fail_memory(error);
    if (command->json) {
        int r = print_json(command, &Findings_schema, findings, error);
        if (r < 0)
            return r;
    } else {
        print_text(findings, all_well);
    }
    return findings_have_problem(findings) ? EXIT_PROBLEM : EXIT_DONE;
}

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
