/* A result for PostgreSQL in words, for the terminal, postgresql.conf and the report. */
#pragma once

#include "render/lines.h"

/* There are no lines for another consumer's result. */
void postgres_describe(const Result *found, Lines *ret);
