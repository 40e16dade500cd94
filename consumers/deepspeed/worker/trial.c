#include "consumers/deepspeed/worker/trial.h"

#include <math.h>

#include "base/text.h"

/* The first window shows the latency, and the second the steady rate. */
enum { LEAST_WINDOWS = 2 };

/* A sample that is too large for its trial is cut by this factor at a time. */
#define SHRINK_FACTOR 0.9

typedef struct Subject {
    const Sampler *sampler;
    const StepLoad *load;
    Aio setting;
    JobStream stream;
} Subject;

static Subject subject_of(Training *training, size_t stream, Setting setting) {
    Aio aio = aio_from_setting(setting);
    return (Subject){.sampler = &training->sampler,
                     .load = load_cache_get(&training->loads, aio),
                     .setting = aio,
                     .stream = (JobStream)stream};
}

static uint64_t bytes_of(const Subject *s, SampleSize size) {
    if (s->stream == STREAM_OVERLAPPED)
        return sample_paired_bytes(s->sampler, s->setting, s->load, size);
    return sample_alone_bytes(s->sampler, s->setting, s->load, stream_direction(s->stream), size);
}

/* Shortens the longest file until the sample has no more than `bytes`, or is as short as it gets.
 */
static SampleSize shorten(const Subject *s, uint64_t bytes, uint32_t windows, size_t sizes) {
    uint64_t room_bytes = s->sampler->filled_bytes * s->sampler->ranks;
    SampleSize size = {.bytes = MIN(bytes, room_bytes), .windows = windows, .sizes = sizes};
    while (size.bytes > LEAST_SWAPPED_BYTES && bytes_of(s, size) > bytes)
        size.bytes = (uint64_t)(SHRINK_FACTOR * (double)size.bytes);
    return size;
}

/* The most informative sample within `bytes`. Short of room, it gives up sizes and then windows. */
static SampleSize fit(const Subject *s, uint64_t bytes) {
    for (size_t sizes = MAX_SAMPLE_SIZES; sizes > 0; sizes--) {
        SampleSize size = shorten(s, bytes, LEAST_WINDOWS, sizes);
        if (bytes_of(s, size) <= bytes)
            return size;
    }
    return shorten(s, bytes, 0, 1);
}

uint64_t training_trial_bytes(void *state, size_t stream, Setting setting, double wanted_bytes) {
    Subject s = subject_of(state, stream, setting);
    uint64_t wanted = (uint64_t)fmin(wanted_bytes, (double)MAX_IO_SIZE);
    return bytes_of(&s, shorten(&s, wanted, LEAST_WINDOWS, MAX_SAMPLE_SIZES));
}

double stream_seconds(const StepLoad *load, const StepCurves *curves, JobStream stream) {
    if (stream == STREAM_OVERLAPPED)
        return forecast_overlapped(load, curves);
    return forecast_alone(load, curves, stream_direction(stream));
}

/* The setting's slot, or else a free one. MAX_TIMINGS if there is neither. */
static size_t timings_slot(const Training *training, Aio setting) {
    size_t slot = 0;
    while (slot < MAX_TIMINGS && training->timings[slot].setting.threads &&
           !aio_equal(training->timings[slot].setting, setting))
        slot++;
    return slot;
}

const Timings *training_timings(const Training *training, Aio setting) {
    size_t slot = timings_slot(training, setting);
    if (slot == MAX_TIMINGS || !training->timings[slot].setting.threads)
        return NULL;
    return &training->timings[slot];
}

static void keep_timings(Training *training, const Subject *s, const StepCurves *curves) {
    size_t slot = timings_slot(training, s->setting);
    if (slot == MAX_TIMINGS)
        return;
    Timings *timings = &training->timings[slot];
    timings->setting = s->setting;
    FOR_EACH_DIRECTION(d) {
        unsigned *samples = &timings->samples[s->stream][d];
        if (curves->alone[d].n > 0)
            size_curve_average(&timings->curves.alone[d], samples, &curves->alone[d]);
        if (curves->paired[d].n > 0)
            size_curve_average(&timings->curves.paired[d], samples, &curves->paired[d]);
    }
}

/* Sets `ret_seconds` to what the stream takes in a step. */
static int sample_stream(Training *training, const TrialRequest *request, double *ret_seconds,
                         Error *error) {
    Subject s = subject_of(training, request->stream, request->setting);
    SampleSize size = fit(&s, request->bytes);
    if (bytes_of(&s, size) > request->bytes)
        return 0;

    StepCurves curves = {0};
    Direction direction = stream_direction(s.stream);
    int r = s.stream == STREAM_OVERLAPPED
                ? sample_paired(&training->sampler, s.setting, s.load, size, curves.paired, error)
                : sample_alone(&training->sampler, s.setting, s.load, direction, size,
                               &curves.alone[direction], error);
    if (r < 0)
        return r;
    if (request->phase == PHASE_RATE || request->phase == PHASE_GAIN)
        keep_timings(training, &s, &curves);
    *ret_seconds = stream_seconds(s.load, &curves, s.stream);
    return 0;
}

/* Appends to the scratch files. */
static int fill(Sampler *sampler, const TrialRequest *request, Error *error) {
    uint64_t bytes = request->bytes / sampler->ranks;
    int r = sample_stretch(sampler, aio_from_setting(request->setting), DIRECTION_WRITE,
                           sampler->filled_bytes, bytes, error);
    if (r == 0 && sampler->moved_bytes[DIRECTION_WRITE] == request->bytes)
        sampler->filled_bytes += bytes;
    return r;
}

/* Goes round the scratch files in long transfers, to fill a cache. */
static int soak(Sampler *sampler, const TrialRequest *request, Error *error) {
    uint64_t left = round_down(request->bytes / sampler->ranks, MIB);
    while (left > 0 && now_usec() < sampler->deadline_usec) {
        uint64_t bytes = MIN(left, sampler->filled_bytes);
        uint64_t places = (sampler->filled_bytes - bytes) / MIB + 1;
        int r = sample_stretch(sampler, aio_from_setting(request->setting), request->direction,
                               random_below(&sampler->random, places) * MIB, bytes, error);
        if (r < 0)
            return r;
        left -= bytes;
    }
    return 0;
}

static void begin(Sampler *sampler, const TrialRequest *request) {
    sampler->deadline_usec = request->deadline_usec;
    sampler->busy_usec = 0;
    FOR_EACH_DIRECTION(d)
        sampler->moved_bytes[d] = 0;
}

/* Fills in the sample, and turns a setting's own failure into its error. */
static void finish(const Sampler *sampler, const TrialRequest *request, int result, Sample *ret,
                   const Error *error) {
    ret->bytes = sampler->moved_bytes[request->direction];
    ret->usec = sampler->busy_usec;
    FOR_EACH_DIRECTION(d)
        ret->moved[0][d] = sampler->moved_bytes[d];
    if (result < 0)
        TEXT_SET(ret->error, error->message);
    ret->error_code = result;
}

int training_trial(void *state, const TrialRequest *request, Sample *ret, Error *error) {
    Training *training = state;
    Sampler *sampler = &training->sampler;
    begin(sampler, request);
    double seconds = 0;
    int r;
    if (request->phase == PHASE_FILL)
        r = fill(sampler, request, error);
    else if (request->phase == PHASE_SOAK)
        r = soak(sampler, request, error);
    else
        r = sample_stream(training, request, &seconds, error);
    if (seconds > 0)
        ret->speed = (double)training->stream_bytes[request->stream] / (seconds * SEC);
    finish(sampler, request, r, ret, error);
    return 0;
}

int training_new_file_trial(void *state, const TrialRequest *request, Sample *ret, Error *error) {
    Training *training = state;
    Sampler *sampler = &training->sampler;
    uint64_t bytes = request->bytes / sampler->ranks;
    for (uint32_t rank = 0; rank < sampler->ranks; rank++)
        if (ftruncate(training->scratch[rank].fd, 0) < 0)
            return fail(error, errno, "cannot empty a scratch file: %s", strerror(errno));
    sampler->spread_bytes = 0;
    begin(sampler, request);
    int r = sample_stretch(sampler, aio_from_setting(request->setting), DIRECTION_WRITE, 0, bytes,
                           error);
    finish(sampler, request, r, ret, error);
    return 0;
}
