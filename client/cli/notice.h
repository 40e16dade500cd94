/* What tunectl tells the user beside its results. */
#pragma once

#include "base/basics.h"

/* Prints one line on stderr, made safe for the terminal. */
void notice(const char *format, ...) PRINTF(1, 2);
