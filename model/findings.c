#include "model/findings.h"

#include "base/memory.h"
#include "base/text.h"
#include "model/workload.h"

static const char *const headlines[] = {
    [CONSEQUENCE_CRASH] = "the job will crash",
    [CONSEQUENCE_NO_EFFECT] = "this does nothing",
    [CONSEQUENCE_SLOW] = "this is slow",
};

void findings_report(Findings *findings, FindingKind kind, const char *fix, const char *format,
                     ...) {
    char message[PATH_MAX] = "";
    if (kind.line)
        TEXT_APPEND(message, "line %zu: ", kind.line);
    if (kind.consequence == CONSEQUENCE_REFUSED)
        TEXT_APPEND(message, "%s refuses the file: ", knobs_program(&aio_knobs));
    else if (kind.consequence)
        TEXT_APPEND(message, "%s: ", headlines[kind.consequence]);
    size_t used = strlen(message);
    FORMAT_ARGUMENTS(message + used, sizeof message - used, format);

    Finding finding = {.severity = kind.severity,
                       .message = must(strdup(message)),
                       .fix = fix ? must(strdup(fix)) : NULL,
                       .consequence = kind.consequence};
    TEXT_SET(finding.code, kind.code);
    *LIST_ADD(findings->findings) = finding;
}

bool findings_have(const Findings *findings, const char *code) {
    FOR_EACH(finding, findings->findings)
        if (streq(finding->code, code))
            return true;
    return false;
}

bool findings_have_problem(const Findings *findings) {
    FOR_EACH(finding, findings->findings)
        if (finding->severity == SEVERITY_PROBLEM)
            return true;
    return false;
}
