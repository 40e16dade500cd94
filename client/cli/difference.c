#include "client/cli/difference.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/files.h"
#include "base/text.h"

/* diff(1) exits with 0 for the same texts, with 1 for different ones, and above that on trouble. */
enum { DIFF_DIFFERENT = 1 };

/* A file in memory. It stays open across exec, since diff opens it by its number. */
static int open_text(const char *text) {
    AUTO_CLOSE int fd = memfd_create("text", 0);
    int r = fd < 0 ? -errno : write_all(fd, text, strlen(text));
    return r < 0 ? r : take_fd(&fd);
}

static int run_diff(const char *label, int old_fd, int new_fd, int output_fd) {
    const char *option = PATH("--label=%s", label);
    const char *old = PATH("/proc/self/fd/%d", old_fd), *new = PATH("/proc/self/fd/%d", new_fd);
    const char *words[] = {"diff", "-u", "-a", option, option, old, new, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output_fd, STDOUT_FILENO);
    pid_t pid;
    int r = posix_spawnp(&pid, words[0], &actions, NULL, (char **)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (r != 0)
        return -r;
    int status = 0;
    if (waitpid(pid, &status, 0) < 0)
        return -errno;
    if (!WIFEXITED(status) || WEXITSTATUS(status) > DIFF_DIFFERENT)
        return -EIO;
    return lseek(output_fd, 0, SEEK_SET) < 0 ? -errno : 0;
}

int difference_make(const char *label, const char *old, const char *new, char **ret, Error *error) {
    AUTO_CLOSE int old_fd = open_text(old);
    AUTO_CLOSE int new_fd = open_text(new);
    AUTO_CLOSE int output_fd = open_text("");
    int r = MIN(MIN(old_fd, new_fd), output_fd);
    if (r >= 0)
        r = run_diff(PRINTABLE(label), old_fd, new_fd, output_fd);
    if (r == 0)
        r = fd_read(output_fd, GIB, ret, NULL);
    if (r < 0)
        return fail(error, EIO, "cannot show the difference with diff: %s", strerror(-r));
    return 0;
}
