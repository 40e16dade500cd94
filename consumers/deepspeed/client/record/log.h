/* What has been seen of each rank's swap files. DeepSpeed opens a file for each transfer, and
 * closes it once it has waited for that. */
#pragma once

#include "consumers/deepspeed/training.h"

/* The order of events, and when one was read. */
typedef struct Moment {
    uint64_t number, usec;
} Moment;

typedef struct SwapFile {
    char *name;
    Content content;
    uint64_t bytes;
    unsigned open_count;
    Moment opened;

    /* A file of state that was there before the watch began. See leftovers.h. */
    bool is_in_doubt;
    int probe_fd;
    uint64_t tail_hash;
} SwapFile;

typedef struct Transfer {
    const SwapFile *file;
    Direction direction;
    Moment opened, closed;
} Transfer;

typedef struct RankLog {
    uint32_t rank;
    LIST(SwapFile *) files;
    LIST(Transfer) transfers; /* In the order in which they ended. */
    size_t capacity;
    bool has_optimizer;    /* This run has swapped the optimizer's state. */
    uint64_t started_usec; /* Since 1970, or 0: no file of this run is older. */
} RankLog;

typedef LIST(RankLog *) RankLogs;
