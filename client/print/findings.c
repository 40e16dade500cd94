#include "client/print/findings.h"

#include "base/files.h"
#include "client/document/wrap.h"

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

int print_findings(Command *command, const Findings *findings, const char *all_well) {
    if (command->json)
        print_json(command, &Findings_schema, findings);
    else
        print_text(findings, all_well);
    return findings_have_problem(findings) ? EXIT_PROBLEM : EXIT_DONE;
}
