#include "measure/runner/scratch_files.h"

#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"

/* The first step of a fill is small enough for any drive: 1 MiB for each 5 s of the budget. */
#define USEC_FOR_FIRST_MIB (5 * SEC)
#define LARGEST_FIRST_STEP_BYTES (4 * MIB)
#define LONGEST_STEP_USEC SEC   /* So that the progress keeps moving. */
#define USELESS_STEP_SHARE 0.05 /* Of what the files have: too little to go on for. */

#define LONGEST_FILL_SHARE 0.4 /* Of the time. */

#define PIECE_BYTES (8 * MIB) /* Of a plain file, written at a time. */

int runner_fill(Runner *runner, Work work, const Fill *fill, Filled *ret, Error *error) {
    double budget_usec = (double)runner->plan->summary.time_usec;
    double step = fmin(budget_usec / USEC_FOR_FIRST_MIB * MIB, LARGEST_FIRST_STEP_BYTES);
    uint64_t start_usec = runner_now(runner);
    uint64_t filled = 0;
    double writing_usec = 0;

    while (filled < fill->file_bytes && step > USELESS_STEP_SHARE * fmin((double)filled, GIB)) {
        uint64_t bytes = MIN(MAX(round_down((uint64_t)step, MIB), MIB), fill->file_bytes - filled);
        TrialRequest request = {.phase = PHASE_FILL,
                                .direction = DIRECTION_WRITE,
                                .setting = fill->setting,
                                .bytes = bytes * fill->files,
                                .deadline_usec = runner->end_usec};
        Sample sample;
        int r = runner_required_trial(runner, work, request, &sample, error);
        if (r < 0)
            return r;
        if (r == 0 || sample.bytes != request.bytes)
            break;
        filled += bytes;
        writing_usec += (double)sample.usec;

        /* One stall must not end the fill, so the better of two speeds counts. Making the data may
         * take as long again as writing it. */
        double speed = fmax((double)filled / writing_usec, (double)bytes / (double)sample.usec);
        double elapsed_usec = (double)(runner_now(runner) - start_usec);
        double allowed_usec =
            budget_usec *
            (filled < runner->plan->wanted_file_bytes ? LONGEST_FILL_SHARE : fill->time_share);
        double left_usec = fmin(allowed_usec - writing_usec, 2 * allowed_usec - elapsed_usec);
        /* Half of what is left, in case the device is about to slow down. */
        step = fmin(2 * (double)bytes, speed * fmin(left_usec / 2, LONGEST_STEP_USEC));
    }
    if (filled == 0)
        return fail(error, ETIMEDOUT, "the device did not write 1 MiB in %s; raise --time",
                    DURATION_TEXT(runner->plan->summary.time_usec));
    *ret = (Filled){.file_bytes = filled, .speed = (double)filled * fill->files / writing_usec};
    runner->cost.transfer_bytes = filled;
    return 0;
}

/* The probe of a new file writes too. */
static void charge_probes(Runner *runner, uint32_t files) {
    runner->max_write_bytes = less_by(runner->max_write_bytes, files * SCRATCH_PROBE_BYTES);
}

int runner_pool_trial(Pool *pool, Pattern pattern, size_t first_directory,
                      const TrialRequest *request, Sample *ret, Error *error) {
    Trial trial = {.phase = request->phase,
                   .direction = request->direction,
                   .setting = request->setting,
                   .bytes = request->bytes};
    int r = pool_run(pool, &trial, pattern, request->deadline_usec, error);
    if (r < 0)
        return r;
    *ret = (Sample){.bytes = trial.bytes,
                    .usec = trial.duration_usec,
                    .error_code = trial.error_code,
                    .start_usec = trial.start_usec,
                    .warm_bytes = trial.warm_bytes,
                    .warm_usec = trial.warm_usec};
    TEXT_SET(ret->error, trial.error);
    const PoolSpec *spec = pool_spec(pool);
    for (uint32_t client = 0; client < spec->n_directories * spec->ranks; client++)
        ret->moved[first_directory + client / spec->ranks][request->direction] +=
            pool_share(pool, client).bytes;
    if (spec->times_requests)
        pool_latency(pool, &ret->latency);
    ret->requests = ret->latency.n;
    return 0;
}

typedef struct PoolFill {
    Pool *pool;
    size_t first_directory;
} PoolFill;

static int fill_pool(void *state, const TrialRequest *request, Sample *ret, Error *error) {
    const PoolFill *fill = state;
    return runner_pool_trial(fill->pool, PATTERN_SEQUENTIAL, fill->first_directory, request, ret,
                             error);
}

int runner_open_pool(Runner *runner, PoolSpec spec, Setting bulk, double time_share, Pool **ret,
                     Filled *ret_filled, Error *error) {
    Pool **pool = LIST_ADD(runner->pools);
    spec.seed = random_next(&runner->random);
    if (runner->plan->spread_bytes) {
        spec.buffer_bytes = spec.file_bytes;
        spec.file_bytes = runner->plan->spread_bytes;
    }
    int r = pool_open(&spec, pool, error);
    if (r < 0)
        return r;

    Fill fill = {.setting = bulk,
                 .file_bytes = pool_spec(*pool)->buffer_bytes,
                 .files = spec.n_directories * spec.ranks,
                 .time_share = time_share};
    PoolFill state = {.pool = *pool,
                      .first_directory =
                          (size_t)(spec.directory_fds - runner->setup.directory_fds)};
    charge_probes(runner, fill.files);
    r = runner_fill(runner, (Work){.run = fill_pool, .state = &state}, &fill, ret_filled, error);
    if (r == 0)
        r = pool_flush(*pool, error);
    if (r == 0)
        *ret = *pool;
    return r;
}

int runner_open_file(Runner *runner, size_t directory, uint64_t size_bytes, Scratch *ret,
                     Error *error) {
    int r = scratch_open(runner->setup.directory_fds[directory], size_bytes, ret, error);
    if (r < 0)
        return r;
    *LIST_ADD(runner->files) = ret->fd;
    charge_probes(runner, 1);
    return 0;
}

void runner_close_last_file(Runner *runner) {
    runner->files.n--;
    close(runner->files.items[runner->files.n]);
}

typedef struct FileFill {
    int fd;
    uint64_t offset;
    char *data;
    Random *random;
} FileFill;

static int fill_file(void *state, const TrialRequest *request, Sample *ret, Error *error) {
    FileFill *fill = state;
    uint64_t start_usec = now_usec();
    while (ret->bytes < request->bytes) {
        size_t size = MIN(PIECE_BYTES, request->bytes - ret->bytes);
        scratch_make_data(fill->data, size, random_next(fill->random));
        int r = scratch_write(fill->fd, fill->data, size, fill->offset, error);
        if (r < 0)
            return r;
        fill->offset += size;
        ret->bytes += size;
    }
    ret->usec = now_usec() - start_usec;
    return 0;
}

int runner_open_filled_file(Runner *runner, double time_share, Scratch *ret, Filled *ret_filled,
                            Error *error) {
    Fill fill = {
        .setting = setting_from_aio((Aio){
            .block_size = PIECE_BYTES, .queue_depth = 1, .threads = 1, .overlap_events = true}),
        .file_bytes = runner->plan->summary.transfer_bytes,
        .files = 1,
        .time_share = time_share,
    };
    AUTO_FREE char *data = aligned_alloc(MIB, PIECE_BYTES);
    if (!data)
        return fail_memory(error);
    Scratch scratch;
    int r = runner_open_file(runner, 0, fill.file_bytes, &scratch, error);
    if (r < 0)
        return r;
    FileFill state = {.fd = scratch.fd, .data = data, .random = &runner->random};
    r = runner_fill(runner, (Work){.run = fill_file, .state = &state}, &fill, ret_filled, error);
    if (r < 0)
        return r;
    if (fdatasync(scratch.fd) < 0)
        return fail(error, errno, "cannot flush the scratch file: %s", strerror(errno));
    *ret = scratch;
    return 0;
}
