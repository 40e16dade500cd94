/* What a benchmark or a comparison may be asked to do. benches.def declares the kinds. */
#pragma once

#include "model/workload.h"

#define KIND_SWEEP "sweep"
#define KIND_IMPORT "import" /* For listing: the sweeps that were measured elsewhere. */
#define KIND_CHECK "check"
#define KIND_COMPARE "compare"
#define KIND_LIMITS "limits"

/* The workload that a request stands for. -EINVAL for an unknown kind, an option that is not its
 * own, or a bad value. */
int bench_request_workload(const BenchRequest *request, Workload *ret, Error *error);

/* As option_values(), for a request that has passed that check. */
OptionValues bench_option(const char *kind, const NamedValueList *given, const char *name);
