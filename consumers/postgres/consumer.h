/* What a sweep for PostgreSQL finds beside its setting. */
#pragma once

#include "consumers/postgres/knobs.h"
#include "model/result.h"

extern const Consumer postgres_consumer;

typedef enum Scan { SCAN_SEQUENTIAL = 1, SCAN_BITMAP, SCAN_VACUUM, SCAN_END } Scan;
#define FOR_EACH_SCAN(scan) for (Scan scan = SCAN_SEQUENTIAL; (scan) < SCAN_END; (scan)++)
extern const char *const scan_names[];

/* How far the kernel reads ahead in the device's files. Returns whether that is known. */
bool readahead_find(const Device *device, uint64_t *ret_bytes);
