/* Mounts and their answers in Prometheus's text format. docs/consumers.md lists the metrics. */
#pragma once

#include <stdio.h>

#include "proto/messages.h"

void metrics_print(FILE *out, const Mount *mounts, size_t n);
