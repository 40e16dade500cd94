#include "tests/system/simulated/clock.h"

#include <stdatomic.h>

#include "tests/system/simulated/wrap.h"

/* Every job starts at the same time, so that it rounds in the same way. */
#define START_USEC HOUR

static atomic_uint_fast64_t present_usec;
static atomic_bool is_paced;

void virtual_clock_start(void) {
    present_usec = START_USEC;
}

bool virtual_clock_runs(void) {
    return present_usec > 0;
}

uint64_t virtual_clock_read(void) {
    return atomic_fetch_add(&present_usec, 1);
}

void virtual_clock_advance(uint64_t usec) {
    if (is_paced)
        sleep_really(usec);
    present_usec += usec;
}

void virtual_clock_set_paced(bool paced) {
    is_paced = paced;
}

void sleep_really(uint64_t usec) {
    struct timespec time = {.tv_sec = (time_t)(usec / SEC), .tv_nsec = (long)(usec % SEC * 1000)};
    TEMP_FAILURE_RETRY(nanosleep(&time, &time));
}

WRAPPED(usleep);

/* A worker that sleeps is waiting for another process, which lives on the real clock. */
int __wrap_usleep(useconds_t usec) {
    if (virtual_clock_runs())
        present_usec += usec;
    return __real_usleep(usec);
}
