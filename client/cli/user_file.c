#include "client/cli/user_file.h"

int user_text_read(const char *path, const char *what, size_t limit_bytes, TextFile *ret,
                   Error *error) {
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s %s", what, path);
    int r = streq(path, "-") ? text_file_read_fd(STDIN_FILENO, name, limit_bytes, ret, error)
                             : text_file_read(path, name, limit_bytes, ret, error);
    /* The exit status follows from the code: a bad file is bad usage, and the rest a failure. */
    if (r == -EFBIG || r == -EILSEQ)
        return -EINVAL;
    return r < 0 ? -EIO : 0;
}

int user_export_read(const char *path, Export *ret, Error *error) {
    CLEANUP(text_file_done) TextFile file = {0};
    if (user_text_read(path, "the export", MAX_EXPORT_BYTES, &file, error) < 0)
        return -EIO;
    if (export_parse(file.text, ret, error) < 0)
        return fail(error, EIO, "cannot use the export %s: %s", path, error->message);
    return 0;
}
