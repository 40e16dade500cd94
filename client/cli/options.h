/* Options that several verbs share, and their readers. */
#pragma once

#include "model/workload.h"

extern const Option common_options[], workload_options[], job_options[], label_options[],
    style_options[];

int budget_options_read(const Arguments *arguments, uint64_t *ret_time_usec,
                        uint64_t *ret_write_bytes, Error *error);
int workload_options_read(const Arguments *arguments, WorkloadOptions *ret, Error *error);
int page_options_read(const Arguments *arguments, uint64_t *ret_before, uint32_t *ret_limit,
                      Error *error);
