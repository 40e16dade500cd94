/* The difference between two texts, by diff(1). */
#pragma once

#include "base/error.h"

/* A unified diff, which is empty if they are the same. */
int difference_make(const char *label, const char *old, const char *new, char **ret, Error *error);
