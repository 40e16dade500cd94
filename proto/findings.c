#include "proto/findings.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

static const char *const severity_names[] = {"", "problem", "note", NULL};

/* clang-format off */
static DEFINE_SCHEMA(Finding,
    FIELD(Finding, severity, AS_ENUM, .names = severity_names),
    FIELD(Finding, code, AS_TEXT),
    FIELD(Finding, message, AS_STRING),
    FIELD(Finding, fix, AS_STRING, OPTIONAL));
/* clang-format on */

DEFINE_SCHEMA(Findings, LIST_FIELD(Findings, findings, SIZE_MAX, OF(Finding)));

void findings_add(Findings *findings, Severity severity, const char *code, const char *fix,
                  const char *format, ...) {
    char message[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    Finding *finding = LIST_APPEND(findings->findings);
    if (finding) {
        *finding = (Finding){
            .severity = severity, .message = strdup(message), .fix = fix ? strdup(fix) : NULL};
        TEXT_SET(finding->code, code);
    }
    findings->failed |= !finding || !finding->message;
}
