#include "base/text_file.h"

#include <fcntl.h>

#include "base/files.h"
#include "base/units.h"

void text_file_done(TextFile *file) {
    free(TAKE(file->text));
}

int text_file_read_fd(int fd, const char *name, size_t limit_bytes, TextFile *ret, Error *error) {
    AUTO_FREE char *text = NULL;
    size_t size = 0;
    int r = fd_read(fd, limit_bytes, &text, &size);
    if (r == -EFBIG)
        return fail(error, r, "%s is larger than the limit of %s", name, SIZE_TEXT(limit_bytes));
    if (r < 0)
        return fail(error, r, "cannot read %s: %s", name, strerror(-r));
    if (strlen(text) != size)
        return fail(error, EILSEQ, "%s holds NUL bytes, as UTF-16 does; save it as UTF-8", name);

    bool had_mark = starts_with(text, UTF8_MARK);
    if (had_mark)
        memmove(text, text + strlen(UTF8_MARK), size - strlen(UTF8_MARK) + 1);
    *ret = (TextFile){.text = TAKE(text), .had_mark = had_mark};
    return 0;
}

int text_file_read(const char *path, const char *name, size_t limit_bytes, TextFile *ret,
                   Error *error) {
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return fail(error, errno, "cannot read %s: %s", name, strerror(errno));
    return text_file_read_fd(fd, name, limit_bytes, ret, error);
}
