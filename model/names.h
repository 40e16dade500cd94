/* Short descriptions of workloads, devices, runs and progress. Each lives to the end of the
 * enclosing block. */
#pragma once

#include "model/mount.h"

/* "libaio, 400 MiB transfers, 8 ranks", and whatever else is not at its default. */
enum { WORKLOAD_TEXT_SIZE = 224 };
const char *workload_format(const Workload *workload, char *buffer);
#define WORKLOAD_TEXT(workload) workload_format((workload), (char[WORKLOAD_TEXT_SIZE]){0})

/* "MODEL, raid0 of 4 by 512 KiB, 3.49 TiB". */
enum { KIND_TEXT_SIZE = 256 };
const char *device_kind_format(const Device *device, char *buffer);
#define KIND_TEXT(device) device_kind_format((device), (char[KIND_TEXT_SIZE]){0})

/* "sweep", "import" or "limits", and "(busy)" after it if other programs were using the drive. */
enum { RUN_KIND_TEXT_SIZE = KIND_SIZE + 8 };
const char *run_kind_format(const Run *run, char *buffer);
#define RUN_KIND_TEXT(run) run_kind_format((run), (char[RUN_KIND_TEXT_SIZE]){0})

/* The estimate of the time left, or the upper bound until there is one. */
static inline uint64_t progress_left_usec(const Progress *progress) {
    return progress->expected_remaining_usec ?: progress->remaining_usec;
}

/* "about 7 s left", or "up to 20 s left". */
enum { TIME_LEFT_TEXT_SIZE = 48 };
const char *time_left_format(const Progress *progress, char *buffer);
#define TIME_LEFT_TEXT(progress) time_left_format((progress), (char[TIME_LEFT_TEXT_SIZE]){0})
