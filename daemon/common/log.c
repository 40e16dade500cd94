#include "daemon/common/log.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/text.h"

/* While the thread runs, lines reach it through a pipe, which is their buffer. */
static struct {
    pthread_t id;
    int read_fd, write_fd;
    bool to_journal;
    atomic_uint dropped_lines;
} writer = {.read_fd = -1, .write_fd = -1};

static bool stderr_is_journal(void) {
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat status;
    return stream && fstat(STDERR_FILENO, &status) == 0 &&
           streq(stream, PATH("%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino));
}

void log_line(int priority, const char *format, ...) {
    char message[PATH_MAX];
    FORMAT_ARGUMENTS(message, sizeof message, format);

    bool buffered = writer.write_fd >= 0;
    bool to_journal = buffered ? writer.to_journal : stderr_is_journal();
    /* A pipe takes up to PIPE_BUF bytes whole or not at all. */
    char line[PIPE_BUF] = "";
    if (to_journal)
        TEXT_APPEND(line, "<%d>%s", priority, PRINTABLE(message));
    else
        TEXT_APPEND(line, "aiotuned: %s", PRINTABLE(message));
    size_t length = strlen(line);
    line[length] = '\n';
    if (write_all(buffered ? writer.write_fd : STDERR_FILENO, line, length + 1) < 0)
        writer.dropped_lines++;
}

static void *copy_to_stderr(void *userdata) {
    (void)userdata;
    for (;;) {
        char lines[PIPE_BUF];
        ssize_t size = TEMP_FAILURE_RETRY(read(writer.read_fd, lines, sizeof lines));
        if (size <= 0)
            return NULL;
        write_all(STDERR_FILENO, lines, (size_t)size);
        if (writer.dropped_lines > 0 && lines[size - 1] == '\n')
            dprintf(STDERR_FILENO, "aiotuned: the log was blocked, and lost %u lines\n",
                    atomic_exchange(&writer.dropped_lines, 0));
    }
}

/* If it cannot start, lines go on being written at once. */
void log_start_thread(void) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return;
    writer.read_fd = ends[0];
    writer.write_fd = ends[1];
    writer.to_journal = stderr_is_journal();
    if (fcntl(writer.write_fd, F_SETFL, O_NONBLOCK) == 0 &&
        pthread_create(&writer.id, NULL, copy_to_stderr, NULL) == 0) {
        pthread_setname_np(writer.id, "log");
        return;
    }
    close_indirect(&writer.read_fd);
    close_indirect(&writer.write_fd);
}

void log_stop_thread(void) {
    if (writer.write_fd < 0)
        return;
    close_indirect(&writer.write_fd);
    pthread_join(writer.id, NULL);
    close_indirect(&writer.read_fd);
}
