/* A model, as far as its I/O goes: the sizes of its tensors, in order, and where they come from. */
#pragma once

#include "consumers/deepspeed/training.h"
#include "proto/json.h"

typedef struct ModelSizes {
    TensorRunList runs;
    uint64_t tensors, total_elements;
    uint64_t hidden_size; /* Hugging Face works out some "auto" values from it. */
} ModelSizes;

void model_sizes_done(ModelSizes *model);

/* Appends a tensor, unless it is empty. -E2BIG past MAX_TENSORS or MAX_PARAMETERS. */
int model_sizes_add(ModelSizes *model, uint64_t elements, Error *error);

/* Finds what repeats, so that the description is small. -E2BIG if too little does. On failure too,
 * the caller frees the blocks. */
int model_sizes_pack(const ModelSizes *model, TensorBlockList *blocks, Error *error);

/* From what a user names: safetensors, an index of shards, a Hugging Face config.json, or a folder
 * with any of these. The message names the file. */
int model_files_read(const char *path, ModelSizes *model, Error *error);

/* From a Hugging Face config.json. -ENOTSUP for an unknown architecture. */
int decoder_from_config(json_object *config, ModelSizes *model, Error *error);

/* A Llama-shaped model of about this size. */
int decoder_from_count(uint64_t parameters, ModelSizes *model, Error *error);

typedef struct NamedTensor {
    char *name;
    uint64_t elements, last_dimension;
} NamedTensor;

/* The trained tensors of one or more safetensors files. */
typedef struct Checkpoint {
    LIST(NamedTensor) tensors;
    double trained_bytes, integer_bytes;
} Checkpoint;

void checkpoint_done(Checkpoint *checkpoint);

/* Add the tensors of a file, or of its header's JSON, where text[length] is NUL. */
int safetensors_read(const char *path, Checkpoint *checkpoint, Error *error);
int safetensors_parse(const char *text, size_t length, Checkpoint *checkpoint, Error *error);

/* A file lists its tensors by name, so this puts them back in the order of a decoder. */
int checkpoint_sizes(Checkpoint *checkpoint, ModelSizes *model, Error *error);
