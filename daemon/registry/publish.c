#include "daemon/registry/publish.h"

#include "base/text.h"
#include "daemon/common/log.h"

/* Replies wait this long for the files at most. A few small writes that take longer are stuck. */
#define PATIENCE_USEC (2 * SEC)

/* What all the files are to show at one moment. */
struct Publication {
    ThreadTask task;
    Publisher *publisher;
    char directory[PATH_MAX], metrics_file[PATH_MAX];
    MountListing list;
    HoldsReply held;
    StringList failures;
};

static void publication_free(Publication *publication) {
    if (!publication)
        return;
    MountListing_clear(&publication->list);
    HoldsReply_clear(&publication->held);
    free(publication);
}

static void write_publication(ThreadTask *task) {
    Publication *publication = (Publication *)task;
    const MountList *mounts = &publication->list.mounts;
    if (publication->metrics_file[0])
        write_metrics_file(publication->metrics_file, mounts, &publication->held.hold_times,
                           &publication->failures);
    if (publication->directory[0])
        write_answer_files(publication->directory, mounts, &publication->failures);
}

static void stop_waiting(Publisher *publisher) {
    event_del(publisher->patience);
    if (publisher->behind)
        event_active(publisher->caught_up, 0, 0);
    publisher->behind = false;
}

static void on_patience_over(evutil_socket_t fd, short what, void *userdata) {
    (void)fd, (void)what;
    log_line(LOG_WARNING, "the published files are out of date, since their disk is not answering");
    stop_waiting(userdata);
}

static void on_written(ThreadTask *task) {
    Publication *publication = (Publication *)task;
    Publisher *publisher = publication->publisher;
    FOR_EACH(failure, publication->failures)
        if (!string_list_has(&publisher->failures, *failure))
            log_line(LOG_WARNING, "%s", *failure);
    string_list_clear(&publisher->failures);
    publisher->failures = publication->failures;
    publication_free(publication);

    if (publisher->next)
        thread_add(&publisher->thread, &TAKE(publisher->next)->task);
    else
        stop_waiting(publisher);
}

void publisher_update(Publisher *publisher, MountListing *mounts, HoldsReply *holds,
                      const char *directory, const char *metrics_file) {
    Publication *publication = malloc(sizeof *publication);
    if (!publication) {
        log_line(LOG_WARNING, "cannot publish the answers: out of memory");
        return;
    }
    *publication = (Publication){.task = {.run = write_publication, .done = on_written},
                                 .publisher = publisher,
                                 .list = TAKE_STRUCT(*mounts),
                                 .held = TAKE_STRUCT(*holds)};
    TEXT_SET(publication->directory, directory ?: "");
    TEXT_SET(publication->metrics_file, metrics_file ?: "");

    /* An unchanged publication is written too, in case a file was removed. Nobody waits for it. */
    uint64_t hash = publication->list.generation;
    FOR_EACH(hold, publication->held.hold_times)
        hash += metrics_file ? text_hash(hold->name) * hold->since_at : 0;
    if (hash != publisher->hash && !publisher->behind) {
        publisher->behind = true;
        timer_arm(publisher->patience,
                  less_by(PATIENCE_USEC, thread_busy_usec(&publisher->thread)));
    }
    publisher->hash = hash;
    publication_free(TAKE(publisher->next));
    if (publisher->thread.n_tasks > 0)
        publisher->next = publication;
    else
        thread_add(&publisher->thread, &publication->task);
}

int publisher_start(Publisher *publisher, struct event *caught_up, Error *error) {
    struct event_base *base = event_get_base(caught_up);
    publisher->caught_up = caught_up;
    publisher->patience = must_make_timer(base, on_patience_over, publisher);
    return thread_start(&publisher->thread, base, "publish", error);
}
