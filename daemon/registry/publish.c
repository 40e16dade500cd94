#include "daemon/registry/publish.h"

#include <libgen.h>
#include <sys/stat.h>

#include "base/files.h"
#include "daemon/common/log.h"
#include "proto/json.h"
#include "render/metrics.h"

/* The names of the answers that the daemon has written in a directory, one to a line. It lies
 * beside them, so that both go at a reboot, and so that publishing needs no database. */
#define INDEX_NAME ".aiotune-published"

/* Far more than the metrics of as many mounts as may be registered by default. */
#define MAX_FILE_BYTES (64 * MIB)

static void note_failure(StringList *failures, const char *path, int code) {
    const char *cause = strerror(-code);
    if (code == -EEXIST)
        cause = "a file that aiotuned did not write is there, and was left as it is; move it away";
    string_list_add(failures, PATH("cannot publish %s: %s", path, cause));
}

/* -EEXIST for what the daemon cannot have written, such as a link, a device or a huge file. */
static int read_existing(const char *path, char **ret) {
    struct stat status;
    if (lstat(path, &status) < 0)
        return -errno;
    if (!S_ISREG(status.st_mode) || (uint64_t)status.st_size > MAX_FILE_BYTES)
        return -EEXIST;
    return file_read(path, MAX_FILE_BYTES, ret, NULL);
}

/* -ENOENT if there is no file, and -EEXIST if it holds something else than an answer. */
static int check_is_answer(const char *path) {
    AUTO_FREE char *text = NULL;
    int r = read_existing(path, &text);
    if (r < 0)
        return r;
    SCOPED(Result) answer = {0};
    r = schema_from_text(&Result_schema, text, IGNORE_UNKNOWN, &answer, &(Error){0});
    return r < 0 && r != -ENOMEM ? -EEXIST : r;
}

static int read_index(const char *path, StringList *names) {
    AUTO_FREE char *text = NULL;
    int r = read_existing(path, &text);
    if (r < 0)
        return r == -ENOENT ? 0 : r;
    for (char *rest = text; rest && r == 0;) {
        const char *name = strsep(&rest, "\n");
        if (name[0] && !strchr(name, '/'))
            r = string_list_add(names, name);
    }
    return r;
}

static int write_index(const char *path, const StringList *names) {
    if (names->n == 0)
        return unlink(path) < 0 && errno != ENOENT ? -errno : 0;
    size_t size = 1;
    FOR_EACH(name, *names)
        size += strlen(*name) + 1;
    AUTO_FREE char *text = calloc(1, size);
    if (!text)
        return -ENOMEM;
    FOR_EACH(name, *names)
        text_append(text, size, "%s\n", *name);
    return file_replace(path, text, 0644);
}

/* One pass over a directory of answers. */
typedef struct Pass {
    const char *directory, *index;
    StringList listed; /* What the index holds. */
    StringList kept;   /* The names that are still ours. */
    StringList *failures;
} Pass;

static void pass_done(Pass *pass) {
    string_list_clear(&pass->listed);
    string_list_clear(&pass->kept);
}

/* A name enters the index before its file is written, so that no crash leaves a file unlisted. */
static int claim(Pass *pass, const char *name, const char *path) {
    int r = check_is_answer(path);
    if (string_list_has(&pass->listed, name))
        return r == -ENOENT ? 0 : r;
    if (r != -ENOENT)
        return r ?: -EEXIST;
    r = string_list_add(&pass->listed, name);
    return r < 0 ? r : write_index(pass->index, &pass->listed);
}

static int write_json(const char *path, const Result *answer) {
    AUTO_JSON json_object *object = schema_encode(&Result_schema, answer);
    const char *json = object ? json_pretty(object) : NULL;
    char *text;
    if (!json || asprintf(&text, "%s\n", json) < 0)
        return -ENOMEM;
    int r = file_replace(path, text, 0644);
    free(text);
    return r;
}

static int write_answer(Pass *pass, const char *name, const Result *answer) {
    const char *path = PATH("%s/%s.json", pass->directory, name);
    int r = claim(pass, name, path);
    if (r >= 0)
        r = write_json(path, answer);
    if (r < 0)
        note_failure(pass->failures, path, r);
    return string_list_has(&pass->listed, name) ? string_list_add(&pass->kept, name) : 0;
}

static int write_mount(Pass *pass, const Mount *mount) {
    int r = mount->result.run ? write_answer(pass, mount->name, &mount->result) : 0;
    /* No mount's name has an "@". */
    FOR_EACH(answer, mount->answers)
        if (r == 0)
            r = write_answer(pass, PATH("%s@%s", mount->name, answer->workload.consumer), answer);
    return r;
}

/* If someone has since put another file in its place, that stays. */
static int remove_answer(Pass *pass, const char *name) {
    const char *path = PATH("%s/%s.json", pass->directory, name);
    int r = check_is_answer(path);
    if (r == 0 && unlink(path) < 0)
        r = -errno;
    if (r == 0 || r == -ENOENT || r == -EEXIST)
        return 0;
    note_failure(pass->failures, path, r);
    return string_list_add(&pass->kept, name);
}

/* Writes the mounts' answers, and removes the others that were written there before. */
static void write_answer_files(const char *directory, const MountList *mounts,
                               StringList *failures) {
    CLEANUP(pass_done)
    Pass pass = {
        .directory = directory, .index = PATH("%s/" INDEX_NAME, directory), .failures = failures};
    int r = directory_make(directory, 0755);
    if (r == 0)
        r = read_index(pass.index, &pass.listed);
    FOR_EACH(mount, *mounts)
        if (r == 0)
            r = write_mount(&pass, mount);
    FOR_EACH(name, pass.listed)
        if (r == 0 && !string_list_has(&pass.kept, *name))
            r = remove_answer(&pass, *name);
    if (r == 0 && pass.kept.n < pass.listed.n)
        r = write_index(pass.index, &pass.kept);
    if (r < 0)
        note_failure(failures, pass.index, r);
}

/* The daemon's own file is known by its metrics' names. With no mounts it is empty. */
static bool holds_only_our_metrics(char *text) {
    for (char *rest = text; rest;) {
        const char *line = strsep(&rest, "\n");
        if (line[0] && !starts_with(line, "aiotune_") && !starts_with(line, "# HELP aiotune_") &&
            !starts_with(line, "# TYPE aiotune_"))
            return false;
    }
    return true;
}

static int write_metrics(const char *path, const MountList *mounts, const HoldList *holds) {
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *memory = open_memstream(&text, &size);
    if (!memory)
        return -ENOMEM;
    metrics_print(memory, mounts->items, mounts->n);
    metrics_print_holds(memory, holds);
    bool failed = ferror(memory);
    if (fclose(memory) != 0 || failed || !text)
        return -ENOMEM;
    return file_replace(path, text, 0644);
}

static void write_metrics_file(const char *path, const MountList *mounts, const HoldList *holds,
                               StringList *failures) {
    AUTO_FREE char *old = NULL;
    int r = read_existing(path, &old);
    if (r == -ENOENT)
        r = directory_make(dirname((char *)PATH("%s", path)), 0755);
    if (old && !holds_only_our_metrics(old))
        r = -EEXIST;
    if (r == 0)
        r = write_metrics(path, mounts, holds);
    if (r < 0)
        note_failure(failures, path, r);
}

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
