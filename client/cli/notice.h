/* What tunectl tells the user beside its results. */
#pragma once

#include "base/basics.h"

/* Prints on stderr, made safe for the terminal. A log gets one line, and a terminal as many as it
 * takes. */
void notice(const char *format, ...) PRINTF(1, 2);
