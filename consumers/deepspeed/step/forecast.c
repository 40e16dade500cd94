#include "consumers/deepspeed/step/forecast.h"

#include "base/numbers.h"

/* In ranking sizes by their time, starting and draining a file counts as this many more bytes. */
#define FILE_OVERHEAD_BYTES (4.0 * MIB)

/* Each shorter size gets this fraction of the longest file's bytes, or else one file. */
enum { SHORT_SIZE_DIVISOR = 8 };

/* A file that is not this many times shorter than the longest is slow to time, and lies on the line
 * between its neighbours. */
enum { LEAST_SHORTENING = 3 };

uint64_t file_bytes_cut(uint64_t file_bytes, uint32_t threads, uint64_t longest_bytes) {
    if (file_bytes <= longest_bytes)
        return file_bytes;
    uint64_t unit = PAGE_BYTES * threads;
    return file_bytes - roundup(file_bytes - longest_bytes, unit);
}

static int compare_sizes(const void *a, const void *b) {
    uint64_t left = ((const FileTime *)a)->file_bytes;
    uint64_t right = ((const FileTime *)b)->file_bytes;
    return (left > right) - (left < right);
}

static SizeClass class_of_all_contents(const StepLoad *load, Direction direction, size_t index) {
    SizeClass sum = {0};
    FOR_EACH_CONTENT(content) {
        const SizeClass *class = &load->classes[content][direction][index];
        sum.transfers += class->transfers;
        sum.bytes += class->bytes;
        sum.file_bytes = MAX(sum.file_bytes, class->file_bytes);
    }
    return sum;
}

/* A size that is near a point of the curve is known well enough from that point. */
static bool is_near_a_point(const SizeCurve *curve, uint64_t file_bytes) {
    const double near_ratio = 1.4;
    for (size_t i = 0; i < curve->n; i++)
        if (fabs(log((double)file_bytes / (double)curve->points[i].file_bytes)) < log(near_ratio))
            return true;
    return false;
}

/* The size below the curve's first point that takes the most time, or 0 if none is left. */
static uint64_t costliest_size(const StepLoad *load, Direction direction, const SizeCurve *curve) {
    uint64_t chosen = 0;
    double most = 0;
    for (size_t i = 0; i < SIZE_CLASSES; i++) {
        SizeClass class = class_of_all_contents(load, direction, i);
        double weight = class.bytes + class.transfers * FILE_OVERHEAD_BYTES;
        if (weight > most && LEAST_SHORTENING * class.file_bytes < curve->points[0].file_bytes &&
            !is_near_a_point(curve, class.file_bytes)) {
            most = weight;
            chosen = class.file_bytes;
        }
    }
    return chosen;
}

SizeCurve size_curve_plan(const StepLoad *load, Direction direction, uint32_t threads,
                          uint64_t longest_bytes, size_t most_sizes) {
    uint64_t largest = 0;
    for (size_t i = 0; i < SIZE_CLASSES; i++)
        largest = MAX(largest, class_of_all_contents(load, direction, i).file_bytes);
    if (largest == 0)
        return (SizeCurve){0};

    uint64_t longest = file_bytes_cut(largest, threads, longest_bytes);
    SizeCurve curve = {
        .points = {{.file_bytes = longest, .files = (uint32_t)(longest_bytes / longest)}}, .n = 1};
    while (curve.n < MIN(most_sizes, (size_t)MAX_SAMPLE_SIZES)) {
        uint64_t size = costliest_size(load, direction, &curve);
        if (size == 0)
            break;
        uint64_t files = MAX(longest_bytes / SHORT_SIZE_DIVISOR / size, 1U);
        curve.points[curve.n++] = (FileTime){.file_bytes = size, .files = (uint32_t)files};
    }
    qsort(curve.points, curve.n, sizeof *curve.points, compare_sizes);
    return curve;
}

/* On the line through two points. */
static double between(const FileTime *low, const FileTime *high, double file_bytes) {
    double slope = (high->seconds - low->seconds) / (double)(high->file_bytes - low->file_bytes);
    return low->seconds + slope * (file_bytes - (double)low->file_bytes);
}

/* A file below the first point takes less time than that, but not less than in proportion. */
static double below_first_point(const SizeCurve *curve, double file_bytes) {
    const FileTime *first = &curve->points[0];
    double in_proportion = first->seconds * file_bytes / (double)first->file_bytes;
    double on_line =
        first->seconds - curve->seconds_per_byte * ((double)first->file_bytes - file_bytes);
    if (curve->n > 1)
        on_line = between(first, first + 1, file_bytes);
    return clamp(on_line, in_proportion, first->seconds);
}

double size_curve_seconds(const SizeCurve *curve, double file_bytes) {
    if (curve->n == 0)
        return 0;
    if (file_bytes < (double)curve->points[0].file_bytes)
        return below_first_point(curve, file_bytes);
    for (size_t i = 1; i < curve->n; i++)
        if (file_bytes <= (double)curve->points[i].file_bytes)
            return between(&curve->points[i - 1], &curve->points[i], file_bytes);
    const FileTime *last = &curve->points[curve->n - 1];
    return last->seconds + curve->seconds_per_byte * (file_bytes - (double)last->file_bytes);
}

static SizeCurve lone_curve(SizeCurve curve) {
    for (size_t i = 0; i < curve.n; i++)
        curve.points[i].seconds = curve.points[i].lone_seconds;
    return curve;
}

void size_curve_average(SizeCurve *mean, unsigned *n, const SizeCurve *curve) {
    SizeCurve before = *mean;
    SizeCurve lone_before = lone_curve(before);
    (*n)++;
    *mean = *curve;
    double kept = 1 - 1.0 / *n;
    for (FileTime *point = mean->points; point < mean->points + mean->n; point++) {
        double bytes = (double)point->file_bytes;
        point->seconds += kept * (size_curve_seconds(&before, bytes) - point->seconds);
        point->lone_seconds +=
            kept * (size_curve_seconds(&lone_before, bytes) - point->lone_seconds);
    }
    mean->seconds_per_byte += kept * (before.seconds_per_byte - mean->seconds_per_byte);
}

static double content_seconds(const StepLoad *load, Content content, Direction direction,
                              const SizeCurve *measured) {
    /* A pass waits for each module's parameters. The other files go in batches. */
    bool are_lone = content == CONTENT_PARAMETERS && direction == DIRECTION_READ;
    SizeCurve curve = are_lone ? lone_curve(*measured) : *measured;
    double seconds = 0;
    for (size_t i = 0; i < SIZE_CLASSES; i++) {
        const SizeClass *class = &load->classes[content][direction][i];
        if (class->transfers > 0)
            seconds +=
                class->transfers * size_curve_seconds(&curve, class->bytes / class->transfers);
    }
    return seconds;
}

/* Of the state, which is read and written in equal amounts. */
static double overlapped_share(const StepLoad *load) {
    return load->overlapped_bytes / fmax(load->bytes[CONTENT_STATE][DIRECTION_READ], 1);
}

static double overlapped_state_seconds(const StepLoad *load, Direction direction,
                                       const SizeCurve *curves) {
    return overlapped_share(load) *
           content_seconds(load, CONTENT_STATE, direction, &curves[direction]);
}

double forecast_stream(const StepLoad *load, const StepCurves *curves, JobStream stream) {
    if (stream == STREAM_OVERLAPPED)
        return fmax(overlapped_state_seconds(load, DIRECTION_READ, curves->paired),
                    overlapped_state_seconds(load, DIRECTION_WRITE, curves->paired));
    Direction direction = stream_direction(stream);
    double seconds = 0;
    FOR_EACH_CONTENT(content)
    seconds += content_seconds(load, content, direction, &curves->alone[direction]);
    return seconds - overlapped_state_seconds(load, direction, curves->alone);
}

/* Pipelining shortens the state's transfers. It also hides the gradients' reads, which follow the
 * state's, for as long as the write lags behind and the device has room for both. */
static void apply_overlap(const StepLoad *load, const StepCurves *curves, Forecast *forecast) {
    double read = overlapped_state_seconds(load, DIRECTION_READ, curves->alone);
    double write = overlapped_state_seconds(load, DIRECTION_WRITE, curves->alone);
    double both = forecast_stream(load, curves, STREAM_OVERLAPPED);
    double saved = read + write - both;
    forecast->parts[CONTENT_STATE][DIRECTION_READ] -= saved * read / (read + write);
    forecast->parts[CONTENT_STATE][DIRECTION_WRITE] -= saved * write / (read + write);

    double *gradients = &forecast->parts[CONTENT_GRADIENTS][DIRECTION_READ];
    double lag = both - overlapped_state_seconds(load, DIRECTION_READ, curves->paired);
    double room = clamp(saved / fmin(read, write), 0, 1);
    *gradients -= room * fmin(lag, overlapped_share(load) * *gradients);
}

Forecast forecast_step(const StepLoad *load, const StepCurves *curves) {
    Forecast forecast = {0};
    FOR_EACH_CONTENT(content)
    FOR_EACH_DIRECTION(direction)
        forecast.parts[content][direction] =
            content_seconds(load, content, direction, &curves->alone[direction]);
    if (load->overlapped_bytes > 0 && curves->paired[DIRECTION_READ].n > 0)
        apply_overlap(load, curves, &forecast);
    FOR_EACH_CONTENT(content) {
        forecast.seconds +=
            forecast.parts[content][DIRECTION_READ] + forecast.parts[content][DIRECTION_WRITE];
        forecast.write_seconds += forecast.parts[content][DIRECTION_WRITE];
    }
    return forecast;
}
