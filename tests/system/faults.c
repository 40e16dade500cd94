/* Linked into a copy of the daemon with --wrap. A test then fails its n-th allocation or store
 * call, stalls its store, moves its clock, or misleads its search, through the file that
 * AIOTUNE_FAULTS names. */
#include <event2/buffer.h>
#include <event2/event.h>
#include <fcntl.h>
#include <json.h>
#include <sqlite3.h>
#include <sys/mman.h>

#include "base/basics.h"
#include "measure/engines/pool.h"

enum { FAULT_ALLOCATION = 1, FAULT_STORE };

/* tests/harness/faults.py has the same layout. */
typedef struct Controls {
    int64_t kind, countdown, pid, clock_seconds, flattered_block_size, stalled;
} Controls;

static volatile Controls *controls;

__attribute__((constructor)) static void map_controls(void) {
    const char *path = getenv("AIOTUNE_FAULTS");
    AUTO_CLOSE int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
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

int __real_clock_gettime(clockid_t clock, struct timespec *ret);
int __wrap_clock_gettime(clockid_t clock, struct timespec *ret);

int __wrap_clock_gettime(clockid_t clock, struct timespec *ret) {
    int r = __real_clock_gettime(clock, ret);
    ret->tv_sec += clock == CLOCK_REALTIME ? controls->clock_seconds : 0;
    return r;
}

int __real_pool_run(Pool *pool, Trial *trial, Pattern pattern, uint64_t deadline_usec,
                    Error *error);
int __wrap_pool_run(Pool *pool, Trial *trial, Pattern pattern, uint64_t deadline_usec,
                    Error *error);

/* Until the choice is made, every other block size seems a hundred times slower than it is. */
int __wrap_pool_run(Pool *pool, Trial *trial, Pattern pattern, uint64_t deadline_usec,
                    Error *error) {
    int r = __real_pool_run(pool, trial, pattern, deadline_usec, error);
    if (controls->flattered_block_size &&
        aio_from_setting(trial->setting).block_size != controls->flattered_block_size &&
        (trial->phase == PHASE_SCREEN || trial->phase == PHASE_SEARCH)) {
        trial->duration_usec *= 100;
        trial->warm_usec *= 100;
    }
    return r;
}
