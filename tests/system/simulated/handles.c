/* The trials of a DeepSpeed job. Reads and writes that run at once do not slow each other. */
#include "consumers/deepspeed/worker/handles.h"

#include "tests/system/simulated/clock.h"
#include "tests/system/simulated/drives.h"
#include "tests/system/simulated/wrap.h"

WRAPPED(handles_open);
WRAPPED(handles_defragment);
WRAPPED(handles_run);

/* Without real I/O there are no handles, and so no buffers. */
int __wrap_handles_open(const HandlesSpec *spec, Handles **ret, Error *error) {
    if (drive_first()->model.real_io > 0)
        return __real_handles_open(spec, ret, error);
    *ret = NULL;
    return 0;
}

void __wrap_handles_defragment(Handles *handles) {
    if (handles)
        __real_handles_defragment(handles);
}

/* Sets `ret_files` to the number that it began before the deadline. */
static int simulate(Aio setting, Direction direction, uint64_t deadline_usec, FileBatch *batch,
                    uint32_t *ret_files, Error *error) {
    uint32_t file = 0;
    for (; file < batch->files && !batch->cut_short; file++) {
        TrialRequest request = {.phase = PHASE_RATE,
                                .direction = direction,
                                .setting = setting_from_aio(setting),
                                .bytes = batch->file_bytes * batch->ranks,
                                .deadline_usec = less_by(deadline_usec, batch->usec)};
        Sample sample = drive_transfer(drive_first(), request, batch->ranks);
        if (sample.error_code < 0)
            return fail(error, sample.error_code, "%s", sample.error);
        batch->bytes += sample.bytes;
        batch->usec += sample.usec;
        bool is_late = now_usec() + batch->usec >= deadline_usec && file + 1 < batch->files;
        batch->cut_short = sample.bytes < request.bytes || is_late;
        if (file > 0)
            continue;
        batch->first_file_usec = sample.usec;
        batch->warm_bytes = sample.warm_bytes;
        batch->warm_usec = sample.warm_usec;
    }
    *ret_files = file;
    return 0;
}

int __wrap_handles_run(Handles *handles, Aio setting, FileBatch batches[DIRECTION_END],
                       uint64_t deadline_usec, Error *error) {
    FileBatch real[DIRECTION_END] = {0};
    uint64_t start_usec = now_usec();
    uint64_t usec = 0;
    FOR_EACH_DIRECTION(d) {
        real[d] = batches[d];
        int r = simulate(setting, d, deadline_usec, &batches[d], &real[d].files, error);
        if (r < 0)
            return r;
        usec = MAX(usec, batches[d].usec);
    }
    int r = 0;
    if (handles) {
        r = __real_handles_run(handles, setting, real, UINT64_MAX, error);
        FOR_EACH_DIRECTION(d)
            batches[d].bytes = real[d].bytes;
    }
    virtual_clock_advance(less_by(start_usec + usec, now_usec()));
    return r;
}
