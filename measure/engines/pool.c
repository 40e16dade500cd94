#include "measure/engines/pool.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>

#include "base/text.h"
#include "measure/engines/scratch.h"

/* Far below the default, since a job may have hundreds of threads. */
#define STACK_BYTES (256 * KIB)

static const EngineOps *const engines[] = {
    [ENGINE_LIBAIO] = &libaio_engine,
    [ENGINE_IO_URING] = &io_uring_engine,
};

typedef enum ThreadTask { THREAD_PREPARE, THREAD_RUN, THREAD_QUIT } ThreadTask;

typedef struct Client {
    Scratch scratch;
    char *buffer;
} Client;

/* A thread and its queue. */
typedef struct IoThread {
    Pool *pool;
    Client *client;
    size_t index; /* Among its client's threads. */
    pthread_t thread;
    sem_t go;
    Queue *queue;
    bool pinned;
    Slice slice;
    Histogram latency;
    int result;
    uint64_t cpu_usec;
} IoThread;

struct Pool {
    PoolSpec spec;
    const EngineOps *engine;
    LIST(Client) clients;
    /* Each client's first thread, then each one's second, and so on. A trial uses the first
     * `threads.n`, and the first `n_started` have been started. */
    LIST(IoThread) threads;
    size_t n_started;
    uint32_t alignment;
    uint64_t filled_bytes, written_bytes; /* By each client. */
    bool flushed, locked;
    Random random;

    /* The trial in hand. */
    ThreadTask step;
    uint64_t start_usec;
    WarmUp warm_up;
    atomic_size_t working;
    sem_t done;
};

/* Does the part of a trial that must not be timed. */
static int prepare(IoThread *io) {
    const Pool *pool = io->pool;
    Slice *slice = &io->slice;
    if (pool->spec.times_requests) {
        io->latency = (Histogram){0};
        slice->completions.latency = &io->latency;
    }
    if (!io->queue) {
        int r =
            pool->engine->open(io->client->scratch.fd, pool->spec.depths[io->index], &io->queue);
        if (r < 0)
            return r;
    }
    if (pool->flushed && !io->pinned && pool->engine->pin) {
        pool->engine->pin(io->queue, slice->buffer, pool->filled_bytes);
        io->pinned = true;
    }
    char *data = slice->buffer + slice->offset + slice->cursor;
    size_t size = MIN(slice->bytes, slice->size_bytes - slice->cursor);
    if (!pool->flushed)
        scratch_make_data(data, size, random_next(&slice->random));
    else if (slice->direction == DIRECTION_WRITE)
        scratch_renew_data(data, size, random_next(&slice->random));
    return 0;
}

static void *thread_main(void *userdata) {
    IoThread *io = userdata;
    Pool *pool = io->pool;
    for (;;) {
        TEMP_FAILURE_RETRY(sem_wait(&io->go));
        if (pool->step == THREAD_QUIT)
            break;
        uint64_t cpu_before = clock_usec(CLOCK_THREAD_CPUTIME_ID);
        if (pool->step == THREAD_PREPARE)
            io->result = prepare(io);
        else
            io->result = slice_run(&io->slice, pool->engine, io->queue);
        io->cpu_usec = clock_usec(CLOCK_THREAD_CPUTIME_ID) - cpu_before;
        if (atomic_fetch_sub(&pool->working, 1) == 1)
            sem_post(&pool->done);
    }
    if (io->queue)
        pool->engine->close(io->queue);
    return NULL;
}

static int start_threads(Pool *pool) {
    for (; pool->n_started < pool->threads.n; pool->n_started++) {
        IoThread *io = &pool->threads.items[pool->n_started];
        *io = (IoThread){.pool = pool,
                         .client = &pool->clients.items[pool->n_started % pool->clients.n],
                         .index = pool->n_started / pool->clients.n};
        sem_init(&io->go, 0, 0);
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pthread_attr_setstacksize(&attributes, STACK_BYTES);
        int r = pthread_create(&io->thread, &attributes, thread_main, io);
        pthread_attr_destroy(&attributes);
        if (r != 0)
            return -r;
    }
    return 0;
}

/* Has every thread of the trial take the step, and returns the first failure. */
static int take_step(Pool *pool, ThreadTask step) {
    pool->step = step;
    pool->working = pool->threads.n;
    pool->start_usec = now_usec();
    FOR_EACH(io, pool->threads)
        sem_post(&io->go);
    TEMP_FAILURE_RETRY(sem_wait(&pool->done));

    FOR_EACH(io, pool->threads)
        if (io->result < 0)
            return io->result;
    return 0;
}

static void choose_start(Pool *pool, Slice *slice) {
    uint64_t block = slice->setting.block_size;
    bool has_laps = pool->spec.buffer_bytes < pool->spec.file_bytes;
    if (has_laps && pool->flushed && slice->direction == DIRECTION_WRITE) {
        uint64_t lap_bytes = pool->filled_bytes;
        uint64_t count = pool->spec.file_bytes / lap_bytes;
        slice->laps = (Laps){.count = count,
                             .size_bytes = lap_bytes,
                             .current = pool->written_bytes / lap_bytes % count};
        uint64_t done = pool->written_bytes % lap_bytes / slice->setting.threads;
        slice->cursor = round_down(MIN(done, slice->size_bytes - 1), block);
        return;
    }
    /* A transfer that wraps round its slice may start anywhere in it. */
    bool wraps = slice->bytes > slice->size_bytes;
    uint64_t last_start = slice->size_bytes - (wraps ? 1 : slice->bytes);
    slice->cursor = random_below(&pool->random, last_start / block + 1) * block;
}

/* Plans the first thread's slice; the others follow it in the file. During the fill, the slices
 * extend the file. After it they cover the file, and a short trial moves a random part of each. */
static int plan_slice(Pool *pool, const Trial *trial, Pattern pattern, Slice *ret) {
    Aio aio = aio_from_setting(trial->setting);
    uint64_t client_bytes = trial->bytes / pool->clients.n;
    uint64_t covered_bytes = pool->flushed ? pool->filled_bytes : client_bytes;
    Slice slice = {
        .direction = trial->direction,
        .pattern = pattern,
        .setting = aio,
        .offset = pool->flushed ? 0 : pool->filled_bytes,
        .size_bytes = round_down(covered_bytes / aio.threads, pool->alignment),
        .bytes = round_down(client_bytes / aio.threads, pool->alignment),
        .warm_up = &pool->warm_up,
    };
    uint64_t least_bytes = pattern == PATTERN_RANDOM ? aio.block_size : 1;
    if (slice.size_bytes < least_bytes || slice.bytes == 0)
        return -ERANGE;
    if (slice.offset + slice.size_bytes * aio.threads > pool->spec.buffer_bytes ||
        aio.queue_depth > pool->spec.depths[aio.threads - 1])
        return -ERANGE;

    if (pattern == PATTERN_SEQUENTIAL)
        choose_start(pool, &slice);
    *ret = slice;
    return 0;
}

static void assign_slices(Pool *pool, const Slice *first) {
    pool->warm_up = (WarmUp){.window_bytes = aio_window_bytes(first->setting) * pool->clients.n};
    FOR_EACH(io, pool->threads) {
        io->slice = *first;
        io->slice.buffer = io->client->buffer;
        io->slice.offset += io->index * first->size_bytes;
        io->slice.random = (Random){.state = random_next(&pool->random)};
    }
}

Share pool_share(const Pool *pool, uint32_t client) {
    Share share = {0};
    for (size_t i = client; i < pool->threads.n; i += pool->clients.n) {
        const IoThread *io = &pool->threads.items[i];
        share.bytes += io->slice.completions.bytes;
        share.usec = MAX(share.usec, less_by(io->slice.end_usec, pool->start_usec));
        share.busiest_cpu_usec = MAX(share.busiest_cpu_usec, io->cpu_usec);
    }
    return share;
}

void pool_latency(const Pool *pool, Histogram *into) {
    FOR_EACH(io, pool->threads)
        histogram_merge(into, &io->latency);
}

double pool_depth_reached(const Pool *pool) {
    Occupancy sum = {0};
    FOR_EACH(io, pool->threads) {
        sum.request_usec += io->slice.occupancy.request_usec;
        sum.usec += io->slice.occupancy.usec;
    }
    return sum.usec > 0 ? sum.request_usec / sum.usec : 0;
}

static int fail_trial(Trial *trial, int code, const char *message) {
    TEXT_SET(trial->error, message);
    trial->error_code = code;
    return code;
}

static void sum_up(const Pool *pool, Trial *trial) {
    uint64_t blind_usec = 0;
    FOR_EACH(io, pool->threads) {
        const Slice *slice = &io->slice;
        trial->bytes += slice->completions.bytes;
        trial->duration_usec =
            MAX(trial->duration_usec, less_by(slice->end_usec, pool->start_usec));
        blind_usec = MAX(blind_usec, slice->blind_usec);
        int code = slice->completions.error;
        if (code == -ENODATA)
            fail_trial(trial, -EIO, "short transfer");
        else if (code < 0)
            fail_trial(trial, code, strerror(-code));
    }
    /* A thread that the kernel holds up in submission counts its completions late, which would make
     * the rest of the trial look faster than it was. */
    uint64_t warm_usec = less_by(pool->warm_up.at_usec, pool->start_usec);
    bool timely = blind_usec < warm_usec / 10;
    trial->warm_bytes = timely ? pool->warm_up.bytes : 0;
    trial->warm_usec = timely ? warm_usec : 0;
}

static const char *explain_queue_failure(Engine engine, int code) {
    if (engine == ENGINE_LIBAIO && code == -EAGAIN)
        return "out of aio events; raise fs.aio-max-nr";
    if (engine == ENGINE_IO_URING && (code == -EPERM || code == -ENOSYS))
        return "io_uring is forbidden on this host; use --engine libaio";
    if (engine == ENGINE_IO_URING && code == -ENOMEM)
        return "no memory for a ring; raise ulimit -l or use --engine libaio";
    return code == -ENOMEM ? "out of memory for a queue" : strerror(-code);
}

/* On failure, the trial has the reason. */
static int set_up_trial(Pool *pool, Trial *trial, Pattern pattern, uint64_t deadline_usec) {
    Slice first;
    int r = plan_slice(pool, trial, pattern, &first);
    if (r < 0)
        return fail_trial(trial, r, "the transfer is too small for this setting");
    first.deadline_usec = deadline_usec;
    pool->threads.n = pool->clients.n * first.setting.threads;

    /* pthread_create() gives EAGAIN for both causes. */
    r = start_threads(pool);
    if (r < 0)
        return fail_trial(trial, r,
                          "cannot start a thread: out of memory, or at the limit of tasks");
    assign_slices(pool, &first);
    r = take_step(pool, THREAD_PREPARE);
    if (r < 0)
        return fail_trial(trial, r, explain_queue_failure(pool->spec.engine, r));
    return 0;
}

int pool_run(Pool *pool, Trial *trial, Pattern pattern, uint64_t deadline_usec, Error *error) {
    uint64_t asked_bytes = trial->bytes;
    int r = set_up_trial(pool, trial, pattern, deadline_usec);
    trial->bytes = 0;
    trial->start_usec = now_usec();
    if (r < 0) {
        pool->threads.n = 0;
        return 0;
    }

    r = take_step(pool, THREAD_RUN);
    if (r < 0)
        return fail(error, r, "%s failed: %s", engine_names[pool->spec.engine], strerror(-r));
    sum_up(pool, trial);
    if (trial->direction == DIRECTION_WRITE)
        pool->written_bytes += trial->bytes / pool->clients.n;
    if (!pool->flushed && trial->bytes == asked_bytes)
        pool->filled_bytes += trial->bytes / pool->clients.n;
    return 0;
}

int pool_flush(Pool *pool, Error *error) {
    pool->flushed = true;
    pool->locked = true;
    FOR_EACH(client, pool->clients) {
        if (fdatasync(client->scratch.fd) < 0)
            return fail(error, errno, "cannot flush the scratch file: %s", strerror(errno));
        /* Not mlock(), which ASan turns into a no-op. */
        pool->locked &= mlock2(client->buffer, pool->filled_bytes, 0) == 0;
    }
    return 0;
}

void pool_defragment(Pool *pool) {
    FOR_EACH(client, pool->clients)
        scratch_defragment(client->buffer, pool->filled_bytes, random_next(&pool->random));
    for (size_t i = 0; i < pool->n_started; i++)
        pool->threads.items[i].pinned = false;
}

char *pool_buffer(const Pool *pool, uint32_t client) {
    return pool->clients.items[client].buffer;
}

bool pool_is_locked(const Pool *pool) {
    return pool->locked;
}

const PoolSpec *pool_spec(const Pool *pool) {
    return &pool->spec;
}

uint32_t pool_alignment(const Pool *pool) {
    return pool->alignment;
}

int pool_open(const PoolSpec *spec, Pool **ret, Error *error) {
    CLEANUP(pool_freep) Pool *pool = must(calloc(1, sizeof *pool));
    pool->spec = *spec;
    if (spec->buffer_bytes == 0 || spec->buffer_bytes > spec->file_bytes)
        pool->spec.buffer_bytes = spec->file_bytes;
    pool->engine = engines[spec->engine];
    pool->random = (Random){.state = spec->seed};
    sem_init(&pool->done, 0, 0);

    uint32_t n_clients = spec->n_directories * spec->ranks;
    size_t most_threads = MAX_THREADS;
    while (most_threads > 1 && spec->depths[most_threads - 1] == 0)
        most_threads--;
    pool->threads.items = must(calloc(n_clients * most_threads, sizeof(IoThread)));

    for (uint32_t i = 0; i < n_clients; i++) {
        Scratch scratch;
        int r =
            scratch_open(spec->directory_fds[i / spec->ranks], spec->file_bytes, &scratch, error);
        if (r < 0)
            return r;
        Client *client = LIST_ADD(pool->clients);
        client->scratch = scratch;
        pool->alignment = MAX(pool->alignment, scratch.alignment);
        void *buffer = mmap(NULL, pool->spec.buffer_bytes, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (buffer == MAP_FAILED)
            return fail(error, errno,
                        "cannot allocate a transfer buffer: %s; try a smaller --io-size",
                        strerror(errno));
        /* Huge pages change how requests split. Like the consumers, this leaves them to the host.
         */
        client->buffer = buffer;
    }
    *ret = TAKE(pool);
    return 0;
}

void pool_free(Pool *pool) {
    if (!pool)
        return;
    /* Closing a libaio queue takes tens of milliseconds, so all the threads do it at once. */
    pool->step = THREAD_QUIT;
    pool->threads.n = pool->n_started;
    FOR_EACH(io, pool->threads)
        sem_post(&io->go);
    FOR_EACH(io, pool->threads)
        pthread_join(io->thread, NULL);
    FOR_EACH(client, pool->clients) {
        if (client->buffer)
            munmap(client->buffer, pool->spec.buffer_bytes);
        close(client->scratch.fd);
    }
    free(pool->threads.items);
    free(pool->clients.items);
    free(pool);
}
