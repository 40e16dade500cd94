#include "client/print/findings.h"

#include "base/files.h"

int print_findings(Command *command, const Findings *findings, const char *all_well, Error *error) {
    if (findings->failed)
        return fail_memory(error);
    bool problems = false;
    FOR_EACH(finding, findings->findings) {
        problems |= finding->severity == SEVERITY_PROBLEM;
        if (command->json)
            continue;
        printf("%-9s%s\n", finding->severity == SEVERITY_PROBLEM ? "Problem" : "Note",
               PRINTABLE(finding->message));
        if (finding->fix)
            printf("  Fix    %s\n", PRINTABLE(finding->fix));
    }
    if (!problems && !command->json)
        puts(all_well);
    int r = command->json ? print_json(command, &Findings_schema, findings, error) : 0;
    return r < 0 ? r : problems ? EXIT_PROBLEM : EXIT_DONE;
}

void check_aio_limit(Findings *findings, Aio setting, uint32_t ranks, bool count_used) {
    uint64_t limit = file_read_number("/proc/sys/fs/aio-max-nr", UINT64_MAX),
             events = aio_events(setting, ranks);
    uint64_t used = count_used ? file_read_number("/proc/sys/fs/aio-nr", 0) : 0, enough = 65536;
    if (events + used <= limit)
        return;
    while (enough < 2 * (events + used))
        enough *= 2;
    findings_add(findings, SEVERITY_PROBLEM, "aio_limit",
                 PATH("sudo sysctl -w fs.aio-max-nr=%ju", (uintmax_t)enough),
                 "%u rank%s at depth %u with %u thread%s need up to %ju aio events, and "
                 "fs.aio-max-nr is %ju%s",
                 ranks, PLURAL(ranks), setting.queue_depth, setting.threads,
                 PLURAL(setting.threads), (uintmax_t)events, (uintmax_t)limit,
                 used ? PATH(", of which %ju are in use", (uintmax_t)used) : "");
}
