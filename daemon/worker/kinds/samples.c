/* A data loader's cache: one file with an index of 16-byte entries, and then records that are not
 * aligned. A sample is two reads, and the workers take them in shuffled order. */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>

#include "daemon/worker/lab.h"

#define SKEW_BYTES 8
#define SLOWEST_BYTES_PER_USEC 100 /* What the default time allows for. */
#define TIE 0.98
#define NEAR_TIE 0.95

typedef enum Cache { CACHE_COLD = 1, CACHE_WARM, CACHE_DIRECT } Cache;
static const char *const cache_names[] = {"", "cold", "warm", "direct"};

typedef struct IndexEntry {
    uint64_t offset, length;
} IndexEntry;

typedef struct DataSet {
    int fd, direct_fd;
    uint64_t count, size, alignment;
    size_t *order;

    /* The pass in hand. */
    bool direct;
    uint64_t deadline_usec;
    atomic_size_t next;
    pthread_rwlock_t gate;
} DataSet;

typedef struct Loader {
    DataSet *set;
    pthread_t thread;
    char *buffer;
    Histogram latency;
    int result;
} Loader;

static void data_set_done(DataSet *set) {
    close_indirect(&set->fd);
    close_indirect(&set->direct_fd);
    free(set->order);
}

static Needs needs(const StudyRequest *request, const Workload *workload) {
    (void)workload;
    uint64_t size = study_number(request, "size"),
             bytes = roundup(
                 study_number(request, "count") * (size + sizeof(IndexEntry)) + SKEW_BYTES, MIB);
    OptionValues workers = study_option(request, "workers");
    uint64_t passes =
                 1 + study_number(request, "trials") * workers.n * study_option(request, "cache").n,
             most = 0;
    for (size_t i = 0; i < workers.n; i++)
        most = MAX(most, workers.items[i]);
    return (Needs){
        bytes,
        .files = 1,
        .read_only = true,
        .other_memory_bytes = most * (size + 256 * KIB) + 8 * study_number(request, "count"),
        .time_usec = MIN(roundup(MAX(passes, 6) * (bytes / SLOWEST_BYTES_PER_USEC) + 5 * SEC, SEC),
                         MAX_TIME_USEC),
        .write_bytes = bytes + study_number(request, "count") * sizeof(IndexEntry) + 4 * MIB};
}

static int read_fully(int fd, void *data, uint64_t size, uint64_t offset) {
    ssize_t got = pread(fd, data, size, (off_t)offset);
    return got < 0 ? -errno : (uint64_t)got == size ? 0 : -ENODATA;
}

static int read_sample(const DataSet *set, size_t index, char *buffer) {
    IndexEntry entry;
    int r = read_fully(set->fd, &entry, sizeof entry, index * sizeof entry);
    if (r < 0 || entry.length != set->size)
        return r < 0 ? r : -EILSEQ;
    if (!set->direct)
        return read_fully(set->fd, buffer, entry.length, entry.offset);
    uint64_t start = round_down(entry.offset, set->alignment);
    return read_fully(set->direct_fd, buffer,
                      roundup(entry.offset + entry.length - start, set->alignment), start);
}

static void *loader_main(void *userdata) {
    Loader *loader = userdata;
    DataSet *set = loader->set;
    pthread_rwlock_rdlock(&set->gate);
    pthread_rwlock_unlock(&set->gate);
    for (size_t at; loader->result == 0 && (at = set->next++) < set->count &&
                    (at == 0 || now_usec() < set->deadline_usec);) {
        uint32_t ticks = now_ticks();
        loader->result = read_sample(set, set->order[at], loader->buffer);
        histogram_add(&loader->latency, now_ticks() - ticks);
    }
    return NULL;
}

/* Only our own file is evicted. */
static int prepare_cache(const DataSet *set, Cache cache, uint64_t file_bytes,
                         uint64_t deadline_usec) {
    static char piece[MIB];
    uint64_t wanted = cache == CACHE_WARM     ? file_bytes
                      : cache == CACHE_DIRECT ? set->count * sizeof(IndexEntry)
                                              : 0;
    int r = cache == CACHE_WARM ? 0 : -posix_fadvise(set->fd, 0, 0, POSIX_FADV_DONTNEED);
    for (uint64_t at = 0; r == 0 && at < wanted; at += sizeof piece)
        r = now_usec() < deadline_usec
                ? read_fully(set->fd, piece, MIN(sizeof piece, wanted - at), at)
                : -ETIME;
    return r;
}

static int start_loader(Loader *loader, DataSet *set) {
    size_t bytes = roundup(set->size + 2 * set->alignment, 64 * KIB);
    *loader = (Loader){set, .buffer = aligned_alloc(64 * KIB, bytes)};
    if (!loader->buffer)
        return -ENOMEM;
    memset(loader->buffer, 1, bytes);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 128 * KIB);
    int r = pthread_create(&loader->thread, &attributes, loader_main, loader);
    pthread_attr_destroy(&attributes);
    if (r != 0)
        free(loader->buffer);
    return -r;
}

static int trial(Lab *lab, Point *point, Allowance allowance, Sample *ret, Error *error) {
    DataSet *set = lab->state;
    size_t workers = point->aio.queue_depth, started = 0;
    uint64_t allowed_usec = less_by(allowance.deadline_usec, now_usec());
    AUTO_FREE Loader *loaders = calloc(workers, sizeof *loaders);
    int r = loaders ? prepare_cache(set, point->variant, lab->file_bytes, lab->end_usec) : -ENOMEM;
    if (r == -ETIME)
        return 0;
    random_shuffle(&lab->random, set->order, set->count);
    set->direct = point->variant == CACHE_DIRECT;
    set->next = 0;

    pthread_rwlock_wrlock(&set->gate);
    while (r == 0 && started < workers && (r = start_loader(&loaders[started], set)) == 0)
        started++;
    uint64_t start_usec = now_usec();
    set->deadline_usec = r < 0 ? 0 : MIN(start_usec + allowed_usec, lab->end_usec);
    pthread_rwlock_unlock(&set->gate);
    for (size_t i = 0; i < started; i++)
        pthread_join(loaders[i].thread, NULL);
    ret->usec = (double)(now_usec() - start_usec);

    for (size_t i = 0; i < started; i++) {
        r = MIN(r, loaders[i].result);
        histogram_merge(&ret->latency, &loaders[i].latency);
        free(loaders[i].buffer);
    }
    ret->requests = ret->latency.n;
    ret->bytes = ret->requests * (double)set->size;
    return r < 0 ? fail(error, r, "cannot read with %zu workers: %s", workers, strerror(-r)) : 0;
}

static int write_index(const DataSet *set, Error *error) {
    IndexEntry entries[4096];
    for (uint64_t first = 0; first < set->count; first += LENGTH(entries)) {
        size_t n = MIN(LENGTH(entries), set->count - first);
        for (size_t i = 0; i < n; i++)
            entries[i] = (IndexEntry){
                set->count * sizeof *entries + SKEW_BYTES + (first + i) * set->size, set->size};
        int r =
            scratch_write(set->fd, entries, n * sizeof *entries, first * sizeof *entries, error);
        if (r < 0)
            return r;
    }
    return fdatasync(set->fd) < 0
               ? fail(error, errno, "cannot flush the index: %s", strerror(errno))
               : 0;
}

static int make_data_set(Lab *lab, DataSet *set, Error *error) {
    Scratch scratch;
    int r = lab_fill_scratch(lab, &scratch, error);
    if (r < 0)
        return r;
    set->direct_fd = scratch.fd;
    set->alignment = scratch.alignment;
    set->size = study_number(lab->request, "size");
    set->count = MIN(study_number(lab->request, "count"),
                     (lab->file_bytes - SKEW_BYTES) / (set->size + sizeof(IndexEntry)));
    if (set->count == 0)
        return fail(error, ENOTSUP, "not one sample fits the budgets; raise --time or --max-write");
    if ((set->fd = scratch_reopen(scratch.fd, 0)) < 0)
        return fail(error, set->fd, "cannot open the scratch file for buffered reads: %s",
                    strerror(-set->fd));
    if (!(set->order = calloc(set->count, sizeof *set->order)))
        return fail_memory(error);
    for (size_t i = 0; i < set->count; i++)
        set->order[i] = i;
    return write_index(set, error);
}

/* The advice is for the first cache that was asked for. */
static void conclude(Lab *lab, const DataSet *set) {
    const Point *best = lab->points.items, *fewest;
    build_table(&lab->out, PATH("%ju samples of %s", (uintmax_t)set->count, SIZE_TEXT(set->size)),
                "cache", "workers");
    FOR_EACH(point, lab->points) {
        if (!lab_row(lab, point, cache_names[point->variant], PATH("%u", point->aio.queue_depth),
                     point->aio.queue_depth))
            continue;
        lab_figure(lab, "samples", point, METRIC_REQUESTS);
        lab_figure(lab, "mean time", point, METRIC_MEAN);
        lab_figure(lab, "deviation", point, METRIC_DEVIATION);
        if (point->variant == best->variant &&
            point_figure(point, METRIC_REQUESTS).value > point_figure(best, METRIC_REQUESTS).value)
            best = point;
    }
    fewest = best;
    FOR_EACH(point, lab->points) {
        Ratio share = points_ratio(best, point, 1);
        bool ties = point_trials(point) >= 2 &&
                    (share.ratio >= TIE || (share.ratio >= NEAR_TIE && share.high >= 1));
        if (point->variant == best->variant && ties &&
            point->aio.queue_depth < fewest->aio.queue_depth)
            fewest = point;
    }
    ADVISE(lab,
           "Use %u worker%s: the fewest that tie with the best for %s reads, at %.0f samples a "
           "second.",
           fewest->aio.queue_depth, PLURAL(fewest->aio.queue_depth), cache_names[fewest->variant],
           point_figure(fewest, METRIC_REQUESTS).value);
}

static int run(Lab *lab, Error *error) {
    CLEANUP(data_set_done)
    DataSet set = {.fd = -1, .direct_fd = -1, .gate = PTHREAD_RWLOCK_INITIALIZER};
    int r = make_data_set(lab, &set, error);
    if (r < 0)
        return r;
    lab->state = &set;
    OptionValues caches = study_option(lab->request, "cache"),
                 workers = study_option(lab->request, "workers");
    for (size_t i = 0; i < caches.n * workers.n; i++) {
        Point point = {DIRECTION_READ,
                       {(uint32_t)MAX(set.size, MIN_BLOCK_SIZE),
                        (uint32_t)workers.items[i % workers.n], 1, true, true},
                       (unsigned)caches.items[i / workers.n]};
        if (point.variant == CACHE_WARM &&
            lab->file_bytes > lab->run.host.granted_memory_bytes / 4 * 3)
            TEXT_SET(point.unavailable, "the samples do not fit in memory");
        lab_add(lab, point);
    }
    r = lab_rounds(lab, (unsigned)study_number(lab->request, "trials"), trial, error);
    if (r == 0)
        conclude(lab, &set);
    return r;
}

const Kind samples_kind = {needs, run, .buffered = true};
