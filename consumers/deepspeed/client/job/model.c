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
    free(model->runs.items);
    *model = (ModelSizes){0};
}

int model_sizes_add(ModelSizes *model, uint64_t elements, Error *error) {
    if (elements == 0)
        return 0;
    if (model->tensors == MAX_TENSORS)
        return fail(error, E2BIG, "the model has more than %d tensors", MAX_TENSORS);
    if (elements > MAX_PARAMETERS - model->total_elements)
        return fail(error, E2BIG, "the model has more than %.0e parameters",
                    (double)MAX_PARAMETERS);
    TensorRunList *runs = &model->runs;
    /* Growing it a run at a time would take quadratic time under the sanitizers. */
    if (!runs->items)
        runs->items = must(calloc(MAX_TENSORS, sizeof *runs->items));
    if (runs->n == 0 || runs->items[runs->n - 1].elements != elements)
        runs->items[runs->n++].elements = elements;
    runs->items[runs->n - 1].count++;
    model->tensors++;
    model->total_elements += elements;
    return 0;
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
static void add_runs(TensorBlockList *blocks, const TensorRun *runs, Repeat repeat) {
    bool joins = repeat.times == 1 && blocks->n > 0 && blocks->items[blocks->n - 1].repeat == 1;
    TensorBlock *block = joins ? &blocks->items[blocks->n - 1] : LIST_ADD(*blocks);
    block->repeat = (uint32_t)repeat.times;
    for (size_t i = 0; i < repeat.period; i++)
        *LIST_ADD(block->runs) = runs[i];
}

int model_sizes_pack(const ModelSizes *model, TensorBlockList *blocks, Error *error) {
    size_t listed = 0;
    for (size_t at = 0; at < model->runs.n;) {
        Repeat repeat = best_repeat(model->runs.items + at, model->runs.n - at);
        if (saved_runs(repeat) < LEAST_SAVED_RUNS)
            repeat = (Repeat){.period = 1, .times = 1};
        add_runs(blocks, model->runs.items + at, repeat);
        at += repeat.period * repeat.times;
        listed += repeat.period;
        if (listed > MAX_TENSOR_RUNS || blocks->n > MAX_TENSOR_BLOCKS)
            return fail(error, E2BIG,
                        "the model's layers are too unlike each other to describe; give "
                        "--parameters %ju instead",
                        (uintmax_t)model->total_elements);
    }
    return 0;
}
