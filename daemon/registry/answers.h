/* Which of a device's results answers a query. */
#pragma once

#include "daemon/registry/entries.h"

/* Borrowed until the loop next runs. */
const DeviceResults *registry_results(const Registry *registry, const Facts *facts);

/* Sets the status of a recommendation for the device, and its present name. */
int registry_judge(const Registry *registry, const Facts *facts, Recommendation *recommendation);

/* A copy of a stored recommendation, judged. */
int registry_recall(const Registry *registry, const Facts *facts, const Recommendation *stored,
                    Recommendation *ret, Error *error);

/* The recommendation that a query gets, judged. -ENODATA if there is none. `config` may be NULL. */
int registry_answer(const Registry *registry, const Facts *facts, const MountConfig *config,
                    const Query *query, Recommendation *ret, Error *error);
