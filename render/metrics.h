/* Mounts and their answers in Prometheus's text format. docs/output.md lists the metrics. */
#pragma once

#include <stdio.h>

#include "model/mount.h"

/* Prints nothing if there are none. */
void metrics_print_holds(FILE *out, const HoldList *holds);

void metrics_print(FILE *out, const Mount *mounts, size_t n);
