#include "consumers/deepspeed/worker/handles.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "measure/engines/slice.h"

#define STACK_BYTES (256 * KIB)

/* One thread of one handle of one rank. */
typedef struct Mover {
    Handles *handles;
    uint32_t rank, index;
    Direction direction;
    pthread_t thread;
    bool started;
    sem_t go;
    Queue *queue;

    /* Of the last batch. */
    int result;
    uint64_t bytes, first_end_usec, end_usec, blind_usec;
} Mover;

/* What the threads are woken for. */
typedef int Task(Mover *mover);

struct Handles {
    HandlesSpec spec;
    char *buffers; /* Each rank's is laid out as its scratch file is. */
    LIST(Mover) movers;
    uint64_t batches_run;

    /* The batches in hand. With no task, the threads end. */
    Task *task;
    Aio setting;
    const FileBatch *batches;
    uint64_t deadline_usec;
    WarmUp warm_ups[DIRECTION_END];
    atomic_uint working;
    sem_t done;
};

static Slice slice_of(const Mover *mover, uint32_t file) {
    Handles *handles = mover->handles;
    const FileBatch *batch = &handles->batches[mover->direction];
    uint32_t alignment = handles->spec.scratch[mover->rank].alignment;
    uint64_t bytes = round_down(batch->file_bytes / handles->setting.threads, alignment);
    uint64_t file_offset = batch->offset + files_span_bytes(file, batch->file_bytes);
    return (Slice){.direction = mover->direction,
                   .setting = handles->setting,
                   .buffer = handles->buffers + mover->rank * handles->spec.scratch_bytes,
                   .offset = file_offset + mover->index * bytes,
                   .shift_bytes = batch->shift_bytes,
                   .size_bytes = bytes,
                   .bytes = bytes,
                   .deadline_usec = handles->deadline_usec,
                   .warm_up = &handles->warm_ups[mover->direction]};
}

/* All that must not be timed. */
static int prepare(Mover *mover) {
    const Handles *handles = mover->handles;
    if (!mover->queue) {
        int r = libaio_engine.open(handles->spec.scratch[mover->rank].fd,
                                   handles->spec.depths[mover->index], &mover->queue);
        if (r < 0)
            return r;
    }
    if (mover->direction == DIRECTION_READ)
        return 0;
    for (uint32_t file = 0; file < handles->batches[DIRECTION_WRITE].files; file++) {
        Slice slice = slice_of(mover, file);
        char *data = slice.buffer + slice.offset;
        Random seed = {handles->batches_run};
        scratch_renew_data(data, slice.bytes, random_next(&seed) ^ (uintptr_t)data);
    }
    return 0;
}

static int move_files(Mover *mover) {
    const Handles *handles = mover->handles;
    mover->bytes = 0;
    mover->blind_usec = 0;
    for (uint32_t file = 0; file < handles->batches[mover->direction].files; file++) {
        Slice slice = slice_of(mover, file);
        int r = slice_run(&slice, &libaio_engine, mover->queue);
        mover->bytes += slice.completions.bytes;
        mover->blind_usec += slice.blind_usec;
        mover->end_usec = slice.end_usec;
        if (file == 0)
            mover->first_end_usec = slice.end_usec;
        if (r < 0)
            return r;
        if (slice.completions.error)
            return slice.completions.error;
        if (slice.end_usec >= handles->deadline_usec)
            break;
    }
    return 0;
}

static void *mover_main(void *userdata) {
    Mover *mover = userdata;
    Handles *handles = mover->handles;
    for (;;) {
        TEMP_FAILURE_RETRY(sem_wait(&mover->go));
        if (!handles->task)
            break;
        mover->result = handles->task(mover);
        if (atomic_fetch_sub(&handles->working, 1) == 1)
            sem_post(&handles->done);
    }
    if (mover->queue)
        libaio_engine.close(mover->queue);
    return NULL;
}

static int mover_start(Mover *mover) {
    pthread_attr_t small_stack;
    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, STACK_BYTES);
    sem_init(&mover->go, 0, 0);
    int r = -pthread_create(&mover->thread, &small_stack, mover_main, mover);
    pthread_attr_destroy(&small_stack);
    mover->started = r == 0;
    return r;
}

static bool takes_part(const Mover *mover) {
    const Handles *handles = mover->handles;
    const FileBatch *batch = &handles->batches[mover->direction];
    return mover->index < handles->setting.threads && mover->rank < batch->ranks &&
           batch->files > 0;
}

/* Returns when every thread that takes part has done the task, with the first failure. */
static int run_task(Handles *handles, Task *task) {
    unsigned working = 0;
    FOR_EACH(mover, handles->movers) {
        if (!takes_part(mover))
            continue;
        int r = mover->started ? 0 : mover_start(mover);
        if (r < 0)
            return r;
        working++;
    }
    if (working == 0)
        return 0;

    handles->task = task;
    handles->working = working;
    FOR_EACH(mover, handles->movers)
        if (takes_part(mover))
            sem_post(&mover->go);
    TEMP_FAILURE_RETRY(sem_wait(&handles->done));

    FOR_EACH(mover, handles->movers)
        if (takes_part(mover) && mover->result < 0)
            return mover->result;
    return 0;
}

static void sum_up(const Handles *handles, Direction direction, uint64_t start_usec,
                   FileBatch *batch) {
    uint64_t blind_usec = 0;
    FOR_EACH(mover, handles->movers) {
        if (mover->direction != direction || !takes_part(mover))
            continue;
        batch->bytes += mover->bytes;
        batch->cut_short |= mover->bytes < batch->files * slice_of(mover, 0).bytes;
        batch->usec = MAX(batch->usec, less_by(mover->end_usec, start_usec));
        batch->first_file_usec =
            MAX(batch->first_file_usec, less_by(mover->first_end_usec, start_usec));
        blind_usec = MAX(blind_usec, mover->blind_usec);
    }
    /* While a thread is held up in submitting, it sees its completions late. */
    const WarmUp *warm_up = &handles->warm_ups[direction];
    uint64_t warm_usec = less_by(warm_up->at_usec, start_usec);
    if (blind_usec < warm_usec / 2) {
        batch->warm_bytes = warm_up->bytes;
        batch->warm_usec = warm_usec;
    }
}

int handles_run(Handles *handles, Aio setting, FileBatch batches[DIRECTION_END],
                uint64_t deadline_usec, Error *error) {
    handles->setting = setting;
    handles->batches = batches;
    handles->deadline_usec = deadline_usec;
    handles->batches_run++;
    FOR_EACH_DIRECTION(direction) {
        const FileBatch *batch = &batches[direction];
        if (batch->offset + files_span_bytes(batch->files, batch->file_bytes) >
                handles->spec.scratch_bytes ||
            setting.queue_depth > handles->spec.depths[setting.threads - 1])
            return fail(error, ERANGE, "the sweep was not planned for this setting");
        handles->warm_ups[direction] =
            (WarmUp){.window_bytes = aio_window_bytes(setting) * batch->ranks};
    }

    int r = run_task(handles, prepare);
    if (r == -EAGAIN)
        return fail(error, r, "out of aio events or threads; raise fs.aio-max-nr");
    if (r < 0)
        return fail(error, r, "libaio failed: %s", strerror(-r));

    uint64_t start_usec = now_usec();
    r = run_task(handles, move_files);
    FOR_EACH_DIRECTION(direction)
        sum_up(handles, direction, start_usec, &batches[direction]);
    if (r == -ENODATA)
        return fail(error, EIO, "short transfer");
    if (r < 0)
        return fail(error, r, "%s", strerror(-r));
    return 0;
}

static int make_buffer(Mover *mover) {
    const HandlesSpec *spec = &mover->handles->spec;
    Random seed = {spec->seed + mover->rank};
    scratch_make_data(mover->handles->buffers + mover->rank * spec->scratch_bytes,
                      spec->scratch_bytes, random_next(&seed));
    return 0;
}

/* A page lies on the NUMA node of the thread that first touches it. DeepSpeed's launcher binds no
 * rank by default, so each gets its memory wherever the kernel runs it. */
static int make_buffers(Handles *handles) {
    const FileBatch one_each[DIRECTION_END] = {{.ranks = handles->spec.ranks, .files = 1}};
    handles->setting = (Aio){.threads = 1};
    handles->batches = one_each;
    int r = run_task(handles, make_buffer);
    handles->batches = NULL;
    return r;
}

int handles_open(const HandlesSpec *spec, Handles **ret, Error *error) {
    size_t size = spec->scratch_bytes * spec->ranks;
    void *buffers = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (buffers == MAP_FAILED)
        return fail(error, errno, "cannot allocate the ranks' buffers: %s", strerror(errno));

    Handles *handles = must(malloc(sizeof *handles));
    *handles = (Handles){.spec = *spec, .buffers = buffers, .batches_run = spec->seed};
    sem_init(&handles->done, 0, 0);
    for (uint32_t index = 0; index < MAX_THREADS && spec->depths[index]; index++)
        for (uint32_t rank = 0; rank < spec->ranks; rank++)
            FOR_EACH_DIRECTION(d)
                *LIST_ADD(handles->movers) =
                    (Mover){.handles = handles, .rank = rank, .index = index, .direction = d};
    int r = make_buffers(handles);
    if (r < 0) {
        handles_free(handles);
        return fail(error, r, "cannot start a thread: out of memory, or at the limit of tasks");
    }
    *ret = handles;
    return 0;
}

void handles_defragment(Handles *handles) {
    const HandlesSpec *spec = &handles->spec;
    scratch_defragment(handles->buffers, spec->scratch_bytes * spec->ranks, ~spec->seed);
}

void handles_free(Handles *handles) {
    if (!handles)
        return;
    /* Every thread is woken before any is awaited, since each is slow to close its queue. */
    handles->task = NULL;
    FOR_EACH(mover, handles->movers)
        if (mover->started)
            sem_post(&mover->go);
    FOR_EACH(mover, handles->movers)
        if (mover->started)
            pthread_join(mover->thread, NULL);
    munmap(handles->buffers, handles->spec.scratch_bytes * handles->spec.ranks);
    free(handles->movers.items);
    free(handles);
}
