#include "client/cli/user_file.h"

#include <sys/stat.h>

#include "base/files.h"
#include "client/cli/command.h"

#define MAX_FILE_BYTES (64 * MIB)

int user_text_read(const char *path, const char *what, TextFile *ret, Error *error) {
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s %s", what, path);
    int r = streq(path, "-") ? text_file_read_fd(STDIN_FILENO, name, MAX_FILE_BYTES, ret, error)
                             : text_file_read(path, name, MAX_FILE_BYTES, ret, error);
    /* The exit status follows from the code: a bad file is bad usage, and the rest a failure. */
    if (r == -EFBIG || r == -EILSEQ)
        return -EINVAL;
    return r < 0 ? -EIO : 0;
}

int user_export_read(const char *path, Export *ret, Error *error) {
    CLEANUP(text_file_done) TextFile file = {0};
    if (user_text_read(path, "the export", &file, error) < 0)
        return -EIO;
    if (export_parse(file.text, ret, error) < 0)
        return fail(error, EIO, "cannot use the export %s: %s", path, error->message);
    return 0;
}

/* The mode that open() would give a new file. The umask can be read only by setting it. */
static mode_t new_file_mode(void) {
    mode_t mask = umask(0);
    umask(mask);
    return DEFFILEMODE & ~mask;
}

int user_file_replace(const char *path, const char *text, Error *error) {
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return fail(error, EIO, "cannot write %s: it is not a regular file", path);
    char target[PATH_MAX];
    bool exists = realpath(path, target);
    int r = file_replace(exists ? target : path, text, new_file_mode());
    if (r < 0)
        return fail(error, EIO, "cannot write %s: %s", path, strerror(-r));
    notice("%s %s", path, r > 0 ? "changed" : "unchanged");
    return r;
}

FILE *draft_open(Draft *draft) {
    draft->stream = open_memstream(&draft->text, &draft->size);
    return draft->stream;
}

void draft_done(Draft *draft) {
    if (draft->stream)
        fclose(draft->stream);
    free(draft->text);
}

int draft_deliver(Draft *draft, const char *path, Error *error) {
    if (fflush(draft->stream) != 0 || ferror(draft->stream))
        return fail_memory(error);
    if (!path) {
        fputs(draft->text, stdout);
        return 0;
    }
    int r = user_file_replace(path, draft->text, error);
    return r < 0 ? r : 0;
}
