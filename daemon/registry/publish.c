#include "daemon/registry/publish.h"

#include <stdio.h>

#include "base/files.h"
#include "base/text.h"
#include "daemon/common/log.h"
#include "daemon/common/loop.h"
#include "daemon/common/thread.h"
#include "daemon/registry/published_files.h"
#include "proto/json.h"
#include "render/metrics.h"

/* Replies wait this long for the files at most. A few small writes that take longer are stuck. */
#define PATIENCE_USEC (2 * SEC)

/* The content of all the files at one moment. */
typedef struct Publication {
    ThreadTask task;
    Publisher *publisher;
    char *directory, *metrics_file, *metrics;
    AnswerFileList answers;
    StringList failures;
} Publication;

struct Publisher {
    Thread *thread;
    struct event *caught_up, *patience;
    Publication *writing, *next;
    uint64_t hash; /* Of the latest publication. */
    bool behind;
    StringList failures; /* Of the last publication written. They are not logged again. */
};

static void publication_free(Publication *publication) {
    if (!publication)
        return;
    FOR_EACH(file, publication->answers)
        free(file->text);
    free(publication->answers.items);
    free(publication->directory);
    free(publication->metrics_file);
    free(publication->metrics);
    string_list_clear(&publication->failures);
    free(publication);
}
DEFINE_CLEANUP(Publication *, publication_free)

static int add_answer(Publication *publication, const char *name, const Result *answer) {
    AUTO_JSON json_object *object = schema_encode(&Result_schema, answer);
    const char *json = object ? json_pretty(object) : NULL;
    AnswerFile *file = LIST_APPEND(publication->answers);
    char *text;
    if (!json || !file || asprintf(&text, "%s\n", json) < 0)
        return -ENOMEM;
    *file = (AnswerFile){.text = text};
    TEXT_SET(file->name, name);
    return 0;
}

static int add_answers(Publication *publication, const MountListing *list, const char *directory) {
    publication->directory = strdup(directory);
    if (!publication->directory)
        return -ENOMEM;
    FOR_EACH(mount, list->mounts) {
        if (mount->result.run && add_answer(publication, mount->name, &mount->result) < 0)
            return -ENOMEM;
        /* No mount's name has an "@". */
        FOR_EACH(answer, mount->answers)
            if (add_answer(publication, PATH("%s@%s", mount->name, answer->workload.consumer),
                           answer) < 0)
                return -ENOMEM;
    }
    return 0;
}

static int add_metrics(Publication *publication, const MountListing *list, const HoldList *holds,
                       const char *path) {
    size_t size;
    FILE *memory = open_memstream(&publication->metrics, &size);
    if (!memory)
        return -ENOMEM;
    metrics_print(memory, list->mounts.items, list->mounts.n);
    metrics_print_holds(memory, holds);
    bool failed = ferror(memory);
    if (fclose(memory) != 0 || failed || !publication->metrics)
        return -ENOMEM;
    publication->metrics_file = strdup(path);
    return publication->metrics_file ? 0 : -ENOMEM;
}

static uint64_t publication_hash(const Publication *publication) {
    uint64_t hash = publication->metrics ? text_hash(publication->metrics) : 0;
    FOR_EACH(file, publication->answers)
        hash += text_hash(file->name) * text_hash(file->text);
    return hash;
}

static void write_publication(ThreadTask *task) {
    Publication *publication = (Publication *)task;
    if (publication->metrics_file)
        write_metrics_file(publication->metrics_file, publication->metrics, &publication->failures);
    if (publication->directory)
        write_answer_files(publication->directory, &publication->answers, &publication->failures);
}

static void write_next(Publisher *publisher) {
    publisher->writing = TAKE(publisher->next);
    if (publisher->writing)
        thread_add(publisher->thread, &publisher->writing->task);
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
    CLEANUP(publication_freep) Publication *publication = (Publication *)task;
    Publisher *publisher = publication->publisher;
    FOR_EACH(failure, publication->failures)
        if (!string_list_has(&publisher->failures, *failure))
            log_line(LOG_WARNING, "%s", *failure);
    string_list_clear(&publisher->failures);
    publisher->failures = publication->failures;
    publication->failures = (StringList){0};

    write_next(publisher);
    if (!publisher->writing)
        stop_waiting(publisher);
}

void publisher_update(Publisher *publisher, const MountListing *mounts, const HoldList *holds,
                      const char *directory, const char *metrics_file) {
    CLEANUP(publication_freep) Publication *publication = calloc(1, sizeof *publication);
    if (!publication || (directory && add_answers(publication, mounts, directory) < 0) ||
        (metrics_file && add_metrics(publication, mounts, holds, metrics_file) < 0)) {
        log_line(LOG_WARNING, "cannot publish the answers: out of memory");
        return;
    }
    publication->task = (ThreadTask){.run = write_publication, .done = on_written};
    publication->publisher = publisher;

    /* An unchanged publication is written too, in case a file was removed, but nobody waits for it.
     */
    uint64_t hash = publication_hash(publication);
    if (hash != publisher->hash && !publisher->behind) {
        publisher->behind = true;
        timer_arm(publisher->patience, less_by(PATIENCE_USEC, thread_busy_usec(publisher->thread)));
    }
    publisher->hash = hash;
    publication_free(publisher->next);
    publisher->next = TAKE(publication);
    if (!publisher->writing)
        write_next(publisher);
}

bool publisher_is_behind(const Publisher *publisher) {
    return publisher->behind;
}

DEFINE_CLEANUP(Publisher *, publisher_free)

int publisher_new(struct event_base *base, struct event *caught_up, Publisher **ret, Error *error) {
    CLEANUP(publisher_freep) Publisher *publisher = calloc(1, sizeof *publisher);
    if (!publisher)
        return fail_memory(error);
    publisher->caught_up = caught_up;
    publisher->patience = evtimer_new(base, on_patience_over, publisher);
    if (!publisher->patience)
        return fail_memory(error);
    int r = thread_new(base, "publish", &publisher->thread, error);
    if (r < 0)
        return r;
    *ret = TAKE(publisher);
    return 0;
}

void publisher_free(Publisher *publisher) {
    if (!publisher)
        return;
    thread_free(publisher->thread);
    event_release(publisher->patience);
    string_list_clear(&publisher->failures);
    free(publisher);
}
