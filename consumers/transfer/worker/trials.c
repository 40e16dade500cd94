#include "consumers/transfer/worker/trials.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "consumers/transfer/consumer.h"
#include "consumers/transfer/worker/aio_limits.h"
#include "stats/estimate.h"

#define FILL_TIME_SHARE 0.11
#define CHECK_FILL_TIME_SHARE 0.18 /* A check has no search to pay for. */

/* A window is what a setting has in flight. The first shows the latency, and the rest the speed.
 * Requests that start together take a few windows to spread out, which a small window feels most.
 * So a trial has the second number of them, as far as they fit in the given bytes. */
#define LEAST_WINDOWS 2
#define AMPLE_WINDOWS 4
#define AMPLE_BYTES (16.0 * MIB)

/* Completions that came in a bunch say nothing of the steady speed. It counts only if the trial ran
 * at it for this share of its bytes and of its time. */
#define LEAST_STEADY_SHARE 0.25

/* The ways in which drives most often differ from what the defaults suit: they want many requests,
 * few bytes in flight, several threads, or many bytes in flight. */
static const Aio guesses[] = {
    {.block_size = 128 * KIB, .queue_depth = 128, .threads = 1, .single_submit = true},
    {.block_size = 128 * KIB, .queue_depth = 8, .threads = 1, .single_submit = true},
    {.block_size = MIB, .queue_depth = 8, .threads = 4},
    {.block_size = MIB, .queue_depth = 32, .threads = 1},
};

double transfer_fill_time_share(const JobSpec *job) {
    return job->type == JOB_TYPE_CHECK ? CHECK_FILL_TIME_SHARE : FILL_TIME_SHARE;
}

void transfer_describe(TransferShape shape, const Workload *workload, double fill_speed,
                       OpenWorkload *ret) {
    FOR_EACH_DIRECTION(d)
        if (d == DIRECTION_READ ? workload->read : workload->write)
            ret->streams[ret->n_streams++] = (Stream){.name = direction_names[d],
                                                      .direction = d,
                                                      .bytes = shape.file_bytes * shape.clients,
                                                      .first_speed = fill_speed};
    ret->shortlisted = transfer_is_shortlisted;
    aio_set_hints(guesses, LENGTH(guesses), ret);
    ret->guesses_surround_defaults = true;
}

uint64_t transfer_trial_bytes(TransferShape shape, Setting setting, double wanted_bytes) {
    double window = (double)aio_window_bytes(aio_from_setting(setting));
    double each_bytes = wanted_bytes / shape.clients;
    double least_windows =
        clamp(floor(AMPLE_BYTES / shape.clients / window), LEAST_WINDOWS, AMPLE_WINDOWS);
    if (each_bytes < (double)shape.file_bytes)
        each_bytes = window * fmax(round(each_bytes / window), least_windows);
    return (uint64_t)fmin(each_bytes, (double)shape.file_bytes) * shape.clients;
}

double transfer_predicted_speed(TransferShape shape, const Sample *sample) {
    double bytes = (double)sample->bytes;
    double usec = fmax((double)sample->usec, 1);
    double steady_bytes = bytes - (double)sample->warm_bytes;
    double steady_usec = usec - (double)sample->warm_usec;
    if (steady_bytes < LEAST_STEADY_SHARE * bytes || steady_usec < LEAST_STEADY_SHARE * usec)
        return bytes / usec;
    double whole_bytes = fmax(bytes, (double)(shape.file_bytes * shape.clients));
    return whole_bytes / (usec + (whole_bytes - bytes) * steady_usec / steady_bytes);
}

double transfer_nominal_speed(TransferShape shape, const Workload *workload, const Sample *sample) {
    shape.file_bytes = workload->io_size;
    /* Filling the queue takes no more than a window's time, so anything beyond that is noise. */
    double most = (double)(sample->bytes + sample->warm_bytes) / fmax((double)sample->usec, 1);
    return fmin(transfer_predicted_speed(shape, sample), most);
}

double transfer_size_factor(TransferShape shape, const Workload *workload, Setting setting) {
    double window = (double)aio_window_bytes(aio_from_setting(setting));
    double file_bytes = (double)shape.file_bytes;
    if (file_bytes >= LEAST_WINDOWS * window)
        return 1;
    /* Filling the queue takes up to a window's time, and so short a trial cannot tell how much. */
    return (1 + window / file_bytes) / (1 + window / (double)workload->io_size);
}

uint64_t transfer_least_file_bytes(const JobSpec *job) {
    if (job->type != JOB_TYPE_CHECK)
        return 0;
    return MIN(roundup(LEAST_WINDOWS * aio_window_bytes(aio_from_setting(job->checked)), MIB),
               job->workload.io_size);
}

Aio aio_in_effect(Aio aio, uint64_t file_bytes) {
    uint64_t slice_bytes = MAX(file_bytes / aio.threads, 1);
    uint64_t requests = howmany(slice_bytes, aio.block_size);
    aio.block_size = (uint32_t)MIN(aio.block_size, slice_bytes);
    aio.queue_depth = (uint32_t)MIN(aio.queue_depth, requests);
    aio.single_submit &= aio.queue_depth > 1;
    aio.overlap_events |= aio.queue_depth == 1 || aio.queue_depth == requests;
    return aio;
}

void transfer_drop_twins(SettingList *settings, uint64_t file_bytes) {
    AUTO_FREE Aio *effects = must(calloc(settings->n, sizeof *effects));
    size_t kept = 0;
    FOR_EACH(setting, *settings) {
        Aio effect = aio_in_effect(aio_from_setting(*setting), file_bytes);
        size_t twin = 0;
        while (twin < kept && !aio_equal(effects[twin], effect))
            twin++;
        if (twin < kept)
            continue;
        effects[kept] = effect;
        settings->items[kept++] = *setting;
    }
    settings->n = kept;
}
