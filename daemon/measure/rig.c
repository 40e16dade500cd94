#include "daemon/measure/rig.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>

#include "base/text.h"
#include "daemon/measure/scratch.h"

#define STACK_BYTES (256 * KIB)

typedef enum Step { STEP_PREPARE, STEP_RUN, STEP_QUIT } Step;
typedef struct Client Client;

/* A thread and its queue. */
typedef struct Lane {
    Rig *rig;
    Client *client;
    pthread_t thread;
    sem_t go;
    uint32_t depth;
    Queue *queue;
    bool pinned;
    Stream stream;
    Histogram latency;
    int result;
    uint64_t cpu_usec;
} Lane;

struct Client {
    Scratch scratch;
    char *buffer;
    Lane *lanes[MAX_THREADS];
};

struct Rig {
    RigSpec spec;
    const EngineOps *engine;
    Client *clients;
    uint32_t n_clients, alignment;
    uint64_t filled_bytes;
    bool flushed, locked;
    Random random;

    /* The trial in hand. */
    Step step;
    uint32_t threads;
    uint64_t start_usec;
    WarmUp warm_up;
    atomic_uint working;
    sem_t done;
};

/* All that must not be timed. */
static int prepare(Lane *lane) {
    const Rig *rig = lane->rig;
    Stream *stream = &lane->stream;
    if (rig->spec.times_requests)
        stream->harvest.latency = memset(&lane->latency, 0, sizeof lane->latency);
    if (!lane->queue) {
        int r = rig->engine->open(lane->client->scratch.fd, lane->depth, &lane->queue);
        if (r < 0)
            return r;
    }
    if (rig->flushed && !lane->pinned && rig->engine->pin) {
        rig->engine->pin(lane->queue, stream->buffer, rig->filled_bytes);
        lane->pinned = true;
    }
    char *data = stream->buffer + stream->slice_offset + stream->cursor;
    size_t size = MIN(stream->bytes, stream->slice_bytes - stream->cursor);
    if (!rig->flushed)
        scratch_make_data(data, size, random_next(&stream->random));
    else if (stream->direction == DIRECTION_WRITE)
        scratch_renew_data(data, size, random_next(&stream->random));
    return 0;
}

static void wait_for(sem_t *semaphore) {
    while (sem_wait(semaphore) < 0)
        continue;
}

static void *lane_main(void *userdata) {
    Lane *lane = userdata;
    Rig *rig = lane->rig;
    for (wait_for(&lane->go); rig->step != STEP_QUIT; wait_for(&lane->go)) {
        uint64_t cpu_before = clock_usec(CLOCK_THREAD_CPUTIME_ID);
        lane->result = rig->step == STEP_PREPARE
                           ? prepare(lane)
                           : stream_run(&lane->stream, rig->engine, lane->queue);
        lane->cpu_usec = clock_usec(CLOCK_THREAD_CPUTIME_ID) - cpu_before;
        if (atomic_fetch_sub(&rig->working, 1) == 1)
            sem_post(&rig->done);
    }
    if (lane->queue)
        rig->engine->close(lane->queue);
    return NULL;
}

static int start_lane(Rig *rig, Client *client, uint32_t index) {
    AUTO_FREE Lane *lane = calloc(1, sizeof *lane);
    if (!lane)
        return -ENOMEM;
    *lane = (Lane){.rig = rig, .client = client, .depth = rig->spec.depths[index]};
    sem_init(&lane->go, 0, 0);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int r = pthread_create(&lane->thread, &attributes, lane_main, lane);
    pthread_attr_destroy(&attributes);
    if (r == 0)
        client->lanes[index] = TAKE(lane);
    return -r;
}

/* Has every lane of the trial take the step, and returns the first failure. */
static int take_step(Rig *rig, Step step) {
    rig->step = step;
    rig->working = rig->n_clients * rig->threads;
    rig->start_usec = now_usec();
    for (uint32_t t = 0; t < rig->threads; t++)
        for (uint32_t c = 0; c < rig->n_clients; c++)
            sem_post(&rig->clients[c].lanes[t]->go);
    wait_for(&rig->done);

    for (uint32_t t = 0; t < rig->threads; t++)
        for (uint32_t c = 0; c < rig->n_clients; c++)
            if (rig->clients[c].lanes[t]->result < 0)
                return rig->clients[c].lanes[t]->result;
    return 0;
}

/* Gives each lane its slice. A short trial covers a random part of the slices of a whole transfer.
 */
static int assign_streams(Rig *rig, const Trial *trial, Pattern pattern, uint64_t deadline_usec) {
    uint64_t bytes = trial->bytes / rig->n_clients, base = rig->flushed ? 0 : rig->filled_bytes;
    uint64_t slice =
        round_down((rig->flushed ? rig->filled_bytes : bytes) / rig->threads, rig->alignment);
    uint64_t share = round_down(bytes / rig->threads, rig->alignment),
             block = trial->aio.block_size;
    if (slice == 0 || share == 0 || base + slice * rig->threads > rig->spec.file_bytes ||
        trial->aio.queue_depth > rig->spec.depths[rig->threads - 1] ||
        (pattern == PATTERN_RANDOM && slice < block))
        return -ERANGE;
    /* One that goes round its slice may start anywhere in it. */
    uint64_t slack = share > slice ? slice - 1 : slice - share;
    uint64_t cursor =
        pattern == PATTERN_RANDOM ? 0 : random_below(&rig->random, slack / block + 1) * block;

    rig->warm_up = (WarmUp){.window_bytes = setting_window_bytes(trial->aio) * rig->n_clients};
    for (Client *client = rig->clients; client < rig->clients + rig->n_clients; client++) {
        for (uint32_t t = 0; t < rig->threads; t++) {
            int r = client->lanes[t] ? 0 : start_lane(rig, client, t);
            if (r < 0)
                return r;
            client->lanes[t]->stream = (Stream){
                .direction = trial->direction,
                .pattern = pattern,
                .setting = trial->aio,
                .buffer = client->buffer,
                .slice_offset = base + t * slice,
                .slice_bytes = slice,
                .cursor = cursor,
                .bytes = share,
                .deadline_usec = deadline_usec,
                .warm_up = &rig->warm_up,
                .random = {random_next(&rig->random)},
            };
        }
    }
    return 0;
}

Share rig_share(const Rig *rig, uint32_t client) {
    Share share = {0};
    for (uint32_t t = 0; t < rig->threads; t++) {
        const Lane *lane = rig->clients[client].lanes[t];
        share.bytes += lane->stream.harvest.bytes;
        share.usec = MAX(share.usec, less_by(lane->stream.end_usec, rig->start_usec));
        share.busiest_cpu_usec = MAX(share.busiest_cpu_usec, lane->cpu_usec);
    }
    return share;
}

void rig_latency(const Rig *rig, Histogram *into) {
    for (uint32_t c = 0; c < rig->n_clients; c++)
        for (uint32_t t = 0; t < rig->threads; t++)
            histogram_merge(into, &rig->clients[c].lanes[t]->latency);
}

static void sum_up(const Rig *rig, Trial *trial) {
    uint64_t blind_usec = 0;
    for (uint32_t c = 0; c < rig->n_clients; c++) {
        Share share = rig_share(rig, c);
        trial->bytes += share.bytes;
        trial->duration_usec = MAX(trial->duration_usec, share.usec);
        for (uint32_t t = 0; t < rig->threads; t++) {
            const Stream *stream = &rig->clients[c].lanes[t]->stream;
            int code = stream->harvest.error;
            blind_usec = MAX(blind_usec, stream->blind_usec);
            if (code < 0)
                TEXT_SET(trial->error, code == -ENODATA ? "short transfer" : strerror(-code));
        }
    }
    /* A thread that the kernel holds up in submission counts its completions late, which would make
     * the rest of the trial look faster than it was. */
    uint64_t warm_usec = less_by(rig->warm_up.at_usec, rig->start_usec);
    bool timely = blind_usec < warm_usec / 10;
    trial->warm_bytes = timely ? rig->warm_up.bytes : 0;
    trial->warm_usec = timely ? warm_usec : 0;
}

static const char *explain_setup(const Rig *rig, int code) {
    if (rig->spec.engine == ENGINE_LIBAIO && code == -EAGAIN)
        return "out of aio events or threads; raise fs.aio-max-nr";
    if (rig->spec.engine == ENGINE_IO_URING && (code == -EPERM || code == -ENOSYS))
        return "io_uring is forbidden on this host; use --engine libaio";
    if (rig->spec.engine == ENGINE_IO_URING && code == -ENOMEM)
        return "no room for a ring; raise ulimit -l or use --engine libaio";
    return code == -ERANGE ? "the transfer is too small for this setting" : strerror(-code);
}

int rig_run(Rig *rig, Trial *trial, Pattern pattern, uint64_t deadline_usec, Error *error) {
    uint64_t asked_bytes = trial->bytes;
    rig->threads = trial->aio.threads;
    int r = assign_streams(rig, trial, pattern, deadline_usec);
    if (r == 0)
        r = take_step(rig, STEP_PREPARE);
    trial->bytes = 0;
    trial->start_usec = now_usec();
    if (r < 0) {
        rig->threads = 0;
        TEXT_SET(trial->error, explain_setup(rig, r));
        return 0;
    }

    r = take_step(rig, STEP_RUN);
    if (r < 0)
        return fail(error, r, "%s failed: %s", engine_names[rig->spec.engine], strerror(-r));
    sum_up(rig, trial);
    if (!rig->flushed && trial->bytes == asked_bytes)
        rig->filled_bytes += trial->bytes / rig->n_clients;
    return 0;
}

int rig_flush(Rig *rig, Error *error) {
    rig->flushed = rig->locked = true;
    for (Client *client = rig->clients; client < rig->clients + rig->n_clients; client++) {
        if (fdatasync(client->scratch.fd) < 0)
            return fail(error, errno, "cannot flush the scratch file: %s", strerror(errno));
        /* Not mlock(), which ASan turns into a no-op. */
        rig->locked &= mlock2(client->buffer, rig->filled_bytes, 0) == 0;
    }
    return 0;
}

bool rig_is_locked(const Rig *rig) {
    return rig->locked;
}

uint32_t rig_alignment(const Rig *rig) {
    return rig->alignment;
}

int rig_open(const RigSpec *spec, Rig **ret, Error *error) {
    CLEANUP(rig_freep) Rig *rig = calloc(1, sizeof *rig);
    uint32_t n_clients = spec->n_directories * spec->ranks;
    if (!rig || !(rig->clients = calloc(n_clients, sizeof(Client))))
        return fail_memory(error);
    rig->spec = *spec;
    rig->engine = engine_ops(spec->engine);
    rig->random = (Random){spec->seed};
    sem_init(&rig->done, 0, 0);

    while (rig->n_clients < n_clients) {
        Client *client = &rig->clients[rig->n_clients];
        int r = scratch_open(spec->directory_fds[rig->n_clients / spec->ranks], spec->file_bytes,
                             &client->scratch, error);
        if (r < 0)
            return r;
        rig->n_clients++;
        rig->alignment = MAX(rig->alignment, client->scratch.alignment);
        void *buffer = mmap(NULL, spec->file_bytes, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (buffer == MAP_FAILED)
            return fail(error, errno,
                        "cannot allocate a transfer buffer: %s; try a smaller --io-size",
                        strerror(errno));
        client->buffer = buffer;
        /* Huge pages change how requests split, and DeepSpeed's buffers have none. */
        madvise(buffer, spec->file_bytes, MADV_NOHUGEPAGE);
    }
    *ret = TAKE(rig);
    return 0;
}

void rig_free(Rig *rig) {
    if (!rig)
        return;
    /* Closing a libaio queue takes tens of milliseconds, so all the lanes do it at once. */
    rig->step = STEP_QUIT;
    for (uint32_t c = 0; c < rig->n_clients; c++)
        for (uint32_t t = 0; t < MAX_THREADS && rig->clients[c].lanes[t]; t++)
            sem_post(&rig->clients[c].lanes[t]->go);
    for (uint32_t c = 0; c < rig->n_clients; c++) {
        Client *client = &rig->clients[c];
        for (uint32_t t = 0; t < MAX_THREADS && client->lanes[t]; t++) {
            pthread_join(client->lanes[t]->thread, NULL);
            free(client->lanes[t]);
        }
        if (client->buffer)
            munmap(client->buffer, rig->spec.file_bytes);
        close(client->scratch.fd);
    }
    free(rig->clients);
    free(rig);
}
