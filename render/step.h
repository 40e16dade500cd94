/* A foretold training step in words, for the terminal and the report. */
#pragma once

#include "proto/results.h"
#include "proto/training.h"

typedef struct StepLine {
    const char *label; /* Empty where the line continues the one before. */
    char text[320];
} StepLine;

enum { MAX_STEP_LINES = 32 };

typedef struct StepLines {
    StepLine items[MAX_STEP_LINES];
    size_t n;
} StepLines;

/* `setting` is the one that the step was foretold for. The text may hold any bytes of a user's. */
void step_describe(const TrainingJob *job, const Step *step, Aio setting, StepLines *ret);
