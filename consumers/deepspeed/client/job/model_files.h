/* Finds a model's sizes in what a user names: safetensors, an index of shards, a Hugging Face
 * config.json, or a folder with any of these. */
#pragma once

#include "consumers/deepspeed/client/job/model.h"

/* The message names the file. */
int model_files_read(const char *path, ModelSizes *model, Error *error);
