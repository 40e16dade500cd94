#include "consumers/deepspeed/client/job/model.h"

#include "base/memory.h"

/* A repeat that saves fewer runs than this is not worth a block of its own. */
enum { LEAST_SAVED_RUNS = 8 };

/* In runs. A layer has about ten. */
enum { LONGEST_PERIOD = 128 };

typedef struct Repeat {
    size_t period, times;
} Repeat;

void model_sizes_done(ModelSizes *model) {
    free(model->elements);
    *model = (ModelSizes){0};
}

int model_sizes_add(ModelSizes *model, uint64_t elements, Error *error) {
    if (elements == 0)
        return 0;
    if (model->n == MAX_TENSORS)
        return fail(error, E2BIG, "the model has more than %d tensors", MAX_TENSORS);
    if (elements > MAX_PARAMETERS - model->total_elements)
        return fail(error, E2BIG, "the model has more than %.0e parameters",
                    (double)MAX_PARAMETERS);
    if (model->n == model->capacity) {
        size_t capacity = 2 * model->capacity + 1;
        uint64_t *grown = must(reallocarray(model->elements, capacity, sizeof *grown));
        model->elements = grown;
        model->capacity = capacity;
    }
    model->elements[model->n++] = elements;
    model->total_elements += elements;
    return 0;
}

void tensor_blocks_clear(TensorBlockList *blocks) {
    FOR_EACH(block, *blocks)
        TensorBlock_clear(block);
    free(blocks->items);
    *blocks = (TensorBlockList){0};
}

/* `runs` is zeroed, and has room for a run of each tensor. Returns how many it takes. */
static size_t find_runs(const ModelSizes *model, TensorRun *runs) {
    size_t n = 0;
    for (size_t i = 0; i < model->n; i++) {
        if (n == 0 || runs[n - 1].elements != model->elements[i])
            runs[n++].elements = model->elements[i];
        runs[n - 1].count++;
    }
    return n;
}

static size_t saved_runs(Repeat repeat) {
    return repeat.period * (repeat.times - 1);
}

/* The repeat that starts at the first run and saves the most. */
static Repeat best_repeat(const TensorRun *runs, size_t n) {
    Repeat best = {.period = 1, .times = 1};
    for (size_t period = 2; period <= MIN(n / 2, (size_t)LONGEST_PERIOD); period++) {
        size_t end = period;
        while (end < n && runs[end].elements == runs[end - period].elements &&
               runs[end].count == runs[end - period].count)
            end++;
        Repeat repeat = {.period = period, .times = end / period};
        if (saved_runs(repeat) > saved_runs(best))
            best = repeat;
    }
    return best;
}

/* Runs that do not repeat join the block before them, if that does not repeat either. */
static int add_runs(TensorBlockList *blocks, const TensorRun *runs, Repeat repeat) {
    bool joins = repeat.times == 1 && blocks->n > 0 && blocks->items[blocks->n - 1].repeat == 1;
    TensorBlock *block = joins ? &blocks->items[blocks->n - 1] : LIST_ADD(*blocks);
    block->repeat = (uint32_t)repeat.times;
    for (size_t i = 0; i < repeat.period; i++) {
        *LIST_ADD(block->runs) = runs[i];
    }
    return 0;
}

int model_sizes_pack(const ModelSizes *model, TensorBlockList *ret, Error *error) {
    CLEANUP(tensor_blocks_clear) TensorBlockList blocks = {0};
    AUTO_FREE TensorRun *runs = must(calloc(model->n + 1, sizeof *runs));

    size_t n = find_runs(model, runs);
    size_t listed = 0;
    for (size_t at = 0; at < n;) {
        Repeat repeat = best_repeat(runs + at, n - at);
        if (saved_runs(repeat) < LEAST_SAVED_RUNS)
            repeat = (Repeat){.period = 1, .times = 1};
        must_succeed(add_runs(&blocks, runs + at, repeat));
        at += repeat.period * repeat.times;
        listed += repeat.period;
        if (listed > MAX_TENSOR_RUNS || blocks.n > MAX_TENSOR_BLOCKS)
            return fail(error, E2BIG,
                        "the model's layers are too unlike each other to describe; give "
                        "--parameters %ju instead",
                        (uintmax_t)model->total_elements);
    }
    *ret = blocks;
    blocks = (TensorBlockList){0};
    return 0;
}
