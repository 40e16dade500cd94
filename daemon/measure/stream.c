#include "daemon/measure/stream.h"

static Request next_request(Stream *stream) {
    uint64_t size = MIN(stream->setting.block_size, stream->bytes);
    Request request = {.direction = stream->direction,
                       .data = stream->buffer + stream->slice_offset + stream->cursor};
    if (stream->pattern == PATTERN_RANDOM) {
        uint64_t block = stream->setting.block_size, blocks = stream->slice_bytes / block;
        request.offset = stream->slice_offset + random_below(&stream->random, blocks) * block;
        /* Small random requests go through a pool of buffers, not through one of the file's size.
         */
        stream->cursor += block;
        if (stream->cursor >= MIN(stream->setting.queue_depth, blocks) * block)
            stream->cursor = 0;
    } else {
        size = MIN(size, stream->slice_bytes - stream->cursor);
        request.offset = stream->slice_offset + stream->cursor;
        stream->cursor = stream->cursor + size == stream->slice_bytes ? 0 : stream->cursor + size;
    }
    stream->bytes -= size;
    request.size = (uint32_t)size;
    request.sent_ticks = stream->harvest.latency ? now_ticks() : 0;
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

int stream_run(Stream *stream, const EngineOps *engine, Queue *queue) {
    const Setting setting = stream->setting;
    Harvest *harvest = &stream->harvest;
    uint64_t issued = 0, noted_bytes = 0;
    bool warm = stream->warm_up->window_bytes == 0;
    int r = 0;

    while (r == 0 && (stream->bytes > 0 || harvest->requests < issued)) {
        uint64_t in_flight = issued - harvest->requests;
        uint64_t room =
            setting.overlap_events || in_flight == 0 ? setting.queue_depth - in_flight : 0;
        uint64_t before_usec = warm ? 0 : now_usec();
        for (; r == 0 && room > 0 && stream->bytes > 0; room--) {
            Request request = next_request(stream);
            engine->add(queue, &request);
            issued++;
            /* The last one goes out with the wait. */
            if (setting.single_submit && room > 1 && stream->bytes > 0)
                r = engine->exchange(queue, 0, harvest);
        }

        if (r == 0 && !warm) {
            r = engine->exchange(queue, 0, harvest);
            stream->blind_usec += now_usec() - before_usec;
        }

        in_flight = issued - harvest->requests;
        if (r == 0)
            r = engine->exchange(
                queue, (uint32_t)(setting.overlap_events ? MIN(in_flight, 1) : in_flight), harvest);

        stream->end_usec = now_usec();
        if (!warm) {
            warm = note_warm_up(stream->warm_up, harvest->bytes - noted_bytes, stream->end_usec);
            noted_bytes = harvest->bytes;
        }
        if (harvest->error || stream->end_usec >= stream->deadline_usec)
            stream->bytes = 0;
    }
    return r;
}
