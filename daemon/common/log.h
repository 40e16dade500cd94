/* The daemon's log: stderr, with priorities where that is the journal. */
#pragma once

#include <syslog.h>

#include "base/basics.h"

/* One line, whatever the arguments hold. */
void log_line(int priority, const char *format, ...) PRINTF(2, 3);
