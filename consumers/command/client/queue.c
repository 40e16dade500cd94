#include "consumers/command/client/queue.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/files.h"
#include "base/memory.h"

/* Not in the service's folder, whose user must not choose what root writes. */
#define JOURNALS "/run/aiotune-queues"

#define MAX_JOURNAL_BYTES MIB

/* To write the same value again would stall the queue for nothing. */
static int write_value(const char *path, const char *value) {
    char now[QUEUE_VALUE_SIZE];
    queue_value_read(path, now);
    if (streq(now, value))
        return 0;
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd < 0 ? -errno : write_all(fd, value, strlen(value));
}

/* Each line of a journal is a value, a space and a path. The last change is undone first, since a
 * depth that was set with no scheduler stays in force under the next one, unseen in sysfs. */
int queue_restore(int journal, Error *error) {
    AUTO_FREE char *text = NULL;
    lseek(journal, 0, SEEK_SET); /* It cannot fail on a regular file. */
    int result = fd_read(journal, MAX_JOURNAL_BYTES, &text, &(size_t){0});
    if (result < 0)
        return fail(error, EIO, "cannot read a journal in " JOURNALS ": %s", strerror(-result));
    while (text_trim(text)[0]) {
        char *line = strrchr(text, '\n');
        char *path = line ? line + 1 : text;
        const char *value = strsep(&path, " ");
        int r = path ? write_value(path, value) : 0;
        /* A drive that has gone has nothing to put back. */
        if (r < 0 && r != -ENOENT)
            result = fail(error, EIO, "cannot put %s back to %s: %s", path, value, strerror(-r));
        *(line ?: text) = '\0';
    }
    if (ftruncate(journal, 0) < 0)
        return fail(error, EIO, "cannot empty a journal in " JOURNALS ": %s", strerror(errno));
    return result;
}

static int lock_journal(const char *path, Error *error) {
    AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) < 0)
        return fail(error, EIO, "cannot lock %s: %s", path, strerror(errno));
    int r = queue_restore(fd, error);
    return r < 0 ? r : take_fd(&fd);
}

int queue_lock(const Device *device, Error *error) {
    char name[sizeof device->name];
    TEXT_SET(name, device->name);
    text_make_name(name);
    if (mkdir(JOURNALS, 0700) < 0 && errno != EEXIST)
        return fail(error, EIO, "cannot make " JOURNALS ": %s", strerror(errno));
    return lock_journal(PATH(JOURNALS "/%s", name), error);
}

int queue_restore_all(Error *error) {
    CLEANUP(globfree) glob_t journals = {0};
    glob(JOURNALS "/*", 0, NULL, &journals);
    int result = 0;
    for (size_t i = 0; i < journals.gl_pathc; i++) {
        struct stat status;
        if (stat(journals.gl_pathv[i], &status) < 0 || status.st_size == 0)
            continue;
        AUTO_CLOSE int fd = lock_journal(journals.gl_pathv[i], error);
        result = MIN(result, fd);
    }
    return result;
}

static int note_value(int journal, const char *folder, const char *name) {
    char value[QUEUE_VALUE_SIZE];
    const char *path = PATH("%s/%s", folder, name);
    queue_value_read(path, value);
    return value[0] && dprintf(journal, "%s %s\n", value, path) < 0 ? -errno : 0;
}

static int note_knob(int journal, const char *folder, DriveKnob knob) {
    int r = 0;
    /* A change of scheduler resets these two, so they are put back after it. */
    if (knob == DRIVE_SCHEDULER)
        r = note_value(journal, folder, "wbt_lat_usec");
    if (r == 0 && knob == DRIVE_SCHEDULER)
        r = note_value(journal, folder, "nr_requests");
    return r < 0 ? r : note_value(journal, folder, drive_knob_names[knob]);
}

int queue_apply(int journal, const Device *device, Setting setting, Error *error) {
    for (DriveKnob knob = 0; knob < DRIVE_KNOB_END; knob++) {
        const char *name = drive_knob_names[knob];
        const char *value = drive_knob_value(setting, knob);
        CLEANUP(string_list_clear) StringList folders = {0};
        if (value)
            must_succeed(drive_knob_find("/sys", device, knob, &folders));
        FOR_EACH(folder, folders) {
            int r = note_knob(journal, *folder, knob);
            if (r < 0)
                return fail(error, EIO, "cannot write a journal in " JOURNALS ": %s", strerror(-r));
            r = write_value(PATH("%s/%s", *folder, name), value);
            if (r == -EINVAL || r == -ERANGE)
                return fail(error, ERANGE, "the kernel refused %s=%s", name, value);
            if (r < 0)
                return fail(error, EIO, "cannot set %s/%s: %s", *folder, name, strerror(-r));
        }
    }
    return 0;
}

/* Whatever kills tunectl by its name, its command line, its session or its family misses this. */
_Noreturn static void become_guard(int lifeline) {
    enum { PROGRAM_FD = 3 };
    int program = open("/proc/self/exe", O_PATH);
    int nothing = open("/dev/null", O_WRONLY);
    if (program < 0 || nothing < 0 || setsid() < 0 || chdir("/") < 0 ||
        dup2(lifeline, STDIN_FILENO) < 0 || dup2(nothing, STDOUT_FILENO) < 0 ||
        dup2(nothing, STDERR_FILENO) < 0 || dup2(program, PROGRAM_FD) < 0)
        _exit(EXIT_FAILURE);
    pid_t pid = fork();
    if (pid != 0)
        _exit(pid < 0);
    execl("/bin/sh", "aiotune-guard", "-c",
          "trap '' HUP INT TERM; read -r _; exec /proc/self/fd/3 tune --restore", (char *)NULL);
    _exit(EXIT_FAILURE);
}

int queue_start_guard(Error *error) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return fail(error, EIO, "cannot start the drive's guard: %s", strerror(errno));
    AUTO_CLOSE int theirs = ends[0];
    AUTO_CLOSE int ours = ends[1];
    pid_t pid = fork();
    if (pid == 0)
        become_guard(theirs);
    int status = 0;
    if (pid < 0 || TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0 || status != 0)
        return fail(error, EIO, "cannot start the guard that puts the drive's settings back");
    return take_fd(&ours);
}
