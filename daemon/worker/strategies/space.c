#include "daemon/worker/strategies/space.h"

static int compare_preference(const void *left, const void *right) {
    uint64_t keys[2][5];
    for (size_t i = 0; i < 2; i++) {
        Aio s = *(const Aio *)(i ? right : left);
        keys[i][0] = !aio_equal(s, DEEPSPEED_DEFAULTS);
        keys[i][1] = s.threads;
        /* A block above 1 MiB costs DeepSpeed memory: smaller tensors are never swapped out. */
        keys[i][2] = s.block_size <= MIB ? MIB - s.block_size : s.block_size;
        keys[i][3] = s.single_submit + 2U * !s.overlap_events;
        keys[i][4] = s.queue_depth;
    }
    for (size_t k = 0; k < LENGTH(keys[0]); k++)
        if (keys[0][k] != keys[1][k])
            return keys[0][k] < keys[1][k] ? -1 : 1;
    return 0;
}

static size_t next_digit(size_t *number, size_t base) {
    size_t digit = *number % base;
    *number /= base;
    return digit;
}

int space_from_grid(const Grid *grid, Space *ret) {
    size_t n = grid_size(grid), kept = 0;
    Aio *items = calloc(n, sizeof *items);
    if (!items)
        return -ENOMEM;
    for (size_t i = 0; i < n; i++) {
        size_t rest = i;
        items[i].block_size = grid->block_size.items[next_digit(&rest, grid->block_size.n)];
        items[i].queue_depth = grid->queue_depth.items[next_digit(&rest, grid->queue_depth.n)];
        items[i].threads = grid->threads.items[next_digit(&rest, grid->threads.n)];
        items[i].single_submit =
            grid->single_submit.items[next_digit(&rest, grid->single_submit.n)];
        items[i].overlap_events = grid->overlap_events.items[rest];
    }
    qsort(items, n, sizeof *items, compare_preference);
    for (size_t i = 0; i < n; i++)
        if (kept == 0 || !aio_equal(items[i], items[kept - 1]))
            items[kept++] = items[i];
    *ret = (Space){items, kept};
    return 0;
}

int space_standard(Space *ret) {
    uint32_t powers[25];
    bool flags[] = {false, true};
    for (size_t i = 0; i < LENGTH(powers); i++)
        powers[i] = 1U << i;
    Grid grid = {
        .block_size = {powers + 15, 10}, /* 32 KiB to 16 MiB */
        .queue_depth = {powers, 9},      /* 1 to 256 */
        .threads = {powers, 5},          /* 1 to 16 */
        .single_submit = {flags, 2},
        .overlap_events = {flags, 2},
    };
    return space_from_grid(&grid, ret);
}

Aio aio_in_effect(Aio setting, uint64_t transfer_bytes) {
    uint64_t slice = MAX(transfer_bytes / setting.threads, 1);
    uint64_t requests = howmany(slice, setting.block_size);
    setting.block_size = (uint32_t)MIN(setting.block_size, slice);
    setting.queue_depth = (uint32_t)MIN(setting.queue_depth, requests);
    setting.single_submit &= setting.queue_depth > 1;
    setting.overlap_events |= setting.queue_depth == 1 || setting.queue_depth == requests;
    return setting;
}

void space_drop_twins(Space *space, uint64_t transfer_bytes, Aio keep) {
    size_t kept = 0;
    for (size_t i = 0; i < space->n; i++) {
        Aio setting = space->items[i], effect = aio_in_effect(setting, transfer_bytes);
        bool twin = false;
        for (size_t j = kept; j > 0 && !twin && space->items[j - 1].threads == setting.threads; j--)
            twin = aio_equal(aio_in_effect(space->items[j - 1], transfer_bytes), effect);
        if (!twin || aio_equal(setting, keep))
            space->items[kept++] = setting;
    }
    space->n = kept;
}

size_t space_find(const Space *space, Aio setting) {
    for (size_t i = 0; i < space->n; i++)
        if (aio_equal(space->items[i], setting))
            return i;
    return NOWHERE;
}

static int64_t knob_value(Aio s, AioKnob knob) {
    return (int64_t[]){s.block_size, s.queue_depth, s.threads, s.single_submit,
                       s.overlap_events}[knob];
}

size_t space_step(const Space *space, size_t from, AioKnob knob, bool up) {
    Aio origin = space->items[from];
    size_t nearest = NOWHERE;
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < space->n; i++) {
        int64_t step =
            (knob_value(space->items[i], knob) - knob_value(origin, knob)) * (up ? 1 : -1);
        bool nearer = step > 0 && step < least;
        for (AioKnob other = 0; nearer && other < STEP_END; other++)
            nearer =
                other == knob || knob_value(space->items[i], other) == knob_value(origin, other);
        if (nearer) {
            nearest = i;
            least = step;
        }
    }
    return nearest;
}
