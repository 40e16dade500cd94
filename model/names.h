/* Short descriptions of workloads and devices. Each lives to the end of the enclosing block. */
#pragma once

#include "model/mount.h"

/* "libaio, 400 MiB transfers, 8 ranks", and whatever else is not at its default. */
enum { WORKLOAD_TEXT_SIZE = 256 };
const char *workload_format(const Workload *workload, char *buffer);
#define WORKLOAD_TEXT(workload) workload_format((workload), (char[WORKLOAD_TEXT_SIZE]){0})

/* "MODEL, raid0 of 4 by 512 KiB, 3.49 TiB". */
enum { KIND_TEXT_SIZE = 256 };
const char *device_kind_format(const Device *device, char *buffer);
#define KIND_TEXT(device) device_kind_format((device), (char[KIND_TEXT_SIZE]){0})
