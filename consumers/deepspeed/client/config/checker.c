#include "consumers/deepspeed/client/config/checker.h"

#include <stdarg.h>
#include <stdio.h>

void checker_report(const Checker *checker, Fault fault, const char *format, ...) {
    char text[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    FindingKind kind = {
        .severity = fault.is_note ? SEVERITY_NOTE : SEVERITY_PROBLEM,
        .code = fault.code,
        .consequence = fault.consequence,
        .line = fault.member ? hjson_line(checker->document, fault.member) : 0,
    };
    findings_report(checker->findings, kind, fault.merge_mends ? checker->merge_command : NULL,
                    "%s", text);
}
