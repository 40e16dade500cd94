/* Telling two things apart: the words for a ratio, and the facts that differ. */
#pragma once

#include "stats/loss.h"

/* One sentence, as in "B is 12% faster than A (...)". */
void contrast_describe(Comparison comparison, const char *a, const char *b, char *ret, size_t size);

/* Adds "firmware: 1.0 -> 2.0" for each that differs. The hosts may be NULL. */
int list_differences(const Device *a, const Host *a_host, const Device *b, const Host *b_host,
                     StringList *list);
