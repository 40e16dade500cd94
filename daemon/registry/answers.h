/* A device's stored results, held against its present facts. */
#pragma once

#include "daemon/registry/entries.h"
#include "model/choice.h"

/* Borrowed until the loop next runs. */
const DeviceResults *registry_results(const Registry *registry, const Facts *facts);

/* Why the drive counts as failing, or NULL. */
const char *registry_fault(const Registry *registry, const Facts *facts);

/* Offers the choice each of the device's present results. */
void registry_choose(const Registry *registry, const Facts *facts, Choice *choice);

/* Sets the status of a recommendation for the device, and its present name. */
int registry_judge(const Registry *registry, const Facts *facts, Result *result);

/* A copy of a stored recommendation, judged. */
int registry_recall(const Registry *registry, const Facts *facts, const Result *stored, Result *ret,
                    Error *error);

/* The recommendation that a query gets, judged. -ENODATA if there is none. `config` may be NULL. */
int registry_answer(const Registry *registry, const Facts *facts, const MountConfig *config,
                    const Query *query, Result *ret, Error *error);
