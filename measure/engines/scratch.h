/* A scratch file: it has no name, so no crash can leave it behind. */
#pragma once

#include "base/error.h"

typedef struct Scratch {
    int fd;                    /* Open for direct I/O. */
    uint32_t alignment;        /* Of offsets and sizes, for direct I/O. */
    uint32_t memory_alignment; /* Of buffers. It is never larger. */
} Scratch;

/* The probe writes no more than this. */
#define SCRATCH_PROBE_BYTES (128 * KIB)

/* Reserves the space, and proves that direct I/O works in both directions. Fails with
 * -ENOTSUP if it does not, -ENODATA if it cannot tell, and otherwise with the kernel's error. */
int scratch_open(int directory_fd, uint64_t size_bytes, Scratch *ret, Error *error);

/* Another descriptor for the same file, with these flags. */
int scratch_reopen(int fd, int flags);

/* Writes it all, or fails with the kernel's error. */
int scratch_write(int fd, const void *data, size_t size, uint64_t offset, Error *error);

/* Fills whole 8-byte words with data that neither compresses nor repeats. */
void scratch_make_data(char *data, size_t size, uint64_t seed);

/* Changes each 4 KiB, so that a deduplicating store has not seen it before. */
void scratch_renew_data(char *data, size_t size, uint64_t seed);

/* Moves a buffer to huge pages, where the kernel has any, and fills it anew. It ends unlocked. */
void scratch_defragment(void *buffer, size_t size, uint64_t seed);
