/* The methods of org.aiotune.tuner, by subject. Each table ends with a method that has no name. */
#pragma once

#include "daemon/server/call.h"

extern const Method query_methods[], job_methods[], mount_methods[], fleet_methods[],
    study_methods[], hold_methods[], run_methods[], autotune_methods[];
