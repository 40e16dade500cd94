/* Units, cleanup attributes and the few macros that every file uses. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

#define MSEC UINT64_C(1000)
#define SEC (1000 * MSEC)
#define MINUTE (60 * SEC)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(free_indirect)
#define AUTO_CLOSE CLEANUP(close_indirect)

/* Defines `function##p` for CLEANUP(), from a destructor. */
#define DEFINE_CLEANUP(Type, function)                    \
    static inline void function##p(__typeof__(Type) *p) { \
        if (*p)                                           \
            function(*p);                                 \
    }

/* Hands a pointer over to a new owner. */
#define TAKE(pointer)                           \
    ({                                          \
        __typeof__(pointer) taken_ = (pointer); \
        (pointer) = NULL;                       \
        taken_;                                 \
    })

/* The same for a struct that owns things, which is left zeroed. */
#define TAKE_STRUCT(value)                  \
    ({                                      \
        __typeof__(value) taken_ = (value); \
        memset(&(value), 0, sizeof(value)); \
        taken_;                             \
    })

static inline int take_fd(int *fd) {
    int taken = *fd;
    *fd = -1;
    return taken;
}

static inline void free_indirect(void *p) {
    free(*(void **)p);
}

static inline void close_indirect(int *fd) {
    if (*fd >= 0)
        close(take_fd(fd));
}

static inline bool streq(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

static inline bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline uint64_t round_down(uint64_t value, uint64_t unit) {
    return value - value % unit;
}

/* a - b, or 0 where that would be negative. */
static inline uint64_t less_by(uint64_t a, uint64_t b) {
    return a > b ? a - b : 0;
}

static inline uint64_t clock_usec(clockid_t clock) {
    struct timespec t;
    clock_gettime(clock, &t);
    return (uint64_t)t.tv_sec * SEC + (uint64_t)t.tv_nsec / 1000;
}

static inline uint64_t now_usec(void) {
    return clock_usec(CLOCK_MONOTONIC);
}

/* Seconds since 1970: for display and ages, never for deadlines. */
static inline uint64_t unix_time(void) {
    return clock_usec(CLOCK_REALTIME) / SEC;
}
