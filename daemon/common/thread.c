#include "daemon/common/thread.h"

#include <poll.h>
#include <sys/eventfd.h>

static ThreadTask *pop_task(TaskQueue *queue) {
    ThreadTask *task = STAILQ_FIRST(queue);
    if (task)
        STAILQ_REMOVE_HEAD(queue, link);
    return task;
}

static void *thread_main(void *userdata) {
    Thread *thread = userdata;
    pthread_mutex_lock(&thread->lock);
    for (;;) {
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

int thread_start(Thread *thread, struct event_base *base, const char *name, Error *error) {
    *thread = (Thread){.finished_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                       .has_work = PTHREAD_COND_INITIALIZER,
                       .lock = PTHREAD_MUTEX_INITIALIZER};
    STAILQ_INIT(&thread->waiting);
    STAILQ_INIT(&thread->finished);
    pthread_t id = 0;
    int r = thread->finished_fd < 0 ? errno : pthread_create(&id, NULL, thread_main, thread);
    if (r != 0)
        return fail(error, r, "cannot start a thread: %s", strerror(r));
    pthread_setname_np(id, name);
    must_watch(base, thread->finished_fd, EV_READ, on_finished, thread);
    return 0;
}
