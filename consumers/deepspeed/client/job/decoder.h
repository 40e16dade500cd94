/* The tensors of a decoder, worked out from its dimensions. */
#pragma once

#include "consumers/deepspeed/client/job/model.h"
#include "proto/json.h"

/* From a Hugging Face config.json. -ENOTSUP for an unknown architecture. */
int decoder_from_config(json_object *config, ModelSizes *model, Error *error);

/* A Llama-shaped model of about this size. */
int decoder_from_count(uint64_t parameters, ModelSizes *model, Error *error);
