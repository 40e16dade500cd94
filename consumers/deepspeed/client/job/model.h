/* A model, as far as its I/O goes: the sizes of its tensors, in order. */
#pragma once

#include "consumers/deepspeed/training.h"

typedef struct ModelSizes {
    uint64_t *elements;
    size_t n, capacity;
    uint64_t total_elements;
    uint64_t hidden_size; /* Hugging Face works out some "auto" values from it. */
} ModelSizes;

void model_sizes_done(ModelSizes *model);

/* Appends a tensor, unless it is empty. -E2BIG past MAX_TENSORS or MAX_PARAMETERS. */
int model_sizes_add(ModelSizes *model, uint64_t elements, Error *error);

/* Finds what repeats, so that the description is small. -E2BIG if too little does. */
int model_sizes_pack(const ModelSizes *model, TensorBlockList *ret, Error *error);
void tensor_blocks_clear(TensorBlockList *blocks);
