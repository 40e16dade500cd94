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
typedef struct Edition {
    ThreadTask task;
    Publisher *publisher;
    char *directory, *metrics_file, *metrics;
    AnswerFileList answers;
    StringList failures;
} Edition;

struct Publisher {
    Thread *thread;
    struct event *caught_up, *patience;
    Edition *writing, *next;
    uint64_t hash; /* Of the latest edition. */
    bool behind;
    StringList failures; /* Of the last edition written. They are not logged again. */
};

static void edition_free(Edition *edition) {
    if (!edition)
        return;
    FOR_EACH(file, edition->answers)
        free(file->text);
    free(edition->answers.items);
    free(edition->directory);
    free(edition->metrics_file);
    free(edition->metrics);
    string_list_clear(&edition->failures);
    free(edition);
}
DEFINE_CLEANUP(Edition *, edition_free)

static int add_answer(Edition *edition, const char *name, const Result *answer) {
    AUTO_JSON json_object *object = schema_encode(&Result_schema, answer);
    const char *json = object ? json_pretty(object) : NULL;
    AnswerFile *file = LIST_APPEND(edition->answers);
    char *text;
    if (!json || !file || asprintf(&text, "%s\n", json) < 0)
        return -ENOMEM;
    *file = (AnswerFile){.text = text};
    TEXT_SET(file->name, name);
    return 0;
}

static int add_answers(Edition *edition, const MountList *list, const char *directory) {
    edition->directory = strdup(directory);
    if (!edition->directory)
        return -ENOMEM;
    FOR_EACH(mount, list->mounts) {
        if (mount->result.run && add_answer(edition, mount->name, &mount->result) < 0)
            return -ENOMEM;
        /* No mount's name has an "@". */
        FOR_EACH(answer, mount->answers)
            if (add_answer(edition, PATH("%s@%s", mount->name, answer->workload.consumer), answer) <
                0)
                return -ENOMEM;
    }
    return 0;
}

static int add_metrics(Edition *edition, const MountList *list, const HoldList *holds,
                       const char *path) {
    size_t size;
    FILE *memory = open_memstream(&edition->metrics, &size);
    if (!memory)
        return -ENOMEM;
    metrics_print(memory, list->mounts.items, list->mounts.n);
    metrics_print_holds(memory, holds);
    bool failed = ferror(memory);
    if (fclose(memory) != 0 || failed || !edition->metrics)
        return -ENOMEM;
    edition->metrics_file = strdup(path);
    return edition->metrics_file ? 0 : -ENOMEM;
}

static uint64_t edition_hash(const Edition *edition) {
    uint64_t hash = edition->metrics ? text_hash(edition->metrics) : 0;
    FOR_EACH(file, edition->answers)
        hash += text_hash(file->name) * text_hash(file->text);
    return hash;
}

static void write_edition(ThreadTask *task) {
    Edition *edition = (Edition *)task;
    if (edition->metrics_file)
        write_metrics_file(edition->metrics_file, edition->metrics, &edition->failures);
    if (edition->directory)
        write_answer_files(edition->directory, &edition->answers, &edition->failures);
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
    CLEANUP(edition_freep) Edition *edition = (Edition *)task;
    Publisher *publisher = edition->publisher;
    FOR_EACH(failure, edition->failures)
        if (!string_list_has(&publisher->failures, *failure))
            log_line(LOG_WARNING, "%s", *failure);
    string_list_clear(&publisher->failures);
    publisher->failures = edition->failures;
    edition->failures = (StringList){0};

    write_next(publisher);
    if (!publisher->writing)
        stop_waiting(publisher);
}

void publisher_update(Publisher *publisher, const MountList *mounts, const HoldList *holds,
                      const char *directory, const char *metrics_file) {
    CLEANUP(edition_freep) Edition *edition = calloc(1, sizeof *edition);
    if (!edition || (directory && add_answers(edition, mounts, directory) < 0) ||
        (metrics_file && add_metrics(edition, mounts, holds, metrics_file) < 0)) {
        log_line(LOG_WARNING, "cannot publish the answers: out of memory");
        return;
    }
    edition->task = (ThreadTask){.run = write_edition, .done = on_written};
    edition->publisher = publisher;

    /* An unchanged edition is written too, in case a file was removed, but nobody waits for it. */
    uint64_t hash = edition_hash(edition);
    if (hash != publisher->hash && !publisher->behind) {
        publisher->behind = true;
        timer_arm(publisher->patience, less_by(PATIENCE_USEC, thread_busy_usec(publisher->thread)));
    }
    publisher->hash = hash;
    edition_free(publisher->next);
    publisher->next = TAKE(edition);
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
