#include "consumers/deepspeed/client/record/recording.h"

#include "base/memory.h"
#include "client/cli/user_file.h"
#include "consumers/deepspeed/client/record/leftovers.h"
#include "consumers/deepspeed/client/record/repeats.h"
#include "proto/json.h"

static int compare_kinds(const void *left, const void *right) {
    const SwapFiles *a = left, *b = right;
    return COMPARE(a->content, b->content) ?: COMPARE(a->direction, b->direction)
           ?: COMPARE(a->bytes, b->bytes) ?: COMPARE(a->overlapped_bytes, b->overlapped_bytes);
}

/* Keeps the list sorted, so that the same files in another order give the same list. */
static int count_files(SwapFilesList *list, SwapFiles files, Error *error) {
    SwapFiles *known =
        list->n > 0 ? bsearch(&files, list->items, list->n, sizeof files, compare_kinds) : NULL;
    if (known ? __builtin_add_overflow(known->count, files.count, &known->count)
              : list->n == MAX_FILE_KINDS)
        return fail(error, E2BIG, "the step has too many files, or more than %d sizes of them",
                    MAX_FILE_KINDS);
    if (known)
        return 0;
    *LIST_ADD(*list) = files;
    qsort(list->items, list->n, sizeof files, compare_kinds);
    return 0;
}

static bool moves_state(const Transfer *transfer, Direction direction) {
    return transfer->file->content == CONTENT_STATE && transfer->direction == direction;
}

/* A pipeline has the files of a few sub-groups in flight at most. */
enum { OVERLAP_REACH = 4096 };

static uint64_t overlapped_bytes(const Transfer *read, const Transfer *first, const Transfer *end) {
    uint64_t written = 0;
    if (!moves_state(read, DIRECTION_READ))
        return 0;
    const Transfer *other = read - MIN(read - first, OVERLAP_REACH);
    for (; other < end && other->opened.number < read->closed.number; other++)
        if (moves_state(other, DIRECTION_WRITE) && other->closed.number > read->opened.number)
            written = other->file->bytes;
    return MIN(read->file->bytes, written);
}

static int add_batch(const Transfer *first, const Transfer *end, RecordedRanks *step,
                     Error *error) {
    SCOPED(RecordedBatch) batch = {.times = 1};
    for (const Transfer *transfer = first; transfer < end; transfer++) {
        SwapFiles files = {.content = transfer->file->content,
                           .direction = transfer->direction,
                           .bytes = transfer->file->bytes,
                           .count = 1,
                           .overlapped_bytes = overlapped_bytes(transfer, first, end)};
        int r = count_files(&batch.files, files, error);
        if (r < 0)
            return r;
    }
    FOR_EACH(known, step->batches) {
        batch.times = known->times;
        if (schema_equal(&RecordedBatch_schema, known, &batch)) {
            known->times++;
            return 0;
        }
    }
    if (step->batches.n == MAX_FILE_KINDS)
        return fail(error, E2BIG, "the step has more than %d different batches", MAX_FILE_KINDS);
    batch.times = 1;
    *LIST_ADD(step->batches) = TAKE_STRUCT(batch);
    return 0;
}

static int compare_openings(const void *a, const void *b) {
    return COMPARE(((const Transfer *)a)->opened.number, ((const Transfer *)b)->opened.number);
}

static int check_file(const RankLog *log, const SwapFile *file, Error *error) {
    if (file->bytes < LEAST_SWAPPED_BYTES || file->bytes > MAX_SWAP_BYTES)
        return fail(error, EBADMSG,
                    "rank %u's file %s has %ju bytes, which no swap file of DeepSpeed has",
                    log->rank, file->name, (uintmax_t)file->bytes);
    if (!leftover_size_holds(log, file))
        return fail(error, ESTALE,
                    "rank %u's file %s may be left from an earlier run, and larger than what this "
                    "job moves; while no job runs, remove zero_stage_3/optimizer, and record again",
                    log->rank, file->name);
    return 0;
}

/* Gives the time for which a file was in flight. */
static int describe_step(const RankLog *log, Repeats repeats, RecordedRanks *step,
                         uint64_t *ret_io_usec, Error *error) {
    size_t n = repeats.end - repeats.first;
    AUTO_FREE Transfer *transfers = must(calloc(n, sizeof *transfers));
    memcpy(transfers, &log->transfers.items[repeats.first], n * sizeof *transfers);
    qsort(transfers, n, sizeof *transfers, compare_openings);
    FOR_EACH(file, log->files)
        step->swap_bytes += (*file)->bytes;

    const Transfer *first = transfers;
    Moment closed = {0};
    for (const Transfer *transfer = transfers; transfer < transfers + n; transfer++) {
        int r = check_file(log, transfer->file, error);
        if (r < 0)
            return r;
        step->write_bursts += transfer->direction == DIRECTION_WRITE &&
                              (transfer == transfers || transfer[-1].direction == DIRECTION_READ);
        if (transfer->closed.number > closed.number)
            closed = transfer->closed;
        if (transfer + 1 < transfers + n && transfer[1].opened.number < closed.number)
            continue;
        *ret_io_usec += closed.usec - first->opened.usec;
        r = add_batch(first, transfer + 1, step, error);
        if (r < 0)
            return r;
        first = transfer + 1;
    }
    return 0;
}

static double step_bytes(const RecordedRanks *step, Direction direction) {
    double bytes = 0;
    FOR_EACH(batch, step->batches)
        FOR_EACH(files, batch->files)
            if (files->direction == direction)
                bytes += (double)files->bytes * files->count * batch->times;
    return bytes;
}

/* Ranks whose steps are the same share one entry. */
static void add_rank(Recording *recording, uint32_t rank, RecordedRanks *step) {
    RecordedRanks *same = NULL;
    FOR_EACH(known, recording->ranks) {
        RecordedRanks anonymous = *known;
        anonymous.ranks = (NumberList){0};
        if (schema_equal(&RecordedRanks_schema, &anonymous, step))
            same = known;
    }
    if (!same) {
        same = LIST_ADD(recording->ranks);
        *same = TAKE_STRUCT(*step);
    }
    *LIST_ADD(same->ranks) = rank;
}

int recording_make(const RankLogs *logs, Recording *ret, Error *error) {
    SCOPED(Recording) recording = {.format = RECORDING_FORMAT, .version = RECORDING_VERSION};
    RecordedTotals *totals = &recording.step;
    size_t n_ranks = 0;
    FOR_EACH(each, *logs) {
        const RankLog *log = *each;
        if (log->transfers.n == 0)
            continue;
        if (++n_ranks > MAX_RANKS)
            return fail(error, E2BIG, "more than %d ranks swap there", MAX_RANKS);
        Repeats repeats = repeats_find(log);
        if (repeats.steps == 0)
            return fail(error, ENODATA, "rank %u moved %zu files, and no step of them came twice",
                        log->rank, log->transfers.n);
        SCOPED(RecordedRanks) step = {0};
        uint64_t io_usec = 0;
        int r = describe_step(log, repeats, &step, &io_usec, error);
        if (r < 0)
            return r;
        totals->read_bytes += (uint64_t)step_bytes(&step, DIRECTION_READ);
        totals->written_bytes += (uint64_t)step_bytes(&step, DIRECTION_WRITE);
        totals->seconds = MAX(totals->seconds, (double)repeats.usec / SEC);
        totals->io_share =
            MAX(totals->io_share, MIN((double)io_usec / (double)MAX(repeats.usec, 1U), 1.0));
        recording.steps_seen = MIN(recording.steps_seen ?: UINT32_MAX, repeats.steps);
        add_rank(&recording, log->rank, &step);
    }
    *ret = TAKE_STRUCT(recording);
    return 0;
}

static int sum_up(const RecordedRanks *rank, RecordedStep *step, Error *error) {
    step->write_bursts = rank->write_bursts;
    step->swap_bytes = rank->swap_bytes;
    FOR_EACH(batch, rank->batches) {
        FOR_EACH(files, batch->files) {
            SwapFiles all = *files;
            int r = __builtin_mul_overflow(all.count, batch->times, &all.count)
                        ? fail(error, E2BIG, "the step has too many files")
                        : count_files(&step->files, all, error);
            if (r < 0)
                return r;
        }
    }
    return 0;
}

int recording_parse(const char *text, RecordedStep *ret, uint32_t *ret_ranks, Error *error) {
    AUTO_JSON json_object *object = NULL;
    int r = json_parse(text, strlen(text), JSON_DEFAULT_DEPTH, &object, error);
    if (r < 0)
        return r;
    if (!streq(json_object_get_string(json_object_object_get(object, "format")) ?: "",
               RECORDING_FORMAT))
        return fail(error, EBADMSG, "it is not the output of tunectl record");
    if (json_object_get_int64(json_object_object_get(object, "version")) > RECORDING_VERSION)
        return fail(error, EBADMSG, "it is from a newer aiotune; upgrade aiotune");
    SCOPED(Recording) recording = {0};
    if (schema_decode(&Recording_schema, object, IGNORE_UNKNOWN, &recording, error) < 0)
        return fail(error, EBADMSG, "%s is missing, mistyped or out of range", error->message);

    const RecordedRanks *busiest = NULL;
    size_t ranks = 0;
    FOR_EACH(rank, recording.ranks) {
        ranks += rank->ranks.n;
        if (!busiest || step_bytes(rank, DIRECTION_READ) > step_bytes(busiest, DIRECTION_READ))
            busiest = rank;
    }
    if (!busiest || ranks == 0 || ranks > MAX_RANKS || step_bytes(busiest, DIRECTION_READ) == 0)
        return fail(error, EBADMSG, "it must have from 1 to %d ranks, which read some file",
                    MAX_RANKS);
    SCOPED(TrainingJob) job = {
        .recorded = {.seconds = recording.step.seconds,
                     .io_seconds = recording.step.seconds * recording.step.io_share}};
    if (sum_up(busiest, &job.recorded, error) < 0 || training_check(&job, error) < 0)
        return -EBADMSG;
    *ret = TAKE_STRUCT(job.recorded);
    *ret_ranks = (uint32_t)ranks;
    return 0;
}

int recording_read(const char *path, RecordedStep *ret, uint32_t *ret_ranks, Error *error) {
    CLEANUP(text_file_done) TextFile file = {0};
    int r = user_text_read(path, "the recording", MAX_USER_FILE_BYTES, &file, error);
    if (r < 0)
        return r;
    r = recording_parse(file.text, ret, ret_ranks, error);
    return r < 0 ? fail(error, r, "cannot use the recording %s: %s", path, error->message) : 0;
}
