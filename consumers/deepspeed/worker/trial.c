#include "consumers/deepspeed/worker/trial.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"

/* Files start at multiples of this, as they do on any filesystem. */
#define START_UNIT_BYTES (64 * KIB)

/* The first window shows the latency, and the second the steady rate. */
enum { LEAST_WINDOWS = 2 };

/* A sample that is too large for its trial is cut by this factor at a time. */
#define SHRINK_FACTOR 0.9

/* A new file starts with this many blocks for each thread, and grows until it takes this long. */
enum { NEW_FILE_BLOCKS = 4, NEW_FILE_GROWTH = 4 };
#define NEW_FILE_USEC (60 * MSEC)

/* The trial in hand. Working out its size takes only the first three fields. */
typedef struct Sampler {
    Training *training;
    Aio setting;
    JobStream stream;
    const TrialRequest *request;
    Sample *sample;
    Error *error;
    uint64_t deadline_usec; /* The request's, put off by any wait for the cache. */
} Sampler;

/* How long a sample is. Its longest file has at least `windows` times the bytes that a rank keeps
 * in flight, so that the rate with a full queue shows. */
typedef struct SampleSize {
    uint64_t bytes; /* Of that file, in all ranks. */
    uint32_t windows;
    size_t sizes;
} SampleSize;

static const StepLoad *load_of(const Sampler *s) {
    return load_cache_get(&s->training->loads, s->setting);
}

static uint64_t span_bytes(const FileTime *point) {
    return files_span_bytes(point->files, point->file_bytes);
}

/* Threads and ranks do not wait for each other between files, so one fills its queue while another
 * drains. Only the files after the first show how much of their latency that hides. */
static bool files_overlap(const Sampler *s) {
    return s->setting.threads * s->training->ranks > 1;
}

/* A whole number of windows: a last, partly filled one would make the steady rate look lower. */
static uint64_t longest_bytes(const Sampler *s, SampleSize size, uint64_t room_bytes) {
    uint64_t window = aio_window_bytes(s->setting);
    uint64_t wanted = MAX(size.bytes / s->training->ranks, LEAST_SWAPPED_BYTES);
    wanted = MIN(MAX(wanted, size.windows * window), room_bytes);
    return wanted < window ? wanted : round_down(wanted, window);
}

static SizeCurve plan_alone(const Sampler *s, SampleSize size) {
    uint64_t room_bytes = s->training->filled_bytes;
    SizeCurve curve = size_curve_plan(load_of(s), stream_direction(s->stream), s->setting.threads,
                                      longest_bytes(s, size, room_bytes), size.sizes);
    /* A file that is timed whole needs no more windows, only the bytes that were asked for. */
    uint64_t most = MIN(size.bytes / s->training->ranks, room_bytes / 2);
    for (FileTime *point = curve.points; point < curve.points + curve.n; point++) {
        point->files = (uint32_t)MIN(point->files, MAX(most / point->file_bytes, 1U));
        bool is_short = point < curve.points + curve.n - 1;
        if (is_short && files_overlap(s) && 2 * span_bytes(point) <= room_bytes)
            point->files = MAX(point->files, 2U);
    }
    return curve;
}

/* The read has one half of the scratch file, and the write the other. */
static uint64_t half_bytes(const Sampler *s) {
    return round_down(s->training->filled_bytes / 2, START_UNIT_BYTES);
}

static uint64_t paired_file_bytes(const Sampler *s, SampleSize size) {
    return file_bytes_cut(load_of(s)->largest_file_bytes, s->setting.threads,
                          longest_bytes(s, size, half_bytes(s)));
}

/* What a sample would move in one direction, in all ranks. */
static uint64_t bytes_of(const Sampler *s, SampleSize size) {
    if (s->stream == STREAM_OVERLAPPED)
        return paired_file_bytes(s, size) * s->training->ranks;
    SizeCurve curve = plan_alone(s, size);
    uint64_t bytes = 0;
    for (size_t i = 0; i < curve.n; i++)
        bytes += span_bytes(&curve.points[i]);
    return bytes * s->training->ranks;
}

/* Shortens the longest file until the sample is within `bytes`, or is as short as it gets. */
static SampleSize shorten(const Sampler *s, uint64_t bytes, uint32_t windows, size_t sizes) {
    uint64_t room_bytes = s->training->filled_bytes * s->training->ranks;
    SampleSize size = {.bytes = MIN(bytes, room_bytes), .windows = windows, .sizes = sizes};
    while (size.bytes > LEAST_SWAPPED_BYTES && bytes_of(s, size) > bytes)
        size.bytes = (uint64_t)(SHRINK_FACTOR * (double)size.bytes);
    return size;
}

/* The most informative sample within `bytes`. Short of room, it gives up sizes and then windows. */
static SampleSize fit(const Sampler *s, uint64_t bytes) {
    for (size_t sizes = MAX_SAMPLE_SIZES; sizes > 0; sizes--) {
        SampleSize size = shorten(s, bytes, LEAST_WINDOWS, sizes);
        if (bytes_of(s, size) <= bytes)
            return size;
    }
    return shorten(s, bytes, 0, 1);
}

uint64_t training_trial_bytes(void *state, size_t stream, Setting setting, double wanted_bytes) {
    Sampler s = {state, aio_from_setting(setting), (JobStream)stream};
    uint64_t wanted = (uint64_t)fmin(wanted_bytes, (double)MAX_IO_SIZE);
    return bytes_of(&s, shorten(&s, wanted, LEAST_WINDOWS, MAX_SAMPLE_SIZES));
}

/* At a random place, so that no cache of the device holds one stretch for every sample. */
static FileBatch place(const Sampler *s, const FileTime *point, uint64_t from,
                       uint64_t room_bytes) {
    uint64_t places = less_by(room_bytes, span_bytes(point)) / START_UNIT_BYTES + 1;
    uint64_t offset = from + random_below(&s->training->random, places) * START_UNIT_BYTES;
    return (FileBatch){.offset = offset, .file_bytes = point->file_bytes, .files = point->files};
}

static void spread_write(Training *training, FileBatch *batch) {
    uint64_t span = roundup(files_span_bytes(batch->files, batch->file_bytes), START_UNIT_BYTES);
    if (training->spread_cursor < training->filled_bytes ||
        training->spread_cursor + span > training->spread_bytes)
        training->spread_cursor = training->filled_bytes;
    batch->shift_bytes = training->spread_cursor - batch->offset;
    training->spread_cursor += span;
}

static void wait_for_cache(Sampler *s, double bytes) {
    Pace *pace = &s->training->pace;
    const Runner *runner = s->training->runner;
    if (pace->room_bytes == 0 || bytes == 0)
        return;
    double drained = pace->drain_speed * (double)(runner_now(runner) - pace->level_usec);
    pace->level_bytes = fmax(pace->level_bytes - drained, 0);
    double excess = clamp(pace->level_bytes + bytes - pace->room_bytes, 0, pace->level_bytes);
    uint64_t usec = MIN((uint64_t)(excess / pace->drain_speed), runner_time_left(runner));
    runner_pause(runner, usec);
    s->deadline_usec = MIN(s->deadline_usec + usec, runner->end_usec);
    pace->level_bytes += bytes - excess;
    pace->level_usec = runner_now(runner);
}

/* Adds the batches to the trial's sample. Returns false if the setting failed, as that then says.
 */
static bool run(Sampler *s, FileBatch batches[DIRECTION_END]) {
    FileBatch *write = &batches[DIRECTION_WRITE];
    FOR_EACH_DIRECTION(d)
        batches[d].ranks = s->training->ranks;
    if (s->training->spread_bytes)
        spread_write(s->training, write);
    wait_for_cache(s, (double)(write->file_bytes * write->files * write->ranks));
    int r = handles_run(s->training->handles, s->setting, batches, s->deadline_usec, s->error);
    FOR_EACH_DIRECTION(d)
        s->sample->moved[0][d] += batches[d].bytes;
    s->sample->bytes += batches[s->request->direction].bytes;
    s->sample->usec += MAX(batches[DIRECTION_READ].usec, batches[DIRECTION_WRITE].usec);
    s->sample->error_code = r;
    if (r < 0)
        TEXT_SET(s->sample->error, s->error->message);
    return r == 0;
}

/* Moves this stretch of each rank's scratch file, as one file. */
static bool run_stretch(Sampler *s, uint64_t offset, uint64_t bytes) {
    FileBatch batches[DIRECTION_END] = {0};
    batches[s->request->direction] = (FileBatch){.offset = offset, .file_bytes = bytes, .files = 1};
    return run(s, batches);
}

static double later_file_seconds(const FileBatch *batch) {
    return (double)(batch->usec - batch->first_file_usec) / SEC / (batch->files - 1);
}

/* A batch that the deadline cut short counts as one file of the bytes that it moved. */
static FileTime time_of(const Sampler *s, const FileBatch *batch) {
    uint64_t bytes =
        batch->cut_short ? MAX(batch->bytes / s->training->ranks, 1U) : batch->file_bytes;
    uint32_t files = batch->cut_short ? 1 : batch->files;
    double seconds = (double)batch->usec / SEC / files;
    bool has_overlapped = files > 1 && files_overlap(s);
    return (FileTime){.file_bytes = bytes,
                      .files = files,
                      .seconds = seconds,
                      .lone_seconds =
                          has_overlapped ? (double)batch->first_file_usec / SEC : seconds};
}

/* The seconds for each byte of one rank once the queue was full. */
static double steady_seconds_per_byte(const FileBatch *batch, FileTime time, Aio setting) {
    double mean = time.seconds / (double)time.file_bytes;
    double windows = (double)time.file_bytes / (double)aio_window_bytes(setting);
    if (batch->files > 1 || batch->warm_usec == 0 || batch->warm_bytes > batch->bytes * 3 / 5)
        return mean;
    double time_share = 1 - (double)batch->warm_usec / (double)batch->usec;
    double byte_share = 1 - (double)batch->warm_bytes / (double)batch->bytes;
    /* Filling the queue takes no more than a window's time, so anything beyond that is noise. */
    return mean * clamp(time_share / byte_share, windows / (windows + 1), (windows + 1) / windows);
}

/* Fills in an empty curve. At the deadline, it makes do with the sizes that it has. */
static bool sample_alone(Sampler *s, const SizeCurve *planned, SizeCurve *curve) {
    double later_seconds[MAX_CURVE_POINTS] = {0};
    for (size_t i = 0; i < planned->n; i++) {
        FileBatch batches[DIRECTION_END] = {0};
        FileBatch *batch = &batches[stream_direction(s->stream)];
        *batch = place(s, &planned->points[i], 0, s->training->filled_bytes);
        if (!run(s, batches))
            return false;
        FileTime time = time_of(s, batch);
        if (curve->n == 0 || time.file_bytes > curve->points[curve->n - 1].file_bytes) {
            bool overlapped = time.files > 1 && files_overlap(s);
            later_seconds[curve->n] = overlapped ? later_file_seconds(batch) : time.seconds;
            curve->points[curve->n++] = time;
            curve->seconds_per_byte = steady_seconds_per_byte(batch, time, s->setting);
        }
        if (now_usec() >= s->deadline_usec)
            break;
    }
    /* However much is hidden, no file moves faster than a long one. */
    for (size_t i = 0; i < curve->n; i++) {
        FileTime *point = &curve->points[i];
        double least = curve->seconds_per_byte * (double)point->file_bytes;
        point->seconds = fmin(point->seconds, fmax(later_seconds[i], least));
    }
    /* The longest file ran alone. In a job, it hides as much of its start as the others do. */
    if (curve->n > 1 && files_overlap(s)) {
        FileTime *longest = &curve->points[curve->n - 1];
        const FileTime *next = longest - 1;
        double more_bytes = (double)(longest->file_bytes - next->file_bytes);
        if (longest->files == 1 && next->files > 1)
            longest->seconds = next->seconds + curve->seconds_per_byte * more_bytes;
    }
    return true;
}

/* Reads one file of state while it writes another. */
static bool sample_paired(Sampler *s, uint64_t file_bytes, SizeCurve ret[DIRECTION_END]) {
    FileTime point = {.file_bytes = file_bytes, .files = 1};
    FileBatch batches[DIRECTION_END] = {0};
    batches[DIRECTION_READ] = place(s, &point, 0, half_bytes(s));
    batches[DIRECTION_WRITE] = place(s, &point, half_bytes(s), half_bytes(s));
    if (!run(s, batches))
        return false;
    FOR_EACH_DIRECTION(d) {
        FileTime time = time_of(s, &batches[d]);
        double steady = steady_seconds_per_byte(&batches[d], time, s->setting);
        ret[d] = (SizeCurve){.points = {time}, .n = 1, .seconds_per_byte = steady};
    }
    return true;
}

Timings *training_timings(Training *training, Aio setting) {
    FOR_EACH(timings, training->timings)
        if (aio_equal(timings->setting, setting))
            return timings;
    Timings *added = LIST_ADD(training->timings);
    added->setting = setting;
    return added;
}

static void keep_timings(const Sampler *s, const StepCurves *curves) {
    Timings *timings = training_timings(s->training, s->setting);
    FOR_EACH_DIRECTION(d) {
        unsigned *samples = &timings->samples[s->stream][d];
        if (curves->alone[d].n > 0)
            size_curve_average(&timings->curves.alone[d], samples, &curves->alone[d]);
        if (curves->paired[d].n > 0)
            size_curve_average(&timings->curves.paired[d], samples, &curves->paired[d]);
    }
}

static bool sample_files(Sampler *s, const SizeCurve *planned, StepCurves *curves) {
    if (s->stream == STREAM_OVERLAPPED)
        return sample_paired(s, planned->points[0].file_bytes, curves->paired);
    return sample_alone(s, planned, &curves->alone[stream_direction(s->stream)]);
}

static void sample_stream(Sampler *s) {
    SampleSize size = fit(s, s->request->bytes);
    if (bytes_of(s, size) > s->request->bytes)
        return;
    StepCurves curves = {0};
    SizeCurve planned = {.points = {{.file_bytes = paired_file_bytes(s, size)}}};
    if (s->stream != STREAM_OVERLAPPED)
        planned = plan_alone(s, size);
    if (!sample_files(s, &planned, &curves))
        return;
    if (s->request->phase == PHASE_RATE || s->request->phase == PHASE_GAIN ||
        training_is_set(&s->training->usual))
        keep_timings(s, &curves);
    double seconds = forecast_stream(load_of(s), &curves, s->stream);
    if (seconds > 0)
        s->sample->speed = (double)s->training->stream_bytes[s->stream] / (seconds * SEC);
}

/* Appends to the scratch files. */
static void fill(Sampler *s) {
    uint64_t bytes = s->request->bytes / s->training->ranks;
    if (run_stretch(s, s->training->filled_bytes, bytes) && s->sample->bytes == s->request->bytes)
        s->training->filled_bytes += bytes;
}

/* Goes round the scratch files in long transfers, to fill a cache. */
static void soak(Sampler *s) {
    uint64_t left = round_down(s->request->bytes / s->training->ranks, MIB);
    while (left > 0 && now_usec() < s->deadline_usec) {
        uint64_t bytes = MIN(left, s->training->filled_bytes);
        uint64_t places = (s->training->filled_bytes - bytes) / MIB + 1;
        if (!run_stretch(s, random_below(&s->training->random, places) * MIB, bytes))
            return;
        left -= bytes;
    }
}

static Sampler sampler_of(Training *training, const TrialRequest *request, Sample *sample,
                          Error *error) {
    Aio setting = aio_from_setting(request->setting);
    return (Sampler){training, setting, (JobStream)request->stream, request,
                     sample,   error,   request->deadline_usec};
}

int training_trial(void *state, const TrialRequest *request, Sample *ret, Error *error) {
    Sampler s = sampler_of(state, request, ret, error);
    if (request->phase == PHASE_FILL)
        fill(&s);
    else if (request->phase == PHASE_SOAK)
        soak(&s);
    else
        sample_stream(&s);
    return 0;
}

typedef struct PlannedTrial {
    Training *training;
    const SizeCurve *planned;
    StepCurves curves;
} PlannedTrial;

static int planned_trial(void *state, const TrialRequest *request, Sample *ret, Error *error) {
    PlannedTrial *trial = state;
    Sampler s = sampler_of(trial->training, request, ret, error);
    sample_files(&s, trial->planned, &trial->curves);
    return 0;
}

int training_time_files(Training *training, Aio setting, JobStream stream, const SizeCurve *planned,
                        uint64_t deadline_usec, StepCurves *ret, Error *error) {
    TrialRequest request = {.phase = PHASE_GAIN,
                            .stream = stream,
                            .direction = stream_direction(stream),
                            .setting = setting_from_aio(setting),
                            .deadline_usec = deadline_usec};
    for (size_t i = 0; i < planned->n; i++)
        request.bytes += span_bytes(&planned->points[i]) * training->ranks;
    if (runner_now(training->runner) >= deadline_usec ||
        (stream != STREAM_READS && request.bytes > runner_writes_left(training->runner)))
        return 0;
    PlannedTrial trial = {.training = training, .planned = planned};
    Work work = {.run = planned_trial, .state = &trial};
    int r = runner_trial(training->runner, work, request, &(Sample){0}, error);
    if (r > 0)
        *ret = trial.curves;
    return r;
}

static int new_file_trial(void *state, const TrialRequest *request, Sample *ret, Error *error) {
    Training *training = state;
    uint64_t bytes = request->bytes / training->ranks;
    for (uint32_t rank = 0; rank < training->ranks; rank++)
        if (ftruncate(training->scratch[rank].fd, 0) < 0)
            return fail(error, errno, "cannot empty a scratch file: %s", strerror(errno));
    training->spread_bytes = 0;
    Sampler s = sampler_of(training, request, ret, error);
    run_stretch(&s, 0, bytes);
    return 0;
}

/* A write that extends a file waits for the device, and may be a hundred times slower than others,
 * so this starts small. */
int training_time_new_files(Training *training, Aio setting, double *ret, Error *error) {
    Runner *runner = training->runner;
    Work work = {.run = new_file_trial, .state = training};
    uint64_t bytes = (uint64_t)setting.block_size * setting.threads * NEW_FILE_BLOCKS;
    *ret = 0;
    for (; runner_time_left(runner) > 0; bytes *= NEW_FILE_GROWTH) {
        bytes = MIN(bytes, training->filled_bytes);
        if (bytes * training->ranks > runner_writes_left(runner))
            return 0;
        TrialRequest request = {.phase = PHASE_FILL,
                                .stream = STREAM_WRITES,
                                .direction = DIRECTION_WRITE,
                                .setting = setting_from_aio(setting),
                                .bytes = bytes * training->ranks,
                                .deadline_usec = runner->end_usec};
        Sample sample;
        int r = runner_trial(runner, work, request, &sample, error);
        if (r <= 0)
            return r;
        *ret = (double)sample.usec / SEC / ((double)sample.bytes / training->ranks);
        if (sample.usec >= NEW_FILE_USEC || bytes == training->filled_bytes)
            return 0;
    }
    return 0;
}

void training_list_streams(Training *training, double first_speed, OpenWorkload *ret) {
    static const char *const names[] = {"read", "write", "overlapped"};
    const StepLoad *load = load_cache_get(&training->loads, AIO_DEFAULTS);
    const double bytes[] = {
        [STREAM_READS] = step_load_bytes(load, DIRECTION_READ) - load->overlapped_bytes,
        [STREAM_WRITES] = step_load_bytes(load, DIRECTION_WRITE) - load->overlapped_bytes,
        [STREAM_OVERLAPPED] = load->overlapped_bytes};
    ret->n_streams = 0;
    for (JobStream stream = 0; stream < STREAM_END && bytes[stream] > 0; stream++) {
        double all_ranks = MIN(bytes[stream] * training->ranks, (double)(INT64_MAX / 4));
        training->stream_bytes[stream] = (uint64_t)all_ranks;
        ret->streams[ret->n_streams++] = (Stream){.name = names[stream],
                                                  .direction = stream_direction(stream),
                                                  .bytes = training->stream_bytes[stream],
                                                  .first_speed = first_speed};
    }
}
