/* What the parts of a config's check share: a way to report a fault at its line. */
#pragma once

#include "consumers/deepspeed/client/config/config.h"
#include "model/findings.h"

typedef struct Checker {
    const DsConfig *config;
    const Hjson *document;
    const char *merge_command;
    Findings *findings;
} Checker;

typedef struct Fault {
    const Member *member;
    const char *code;
    Consequence consequence;
    bool is_note;     /* It may be what the user meant, so it does not fail the check. */
    bool merge_mends; /* The merge command is its fix. */
} Fault;

void checker_report(const Checker *checker, Fault fault, const char *format, ...) PRINTF(3, 4);
