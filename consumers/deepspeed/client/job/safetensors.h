/* Reads the headers of safetensors files: a length in 8 bytes, then JSON that gives each tensor's
 * type and shape. The data that follows is never read, and need not be there. */
#pragma once

#include "consumers/deepspeed/client/job/model.h"

typedef struct NamedTensor {
    char *name;
    uint64_t elements, last_dimension;
} NamedTensor;

/* The trained tensors of one or more files. */
typedef struct Checkpoint {
    LIST(NamedTensor) tensors;
    double trained_bytes, integer_bytes;
} Checkpoint;

void checkpoint_done(Checkpoint *checkpoint);

/* Adds a file's tensors. The message names the file. */
int safetensors_read(const char *path, Checkpoint *checkpoint, Error *error);

/* The same for a header's JSON, where text[length] is NUL. */
int safetensors_parse(const char *text, size_t length, Checkpoint *checkpoint, Error *error);

/* A file lists its tensors by name, so this puts them back in the order of a decoder. */
int checkpoint_sizes(Checkpoint *checkpoint, ModelSizes *model, Error *error);
