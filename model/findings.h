/* What a check finds, with what to do about it. */
#pragma once

#include "proto/schema.h"

typedef enum Severity { SEVERITY_PROBLEM = 1, SEVERITY_NOTE } Severity;

/* What a fault does to a DeepSpeed job. Zero where that is none of these, or is not known. */
typedef enum Consequence {
    CONSEQUENCE_REFUSED = 1,
    CONSEQUENCE_CRASH,
    CONSEQUENCE_NO_EFFECT,
    CONSEQUENCE_SLOW
} Consequence;

typedef struct Finding {
    Severity severity;
    char code[32];
    char *message, *fix;
    Consequence consequence;
} Finding;

typedef struct Findings {
    LIST(Finding) findings;
    bool failed; /* A finding was lost for want of memory. This is not sent. */
} Findings;

DECLARE_SCHEMA(Findings)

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
