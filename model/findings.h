/* What a check finds, with what to do about it. */
#pragma once

#include "proto/wire.h"

typedef struct FindingKind {
    Severity severity;
    const char *code;
    Consequence consequence;
    size_t line; /* In the file that is checked, or 0. */
} FindingKind;

/* `fix` is a shell command, or NULL. The message begins with the line and the consequence. */
void findings_report(Findings *findings, FindingKind kind, const char *fix, const char *format, ...)
    PRINTF(4, 5);
#define findings_add(findings, severity, code, ...) \
    findings_report((findings), (FindingKind){(severity), (code)}, __VA_ARGS__)

bool findings_have(const Findings *findings, const char *code);
bool findings_have_problem(const Findings *findings);

/* The code of the finding that a directory is full, read-only or gives I/O errors. */
#define CANNOT_WRITE "cannot_write"
