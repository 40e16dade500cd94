/* What a sweep measured of the settings that it did not recommend. */
#pragma once

#include "model/mount.h"

typedef struct Standing {
    Ratio speed; /* As a share of the other setting's. Zeros if either was not measured. */
    bool tied;
} Standing;

/* `run` may be empty, and then only the answer's gain over the defaults is known. */
Standing ranking_compare(const Result *answer, const Run *run, Aio setting, Aio other);

/* The fastest measured setting with the layout of `present`, or zeros if there is none. */
Aio ranking_best_with_layout(const Result *answer, const RunReply *measured, Aio present);
