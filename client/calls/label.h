/* --label, for the verbs that store a run. */
#pragma once

#include "client/cli/options.h"

extern const Option label_options[];

/* Gives an empty text if the option is not there. */
int label_read(const Arguments *arguments, char ret[LABEL_SIZE], Error *error);
