/* The two actions of `tunectl deepspeed`. Each returns what a verb does. */
#pragma once

#include "consumers/deepspeed/client/config_query.h"

int deepspeed_check(ConfigQuery *query, Error *error);
int deepspeed_merge(ConfigQuery *query, Error *error);

extern const Verb deepspeed_verb;
