/* Two helpers for libevent. */
#pragma once

#include <event2/event.h>

#include "base/basics.h"

static inline void timer_arm(struct event *timer, uint64_t usec) {
    struct timeval delay = {.tv_sec = (time_t)(usec / SEC), .tv_usec = (suseconds_t)(usec % SEC)};
    evtimer_add(timer, &delay);
}

/* As event_free(), but it accepts NULL. */
static inline void event_release(struct event *event) {
    if (event)
        event_free(event);
}
