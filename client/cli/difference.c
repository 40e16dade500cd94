#include "client/cli/difference.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/files.h"
#include "base/text.h"

/* Not closed on exec, since diff opens it by number. */
static int hold_text(const char *text) {
    AUTO_CLOSE int fd = memfd_create("text", 0);
    return fd < 0 || write_all(fd, text, strlen(text)) < 0 ? -1 : take_fd(&fd);
}

int difference_make(const char *label, const char *old, const char *new, char **ret, Error *error) {
    AUTO_CLOSE int before = hold_text(old), after = hold_text(new), output = hold_text("");
    if (before < 0 || after < 0 || output < 0)
        return fail(error, EIO, "cannot show the difference: %s", strerror(errno));
    const char *words[] = {"diff",
                           "-u",
                           "-a",
                           "--label",
                           PRINTABLE(label),
                           "--label",
                           PRINTABLE(label),
                           PATH("/proc/self/fd/%d", before),
                           PATH("/proc/self/fd/%d", after),
                           NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    pid_t pid;
    int status = 0, r = posix_spawnp(&pid, words[0], &actions, NULL, (char **)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (r != 0 || waitpid(pid, &status, 0) < 0 || !WIFEXITED(status) || WEXITSTATUS(status) > 1)
        return fail(error, EIO, "cannot show the difference: diff: %s",
                    r ? strerror(r) : "it failed");
    return lseek(output, 0, SEEK_SET) < 0 || fd_read(output, GIB, ret, NULL) < 0
               ? fail_memory(error)
               : 0;
}
