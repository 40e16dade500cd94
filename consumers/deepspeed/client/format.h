/* The `aio` section of DeepSpeed's configuration. */
#pragma once

#include "client/cli/consumers.h"
#include "client/formats/formats.h"

extern const Format deepspeed_format;

/* As ClientOps.advise. */
void deepspeed_advise(Document *doc, const Result *result);
