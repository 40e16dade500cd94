#include "daemon/worker/engines/slice.h"

static Request next_request(Slice *slice) {
    uint64_t size = MIN(slice->setting.block_size, slice->bytes);
    Request request = {.direction = slice->direction,
                       .data = slice->buffer + slice->offset + slice->cursor};
    if (slice->pattern == PATTERN_RANDOM) {
        uint64_t block = slice->setting.block_size, blocks = slice->size_bytes / block;
        request.offset = slice->offset + random_below(&slice->random, blocks) * block;
        /* Small random requests go through a pool of buffers, not through one of the file's size.
         */
        slice->cursor += block;
        if (slice->cursor >= MIN(slice->setting.queue_depth, blocks) * block)
            slice->cursor = 0;
    } else {
        size = MIN(size, slice->size_bytes - slice->cursor);
        request.offset = slice->offset + slice->cursor;
        slice->cursor = slice->cursor + size == slice->size_bytes ? 0 : slice->cursor + size;
    }
    slice->bytes -= size;
    request.size = (uint32_t)size;
    request.sent_ticks = slice->completions.latency ? now_ticks() : 0;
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

int slice_run(Slice *slice, const EngineOps *engine, Queue *queue) {
    const Aio setting = slice->setting;
    Completions *completions = &slice->completions;
    uint64_t issued = 0, noted_bytes = 0;
    bool warm = slice->warm_up->window_bytes == 0;
    int r = 0;

    while (r == 0 && (slice->bytes > 0 || completions->requests < issued)) {
        uint64_t in_flight = issued - completions->requests;
        uint64_t room =
            setting.overlap_events || in_flight == 0 ? setting.queue_depth - in_flight : 0;
        uint64_t before_usec = warm ? 0 : now_usec();
        for (; r == 0 && room > 0 && slice->bytes > 0; room--) {
            Request request = next_request(slice);
            engine->add(queue, &request);
            issued++;
            /* The last one goes out with the wait. */
            if (setting.single_submit && room > 1 && slice->bytes > 0)
                r = engine->exchange(queue, 0, completions);
        }

        if (r == 0 && !warm) {
            r = engine->exchange(queue, 0, completions);
            slice->blind_usec += now_usec() - before_usec;
        }

        in_flight = issued - completions->requests;
        if (r == 0)
            r = engine->exchange(queue,
                                 (uint32_t)(setting.overlap_events ? MIN(in_flight, 1) : in_flight),
                                 completions);

        slice->end_usec = now_usec();
        if (!warm) {
            warm = note_warm_up(slice->warm_up, completions->bytes - noted_bytes, slice->end_usec);
            noted_bytes = completions->bytes;
        }
        if (completions->error || slice->end_usec >= slice->deadline_usec)
            slice->bytes = 0;
    }
    return r;
}
