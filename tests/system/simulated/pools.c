/* The trials of a pool. Its buffers are mapped as usual, but only real I/O touches them. */
#include <math.h>

#include "base/text.h"
#include "tests/system/simulated/clock.h"
#include "tests/system/simulated/drives.h"
#include "tests/system/simulated/wrap.h"

/* Each rank ends this much sooner than the one before it, so that one of them is the slowest. */
#define RANK_LEAD 0.99

WRAPPED(pool_run);
WRAPPED(pool_flush);
WRAPPED(pool_defragment);
WRAPPED(pool_is_locked);
WRAPPED(pool_share);
WRAPPED(pool_depth_reached);
WRAPPED(pool_latency);

/* The last trial, which is the only one that a pool is asked about. */
static Trial last;
static Sample by_directory[MAX_PATHS];

static const Model *model_of(const Pool *pool) {
    return &drive_under(pool_spec(pool)->directory_fds[0])->model;
}

static bool does_real_io(const Pool *pool) {
    return model_of(pool)->real_io > 0;
}

static void simulate(const PoolSpec *spec, Trial *trial, uint64_t deadline_usec) {
    TrialRequest request = {.phase = trial->phase,
                            .direction = trial->direction,
                            .setting = trial->setting,
                            .bytes = trial->bytes / spec->n_directories,
                            .deadline_usec = deadline_usec};
    trial->bytes = 0;
    for (uint32_t i = 0; i < spec->n_directories; i++) {
        Sample *sample = &by_directory[i];
        *sample = drive_transfer(drive_under(spec->directory_fds[i]), request, spec->ranks);
        trial->bytes += sample->bytes;
        trial->duration_usec = MAX(trial->duration_usec, sample->usec);
        trial->warm_bytes += sample->warm_bytes;
        trial->warm_usec = MAX(trial->warm_usec, sample->warm_usec);
        if (sample->error_code < 0) {
            TEXT_SET(trial->error, sample->error);
            trial->error_code = sample->error_code;
        }
    }
}

/* Moves the bytes that the simulation did, however long that takes, and keeps its times. */
static int repeat_really(Pool *pool, Trial *trial, Pattern pattern, Error *error) {
    Trial real = *trial;
    int r = __real_pool_run(pool, &real, pattern, UINT64_MAX, error);
    trial->bytes = real.bytes;
    trial->warm_bytes = MIN(trial->warm_bytes, real.bytes);
    trial->error_code = real.error_code;
    TEXT_SET(trial->error, real.error);
    return r;
}

/* Until the choice is made, every other block size seems a hundred times slower than it is. */
static void flatter(const Model *model, Trial *trial) {
    if (model->flattered_block_size > 0 &&
        aio_from_setting(trial->setting).block_size != model->flattered_block_size &&
        (trial->phase == PHASE_SCREEN || trial->phase == PHASE_SEARCH)) {
        trial->duration_usec *= 100;
        trial->warm_usec *= 100;
    }
}

int __wrap_pool_run(Pool *pool, Trial *trial, Pattern pattern, uint64_t deadline_usec,
                    Error *error) {
    trial->start_usec = now_usec();
    simulate(pool_spec(pool), trial, deadline_usec);
    int r = does_real_io(pool) ? repeat_really(pool, trial, pattern, error) : 0;
    virtual_clock_advance(less_by(trial->start_usec + trial->duration_usec, now_usec()));
    flatter(model_of(pool), trial);
    last = *trial;
    return r;
}

int __wrap_pool_flush(Pool *pool, Error *error) {
    return does_real_io(pool) ? __real_pool_flush(pool, error) : 0;
}

void __wrap_pool_defragment(Pool *pool) {
    if (does_real_io(pool))
        __real_pool_defragment(pool);
}

bool __wrap_pool_is_locked(const Pool *pool) {
    return !does_real_io(pool) || __real_pool_is_locked(pool);
}

Share __wrap_pool_share(const Pool *pool, uint32_t client) {
    uint32_t ranks = pool_spec(pool)->ranks;
    const Sample *sample = &by_directory[client / ranks];
    return (Share){
        .bytes = does_real_io(pool) ? __real_pool_share(pool, client).bytes : sample->bytes / ranks,
        .usec = (uint64_t)((double)sample->usec * pow(RANK_LEAD, client % ranks)),
    };
}

double __wrap_pool_depth_reached(const Pool *pool) {
    return fmin(aio_from_setting(last.setting).queue_depth, model_of(pool)->most_in_flight);
}

/* By Little's law, each request takes the trial's time over the requests of one slot. */
void __wrap_pool_latency(const Pool *pool, Histogram *into) {
    Aio aio = aio_from_setting(last.setting);
    uint64_t requests = howmany(last.bytes, aio.block_size);
    double slots = (double)aio.queue_depth * aio.threads * pool_spec(pool)->ranks;
    double usec = (double)last.duration_usec / fmax((double)requests / slots, 1);
    for (uint64_t i = 0; i < requests; i++)
        histogram_add(into, (uint32_t)(usec * TICKS_PER_USEC));
}
