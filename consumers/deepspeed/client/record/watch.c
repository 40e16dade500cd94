#include "consumers/deepspeed/client/record/watch.h"

#include <dirent.h>
#include <search.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/units.h"
#include "consumers/deepspeed/client/model/model.h"
#include "consumers/deepspeed/client/record/leftovers.h"

/* Of all ranks. That is hundreds of steps of the largest models. */
enum { MOST_TRANSFERS = 1 << 23 };

/* The folders are nvme_path/zero_stage_3/{optimizer,TYPEparams}/rankN. */
typedef enum Level { LEVEL_TOP, LEVEL_STAGE, LEVEL_KIND, LEVEL_RANK } Level;

static const char *const level_patterns[] = {[LEVEL_STAGE] = "zero_stage_3",
                                             [LEVEL_KIND] = "@(optimizer|*params)",
                                             [LEVEL_RANK] = "rank+([0-9])"};

typedef struct Folder {
    int descriptor;
    char *path;
    Level level;
    bool holds_parameters;
    RankLog *log; /* For a rank's folder. */
    void *files;  /* A tree, by name, of files that the log owns. */
} Folder;

struct Watch {
    int fd;
    uint64_t started_usec; /* Since 1970, if the job starts after the watch. */
    LIST(Folder *) folders;
    RankLogs logs;
    uint64_t events, transfers;
};

static void keep_file(void *file) {
    (void)file;
}

void watch_free(Watch *watch) {
    if (!watch)
        return;
    close(watch->fd);
    FOR_EACH(folder, watch->folders) {
        tdestroy((*folder)->files, keep_file);
        free((*folder)->path);
        free(*folder);
    }
    FOR_EACH(log, watch->logs) {
        FOR_EACH(file, (*log)->files) {
            close_indirect(&(*file)->probe_fd);
            free((*file)->name);
            free(*file);
        }
        free((*log)->files.items);
        free((*log)->transfers.items);
        free(*log);
    }
    free(watch->folders.items);
    free(watch->logs.items);
    free(watch);
}

int watch_fd(const Watch *watch) {
    return watch->fd;
}

const RankLogs *watch_logs(const Watch *watch) {
    return &watch->logs;
}

static RankLog *log_of(Watch *watch, uint32_t rank) {
    FOR_EACH(log, watch->logs)
        if ((*log)->rank == rank)
            return *log;
    RankLog *log = must(calloc(1, sizeof *log));
    *log = (RankLog){.rank = rank, .started_usec = watch->started_usec};
    *LIST_ADD(watch->logs) = log;
    return log;
}

static int compare_files(const void *a, const void *b) {
    return strcmp(((const SwapFile *)a)->name, ((const SwapFile *)b)->name);
}

static bool is_swap_file(const char *name) {
    return name_matches(name, "*.tensor.swp");
}

static SwapFile *file_of(Folder *folder, const char *name) {
    SwapFile **known = tfind(&(SwapFile){.name = (char *)name}, &folder->files, compare_files);
    if (known)
        return *known;
    Content of_optimizer = strstr(name, "_gradient_") ? CONTENT_GRADIENTS : CONTENT_STATE;
    SwapFile *file = must(malloc(sizeof *file));
    *file = (SwapFile){.name = must(strdup(name)),
                       .content = folder->holds_parameters ? CONTENT_PARAMETERS : of_optimizer,
                       .probe_fd = -1};
    *LIST_ADD(folder->log->files) = file;
    must(tsearch(file, &folder->files, compare_files));
    return file;
}

static int add_folder(Watch *watch, Folder wanted, bool is_new, Error *error);

static int add_subfolder(Watch *watch, const Folder *parent, const char *name, bool is_new,
                         Error *error) {
    if (parent->level == LEVEL_RANK || !name_matches(name, level_patterns[parent->level + 1]))
        return 0;
    Folder wanted = {.path = (char *)PATH("%s/%s", parent->path, name),
                     .level = parent->level + 1,
                     .holds_parameters = parent->holds_parameters || strstr(name, "params")};
    return add_folder(watch, wanted, is_new, error);
}

/* The parameters' folder tells when the run began, which the optimizer's files are held against. */
static int optimizer_last(const struct dirent **a, const struct dirent **b) {
    return COMPARE(streq((*a)->d_name, "optimizer"), streq((*b)->d_name, "optimizer"));
}

static int scan(Watch *watch, Folder *folder, bool is_new, Error *error) {
    struct dirent **entries = NULL;
    int n = scandir(folder->path, &entries, NULL, optimizer_last);
    int r = 0;
    for (int i = 0; i < n; i++) {
        const char *name = entries[i]->d_name;
        if (folder->log && is_swap_file(name) && file_of(folder, name)->content == CONTENT_STATE)
            leftover_find(folder->log, file_of(folder, name), PATH("%s/%s", folder->path, name));
        else if (r == 0)
            r = add_subfolder(watch, folder, name, is_new, error);
        free(entries[i]);
    }
    free(entries);
    return r;
}

/* Each run makes the parameters' folder anew, so what was logged before is of another run. */
static void begin_run(RankLog *log, const Folder *folder, bool is_new) {
    log->started_usec = MAX(log->started_usec, path_birth_usec(folder->path));
    if (is_new)
        log->transfers.n = 0;
}

static int add_folder(Watch *watch, Folder wanted, bool is_new, Error *error) {
    Folder *folder = must(malloc(sizeof *folder));
    *folder = wanted;
    folder->path = must(strdup(wanted.path));
    *LIST_ADD(watch->folders) = folder;
    uint32_t events = IN_CREATE | IN_MOVED_TO;
    if (folder->level == LEVEL_RANK) {
        const char *number = path_last_name(folder->path) + strlen("rank");
        folder->log = log_of(watch, (uint32_t)next_count(&number));
        events |= IN_OPEN | IN_CLOSE;
        if (folder->holds_parameters)
            begin_run(folder->log, folder, is_new);
        else if (!is_new)
            scan(watch, folder, is_new, error);
    }
    folder->descriptor = inotify_add_watch(watch->fd, folder->path, events | IN_ONLYDIR);
    if (folder->descriptor >= 0)
        return folder->log ? 0 : scan(watch, folder, is_new, error);
    /* The job may have deleted it again already. */
    if (folder->level != LEVEL_TOP && (errno == ENOENT || errno == ENOTDIR))
        return 0;
    if (errno == ENOSPC)
        return fail(error, errno, "cannot watch %s; raise fs.inotify.max_user_watches",
                    folder->path);
    return fail(error, errno, "cannot watch %s: %s%s", folder->path, strerror(errno),
                errno == EACCES ? "; run tunectl as the job's user" : "");
}

int watch_open(const char *directory, bool is_before_run, Watch **ret, Error *error) {
    int fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (fd < 0)
        return fail(error, errno, "cannot use inotify: %s; see fs.inotify.max_user_instances",
                    strerror(errno));
    CLEANUP(watch_freep) Watch *watch = must(calloc(1, sizeof *watch));
    watch->fd = fd;
    watch->started_usec = is_before_run ? clock_usec(CLOCK_REALTIME) : 0;
    char path[PATH_MAX];
    TEXT_SET(path, directory);
    path_trim_slashes(path);
    bool is_stage = streq(path_last_name(path), level_patterns[LEVEL_STAGE]);
    int r = add_folder(watch, (Folder){.path = path, .level = is_stage ? LEVEL_STAGE : LEVEL_TOP},
                       false, error);
    if (r == 0)
        *ret = TAKE(watch);
    return r;
}

static void add_transfer(RankLog *log, Transfer transfer) {
    if (log->transfers.n == log->capacity) {
        log->capacity = 2 * log->capacity + 1024;
        log->transfers.items =
            must(reallocarray(log->transfers.items, log->capacity, sizeof transfer));
    }
    log->transfers.items[log->transfers.n++] = transfer;
}

/* The direction, and a new file's size, are known only at the close. */
static void note_close(const Folder *folder, SwapFile *file, Direction direction, Moment now) {
    if (file->open_count == 0)
        return;
    file->open_count--;
    struct stat status;
    if ((direction == DIRECTION_WRITE || file->bytes == 0) &&
        stat(PATH("%s/%s", folder->path, file->name), &status) == 0)
        file->bytes = (uint64_t)status.st_size;
    if (direction == DIRECTION_WRITE)
        leftover_probe(file);
    folder->log->has_optimizer |= !folder->holds_parameters;
    add_transfer(folder->log, (Transfer){file, direction, file->opened, now});
}

static int take_event(Watch *watch, const struct inotify_event *event, uint64_t usec,
                      Error *error) {
    if (event->mask & IN_Q_OVERFLOW)
        return fail(error, EOVERFLOW,
                    "the kernel dropped some of the job's events, so nothing was recorded; raise "
                    "fs.inotify.max_queued_events, or give tunectl more of a CPU");
    Folder *folder = NULL;
    FOR_EACH(known, watch->folders)
        if ((*known)->descriptor == event->wd && !folder)
            folder = *known;
    if (!folder || event->len == 0)
        return 0;
    if (!folder->log)
        return add_subfolder(watch, folder, event->name, true, error);
    if (!is_swap_file(event->name))
        return 0;

    SwapFile *file = file_of(folder, event->name);
    Moment now = {.number = ++watch->events, .usec = usec};
    if (event->mask & (IN_CREATE | IN_MOVED_TO)) {
        file->is_in_doubt = false;
    } else if (event->mask & IN_OPEN) {
        file->open_count++;
        file->opened = now;
    } else if (event->mask & IN_CLOSE) {
        note_close(folder, file, event->mask & IN_CLOSE_WRITE ? DIRECTION_WRITE : DIRECTION_READ,
                   now);
        watch->transfers++;
    }
    if (watch->transfers > MOST_TRANSFERS)
        return fail(error, E2BIG, "the job moved %d files, and its steps did not repeat",
                    MOST_TRANSFERS);
    return 0;
}

int watch_read(Watch *watch, Error *error) {
    _Alignas(struct inotify_event) char buffer[64 * KIB];
    ssize_t size = read(watch->fd, buffer, sizeof buffer);
    if (size < 0)
        return errno == EAGAIN ? 0 : fail(error, errno, "cannot read events: %s", strerror(errno));
    uint64_t usec = now_usec();
    int count = 0;
    for (char *at = buffer; at < buffer + size; count++) {
        const struct inotify_event *event = (const struct inotify_event *)at;
        int r = take_event(watch, event, usec, error);
        if (r < 0)
            return r;
        at += sizeof *event + event->len;
    }
    return count;
}
