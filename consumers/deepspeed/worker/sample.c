#include "consumers/deepspeed/worker/sample.h"

#include "base/numbers.h"

/* Files start at multiples of this, as they do on any filesystem. */
#define START_UNIT_BYTES (64 * KIB)

/* A whole number of windows: a last, partly filled one would make the steady rate look lower. */
static uint64_t longest_bytes(const Sampler *sampler, Aio setting, SampleSize size,
                              uint64_t room_bytes) {
    uint64_t window = aio_window_bytes(setting);
    uint64_t wanted = MAX(size.bytes / sampler->ranks, LEAST_SWAPPED_BYTES);
    wanted = MIN(MAX(wanted, size.windows * window), room_bytes);
    return wanted < window ? wanted : round_down(wanted, window);
}

static uint64_t span_bytes(const FileTime *point) {
    return point->files * roundup(point->file_bytes, 4 * KIB);
}

/* At a random place, so that no cache of the device holds one stretch for every sample. */
static FileBatch place(Sampler *sampler, const FileTime *point, uint64_t from,
                       uint64_t room_bytes) {
    uint64_t places = less_by(room_bytes, span_bytes(point)) / START_UNIT_BYTES + 1;
    return (FileBatch){.offset = from + random_below(&sampler->random, places) * START_UNIT_BYTES,
                       .file_bytes = point->file_bytes,
                       .files = point->files};
}

static void spread_write(Sampler *sampler, FileBatch *batch) {
    uint64_t span = roundup(batch->files * roundup(batch->file_bytes, 4 * KIB), START_UNIT_BYTES);
    if (sampler->spread_cursor < sampler->filled_bytes ||
        sampler->spread_cursor + span > sampler->spread_bytes)
        sampler->spread_cursor = sampler->filled_bytes;
    batch->shift_bytes = sampler->spread_cursor - batch->offset;
    sampler->spread_cursor += span;
}

static int run(Sampler *sampler, Aio setting, FileBatch batches[DIRECTION_END], Error *error) {
    if (sampler->spread_bytes)
        spread_write(sampler, &batches[DIRECTION_WRITE]);
    int r = handles_run(sampler->handles, setting, batches, sampler->deadline_usec, error);
    FOR_EACH_DIRECTION(direction)
        sampler->moved_bytes[direction] += batches[direction].bytes;
    sampler->busy_usec += MAX(batches[DIRECTION_READ].usec, batches[DIRECTION_WRITE].usec);
    return r;
}

/* Threads and ranks do not wait for each other between files, so one fills its queue while another
 * drains. Only the files after the first show how much of their latency that hides. */
static bool files_overlap(const Sampler *sampler, Aio setting) {
    return setting.threads * sampler->ranks > 1;
}

static double later_file_seconds(const FileBatch *batch) {
    return (double)(batch->usec - batch->first_file_usec) / SEC / (batch->files - 1);
}

/* A batch that the deadline cut short counts as one file of the bytes that it moved. */
static FileTime time_of(const Sampler *sampler, const FileBatch *batch) {
    double seconds = (double)batch->usec / SEC;
    if (batch->cut_short)
        return (FileTime){
            .file_bytes = MAX(batch->bytes / sampler->ranks, 1U), .files = 1, .seconds = seconds};
    return (FileTime){
        .file_bytes = batch->file_bytes, .files = batch->files, .seconds = seconds / batch->files};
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

static SizeCurve plan(const Sampler *sampler, Aio setting, const StepLoad *load,
                      Direction direction, SampleSize size) {
    uint64_t longest = longest_bytes(sampler, setting, size, sampler->filled_bytes);
    SizeCurve curve = size_curve_plan(load, direction, setting.threads, longest, size.sizes);
    /* A file that is timed whole needs no more windows, only the bytes that were asked for. */
    for (FileTime *point = curve.points; point < curve.points + curve.n; point++) {
        uint64_t most = MIN(size.bytes / sampler->ranks, sampler->filled_bytes / 2);
        point->files = (uint32_t)MIN(point->files, MAX(most / point->file_bytes, 1U));
        bool is_short = point < curve.points + curve.n - 1;
        if (is_short && files_overlap(sampler, setting) &&
            2 * span_bytes(point) <= sampler->filled_bytes)
            point->files = MAX(point->files, 2U);
    }
    return curve;
}

uint64_t sample_alone_bytes(const Sampler *sampler, Aio setting, const StepLoad *load,
                            Direction direction, SampleSize size) {
    SizeCurve curve = plan(sampler, setting, load, direction, size);
    uint64_t bytes = 0;
    for (size_t i = 0; i < curve.n; i++)
        bytes += span_bytes(&curve.points[i]);
    return bytes * sampler->ranks;
}

int sample_alone(Sampler *sampler, Aio setting, const StepLoad *load, Direction direction,
                 SampleSize size, SizeCurve *ret, Error *error) {
    const SizeCurve planned = plan(sampler, setting, load, direction, size);
    SizeCurve curve = {0};
    double later_seconds[MAX_SAMPLE_SIZES];
    for (size_t i = 0; i < planned.n; i++) {
        FileBatch batches[DIRECTION_END] = {0};
        FileBatch *batch = &batches[direction];
        *batch = place(sampler, &planned.points[i], 0, sampler->filled_bytes);
        int r = run(sampler, setting, batches, error);
        if (r < 0)
            return r;
        FileTime time = time_of(sampler, batch);
        if (curve.n == 0 || time.file_bytes > curve.points[curve.n - 1].file_bytes) {
            bool overlapped = time.files > 1 && files_overlap(sampler, setting);
            later_seconds[curve.n] = overlapped ? later_file_seconds(batch) : time.seconds;
            curve.points[curve.n++] = time;
            curve.seconds_per_byte = steady_seconds_per_byte(batch, time, setting);
        }
        if (now_usec() >= sampler->deadline_usec)
            break;
    }
    /* However much is hidden, no file moves faster than a long one. */
    for (size_t i = 0; i < curve.n; i++) {
        FileTime *point = &curve.points[i];
        double least = curve.seconds_per_byte * (double)point->file_bytes;
        point->seconds = fmin(point->seconds, fmax(later_seconds[i], least));
    }
    /* The longest file ran alone. In a job, it hides as much of its start as the others do. */
    if (curve.n > 1 && files_overlap(sampler, setting)) {
        FileTime *longest = &curve.points[curve.n - 1];
        const FileTime *next = longest - 1;
        double more_bytes = (double)(longest->file_bytes - next->file_bytes);
        if (longest->files == 1 && next->files > 1)
            longest->seconds = next->seconds + curve.seconds_per_byte * more_bytes;
    }
    *ret = curve;
    return 0;
}

/* The read has one half of the scratch file, and the write the other. */
static uint64_t half_bytes(const Sampler *sampler) {
    return round_down(sampler->filled_bytes / 2, START_UNIT_BYTES);
}

static FileTime plan_paired(const Sampler *sampler, Aio setting, const StepLoad *load,
                            SampleSize size) {
    uint64_t longest = longest_bytes(sampler, setting, size, half_bytes(sampler));
    return (FileTime){.file_bytes =
                          file_bytes_cut(load->largest_file_bytes, setting.threads, longest),
                      .files = 1};
}

uint64_t sample_paired_bytes(const Sampler *sampler, Aio setting, const StepLoad *load,
                             SampleSize size) {
    return plan_paired(sampler, setting, load, size).file_bytes * sampler->ranks;
}

int sample_paired(Sampler *sampler, Aio setting, const StepLoad *load, SampleSize size,
                  SizeCurve ret[DIRECTION_END], Error *error) {
    uint64_t half = half_bytes(sampler);
    FileTime point = plan_paired(sampler, setting, load, size);
    FileBatch batches[DIRECTION_END] = {0};
    batches[DIRECTION_READ] = place(sampler, &point, 0, half);
    batches[DIRECTION_WRITE] = place(sampler, &point, half, half);
    int r = run(sampler, setting, batches, error);
    if (r < 0)
        return r;
    FOR_EACH_DIRECTION(direction) {
        FileTime time = time_of(sampler, &batches[direction]);
        ret[direction] = (SizeCurve){
            .points = {time},
            .n = 1,
            .seconds_per_byte = steady_seconds_per_byte(&batches[direction], time, setting)};
    }
    return 0;
}

int sample_stretch(Sampler *sampler, Aio setting, Direction direction, uint64_t offset,
                   uint64_t bytes, Error *error) {
    FileBatch batches[DIRECTION_END] = {0};
    batches[direction] = (FileBatch){.offset = offset, .file_bytes = bytes, .files = 1};
    return run(sampler, setting, batches, error);
}
