#include "model/findings.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

static const char *const severity_names[] = {"", "problem", "note", NULL};
static const char *const consequence_names[] = {"", "refused", "crash", "no_effect", "slow", NULL};

/* clang-format off */
static DEFINE_SCHEMA(Finding,
    FIELD(Finding, severity, AS_ENUM, .names = severity_names),
    FIELD(Finding, code, AS_TEXT),
    FIELD(Finding, message, AS_STRING),
    FIELD(Finding, fix, AS_STRING, OPTIONAL),
    FIELD(Finding, consequence, AS_ENUM, OPTIONAL, .names = consequence_names));
/* clang-format on */

DEFINE_SCHEMA(Findings, LIST_FIELD(Findings, findings, SIZE_MAX, OF(Finding)));

PRINTF(4, 0)
static void add_finding(Findings *findings, FindingKind kind, const char *fix, const char *format,
                        va_list arguments) {
    static const char *const headlines[] = {
        [CONSEQUENCE_REFUSED] = "DeepSpeed refuses the file",
        [CONSEQUENCE_CRASH] = "the job will crash",
        [CONSEQUENCE_NO_EFFECT] = "this does nothing",
        [CONSEQUENCE_SLOW] = "this is slow",
    };
    char message[PATH_MAX] = "";
    if (kind.line)
        TEXT_APPEND(message, "line %zu: ", kind.line);
    if (kind.consequence)
        TEXT_APPEND(message, "%s: ", headlines[kind.consequence]);
    size_t used = strlen(message);
    vsnprintf(message + used, sizeof message - used, format, arguments);

    Finding *finding = LIST_APPEND(findings->findings);
    if (!finding) {
        findings->failed = true;
        return;
    }
    *finding = (Finding){.severity = kind.severity,
                         .message = strdup(message),
                         .fix = fix ? strdup(fix) : NULL,
                         .consequence = kind.consequence};
    TEXT_SET(finding->code, kind.code);
    if (!finding->message || (fix && !finding->fix))
        findings->failed = true;
}

void findings_add(Findings *findings, Severity severity, const char *code, const char *fix,
                  const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_finding(findings, (FindingKind){.severity = severity, .code = code}, fix, format,
                arguments);
    va_end(arguments);
}

void findings_report(Findings *findings, FindingKind kind, const char *fix, const char *format,
                     ...) {
    va_list arguments;
    va_start(arguments, format);
    add_finding(findings, kind, fix, format, arguments);
    va_end(arguments);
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
