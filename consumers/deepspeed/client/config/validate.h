/* The reasons for which DeepSpeed's parser refuses a config. */
#pragma once

#include "consumers/deepspeed/client/config/checker.h"

/* Covers zero_optimization, bf16, fp16 and the batch sizes. It reports only what is certain. */
void validate_config(const Checker *checker);
