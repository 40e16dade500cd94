/* What a job needs of the host, held against the limits of the calling process. */
#pragma once

#include "client/cli/consumers.h"

/* Adds a problem if DeepSpeed, with this setting, would need more than fs.aio-max-nr. With
 * `count_used`, the events that other programs hold now count too. */
void check_aio_limit(Findings *findings, Aio setting, uint32_t ranks, bool count_used);

/* As ClientOps.examine. */
int limits_examine(const Arguments *arguments, const ResultList *answers, Findings *findings,
                   Error *error);
