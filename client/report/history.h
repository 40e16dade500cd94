/* The report's last section: a chart for each workload, and the latest runs. */
#pragma once

#include <stdio.h>

#include "client/document/document.h"
#include "model/run.h"

/* The runs come newest first. */
void history_print(Document *doc, const RunList *runs);
