/* A model, as far as its I/O goes: its tensors, what the job does with each, and where they come
 * from. */
#pragma once

#include "consumers/deepspeed/training.h"
#include "proto/json.h"

#define USE_RECORD "run the job under tunectl record, and give that with --job"

typedef struct NamedTensor {
    char *name;
    uint64_t elements;
    uint64_t columns; /* Its last dimension. */
    uint32_t dimensions;
    bool is_frozen, is_tied;
    uint32_t place; /* In its layer. model_sort() sets it. */
} NamedTensor;

typedef struct Model {
    LIST(NamedTensor) tensors;
    size_t capacity;
    uint64_t elements;
    uint64_t hidden_size; /* Hugging Face works out some "auto" values from it. */
} Model;

void model_done(Model *model);

/* Appends a copy, unless it is empty. -E2BIG past MAX_TENSORS or MAX_PARAMETERS. */
int model_add(Model *model, NamedTensor tensor, Error *error);

/* Takes out each tensor whose name has been freed and set to NULL. */
void model_compact(Model *model);

/* Puts the tensors in the order in which a decoder declares them. */
void model_sort(Model *model);

/* Where in a model a tensor's name puts it. */
typedef enum ModelPart { PART_EMBEDDING, PART_LAYERS, PART_FINAL, PART_HEAD } ModelPart;
ModelPart tensor_part(const char *name);

/* The length of "model.layers.12." in a name that starts so, or 0 if it has no such number. */
size_t layer_prefix_length(const char *name);
/* That number, or 0. */
uint64_t layer_number(const char *name);

/* Of a sorted model's tensor. In a layer, a module's input depends on the modules of lower stages.
 */
uint32_t tensor_stage(const NamedTensor *tensor);

/* `pattern` is a glob, with the shell's extensions such as @(a|b). */
bool name_matches(const char *name, const char *pattern);

/* How the trainer runs the model. */
typedef struct ModelUse {
    bool groups_by_decay; /* Norms and biases are a parameter group of their own. */
    bool recomputes;      /* Gradient checkpointing. */
    bool swaps_parameters;
} ModelUse;

/* Describes a sorted model, and finds what repeats, so that the description is small. -E2BIG if too
 * little does. On failure too, the caller frees the blocks. */
int model_describe(const Model *model, ModelUse use, TensorBlockList *blocks, Error *error);

/* Each of these three gives a sorted model, as it is once Transformers has loaded it. */

/* From safetensors, an index of shards, a Hugging Face config.json, or a folder with any of these.
 * The message names the file. */
int model_files_read(const char *path, Model *model, Error *error);

/* From a Hugging Face config.json. -ENOTSUP for an unknown architecture. */
int decoder_from_config(json_object *config, Model *model, Error *error);

/* A Llama-shaped model of about this size. */
int decoder_from_count(uint64_t parameters, Model *model, Error *error);

/* Add the tensors of a file, or of its header's JSON, where text[length] is NUL. */
int safetensors_read(const char *path, Model *model, Error *error);
int safetensors_parse(const char *text, size_t length, Model *model, Error *error);

/* Turns the tensors that a checkpoint saves into those of the loaded model, and sorts them.
 * `config` is its config.json, or NULL. */
int checkpoint_load(Model *model, json_object *config, Error *error);

/* `name` is for messages, as in "the model a.json". */
int model_json_read(const char *path, const char *name, json_object **ret, Error *error);

/* Gives the path that was typed if it exists, or else the model of that name in Hugging Face's
 * cache. `what` is for the message, as in "the model". */
int model_locate(const char *typed, const char *what, char ret[PATH_MAX], Error *error);

/* A PEFT adapter: its folder, and the config there. */
typedef struct Adapter {
    char folder[PATH_MAX];
    json_object *config;
} Adapter;

void adapter_done(Adapter *adapter);

/* Whether the path is an adapter's folder, or a file of one, and no whole model. */
bool adapter_is_at(const char *path);
int adapter_open(const char *path, Adapter *adapter, Error *error);
/* The path of the model that it was made for. */
int adapter_find_base(const Adapter *adapter, char ret[PATH_MAX], Error *error);
/* Freezes the model, and adds what the adapter trains. */
int adapter_apply(const Adapter *adapter, Model *model, Error *error);
