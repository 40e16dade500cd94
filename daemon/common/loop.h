/* Helpers for libevent. */
#pragma once

#include <event2/event.h>

#include "base/memory.h"

static inline void timer_arm(struct event *timer, uint64_t usec) {
    struct timeval delay = {.tv_sec = (time_t)(usec / SEC), .tv_usec = (suseconds_t)(usec % SEC)};
    evtimer_add(timer, &delay);
}

/* As event_free(), but it accepts NULL. */
static inline void event_release(struct event *event) {
    if (event)
        event_free(event);
}

/* These two are for start-up, and their events last as long as the daemon. */
static inline struct event *must_make_timer(struct event_base *base, event_callback_fn callback,
                                            void *userdata) {
    return must(evtimer_new(base, callback, userdata));
}

static inline struct event *must_watch(struct event_base *base, int fd, short what,
                                       event_callback_fn callback, void *userdata) {
    struct event *event = must(event_new(base, fd, what | EV_PERSIST, callback, userdata));
    must_succeed(event_add(event, NULL));
    return event;
}
