/* A foretold training step in words, for the terminal and the report. */
#pragma once

#include "render/lines.h"

/* `setting` is the one that the step was foretold for. */
void step_describe(const TrainingJob *job, const Step *step, Aio setting, Lines *ret);
