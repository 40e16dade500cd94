#include "measure/engines/slice.h"

/* Random requests go through a few buffers, as a database's do, and not through one of the file's
 * size. */
static Request next_random_request(Slice *slice) {
    uint64_t block = slice->setting.block_size;
    uint32_t size = (uint32_t)MIN(block, slice->bytes);
    uint32_t slot = slot_take(slice->completions.slots, size);
    uint64_t index = random_below(&slice->random, slice->size_bytes / block);
    return (Request){.data = slice->buffer + slice->offset + (slot - 1) * block,
                     .offset = slice->offset + index * block,
                     .size = size,
                     .slot = slot};
}

static Request next_sequential_request(Slice *slice) {
    uint64_t offset = slice->offset + slice->cursor;
    uint64_t size = MIN(slice->setting.block_size, slice->bytes);
    size = MIN(size, slice->size_bytes - slice->cursor);
    Laps *laps = &slice->laps;
    Request request = {.data = slice->buffer + offset,
                       .offset = slice->shift_bytes + laps->current * laps->size_bytes + offset,
                       .size = (uint32_t)size};
    slice->cursor += size;
    if (slice->cursor == slice->size_bytes) {
        slice->cursor = 0;
        if (laps->count > 0)
            laps->current = (laps->current + 1) % laps->count;
    }
    return request;
}

static Request next_request(Slice *slice) {
    Request request = slice->pattern == PATTERN_RANDOM ? next_random_request(slice)
                                                       : next_sequential_request(slice);
    request.direction = slice->direction;
    request.sent_ticks = slice->completions.latency ? now_ticks() : 0;
    slice->bytes -= request.size;
    return request;
}

/* Returns true once the first window is complete. */
static bool note_warm_up(WarmUp *warm_up, uint64_t bytes, uint64_t now) {
    uint64_t before =
        atomic_fetch_add_explicit(&warm_up->completed_bytes, bytes, memory_order_relaxed);
    if (before < warm_up->window_bytes && before + bytes >= warm_up->window_bytes) {
        warm_up->bytes = before + bytes;
        warm_up->at_usec = now;
    }
    return before + bytes >= warm_up->window_bytes;
}

/* One turn of the loop, which fills the queue and then waits. */
typedef struct Round {
    uint64_t start_usec, submitted_usec, end_usec;
    uint64_t at_start, after_submit, at_end; /* Requests whose completion has not been seen. */
    uint64_t awaited;
} Round;

/* A thread sees no completions while it submits. The requests that it then finds complete may have
 * been so for all of that time, so they do not count for it. */
static void note_occupancy(Occupancy *occupancy, const Round *round) {
    double submit_usec = (double)(round->submitted_usec - round->start_usec);
    double while_submitting = (double)MAX(MIN(round->at_start, round->at_end), 1);
    /* The awaited requests complete one by one, and the last of them ends the wait. If none is
     * left to wait for, the time is part of the submission's cost. */
    double wait_usec = (double)(round->end_usec - round->submitted_usec);
    double while_waiting =
        (double)MAX(round->after_submit, 1) - (double)less_by(round->awaited, 1) / 2;
    occupancy->request_usec += submit_usec * while_submitting + wait_usec * while_waiting;
    occupancy->usec += submit_usec + wait_usec;
}

/* Adds up to `room` requests, and counts them in `issued`. The last is left for the caller to send,
 * so that it can go with the wait. */
static int fill_queue(Slice *slice, const EngineOps *engine, Queue *queue, uint64_t room,
                      uint64_t *issued) {
    for (; room > 0 && slice->bytes > 0; room--) {
        Request request = next_request(slice);
        engine->add(queue, &request);
        (*issued)++;
        bool is_last = room == 1 || slice->bytes == 0;
        if (slice->setting.single_submit && !is_last) {
            int r = engine->exchange(queue, 0, &slice->completions);
            if (r < 0)
                return r;
        }
    }
    return 0;
}

/* With `split`, submitting and waiting are separate calls, so that each can be timed. */
static int run_round(Slice *slice, const EngineOps *engine, Queue *queue, bool split,
                     uint64_t *issued, Round *ret) {
    Completions *completions = &slice->completions;
    Round round = {.start_usec = slice->end_usec, .at_start = *issued - completions->requests};
    /* Without overlap_events, a batch must complete before the next is sent. */
    bool overlap = slice->setting.overlap_events;
    uint64_t room =
        overlap || round.at_start == 0 ? slice->setting.queue_depth - round.at_start : 0;
    int r = fill_queue(slice, engine, queue, room, issued);
    if (r == 0 && split) {
        r = engine->exchange(queue, 0, completions);
        round.submitted_usec = now_usec();
    }
    if (r < 0)
        return r;

    round.after_submit = *issued - completions->requests;
    round.awaited = overlap ? MIN(round.after_submit, 1) : round.after_submit;
    r = engine->exchange(queue, (uint32_t)round.awaited, completions);
    round.at_end = *issued - completions->requests;
    round.end_usec = now_usec();
    *ret = round;
    return r;
}

static int run_rounds(Slice *slice, const EngineOps *engine, Queue *queue) {
    Completions *completions = &slice->completions;
    uint64_t issued = 0, noted_bytes = 0;
    bool warm = slice->warm_up->window_bytes == 0;
    slice->end_usec = now_usec();

    while (slice->bytes > 0 || completions->requests < issued) {
        bool keeps_occupancy = completions->latency && slice->bytes > 0;
        Round round;
        int r = run_round(slice, engine, queue, keeps_occupancy || !warm, &issued, &round);
        if (r < 0)
            return r;
        slice->end_usec = round.end_usec;
        if (keeps_occupancy)
            note_occupancy(&slice->occupancy, &round);
        if (!warm) {
            slice->blind_usec += round.submitted_usec - round.start_usec;
            warm = note_warm_up(slice->warm_up, completions->bytes - noted_bytes, round.end_usec);
            noted_bytes = completions->bytes;
        }
        if (completions->error || round.end_usec >= slice->deadline_usec)
            slice->bytes = 0;
    }
    return 0;
}

int slice_run(Slice *slice, const EngineOps *engine, Queue *queue) {
    if (slice->pattern == PATTERN_SEQUENTIAL)
        return run_rounds(slice, engine, queue);

    /* Each request in flight needs a block of the slice's buffer to itself. */
    uint64_t blocks = slice->size_bytes / slice->setting.block_size;
    uint64_t most = MIN(blocks, MAX_QUEUE_DEPTH);
    slice->setting.queue_depth = (uint32_t)MIN(slice->setting.queue_depth, most);
    Slots slots;
    slots_init(&slots, slice->setting.queue_depth);
    slice->completions.slots = &slots;
    int r = run_rounds(slice, engine, queue);
    slice->completions.slots = NULL;
    return r;
}
