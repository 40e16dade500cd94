#include "daemon/common/thread.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

typedef STAILQ_HEAD(TaskQueue, ThreadTask) TaskQueue;

struct Thread {
    /* Only the loop uses these. */
    pthread_t id;
    bool started;
    struct event *on_finished;
    size_t n_tasks; /* Added, and not yet done. */
    uint64_t busy_since_usec;

    int finished_fd; /* An eventfd, readable when `finished` has gained a task. */
    pthread_cond_t has_work;
    pthread_mutex_t lock; /* Guards the rest. */
    TaskQueue waiting, finished;
    bool stopping;
};

static ThreadTask *pop_task(TaskQueue *queue) {
    ThreadTask *task = STAILQ_FIRST(queue);
    if (task)
        STAILQ_REMOVE_HEAD(queue, link);
    return task;
}

static void *thread_main(void *userdata) {
    Thread *thread = userdata;
    pthread_mutex_lock(&thread->lock);
    while (!thread->stopping) {
        ThreadTask *task = pop_task(&thread->waiting);
        if (!task) {
            pthread_cond_wait(&thread->has_work, &thread->lock);
            continue;
        }
        pthread_mutex_unlock(&thread->lock);
        task->run(task);
        pthread_mutex_lock(&thread->lock);
        STAILQ_INSERT_TAIL(&thread->finished, task, link);
        eventfd_write(thread->finished_fd, 1);
    }
    pthread_mutex_unlock(&thread->lock);
    return NULL;
}

static void collect_finished(Thread *thread) {
    eventfd_t ignored;
    eventfd_read(thread->finished_fd, &ignored);
    for (;;) {
        pthread_mutex_lock(&thread->lock);
        ThreadTask *task = pop_task(&thread->finished);
        pthread_mutex_unlock(&thread->lock);
        if (!task)
            return;
        thread->n_tasks--;
        thread->busy_since_usec = now_usec();
        task->done(task);
    }
}

static void on_finished(evutil_socket_t fd, short what, void *userdata) {
    (void)fd, (void)what;
    collect_finished(userdata);
}

void thread_add(Thread *thread, ThreadTask *task) {
    if (thread->n_tasks == 0)
        thread->busy_since_usec = now_usec();
    thread->n_tasks++;
    pthread_mutex_lock(&thread->lock);
    STAILQ_INSERT_TAIL(&thread->waiting, task, link);
    pthread_cond_signal(&thread->has_work);
    pthread_mutex_unlock(&thread->lock);
}

uint64_t thread_busy_usec(const Thread *thread) {
    return thread->n_tasks > 0 ? now_usec() - thread->busy_since_usec : 0;
}

void thread_drain(Thread *thread) {
    while (thread->n_tasks > 0) {
        poll(&(struct pollfd){.fd = thread->finished_fd, .events = POLLIN}, 1, -1);
        collect_finished(thread);
    }
}

DEFINE_CLEANUP(Thread *, thread_free)

int thread_new(struct event_base *base, const char *name, Thread **ret, Error *error) {
    CLEANUP(thread_freep) Thread *thread = malloc(sizeof *thread);
    if (!thread)
        return fail_memory(error);
    *thread = (Thread){.finished_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                       .has_work = PTHREAD_COND_INITIALIZER,
                       .lock = PTHREAD_MUTEX_INITIALIZER};
    STAILQ_INIT(&thread->waiting);
    STAILQ_INIT(&thread->finished);
    if (thread->finished_fd < 0)
        return fail(error, errno, "cannot start a thread: %s", strerror(errno));
    thread->on_finished =
        event_new(base, thread->finished_fd, EV_READ | EV_PERSIST, on_finished, thread);
    if (!thread->on_finished || event_add(thread->on_finished, NULL) < 0)
        return fail_memory(error);

    int r = pthread_create(&thread->id, NULL, thread_main, thread);
    if (r != 0)
        return fail(error, r, "cannot start a thread: %s", strerror(r));
    thread->started = true;
    pthread_setname_np(thread->id, name);
    *ret = TAKE(thread);
    return 0;
}

void thread_free(Thread *thread) {
    if (!thread)
        return;
    if (thread->started) {
        thread_drain(thread);
        pthread_mutex_lock(&thread->lock);
        thread->stopping = true;
        pthread_cond_signal(&thread->has_work);
        pthread_mutex_unlock(&thread->lock);
        pthread_join(thread->id, NULL);
    }
    if (thread->on_finished)
        event_free(thread->on_finished);
    close_indirect(&thread->finished_fd);
    free(thread);
}
