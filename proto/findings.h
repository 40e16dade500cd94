/* What a check finds, with what to do about it. */
#pragma once

#include "proto/schema.h"

typedef enum Severity { SEVERITY_PROBLEM = 1, SEVERITY_NOTE } Severity;

typedef struct Finding {
    Severity severity;
    char code[32];
    char *message, *fix;
} Finding;

typedef struct Findings {
    LIST(Finding) findings;
    bool failed; /* For want of memory. It stays on this side of the socket. */
} Findings;

DECLARE_SCHEMA(Findings)

/* `fix` is a command, or NULL. */
void findings_add(Findings *findings, Severity severity, const char *code, const char *fix,
                  const char *format, ...) PRINTF(5, 6);
