/* Replays a recorded DeepSpeed step (tests/traces) on real files, and prints its seconds.
 * It judges the product, so it shares no code with it.
 *
 * Each rank is a process. Each handle has its own threads, and each thread its own aio context.
 * A thread takes its slice of one file at a time. Each rank prints its own time, or "inf" if the
 * limit ended it. Making the files is not timed. The files are kept for the next run. */
#include <err.h>

#include <fcntl.h>
#include <libaio.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MAX_CALLS = 4096, MAX_HANDLES = 4, MAX_THREADS = 16, MAX_DEPTH = 256, PAGE = 4096 };

/* DeepSpeed makes each thread's slice a multiple of this. */
enum { SLICE_UNIT = 1024 };

typedef struct Call {
    long handle, bytes, address;
    bool waits, writes;
    char file[32];
    int fd;
} Call;

typedef struct Handle {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    const Call *queue[MAX_CALLS];
    long queued, slices_done;
    char *buffer;
} Handle;

typedef struct Thread {
    Handle *handle;
    long index;
    io_context_t context;
} Thread;

static Call calls[MAX_CALLS];
static long n_calls, n_handles, largest_bytes;
static long limit_msec;
static long block, depth, threads, single_submit, overlap_events;

static long number(const char *text, long least, long most) {
    char *end = NULL;
    long value = text ? strtol(text, &end, 10) : 0;
    if (!text || *end || value < least || value > most)
        errx(2, "\"%s\" is not a number from %ld to %ld", text ? text : "", least, most);
    return value;
}

static double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + (double)t.tv_nsec / 1e9;
}

static void read_trace(const char *path) {
    FILE *trace = fopen(path, "re");
    if (!trace)
        err(1, "%s", path);
    char line[256];
    while (n_calls < MAX_CALLS && fgets(line, sizeof line, trace)) {
        Call *call = &calls[n_calls++];
        call->handle = number(strtok(line, " \n"), 0, MAX_HANDLES - 1);
        n_handles = MAX(n_handles, call->handle + 1);
        const char *verb = strtok(NULL, " \n");
        call->waits = !verb || strcmp(verb, "wait") == 0;
        if (call->waits)
            continue;
        call->writes = strcmp(verb, "write") == 0;
        snprintf(call->file, sizeof call->file, "%s", strtok(NULL, " \n"));
        long bytes = number(strtok(NULL, " \n"), 1, LONG_MAX);
        call->address = number(strtok(NULL, " \n"), 0, PAGE - 1);
        /* The trace has one thread. With more, a gradient is cut and other files are padded. */
        long unit = SLICE_UNIT * threads;
        bool is_gradient = strncmp(call->file, "grad", 4) == 0;
        call->bytes = is_gradient ? bytes / unit * unit : roundup(bytes, unit);
        largest_bytes = MAX(largest_bytes, call->bytes);
    }
    fclose(trace);
}

static void move_slice(const Thread *thread, const Call *call) {
    struct iocb blocks[MAX_DEPTH], *batch[MAX_DEPTH];
    struct io_event events[MAX_DEPTH];
    long offset = call->bytes / threads * thread->index;
    long end = offset + call->bytes / threads;
    long pending = 0, missing = end - offset;
    while (offset < end || pending > 0) {
        long n = 0;
        for (; pending + n < depth && offset < end; n++) {
            long size = MIN(block, end - offset);
            char *data = thread->handle->buffer + call->address + offset;
            if (call->writes)
                io_prep_pwrite(&blocks[n], call->fd, data, (size_t)size, offset);
            else
                io_prep_pread(&blocks[n], call->fd, data, (size_t)size, offset);
            batch[n] = &blocks[n];
            offset += size;
        }
        for (long sent = 0; sent < n;) {
            int r = io_submit(thread->context, single_submit ? 1 : n - sent, batch + sent);
            if (r <= 0)
                errx(1, "io_submit: %s", strerror(-r));
            sent += r;
        }
        pending += n;
        int r = io_getevents(thread->context, overlap_events ? 1 : pending, pending, events, NULL);
        if (r < 0)
            errx(1, "io_getevents: %s", strerror(-r));
        pending -= r;
        for (int i = 0; i < r; i++)
            missing -= (long)events[i].res;
    }
    if (missing != 0)
        errx(3, "the device refused a request for %s", call->file);
}

static void *thread_main(void *userdata) {
    const Thread *thread = userdata;
    Handle *handle = thread->handle;
    for (long next = 0;; next++) {
        pthread_mutex_lock(&handle->lock);
        while (next == handle->queued)
            pthread_cond_wait(&handle->changed, &handle->lock);
        const Call *call = handle->queue[next];
        pthread_mutex_unlock(&handle->lock);

        move_slice(thread, call);

        pthread_mutex_lock(&handle->lock);
        handle->slices_done++;
        if (handle->slices_done == handle->queued * threads)
            pthread_cond_broadcast(&handle->changed);
        pthread_mutex_unlock(&handle->lock);
    }
    return NULL;
}

static void start_handle(Handle *handle, Thread *its_threads) {
    size_t size = (size_t)largest_bytes + PAGE;
    handle->buffer = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (handle->buffer == MAP_FAILED)
        err(1, "mmap");
    memset(handle->buffer, 'x', size);
    pthread_mutex_init(&handle->lock, NULL);
    pthread_cond_init(&handle->changed, NULL);
    for (long i = 0; i < threads; i++) {
        pthread_t id;
        its_threads[i] = (Thread){.handle = handle, .index = i};
        if (io_setup((int)depth, &its_threads[i].context) < 0 ||
            pthread_create(&id, NULL, thread_main, &its_threads[i]) != 0)
            errx(1, "cannot start a thread");
    }
}

static void open_file(Call *call, const char *directory, long rank, const char *data) {
    char path[PATH_MAX];
    struct stat status;
    snprintf(path, sizeof path, "%s/%ld-%s", directory, rank, call->file);
    call->fd = open(path, O_RDWR | O_CREAT | O_DIRECT | O_CLOEXEC, 0600);
    if (call->fd < 0 || fstat(call->fd, &status) < 0)
        err(1, "%s", path);
    if (status.st_size >= call->bytes)
        return;
    size_t size = (size_t)roundup(call->bytes, PAGE);
    if (pwrite(call->fd, data, size, 0) != (ssize_t)size || fsync(call->fd) < 0)
        err(1, "%s", path);
}

static void run_rank(const char *directory, long rank, pthread_barrier_t *barrier) {
    static Handle handles[MAX_HANDLES];
    static Thread all_threads[MAX_HANDLES][MAX_THREADS];
    for (long h = 0; h < n_handles; h++)
        start_handle(&handles[h], all_threads[h]);
    for (Call *call = calls; call < calls + n_calls; call++)
        if (!call->waits)
            open_file(call, directory, rank, handles[0].buffer);

    pthread_barrier_wait(barrier);
    struct itimerval limit = {.it_value = {limit_msec / 1000, limit_msec % 1000 * 1000}};
    setitimer(ITIMER_REAL, &limit, NULL);
    double start = now();
    for (const Call *call = calls; call < calls + n_calls; call++) {
        Handle *handle = &handles[call->handle];
        pthread_mutex_lock(&handle->lock);
        if (!call->waits) {
            handle->queue[handle->queued++] = call;
            pthread_cond_broadcast(&handle->changed);
        }
        while (call->waits && handle->slices_done < handle->queued * threads)
            pthread_cond_wait(&handle->changed, &handle->lock);
        pthread_mutex_unlock(&handle->lock);
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    printf("%.4f\n", now() - start);
}

int main(int argc, char **argv) {
    if (argc != 10)
        errx(2, "usage: replay TRACE DIR RANKS BLOCK DEPTH THREADS SINGLE OVERLAP LIMIT_MSEC");
    long ranks = number(argv[3], 1, 64);
    block = number(argv[4], 512, 1 << 30);
    depth = number(argv[5], 1, MAX_DEPTH);
    threads = number(argv[6], 1, MAX_THREADS);
    single_submit = number(argv[7], 0, 1);
    overlap_events = number(argv[8], 0, 1);
    limit_msec = number(argv[9], 1, INT_MAX);
    read_trace(argv[1]);

    pthread_barrierattr_t shared;
    pthread_barrier_t *barrier =
        mmap(NULL, sizeof *barrier, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (barrier == MAP_FAILED)
        err(1, "mmap");
    pthread_barrierattr_init(&shared);
    pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(barrier, &shared, (unsigned)ranks);

    for (long rank = 0; rank < ranks; rank++) {
        pid_t child = fork();
        if (child < 0)
            err(1, "fork");
        if (child == 0) {
            run_rank(argv[2], rank, barrier);
            return 0;
        }
    }
    int status = 0, worst = 0;
    while (wait(&status) > 0) {
        if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
            puts("inf");
        else
            worst = MAX(worst, WIFEXITED(status) ? WEXITSTATUS(status) : 1);
    }
    return worst;
}
