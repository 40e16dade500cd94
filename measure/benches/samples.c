/* A data loader's cache: one file with an index of 16-byte entries, and then records that are not
 * aligned. A sample is two reads, and the workers take them in shuffled order. */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>

#include "measure/benches/bench.h"

#define SKEW_BYTES 8               /* Keeps the records from being aligned. */
#define SLOWEST_BYTES_PER_USEC 100 /* What the default time allows for. */
#define LOADER_STACK_BYTES (128 * KIB)
#define LARGEST_ALIGNMENT (64 * KIB)

/* Workers tie with the best if they reach the first share of its rate; or the second, where the
 * noise leaves room for all of it. */
#define TIE 0.98
#define NEAR_TIE 0.95

/* The fill gets a fifth of the time, so the default time is for at least this many passes. */
enum { LEAST_PASSES = 6 };

typedef enum Cache { CACHE_COLD = 1, CACHE_WARM, CACHE_DIRECT } Cache;
static const char *const cache_names[] = {"", "cold", "warm", "direct"};

typedef struct IndexEntry {
    uint64_t offset, length;
} IndexEntry;

typedef struct DataSet {
    Bench *bench;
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
    free(set->order);
}

static Needs needs(const JobSpec *job) {
    uint64_t count = job_number(job, "count");
    uint64_t size = job_number(job, "size");
    uint64_t index_bytes = count * sizeof(IndexEntry);
    uint64_t bytes = roundup(index_bytes + SKEW_BYTES + count * size, MIB);

    OptionValues workers = job_option(job, "workers");
    uint64_t most_workers = 0;
    for (size_t i = 0; i < workers.n; i++)
        most_workers = MAX(most_workers, workers.items[i]);
    uint64_t passes = 1 + job_number(job, "trials") * workers.n * job_option(job, "cache").n;
    uint64_t usec = MAX(passes, LEAST_PASSES) * (bytes / SLOWEST_BYTES_PER_USEC) + 5 * SEC;
    uint64_t other_write_bytes = index_bytes + 4 * MIB;
    return (Needs){
        .file_bytes = bytes,
        .files = 1,
        .other_memory_bytes = most_workers * (size + LOADER_STACK_BYTES + 2 * LARGEST_ALIGNMENT) +
                              count * sizeof(size_t),
        .passes = 1,
        .other_write_bytes = other_write_bytes,
        .time_usec = MIN(roundup(usec, SEC), MAX_TIME_USEC),
        .write_bytes = bytes + other_write_bytes,
    };
}

static int read_fully(int fd, void *data, uint64_t size, uint64_t offset) {
    ssize_t got = pread(fd, data, size, (off_t)offset);
    if (got < 0)
        return -errno;
    return (uint64_t)got == size ? 0 : -ENODATA;
}

static int read_sample(const DataSet *set, size_t index, char *buffer) {
    IndexEntry entry;
    int r = read_fully(set->fd, &entry, sizeof entry, index * sizeof entry);
    if (r < 0)
        return r;
    if (entry.length != set->size)
        return -EILSEQ;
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
    while (loader->result == 0) {
        size_t at = atomic_fetch_add(&set->next, 1);
        if (at >= set->count || (at > 0 && now_usec() >= set->deadline_usec))
            break;
        uint32_t ticks = now_ticks();
        loader->result = read_sample(set, set->order[at], loader->buffer);
        histogram_add(&loader->latency, now_ticks() - ticks);
    }
    return NULL;
}

static int read_into_cache(const DataSet *set, uint64_t bytes) {
    static char piece[MIB];
    for (uint64_t at = 0; at < bytes; at += sizeof piece) {
        if (runner_time_left(set->bench->runner) == 0)
            return -ETIME;
        int r = read_fully(set->fd, piece, MIN(sizeof piece, bytes - at), at);
        if (r < 0)
            return r;
    }
    return 0;
}

/* Only our own file is evicted. A loader that reads directly keeps its index in memory. */
static int prepare_cache(const DataSet *set, Cache cache) {
    if (cache == CACHE_WARM)
        return read_into_cache(set, set->bench->file_bytes);
    int r = -posix_fadvise(set->fd, 0, 0, POSIX_FADV_DONTNEED);
    if (r < 0 || cache == CACHE_COLD)
        return r;
    return read_into_cache(set, set->count * sizeof(IndexEntry));
}

static int start_loader(Loader *loader, DataSet *set) {
    size_t bytes = roundup(set->size + 2 * set->alignment, LARGEST_ALIGNMENT);
    *loader = (Loader){.set = set, .buffer = aligned_alloc(LARGEST_ALIGNMENT, bytes)};
    if (!loader->buffer)
        return -ENOMEM;
    memset(loader->buffer, 1, bytes);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, LOADER_STACK_BYTES);
    int r = pthread_create(&loader->thread, &attributes, loader_main, loader);
    pthread_attr_destroy(&attributes);
    if (r != 0)
        free(loader->buffer);
    return -r;
}

static int trial(Bench *bench, Point *point, const TrialRequest *request, Sample *ret,
                 Error *error) {
    DataSet *set = bench->state;
    Runner *runner = bench->runner;
    size_t workers = point->aio.queue_depth;
    AUTO_FREE Loader *loaders = must(calloc(workers, sizeof *loaders));
    /* Preparing the cache does not count against the trial's time. */
    uint64_t allowed_usec = less_by(request->deadline_usec, now_usec());
    int r = prepare_cache(set, point->variant);
    if (r == -ETIME)
        return 0;
    random_shuffle(&runner->random, set->order, set->count);
    set->direct = point->variant == CACHE_DIRECT;
    set->next = 0;

    /* The gate holds the loaders back until all have started. */
    pthread_rwlock_wrlock(&set->gate);
    size_t started = 0;
    while (r == 0 && started < workers) {
        r = start_loader(&loaders[started], set);
        started += r == 0;
    }
    uint64_t start_usec = now_usec();
    set->deadline_usec = r < 0 ? 0 : MIN(start_usec + allowed_usec, runner->end_usec);
    pthread_rwlock_unlock(&set->gate);
    for (size_t i = 0; i < started; i++)
        pthread_join(loaders[i].thread, NULL);
    ret->usec = now_usec() - start_usec;

    for (size_t i = 0; i < started; i++) {
        r = MIN(r, loaders[i].result);
        histogram_merge(&ret->latency, &loaders[i].latency);
        free(loaders[i].buffer);
    }
    ret->requests = ret->latency.n;
    ret->bytes = (uint64_t)ret->requests * set->size;
    return r < 0 ? fail(error, r, "cannot read with %zu workers: %s", workers, strerror(-r)) : 0;
}

static int write_index(const DataSet *set, Error *error) {
    IndexEntry entries[4096];
    for (uint64_t first = 0; first < set->count; first += LENGTH(entries)) {
        size_t n = MIN(LENGTH(entries), set->count - first);
        for (size_t i = 0; i < n; i++)
            entries[i] = (IndexEntry){.offset = set->count * sizeof *entries + SKEW_BYTES +
                                                (first + i) * set->size,
                                      .length = set->size};
        int r =
            scratch_write(set->fd, entries, n * sizeof *entries, first * sizeof *entries, error);
        if (r < 0)
            return r;
    }
    if (fdatasync(set->fd) < 0)
        return fail(error, errno, "cannot flush the index: %s", strerror(errno));
    return 0;
}

static int make_data_set(Bench *bench, DataSet *set, Error *error) {
    Scratch scratch;
    int r = bench_open_file(bench, &scratch, error);
    if (r < 0)
        return r;
    set->direct_fd = scratch.fd;
    set->alignment = scratch.alignment;
    set->size = job_number(bench->job, "size");
    set->count = MIN(job_number(bench->job, "count"),
                     (bench->file_bytes - SKEW_BYTES) / (set->size + sizeof(IndexEntry)));
    if (set->count == 0)
        return fail(error, ENOTSUP, "not one sample fits the budgets; raise --time or --max-write");
    set->fd = scratch_reopen(scratch.fd, 0);
    if (set->fd < 0)
        return fail(error, set->fd, "cannot open the scratch file for buffered reads: %s",
                    strerror(-set->fd));
    set->order = calloc(set->count, sizeof *set->order);
    if (!set->order)
        return fail_memory(error);
    for (size_t i = 0; i < set->count; i++)
        set->order[i] = i;
    return write_index(set, error);
}

/* The advice is for the first cache that was asked for. */
static void conclude(Bench *bench, const DataSet *set) {
    const Point *best = bench->points.items;
    build_table(&bench->out, PATH("%ju samples of %s", (uintmax_t)set->count, SIZE_TEXT(set->size)),
                "cache", "workers");
    FOR_EACH(point, bench->points) {
        if (!bench_row(bench, point, cache_names[point->variant],
                       PATH("%u", point->aio.queue_depth), point->aio.queue_depth))
            continue;
        bench_figure(bench, "samples", point, METRIC_REQUESTS);
        bench_figure(bench, "mean time", point, METRIC_MEAN);
        bench_figure(bench, "deviation", point, METRIC_DEVIATION);
        if (point->variant == best->variant &&
            point_figure(point, METRIC_REQUESTS).value > point_figure(best, METRIC_REQUESTS).value)
            best = point;
    }
    const Point *fewest = best;
    FOR_EACH(point, bench->points) {
        Ratio share = points_ratio(best, point);
        bool ties = point_trials(point) >= 2 &&
                    (share.ratio >= TIE || (share.ratio >= NEAR_TIE && share.high >= 1));
        if (point->variant == best->variant && ties &&
            point->aio.queue_depth < fewest->aio.queue_depth)
            fewest = point;
    }
    ADVISE(bench,
           "Use %u worker%s: the fewest that tie with the best for %s reads, at %.0f samples a "
           "second.",
           fewest->aio.queue_depth, PLURAL(fewest->aio.queue_depth), cache_names[fewest->variant],
           point_figure(fewest, METRIC_REQUESTS).value);
}

static int run(Bench *bench, Error *error) {
    CLEANUP(data_set_done)
    DataSet set = {.bench = bench, .fd = -1, .gate = PTHREAD_RWLOCK_INITIALIZER};
    int r = make_data_set(bench, &set, error);
    if (r < 0)
        return r;
    OptionValues caches = job_option(bench->job, "cache");
    OptionValues workers = job_option(bench->job, "workers");
    uint32_t size = (uint32_t)MAX(set.size, MIN_BLOCK_SIZE);
    for (size_t i = 0; i < caches.n * workers.n; i++) {
        /* Each worker has one read in flight, so their number is the depth. */
        Point point = {.direction = DIRECTION_READ,
                       .aio = unmerged_requests(size, (uint32_t)workers.items[i % workers.n]),
                       .variant = (unsigned)caches.items[i / workers.n]};
        if (point.variant == CACHE_WARM &&
            bench->file_bytes > bench->runner->setup.input.host->granted_memory_bytes / 4 * 3)
            TEXT_SET(point.unavailable, "the samples do not fit in memory");
        *LIST_ADD(bench->points) = point;
    }
    bench->state = &set;
    r = bench_measure(bench, (unsigned)job_number(bench->job, "trials"), trial, error);
    if (r == 0)
        conclude(bench, &set);
    return r;
}

const BenchOps samples_bench = {.needs = needs, .run = run, .buffered = true};
