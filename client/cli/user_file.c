#include "client/cli/user_file.h"

#include <sys/stat.h>

#include "base/files.h"
#include "client/cli/command.h"

#define MAX_FILE_BYTES (64 * MIB)

int user_file_read(const char *path, const char *what, char **ret, Error *error) {
    AUTO_FREE char *text = NULL;
    size_t size = 0;
    int r = streq(path, "-") ? fd_read(STDIN_FILENO, MAX_FILE_BYTES, &text, &size)
                             : file_read(path, MAX_FILE_BYTES, &text, &size);
    if (r == -EFBIG)
        return fail(error, EINVAL, "%s %s is larger than the limit of %s", what, path,
                    SIZE_TEXT(MAX_FILE_BYTES));
    if (r < 0)
        return fail(error, EIO, "cannot read %s %s: %s", what, path, strerror(-r));
    if (strlen(text) != size)
        return fail(error, EINVAL, "%s %s holds NUL bytes, as UTF-16 does; save it as UTF-8", what,
                    path);
    *ret = TAKE(text);
    return 0;
}

int user_export_read(const char *path, Export *ret, Error *error) {
    AUTO_FREE char *text = NULL;
    if (user_file_read(path, "the export", &text, error) < 0)
        return -EIO;
    return export_parse(after_mark(text), ret, error) < 0
               ? fail(error, EIO, "cannot use the export %s: %s", path, error->message)
               : 0;
}

int user_file_replace(const char *path, const char *text, Error *error) {
    char real[PATH_MAX];
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return fail(error, EIO, "cannot write %s: it is not a regular file", path);
    mode_t mask = umask(0);
    umask(mask);
    int r = file_replace(realpath(path, real) ? real : path, text, 0666 & ~mask);
    if (r < 0)
        return fail(error, EIO, "cannot write %s: %s%s", path, strerror(-r),
                    r == -EPERM ? "; replacing it needs its owner, or root" : "");
    notice("%s %s", path, r ? "changed" : "unchanged");
    return r;
}

FILE *draft_open(Draft *draft) {
    return draft->stream = open_memstream(&draft->text, &draft->size);
}

void draft_done(Draft *draft) {
    if (draft->stream)
        fclose(draft->stream);
    free(draft->text);
}

int draft_deliver(Draft *draft, const char *path, Error *error) {
    if (fflush(draft->stream) != 0 || ferror(draft->stream))
        return fail_memory(error);
    if (!path)
        fputs(draft->text, stdout);
    int r = path ? user_file_replace(path, draft->text, error) : 0;
    return MIN(r, 0);
}
