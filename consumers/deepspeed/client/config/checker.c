#include "consumers/deepspeed/client/config/checker.h"

#include <stdarg.h>
#include <stdio.h>

void checker_report(const Checker *c, const Member *member, const char *code, unsigned flags,
                    const char *format, ...) {
    static const Consequence consequences[] = {[REFUSED] = CONSEQUENCE_REFUSED,
                                               [CRASH] = CONSEQUENCE_CRASH,
                                               [NO_EFFECT] = CONSEQUENCE_NO_EFFECT};
    char text[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    FindingKind kind = {.severity = flags & NOTE ? SEVERITY_NOTE : SEVERITY_PROBLEM,
                        .code = code,
                        .consequence = consequences[flags & (REFUSED | CRASH | NO_EFFECT)],
                        .line = member ? hjson_line(member) : 0};
    findings_report(c->findings, kind, flags & MERGE_MENDS ? c->merge_command : NULL, "%s", text);
}
