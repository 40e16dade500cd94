/* The virtual clock, which stands in for the monotonic one in a worker that runs a job. */
#pragma once

#include "base/basics.h"

void virtual_clock_start(void);
bool virtual_clock_runs(void);

/* Each reading takes a microsecond, so that work which the simulation does not time still lasts. */
uint64_t virtual_clock_read(void);

void virtual_clock_advance(uint64_t usec);

/* A paced clock takes as long to advance as the real one does. */
void virtual_clock_set_paced(bool paced);

/* Waits, and leaves the virtual clock as it is. */
void sleep_really(uint64_t usec);
