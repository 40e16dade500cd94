/* Times one setting through the measuring core, for bench/engines to hold against fio. */
#include <fcntl.h>
#include <stdio.h>

#include "base/units.h"
#include "measure/engines/pool.h"

#define FILE_BYTES (400 * MIB)

#define WARM_UP_BYTES (16 * MIB)
/* More than any drive moves before the deadline. */
#define ENDLESS_BYTES (GIB * GIB)

static const Aio fill_setting = {
    .block_size = MIB, .queue_depth = 32, .threads = 1, .overlap_events = true};

typedef struct Task {
    const char *directory;
    Engine engine;
    Direction direction;
    Pattern pattern;
    Aio aio;
    uint64_t usec;
} Task;

static int run_trial(Pool *pool, Trial *trial, Pattern pattern, uint64_t deadline_usec,
                     Error *error) {
    int r = pool_run(pool, trial, pattern, deadline_usec, error);
    if (r == 0 && trial->error[0])
        return fail(error, trial->error_code, "%s", trial->error);
    return r;
}

static int fill(Pool *pool, Error *error) {
    Trial trial = {.direction = DIRECTION_WRITE,
                   .setting = setting_from_aio(fill_setting),
                   .bytes = FILE_BYTES};
    int r = run_trial(pool, &trial, PATTERN_SEQUENTIAL, UINT64_MAX, error);
    if (r < 0)
        return r;
    return pool_flush(pool, error);
}

static int measure(const Task *task, Error *error) {
    AUTO_CLOSE int fd = open(task->directory, O_PATH | O_CLOEXEC);
    if (fd < 0)
        return fail(error, errno, "cannot open %s: %s", task->directory, strerror(errno));
    PoolSpec spec = {.engine = task->engine,
                     .directory_fds = &fd,
                     .n_directories = 1,
                     .ranks = 1,
                     .file_bytes = FILE_BYTES};
    for (size_t t = 0; t < MAX_THREADS; t++)
        spec.depths[t] = MAX(task->aio.queue_depth, fill_setting.queue_depth);
    CLEANUP(pool_freep) Pool *pool = NULL;
    int r = pool_open(&spec, &pool, error);
    if (r < 0)
        return r;
    r = fill(pool, error);
    if (r < 0)
        return r;

    /* A first, short trial pins the buffers, as fio does before its clock starts. */
    Trial trial = {.direction = task->direction,
                   .setting = setting_from_aio(task->aio),
                   .bytes = WARM_UP_BYTES};
    r = run_trial(pool, &trial, task->pattern, now_usec() + task->usec, error);
    if (r < 0)
        return r;

    trial = (Trial){.direction = trial.direction, .setting = trial.setting, .bytes = ENDLESS_BYTES};
    uint64_t cpu_before = clock_usec(CLOCK_PROCESS_CPUTIME_ID);
    r = run_trial(pool, &trial, task->pattern, now_usec() + task->usec, error);
    if (r < 0)
        return r;
    uint64_t cpu_usec = clock_usec(CLOCK_PROCESS_CPUTIME_ID) - cpu_before;
    printf("%ju %ju %ju\n", (uintmax_t)trial.bytes, (uintmax_t)trial.duration_usec,
           (uintmax_t)cpu_usec);
    return 0;
}

static bool parse_task(char **words, Task *ret) {
    Error error;
    *ret = (Task){
        .directory = words[0],
        .engine = enum_from_name(engine_names, words[1]),
        .direction = streq(words[2], "write") ? DIRECTION_WRITE : DIRECTION_READ,
        .pattern = streq(words[2], "randread") ? PATTERN_RANDOM : PATTERN_SEQUENTIAL,
    };
    return ret->engine != 0 &&
           schema_from_text(&Aio_schema, words[3], REFUSE_UNKNOWN, &ret->aio, &error) == 0 &&
           parse_duration(words[4], &ret->usec) == 0;
}

int main(int argc, char **argv) {
    Task task;
    if (argc != 6 || !parse_task(argv + 1, &task)) {
        fputs("usage: transfer DIR ENGINE read|write|randread SETTING_AS_JSON TIME\n"
              "Prints the bytes, the microseconds and the CPU's microseconds.\n",
              stderr);
        return 2;
    }
    Error error;
    if (measure(&task, &error) < 0) {
        fprintf(stderr, "transfer: %s\n", error.message);
        return 1;
    }
    return 0;
}
