#include "consumers/deepspeed/step/passes.h"

#include "base/memory.h"

#define NO_USE SIZE_MAX

/* With prefetch, each count of buffers takes a run of its own to judge. */
enum { MOST_COUNTS_TRIED = 32 };

/* A module needs one of its tensors. */
typedef struct Use {
    const Tensor *tensor;
    bool ends_module;
    bool is_held; /* Until the layer has been recomputed, whatever the reuse distance. */
    bool ends_recompute;
    size_t next;              /* The next use of the same tensor. */
    uint64_t elements_before; /* Of all earlier uses. */
} Use;

typedef LIST(Use) Uses;

/* Of one tensor: in three passes, twice more as a tied head, and once more as a layer's output. */
enum { MOST_USES = 6 };

static const Tensor *module_start(const Partition *partition, const Tensor *tensor) {
    while (tensor > partition->tensors.items && tensor->kind.joins)
        tensor--;
    return tensor;
}

/* Returns the tensor after the module that begins at `first`. */
static const Tensor *add_module(const Partition *partition, const Tensor *first, Uses *uses) {
    const Tensor *end = partition->tensors.items + partition->tensors.n;
    const Tensor *tensor = first;
    do {
        uses->items[uses->n++] = (Use){.tensor = tensor++};
    } while (tensor < end && tensor->kind.joins);
    uses->items[uses->n - 1].ends_module = true;
    return tensor;
}

static void add_tied_head(const Partition *partition, Uses *uses) {
    FOR_EACH(tensor, partition->tensors)
        if (tensor->kind.tied)
            uses->items[uses->n++] = (Use){.tensor = tensor, .ends_module = true};
}

/* The backward pass of the output module begins, and finds that it lacks the layer's activations.
 * So the layer runs forward again while that module is gathered. DeepSpeed also keeps every frozen
 * tensor of the layer until then. Returns that module. */
static const Tensor *add_recompute(const Partition *partition, const Tensor *first,
                                   const Tensor *end, Uses *uses) {
    const Tensor *output = first;
    for (const Tensor *tensor = first; tensor < end; tensor++)
        if (tensor->kind.recomputed == RECOMPUTED_OUTPUT)
            output = module_start(partition, tensor);
    size_t from = uses->n;
    add_module(partition, output, uses);
    for (const Tensor *tensor = first; tensor < end;) {
        size_t before = uses->n;
        bool is_output = tensor == output;
        tensor = add_module(partition, tensor, uses);
        if (is_output)
            uses->n = before;
    }
    add_module(partition, output, uses);
    for (Use *use = &uses->items[from]; use < uses->items + uses->n; use++)
        use->is_held = module_start(partition, use->tensor) == output ||
                       !role_is_trained(use->tensor->kind.role);
    uses->items[uses->n - 1].ends_recompute = true;
    return output;
}

static bool has_gradient(const Tensor *first, const Tensor *end) {
    while (first < end && first->kind.role == ROLE_FORWARD_ONLY)
        first++;
    return first < end;
}

static void add_backward_pass(const Partition *partition, Uses *uses) {
    add_tied_head(partition, uses);
    const Tensor *start = partition->tensors.items;
    for (const Tensor *end = start + partition->tensors.n; end > start;) {
        const Tensor *first = end - 1;
        while (first > start && first->kind.recomputed > RECOMPUTED_FIRST)
            first--;
        first = module_start(partition, first);
        const Tensor *done = NULL;
        if (first->kind.recomputed && has_gradient(first, end))
            done = add_recompute(partition, first, end, uses);
        while (end > first) {
            const Tensor *module = module_start(partition, end - 1);
            if (module != done && has_gradient(module, end))
                add_module(partition, module, uses);
            end = module;
        }
    }
}

/* The list has a last item beyond its length, for the sum of all elements. */
static Uses list_uses(const Partition *partition) {
    size_t n = partition->tensors.n;
    Uses uses = {.items = must(calloc(MOST_USES * n + 1, sizeof(Use)))};
    const Tensor *start = partition->tensors.items;
    for (const Tensor *tensor = start; tensor < start + n;)
        tensor = add_module(partition, tensor, &uses);
    add_tied_head(partition, &uses);
    if (partition->sub_groups.n > 0)
        add_backward_pass(partition, &uses);

    for (size_t i = 0; i < uses.n; i++)
        uses.items[i + 1].elements_before =
            uses.items[i].elements_before + uses.items[i].tensor->kind.elements;
    AUTO_FREE size_t *later = must(calloc(n + 1, sizeof *later));
    for (size_t i = uses.n; i-- > 0;) {
        size_t *next = &later[tensor_number(partition, uses.items[i].tensor)];
        uses.items[i].next = *next ?: NO_USE;
        *next = i;
    }
    return uses;
}

typedef enum Place { ON_DRIVE, BEING_READ, IN_BUFFER } Place;

typedef struct TensorState {
    bool swaps;
    Place place;
    size_t read_batch; /* A wait ends the reads of all batches so far. */
    bool is_gathered, is_prefetched;
    size_t prefetched_for; /* The last use that the prefetch has reached. */
    size_t listed_in;      /* The last list of reads ahead that it was in. */
} TensorState;

typedef struct Coordinator {
    const Partition *partition;
    const Uses *uses;
    uint64_t bucket_elements;
    uint32_t buffers;
    ReadVisitor *visit;
    void *userdata;

    TensorState *states;
    size_t waits;
    size_t next_gather, next_read; /* How far each of the two prefetches has come. */
    uint64_t prefetched_elements;
    uint32_t buffers_used, most_buffers_used;
    size_t lists;
    bool has_listed_twice;
} Coordinator;

static TensorState *state_of(const Coordinator *c, size_t use) {
    return &c->states[tensor_number(c->partition, c->uses->items[use].tensor)];
}

static uint64_t elements_between(const Coordinator *c, size_t from, size_t to) {
    return less_by(c->uses->items[to].elements_before, c->uses->items[from].elements_before);
}

static bool is_on_drive(const TensorState *state) {
    return state->swaps && state->place == ON_DRIVE;
}

static void begin_read(Coordinator *c, size_t use) {
    TensorState *state = state_of(c, use);
    if (!is_on_drive(state))
        return;
    state->place = BEING_READ;
    state->read_batch = c->waits;
    c->buffers_used++;
    c->most_buffers_used = MAX(c->most_buffers_used, c->buffers_used);
    if (c->visit)
        c->visit(c->uses->items[use].tensor, c->userdata);
}

static void gather(Coordinator *c, TensorState *state) {
    state->is_gathered = true;
    if (state->place != BEING_READ)
        return;
    state->place = IN_BUFFER;
    if (state->read_batch < c->waits)
        return;
    c->waits++;
    if (c->visit)
        c->visit(NULL, c->userdata);
}

static void fetch(Coordinator *c, size_t first, size_t end) {
    for (size_t use = first; use < end; use++)
        begin_read(c, use);
    for (size_t use = first; use < end; use++) {
        TensorState *state = state_of(c, use);
        gather(c, state);
        if (state->is_prefetched)
            c->prefetched_elements -= elements_between(c, use, use + 1);
        state->is_prefetched = false;
    }
    c->next_gather = MAX(c->next_gather, end);
}

/* Gathers a bucket's worth of the coming tensors, up to the first that is still on the drive. */
static void prefetch_gathers(Coordinator *c) {
    for (uint64_t elements = 0; elements < c->bucket_elements && c->next_gather < c->uses->n;
         c->next_gather++) {
        TensorState *state = state_of(c, c->next_gather);
        if (is_on_drive(state))
            return;
        state->prefetched_for = c->next_gather;
        if (state->is_gathered)
            continue;
        gather(c, state);
        state->is_prefetched = true;
        elements += elements_between(c, c->next_gather, c->next_gather + 1);
        c->prefetched_elements += elements_between(c, c->next_gather, c->next_gather + 1);
    }
}

/* Reads twice as much again as has been gathered ahead, as far as the buffers last. */
static void prefetch_reads(Coordinator *c) {
    c->next_read = MAX(c->next_read, c->next_gather);
    c->lists++;
    while (c->next_read < c->uses->n && c->buffers_used < c->buffers &&
           elements_between(c, c->next_gather, c->next_read) <= 2 * c->prefetched_elements) {
        TensorState *state = state_of(c, c->next_read);
        c->has_listed_twice |= state->listed_in == c->lists;
        if (is_on_drive(state))
            state->listed_in = c->lists;
        begin_read(c, c->next_read++);
    }
}

static void release(Coordinator *c, size_t use) {
    TensorState *state = state_of(c, use);
    const Use *last = &c->uses->items[use];
    if (!state->is_gathered || tensor_persists(c->partition, last->tensor))
        return;
    c->buffers_used -= state->swaps;
    state->place = ON_DRIVE;
    state->is_gathered = false;
    c->next_read = MIN(c->next_read, last->next);
}

/* A tensor that is kept for reuse keeps its swap buffer too. */
static bool is_kept(const Coordinator *c, size_t use, size_t module_end) {
    size_t next = c->uses->items[use].next;
    if (next == NO_USE)
        return false;
    return state_of(c, use)->prefetched_for >= next ||
           elements_between(c, module_end, next) < c->partition->job->parameters.max_reuse_distance;
}

static void run_passes(Coordinator *c) {
    const Partition *partition = c->partition;
    AUTO_FREE TensorState *states = must(calloc(partition->tensors.n + 1, sizeof *states));
    c->states = states;
    FOR_EACH(tensor, partition->tensors) {
        bool has_file = parameter_file_bytes(partition, tensor) > 0;
        bool persists = tensor_persists(partition, tensor);
        states[tensor_number(partition, tensor)] =
            (TensorState){.swaps = has_file && !persists, .is_gathered = persists};
        /* After an optimizer step these are read all at once, and they keep their buffers. */
        c->buffers_used += has_file && persists && partition->sub_groups.n > 0;
    }
    c->most_buffers_used = c->buffers_used;

    const Use *uses = c->uses->items;
    size_t first_held = NO_USE;
    for (size_t first = 0, end = 1; first < c->uses->n; end++) {
        if (!uses[end - 1].ends_module)
            continue;
        fetch(c, first, end);
        if (c->bucket_elements > 0) {
            prefetch_gathers(c);
            prefetch_reads(c);
        }
        for (; first < end; first++) {
            if (uses[first].is_held)
                first_held = MIN(first_held, first);
            else if (!is_kept(c, first, end))
                release(c, first);
        }
        for (; uses[end - 1].ends_recompute && first_held < end; first_held++)
            if (uses[first_held].is_held)
                release(c, first_held);
        if (uses[end - 1].ends_recompute)
            first_held = NO_USE;
    }
    c->states = NULL;
}

static Coordinator coordinator_of(const Partition *partition, const Uses *uses, uint32_t buffers) {
    return (Coordinator){.partition = partition,
                         .uses = uses,
                         .bucket_elements = partition->job->parameters.prefetch_bucket_size,
                         .buffers = buffers};
}

void passes_visit_reads(const Partition *partition, ReadVisitor *visit, void *userdata) {
    if (!partition->job->parameters.element_bytes)
        return;
    Uses uses = list_uses(partition);
    Coordinator c = coordinator_of(partition, &uses, partition->job->parameters.buffer_count);
    c.visit = visit;
    c.userdata = userdata;
    run_passes(&c);
    free(uses.items);
}

static uint32_t buffers_used_of(const Partition *partition, const Uses *uses, uint32_t buffers) {
    Coordinator c = coordinator_of(partition, uses, buffers);
    run_passes(&c);
    return c.most_buffers_used;
}

static uint32_t buffers_lacking(const Partition *partition, const Uses *uses) {
    uint32_t configured = partition->job->parameters.buffer_count;
    if (buffers_used_of(partition, uses, configured) <= configured)
        return 0;
    /* With no buffer to spare, nothing is read ahead, and no count can do with fewer. */
    uint32_t count = buffers_used_of(partition, uses, 0);
    for (unsigned tried = 0; tried < MOST_COUNTS_TRIED; tried++, count++)
        if (buffers_used_of(partition, uses, count) <= count)
            return count;
    return buffers_used_of(partition, uses, UINT32_MAX);
}

uint32_t passes_buffers_lacking(const Partition *partition) {
    Uses uses = list_uses(partition);
    uint32_t count = buffers_lacking(partition, &uses);
    free(uses.items);
    return count;
}

bool passes_read_a_tensor_twice(const Partition *partition) {
    Uses uses = list_uses(partition);
    Coordinator c = coordinator_of(partition, &uses, partition->job->parameters.buffer_count);
    run_passes(&c);
    free(uses.items);
    return c.has_listed_twice;
}
