/* The daemon's log: stderr, with priorities where that is the journal. */
#pragma once

#include <syslog.h>

#include "base/basics.h"

/* One line, whatever the arguments hold. */
void log_line(int priority, const char *format, ...) PRINTF(2, 3);

/* Between these two calls a thread writes the lines out, so that a log on a stalled disk, or a pipe
 * that nobody reads, blocks no caller. Lines that do not fit its buffer are dropped and counted.
 * No other thread may be logging during either call. */
void log_start_thread(void);
void log_stop_thread(void);
