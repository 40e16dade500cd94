/* The report's last section: a chart for each workload, and the latest runs. */
#pragma once

#include <stdio.h>

#include "model/run.h"

/* The runs come newest first. */
int history_print(FILE *out, const RunList *runs);
