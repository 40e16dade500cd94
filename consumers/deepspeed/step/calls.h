/* The calls that one rank of a DeepSpeed job makes to its aio handles in one optimizer step.
 * tests/traces holds recorded steps, which this reproduces. */
#pragma once

#include "consumers/deepspeed/training.h"

#define FOR_EACH_CONTENT(c) for (Content c = CONTENT_STATE; (c) < CONTENT_END; (c)++)

typedef enum SwapHandle {
    HANDLE_PARAMETER_READS,
    HANDLE_PARAMETER_WRITES,
    HANDLE_OPTIMIZER,
    HANDLE_PIPELINED_READS,
    HANDLE_END
} SwapHandle;

/* A read or write of a whole file, which returns at once; or a wait for those of the handle. */
typedef struct SwapCall {
    SwapHandle handle;
    Direction direction; /* 0 for a wait, which has none of the fields below. */
    Content content;
    uint32_t file; /* Tells the files of one content apart. */
    uint64_t bytes;
    uint64_t buffer_offset;    /* From an address that is aligned to a page. */
    uint64_t overlapped_bytes; /* Of a read of state: the part that runs beside a write. */
    uint32_t times;            /* In a step. The micro-batches' reads are listed only once. */
} SwapCall;

typedef void SwapVisitor(const SwapCall *call, void *userdata);

/* The job must have passed training_check(). Of the setting, the threads and the block count. A
 * recorded job's calls come in no order, and with no waits. */
void step_visit_calls(const TrainingJob *job, uint32_t ranks, Aio setting, SwapVisitor *visit,
                      void *userdata);
