#include "consumers/deepspeed/worker/table.h"

#include "base/numbers.h"

/* Each figure is the median of its rounds, so that a stall spoils none. There are more of them
 * while the error is above this, and the budgets last. */
enum { WANTED_ROUNDS = 3, MOST_ROUNDS = 9 };
#define SURE_ERROR 0.005

/* The short files double in size from the smallest that DeepSpeed swaps up to the first of these,
 * or until the ranks' files have the second together. */
#define LONGEST_SHORT_BYTES (16 * MIB)
#define MOST_SHORT_BYTES (32 * MIB)

/* The long file takes this long, if the scratch files and the write budget allow. */
#define LONG_FILE_USEC (60.0 * MSEC)

/* Unaligned writes count as slower beyond this ratio, if they are so each time. */
#define UNALIGNED_SLOWDOWN 1.5
#define UNALIGNED_USEC (200 * MSEC)
enum { UNALIGNED_TRIES = 3 };

/* Of a figure that had only one round. */
#define UNKNOWN_ERROR 0.1
/* The standard error of a median, over that of a mean. */
#define MEDIAN_INEFFICIENCY 1.25

typedef struct Rounds {
    SizeCurve planned, curves[MOST_ROUNDS];
    size_t n;
} Rounds;

typedef struct Entry {
    Aio setting;
    uint32_t ranks;
    Rounds rounds[DIRECTION_END];
    StepCurves overlapped;
    double unaligned_seconds_per_byte;
} Entry;

typedef struct Tabulator {
    Training *training;
    uint64_t end_usec, most_written_bytes;
    LIST(Entry) entries;
    Error *error;
} Tabulator;

static uint32_t fewer_ranks(uint32_t ranks) {
    uint32_t fewer = 1;
    while (2 * fewer < ranks)
        fewer *= 2;
    return ranks > 1 ? fewer : 0;
}

uint32_t table_count_levels(uint32_t ranks) {
    uint32_t levels = 0;
    for (; ranks > 0; ranks = fewer_ranks(ranks))
        levels++;
    return levels;
}

static uint64_t planned_bytes(const Entry *entry, const SizeCurve *planned) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < planned->n; i++)
        bytes += files_span_bytes(planned->points[i].files, planned->points[i].file_bytes);
    return bytes * entry->ranks;
}

/* The long file has at least two windows, so that the rate with a full queue shows. Where files
 * overlap, a second one of each short size shows how much of its start that hides. */
static SizeCurve plan_files(const Entry *entry, uint64_t room_bytes, double most_short_bytes,
                            double wanted_long_bytes) {
    uint32_t files = entry->setting.threads * entry->ranks > 1 ? 2 : 1;
    SizeCurve curve = {0};
    uint64_t size = LEAST_SWAPPED_BYTES;
    for (; size <= LONGEST_SHORT_BYTES && 2 * size <= room_bytes &&
           (curve.n == 0 || (double)(size * entry->ranks) <= most_short_bytes);
         size *= 2)
        curve.points[curve.n++] = (FileTime){.file_bytes = size, .files = files};
    uint64_t window = aio_window_bytes(entry->setting);
    uint64_t longest = MAX(MAX(size, 2 * window), (uint64_t)wanted_long_bytes / entry->ranks);
    longest = MIN(roundup(longest, window), room_bytes);
    curve.points[curve.n++] = (FileTime){.file_bytes = longest, .files = 1};
    return curve;
}

static void list_entries(Tabulator *t, const SettingList *settings, uint64_t write_bytes) {
    const Training *training = t->training;
    uint32_t levels = table_count_levels(training->ranks);
    double long_bytes = LONG_FILE_USEC * training->runner->best_speed;
    /* The short files take about half of a round's writes. */
    double affordable_bytes =
        (double)write_bytes / (2.0 * WANTED_ROUNDS * levels * (double)settings->n);
    /* A small budget gets fewer sizes, so that it lasts for one round of every setting. */
    double short_bytes = fmin(MOST_SHORT_BYTES, WANTED_ROUNDS * affordable_bytes / 2);
    FOR_EACH(setting, *settings) {
        for (uint32_t ranks = training->ranks; ranks > 0; ranks = fewer_ranks(ranks)) {
            Entry *entry = LIST_ADD(t->entries);
            entry->setting = aio_from_setting(*setting);
            entry->ranks = ranks;
            entry->rounds[DIRECTION_READ].planned =
                plan_files(entry, training->filled_bytes, MOST_SHORT_BYTES, long_bytes);
            entry->rounds[DIRECTION_WRITE].planned = plan_files(
                entry, training->filled_bytes, short_bytes, fmin(long_bytes, affordable_bytes));
        }
    }
}

static int time_files(Tabulator *t, const Entry *entry, JobStream stream, const SizeCurve *planned,
                      uint64_t deadline_usec, StepCurves *ret) {
    Training *training = t->training;
    if (stream != STREAM_READS &&
        training->runner->cost.written_bytes + planned_bytes(entry, planned) >
            t->most_written_bytes)
        return 0;
    uint32_t all_ranks = training->ranks;
    training->ranks = entry->ranks;
    int r = training_time_files(training, entry->setting, stream, planned,
                                MIN(deadline_usec, t->end_usec), ret, t->error);
    training->ranks = all_ranks;
    return r;
}

static int time_round(Tabulator *t, Entry *entry, Direction direction) {
    Rounds *rounds = &entry->rounds[direction];
    const SizeCurve *planned = &rounds->planned;
    StepCurves found = {0};
    JobStream stream = direction == DIRECTION_READ ? STREAM_READS : STREAM_WRITES;
    int r = time_files(t, entry, stream, planned, UINT64_MAX, &found);
    const SizeCurve *curve = &found.alone[direction];
    size_t last = planned->n - 1;
    if (r > 0 && curve->n == planned->n &&
        curve->points[last].file_bytes == planned->points[last].file_bytes)
        rounds->curves[rounds->n++] = *curve;
    return MIN(r, 0);
}

static SizeCurve median_curve(const Rounds *rounds) {
    SizeCurve curve = rounds->curves[0];
    double values[MOST_ROUNDS];
    for (size_t point = 0; point < curve.n; point++) {
        for (size_t i = 0; i < rounds->n; i++)
            values[i] = rounds->curves[i].points[point].seconds;
        curve.points[point].seconds = fmax(median(values, rounds->n), 1.0 / SEC);
        for (size_t i = 0; i < rounds->n; i++)
            values[i] = rounds->curves[i].points[point].lone_seconds;
        curve.points[point].lone_seconds = fmax(median(values, rounds->n), 1.0 / SEC);
    }
    for (size_t i = 0; i < rounds->n; i++)
        values[i] = rounds->curves[i].seconds_per_byte;
    curve.seconds_per_byte = median(values, rounds->n);
    return curve;
}

static int time_overlap(Tabulator *t, Entry *entry) {
    uint64_t bytes = MAX(2 * aio_window_bytes(entry->setting), LONGEST_SHORT_BYTES / entry->ranks);
    uint64_t room_bytes = round_down(t->training->filled_bytes / 2, MIB);
    SizeCurve planned = {.points = {{.file_bytes = MIN(bytes, room_bytes), .files = 1}}, .n = 1};
    if (room_bytes == 0)
        return 0;
    return MIN(time_files(t, entry, STREAM_OVERLAPPED, &planned, UINT64_MAX, &entry->overlapped),
               0);
}

/* A job pads its files only to 1 KiB for each thread, so its slices are seldom whole pages. */
static int time_unaligned(Tabulator *t, Entry *entry) {
    const Training *training = t->training;
    uint64_t bytes = MIN(LONGEST_SHORT_BYTES / entry->ranks, training->filled_bytes / 2);
    uint64_t threads = entry->setting.threads;
    if (threads <= 1 || training->scratch[0].alignment > DEEPSPEED_ALIGNMENT ||
        entry->rounds[DIRECTION_WRITE].n == 0)
        return 0;
    bytes = round_down(bytes, PAGE_BYTES * threads) + DEEPSPEED_ALIGNMENT * threads;
    SizeCurve planned = {.points = {{.file_bytes = bytes, .files = 1}}, .n = 1};
    SizeCurve aligned = median_curve(&entry->rounds[DIRECTION_WRITE]);
    double least = INFINITY;
    for (unsigned tries = 0; tries < UNALIGNED_TRIES; tries++) {
        StepCurves found = {0};
        int r = time_files(t, entry, STREAM_WRITES, &planned,
                           runner_now(training->runner) + UNALIGNED_USEC, &found);
        const FileTime *time = found.alone[DIRECTION_WRITE].points;
        if (r <= 0 || time->seconds < UNALIGNED_SLOWDOWN *
                                          size_curve_seconds(&aligned, (double)time->file_bytes))
            return MIN(r, 0);
        least = fmin(least, time->seconds / (double)time->file_bytes);
    }
    entry->unaligned_seconds_per_byte = least;
    return 0;
}

/* The first round keeps the settings' order. The others are shuffled, so that no setting always
 * follows the same one. */
static int run_round(Tabulator *t, size_t round) {
    AUTO_FREE size_t *order = runner_shuffle(t->training->runner, t->entries.n);
    int r = 0;
    for (size_t i = 0; r == 0 && i < t->entries.n; i++) {
        Entry *entry = &t->entries.items[round == 0 ? i : order[i]];
        r = time_round(t, entry, DIRECTION_WRITE);
        if (r == 0 && entry->rounds[DIRECTION_WRITE].n > 0)
            r = time_round(t, entry, DIRECTION_READ);
    }
    FOR_EACH(entry, t->entries) {
        if (r == 0 && round == 0)
            r = time_unaligned(t, entry);
        if (r == 0 && round == 0)
            r = time_overlap(t, entry);
    }
    return r;
}

/* Of a long file's rate, which decides most steps. It is the median over the entries. */
static double typical_error(const Tabulator *t, Direction direction) {
    AUTO_FREE double *errors = must(calloc(t->entries.n + 1, sizeof *errors));
    size_t n = 0;
    FOR_EACH(entry, t->entries) {
        const Rounds *rounds = &entry->rounds[direction];
        if (rounds->n < 2)
            continue;
        double count = (double)rounds->n;
        double sum = 0, squares = 0;
        for (size_t i = 0; i < rounds->n; i++) {
            sum += log(rounds->curves[i].seconds_per_byte);
            squares += square(log(rounds->curves[i].seconds_per_byte));
        }
        double variance = fmax(squares - square(sum) / count, 0) / (count - 1);
        errors[n++] = MEDIAN_INEFFICIENCY * sqrt(variance / count);
    }
    return n > 0 ? fmin(median(errors, n), 1) : UNKNOWN_ERROR;
}

static bool is_sure(const Tabulator *t, size_t rounds) {
    return rounds >= WANTED_ROUNDS && typical_error(t, DIRECTION_READ) < SURE_ERROR &&
           typical_error(t, DIRECTION_WRITE) < SURE_ERROR;
}

static FileCurve stored_curve(SizeCurve curve) {
    FileCurve stored = {.seconds_per_byte = curve.seconds_per_byte};
    for (size_t i = 0; i < curve.n; i++)
        *LIST_ADD(stored.points) = curve.points[i];
    return stored;
}

static void add_row(const Entry *entry, Survey *survey) {
    if (entry->rounds[DIRECTION_READ].n == 0 || entry->rounds[DIRECTION_WRITE].n == 0)
        return;
    *LIST_ADD(survey->rows) =
        (SurveyRow){.aio = entry->setting,
                    .ranks = entry->ranks,
                    .read = stored_curve(median_curve(&entry->rounds[DIRECTION_READ])),
                    .write = stored_curve(median_curve(&entry->rounds[DIRECTION_WRITE])),
                    .overlapped_read = stored_curve(entry->overlapped.paired[DIRECTION_READ]),
                    .overlapped_write = stored_curve(entry->overlapped.paired[DIRECTION_WRITE]),
                    .unaligned_seconds_per_byte = entry->unaligned_seconds_per_byte};
}

int table_measure(Training *training, const SettingList *settings, TableBudget budget,
                  Survey *survey, Error *error) {
    Tabulator t = {.training = training,
                   .end_usec = budget.end_usec,
                   .most_written_bytes = training->runner->cost.written_bytes + budget.write_bytes,
                   .error = error};
    list_entries(&t, settings, budget.write_bytes);
    int r = 0;
    for (size_t round = 0; r == 0 && round < MOST_ROUNDS && !is_sure(&t, round); round++)
        r = run_round(&t, round);
    FOR_EACH(entry, t.entries)
        add_row(entry, survey);
    if (survey->rows.n < t.entries.n)
        runner_warn(training->runner, "partial_survey",
                    "the budgets allowed only %zu of the survey's %zu measurements, so a better "
                    "setting may be missing; raise --time or --max-write",
                    survey->rows.n, t.entries.n);
    survey->read_error = typical_error(&t, DIRECTION_READ);
    survey->write_error = typical_error(&t, DIRECTION_WRITE);
    free(t.entries.items);
    return r;
}

/* Such a write waits for the device, so the depth plays no part in its time. */
static const SurveyRow *find_twin(const Survey *survey, const SurveyRow *row) {
    for (const SurveyRow *other = survey->rows.items; other < row; other++)
        if (other->ranks == row->ranks && other->aio.threads == 1 && row->aio.threads == 1 &&
            other->aio.block_size == row->aio.block_size)
            return other;
    return NULL;
}

int table_measure_new_files(Training *training, Survey *survey, Error *error) {
    uint32_t all_ranks = training->ranks;
    int r = 0;
    FOR_EACH(row, survey->rows) {
        const SurveyRow *twin = find_twin(survey, row);
        training->ranks = row->ranks;
        if (twin)
            row->new_seconds_per_byte = twin->new_seconds_per_byte;
        else if (r == 0)
            r = training_time_new_files(training, row->aio, &row->new_seconds_per_byte, error);
    }
    training->ranks = all_ranks;
    return r;
}
