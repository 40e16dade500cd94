/* Which result of another host's export a drive here is measured against. */
#pragma once

#include "proto/export.h"

/* For a seed: the result for this very kind of drive and workload. -ENOTSUP says why there is none.
 */
int peer_result_for_seed(const Export *export, const Device *device, const Workload *workload,
                         const Recommendation **ret, Error *error);

/* For a check: of the results that match `options`, that for `preferred` if there is one. An array
 * is also held against one of the same drives with more or fewer members. */
int peer_result_for_check(const Export *export, const Device *device,
                          const WorkloadOptions *options, const Workload *preferred,
                          const Recommendation **ret, Error *error);
