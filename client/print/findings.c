#include "client/print/findings.h"

static bool fix_came_before(const Findings *findings, const Finding *finding) {
    for (const Finding *earlier = findings->findings.items; earlier < finding; earlier++)
        if (earlier->fix && streq(earlier->fix, finding->fix))
            return true;
    return false;
}

int print_findings(Command *command, const Findings *findings, const char *all_well) {
    Document *doc = &command->doc;
    doc->compact = true;
    print_json(command, &Findings_schema, findings);
    FOR_EACH(finding, findings->findings) {
        const char *label = finding->severity == SEVERITY_PROBLEM ? "Problem" : "Note";
        doc_fact(doc, label, "%s", finding->message);
        /* A command is for pasting, so it stays on one line. */
        if (finding->fix && !fix_came_before(findings, finding))
            doc_code(doc, PATH("Fix     %s", PRINTABLE(finding->fix)));
    }
    if (findings_have_problem(findings))
        return EXIT_PROBLEM;
    doc_paragraph(doc, "%s", all_well);
    return EXIT_DONE;
}
