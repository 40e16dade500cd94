/* Describes a model as the runs of tensors that DeepSpeed treats alike. */
#include "base/memory.h"
#include "consumers/deepspeed/client/model/model.h"

/* A repeat that saves fewer runs than this is not worth a block of its own. */
enum { LEAST_SAVED_RUNS = 8 };

/* In runs. A layer has about ten. */
enum { LONGEST_PERIOD = 128 };

typedef struct Repeat {
    size_t period, times;
} Repeat;

static size_t saved_runs(Repeat repeat) {
    return repeat.period * (repeat.times - 1);
}

/* The repeat that starts at the first run and saves the most. */
static Repeat best_repeat(const TensorRun *runs, size_t n) {
    Repeat best = {.period = 1, .times = 1};
    for (size_t period = 2; period <= MIN(n / 2, (size_t)LONGEST_PERIOD); period++) {
        size_t end = period;
        while (end < n && tensor_runs_alike(&runs[end], &runs[end - period]) &&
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

static int pack(const TensorRun *runs, size_t n, TensorBlockList *blocks, Error *error) {
    size_t listed = 0;
    for (size_t at = 0; at < n;) {
        Repeat repeat = best_repeat(runs + at, n - at);
        if (saved_runs(repeat) < LEAST_SAVED_RUNS)
            repeat = (Repeat){.period = 1, .times = 1};
        add_runs(blocks, runs + at, repeat);
        at += repeat.period * repeat.times;
        listed += repeat.period;
        if (listed > MAX_TENSOR_RUNS || blocks->n > MAX_TENSOR_BLOCKS)
            return fail(error, E2BIG,
                        "the model's layers are too unlike each other to describe; " USE_RECORD);
    }
    return 0;
}

static bool is_in_same_layer(const NamedTensor *a, const NamedTensor *b) {
    size_t prefix = layer_prefix_length(a->name);
    return prefix > 0 && strncmp(a->name, b->name, prefix) == 0;
}

static bool is_in_same_module(const NamedTensor *a, const NamedTensor *b) {
    const char *dot = strrchr(a->name, '.');
    size_t length = dot ? (size_t)(dot - a->name) + 1 : 0;
    return dot && strncmp(a->name, b->name, length) == 0 && !strchr(b->name + length, '.');
}

/* The trained tensor that the data meets first, or NULL. */
static const NamedTensor *first_trained(const Model *model) {
    const NamedTensor *first = NULL;
    FOR_EACH(tensor, model->tensors) {
        if (first && !is_in_same_layer(first, tensor))
            break;
        if (!tensor->is_frozen && (!first || tensor_stage(tensor) < tensor_stage(first)))
            first = tensor;
    }
    return first;
}

/* The backward pass goes back only as far as something is trained. */
static TensorRole role_of(const NamedTensor *tensor, const NamedTensor *first, ModelUse use) {
    if (!tensor->is_frozen) {
        bool decays = !name_matches(tensor->name, "*@(bias|[Nn]orm|.ln_)*");
        return use.groups_by_decay && !decays ? ROLE_NO_DECAY : ROLE_TRAINED;
    }
    if (!use.swaps_parameters || !first)
        return ROLE_FORWARD_ONLY;
    /* For checkpointing, Transformers gives the embedding's output a gradient. */
    if (use.recomputes)
        return ROLE_FROZEN;
    bool follows = is_in_same_layer(first, tensor) ? tensor_stage(tensor) > tensor_stage(first)
                                                   : tensor > first;
    return follows ? ROLE_FROZEN : ROLE_FORWARD_ONLY;
}

static void mark_recomputed(const Model *model, TensorRun *runs) {
    const NamedTensor *tensors = model->tensors.items;
    for (size_t first = 0, end = 1; first < model->tensors.n; first = end++) {
        if (tensor_part(tensors[first].name) != PART_LAYERS)
            continue;
        size_t output = first;
        for (; end < model->tensors.n && is_in_same_layer(&tensors[first], &tensors[end]); end++) {
            runs[end].recomputed = RECOMPUTED_LATER;
            if (tensors[end].dimensions > 1 &&
                tensor_stage(&tensors[end]) >= tensor_stage(&tensors[output]))
                output = end;
        }
        runs[output].recomputed = RECOMPUTED_OUTPUT;
        runs[first].recomputed = RECOMPUTED_FIRST;
    }
}

int model_describe(const Model *model, ModelUse use, TensorBlockList *blocks, Error *error) {
    AUTO_FREE TensorRun *runs = must(calloc(model->tensors.n + 1, sizeof *runs));
    const NamedTensor *first = first_trained(model);
    /* Only swapped parameters are affected by the order of modules, so other jobs say nothing of
     * it, and stay the same job whatever it is. */
    for (size_t i = 0; i < model->tensors.n; i++) {
        const NamedTensor *tensor = &model->tensors.items[i];
        bool joins = i > 0 && tensor->dimensions > 1 && is_in_same_module(tensor - 1, tensor);
        runs[i] = (TensorRun){.elements = tensor->elements,
                              .count = 1,
                              .role = role_of(tensor, first, use),
                              .joins = use.swaps_parameters && joins,
                              .tied = use.swaps_parameters && tensor->is_tied};
    }
    if (use.swaps_parameters && use.recomputes)
        mark_recomputed(model, runs);

    size_t n = 0;
    for (size_t i = 0; i < model->tensors.n; i++) {
        if (n > 0 && tensor_runs_alike(&runs[n - 1], &runs[i]))
            runs[n - 1].count++;
        else
            runs[n++] = runs[i];
    }
    return pack(runs, n, blocks, error);
}
