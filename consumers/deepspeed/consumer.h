/* The options that describe a DeepSpeed job. */
#pragma once

#include "consumers/deepspeed/training.h"

extern const Option training_options[];

/* The end of that table, for a verb that is given the config in another way. */
enum { FIRST_MODEL_OPTION = 3 };
#define MODEL_OPTIONS (&training_options[FIRST_MODEL_OPTION])

static inline bool model_options_given(const Arguments *arguments) {
    return option_text(arguments, "model") || option_text(arguments, "parameters");
}

/* -EINVAL unless exactly one option gives the model. */
int model_options_check(const Arguments *arguments, Error *error);
