/* Times one setting through the measuring core, for bench/engines to hold against fio. */
#include <fcntl.h>
#include <stdio.h>

#include "base/units.h"
#include "daemon/worker/engines/pool.h"

#define FILE_BYTES (400 * MIB)

static int measure(const char *directory, Engine engine, Pattern pattern, Trial *trial,
                   uint64_t usec, Error *error) {
    AUTO_CLOSE int fd = open(directory, O_PATH | O_CLOEXEC);
    PoolSpec spec = {engine, &fd, .n_directories = 1, .ranks = 1, .file_bytes = FILE_BYTES};
    for (size_t t = 0; t < MAX_THREADS; t++)
        spec.depths[t] = MAX(aio_from_setting(trial->setting).queue_depth, 32);
    CLEANUP(pool_freep) Pool *pool = NULL;
    Trial fill = {.direction = DIRECTION_WRITE,
                  .setting = setting_from_aio((Aio){MIB, 32, 1, false, true}),
                  .bytes = FILE_BYTES};
    int r = pool_open(&spec, &pool, error);
    if (r == 0)
        r = pool_run(pool, &fill, PATTERN_SEQUENTIAL, UINT64_MAX, error);
    if (r == 0)
        r = pool_flush(pool, error);
    /* The first pass pins the buffers, as fio does before its clock starts. */
    for (int pass = 0; r == 0 && pass < 2; pass++) {
        uint64_t cpu_usec = clock_usec(CLOCK_PROCESS_CPUTIME_ID);
        trial->bytes = pass ? GIB * GIB : 16 * MIB;
        r = pool_run(pool, trial, pattern, now_usec() + usec, error);
        if (r == 0 && trial->error[0])
            r = fail(error, EIO, "%s", trial->error);
        if (r == 0 && pass)
            printf("%ju %ju %ju\n", (uintmax_t)trial->bytes, (uintmax_t)trial->duration_usec,
                   (uintmax_t)(clock_usec(CLOCK_PROCESS_CPUTIME_ID) - cpu_usec));
    }
    return r;
}

int main(int argc, char **argv) {
    Trial trial = {0};
    Aio aio = {0};
    Error error;
    uint64_t usec;
    if (argc != 6 || !enum_from_name(engine_names, argv[2]) || parse_duration(argv[5], &usec) < 0 ||
        schema_from_text(&Aio_schema, argv[4], REFUSE_UNKNOWN, &aio, &error) < 0) {
        fputs("usage: transfer DIR ENGINE read|write|randread SETTING_AS_JSON TIME\n"
              "Prints the bytes, the microseconds and the CPU's microseconds.\n",
              stderr);
        return 2;
    }
    trial.setting = setting_from_aio(aio);
    trial.direction = streq(argv[3], "write") ? DIRECTION_WRITE : DIRECTION_READ;
    Pattern pattern = streq(argv[3], "randread") ? PATTERN_RANDOM : PATTERN_SEQUENTIAL;
    if (measure(argv[1], enum_from_name(engine_names, argv[2]), pattern, &trial, usec, &error) == 0)
        return 0;
    fprintf(stderr, "transfer: %s\n", error.message);
    return 1;
}
