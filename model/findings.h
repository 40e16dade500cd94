/* What a check finds, with what to do about it. */
#pragma once

#include "proto/wire.h"

/* `fix` is a shell command, or NULL. */
void findings_add(Findings *findings, Severity severity, const char *code, const char *fix,
                  const char *format, ...) PRINTF(5, 6);

typedef struct FindingKind {
    Severity severity;
    const char *code;
    Consequence consequence;
    size_t line; /* In the file that is checked, or 0. */
} FindingKind;

/* As findings_add(). The message begins with the line and the consequence, in words. */
void findings_report(Findings *findings, FindingKind kind, const char *fix, const char *format, ...)
    PRINTF(4, 5);

bool findings_have(const Findings *findings, const char *code);
bool findings_have_problem(const Findings *findings);

/* The code of the finding that a directory is full, read-only or gives I/O errors. */
#define CANNOT_WRITE "cannot_write"
