/* A predicted training step in words. */
#pragma once

#include "client/cli/consumers.h"

void step_describe(Document *doc, const Result *result);
