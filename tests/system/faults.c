/* Linked into a copy of the daemon with --wrap. A test then fails its n-th allocation or store
 * call, stalls its store or moves its clocks, through the file that AIOTUNE_FAULTS names. The files
 * in simulated/ give the same copy its drives. */
#include <event2/buffer.h>
#include <event2/event.h>
#include <fcntl.h>
#include <json.h>
#include <sqlite3.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/basics.h"
#include "tests/system/simulated/clock.h"

enum { FAULT_ALLOCATION = 1, FAULT_STORE };

/* tests/harness/faults.py has the same layout. */
typedef struct Controls {
    int64_t kind, countdown, pid, date_seconds, uptime_seconds, stalled;
} Controls;

static volatile Controls *controls = &(Controls){0};

__attribute__((constructor)) static void map_controls(void) {
    const char *path = getenv("AIOTUNE_FAULTS");
    if (!path)
        return;
    AUTO_CLOSE int fd = open(path, O_RDWR | O_CLOEXEC);
    controls = mmap(NULL, sizeof(Controls), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (controls == MAP_FAILED)
        abort();
}

static bool fails(int kind) {
    while (kind == FAULT_STORE && controls->stalled)
        usleep(MSEC);
    if (controls->kind != kind || controls->countdown <= 0 || controls->pid != getpid())
        return false;
    /* The daemon's threads count down together. */
    if (__atomic_sub_fetch(&controls->countdown, 1, __ATOMIC_SEQ_CST) != 0)
        return false;
    errno = ENOMEM;
    return true;
}

#define WRAP(kind, failure, Type, name, parameters, arguments)    \
    Type __real_##name parameters;                                \
    Type __wrap_##name parameters;                                \
    Type __wrap_##name parameters {                               \
        return fails(kind) ? (failure) : __real_##name arguments; \
    }
#define ALLOCATES(...) WRAP(FAULT_ALLOCATION, NULL, __VA_ARGS__)

/* clang-format off */
ALLOCATES(void *, malloc, (size_t size), (size))
ALLOCATES(void *, calloc, (size_t n, size_t size), (n, size))
ALLOCATES(void *, realloc, (void *old, size_t size), (old, size))
ALLOCATES(void *, reallocarray, (void *old, size_t n, size_t size), (old, n, size))
ALLOCATES(char *, strdup, (const char *text), (text))
ALLOCATES(json_object *, json_object_new_object, (void), ())
ALLOCATES(json_object *, json_object_new_array, (void), ())
ALLOCATES(json_object *, json_object_new_string, (const char *text), (text))
ALLOCATES(json_object *, json_object_new_int64, (int64_t value), (value))
ALLOCATES(json_object *, json_object_new_boolean, (json_bool value), (value))
ALLOCATES(json_tokener *, json_tokener_new_ex, (int depth), (depth))
ALLOCATES(const char *, json_object_to_json_string_ext, (json_object *object, int flags), (object, flags))
ALLOCATES(struct evbuffer *, evbuffer_new, (void), ())
ALLOCATES(struct event *, event_new, (struct event_base *base, evutil_socket_t fd, short what, event_callback_fn callback, void *userdata), (base, fd, what, callback, userdata))
WRAP(FAULT_ALLOCATION, -1, int, json_object_object_add, (json_object *object, const char *key, json_object *value), (object, key, value))
WRAP(FAULT_ALLOCATION, -1, int, json_object_array_add, (json_object *array, json_object *value), (array, value))
WRAP(FAULT_ALLOCATION, -1, int, evbuffer_add, (struct evbuffer *buffer, const void *data, size_t size), (buffer, data, size))
WRAP(FAULT_STORE, SQLITE_IOERR, int, sqlite3_step, (sqlite3_stmt *statement), (statement))
WRAP(FAULT_STORE, SQLITE_IOERR, int, sqlite3_prepare_v3, (sqlite3 *db, const char *text, int size, unsigned flags, sqlite3_stmt **ret, const char **rest), (db, text, size, flags, ret, rest))
/* clang-format on */

/* It replaces the C library's, since --wrap would not reach the timers of libevent. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int clock_gettime(clockid_t clock, struct timespec *ret) {
    if (clock == CLOCK_MONOTONIC && virtual_clock_runs()) {
        uint64_t usec = virtual_clock_read();
        *ret =
            (struct timespec){.tv_sec = (time_t)(usec / SEC), .tv_nsec = (long)(usec % SEC * 1000)};
        return 0;
    }
    int r = (int)syscall(SYS_clock_gettime, clock, ret);
    if (clock == CLOCK_REALTIME)
        ret->tv_sec += controls->date_seconds;
    if (clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_COARSE || clock == CLOCK_BOOTTIME)
        ret->tv_sec += controls->uptime_seconds;
    return r;
}
