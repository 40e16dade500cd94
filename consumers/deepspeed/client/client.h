/* The parts of DeepSpeed's ClientOps that other files define or use. */
#pragma once

#include "client/cli/consumers.h"

extern const Verb deepspeed_verb;

void deepspeed_describe(Document *doc, const Result *result);
void deepspeed_advise(Document *doc, const Result *result);
int deepspeed_examine(const Arguments *arguments, const ResultList *answers, Findings *findings,
                      Error *error);
