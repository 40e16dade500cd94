/* Text files that people write: configurations, sweep files, exports. All are read here. */
#pragma once

#include "base/error.h"

#define UTF8_MARK "\xEF\xBB\xBF"

typedef struct TextFile {
    char *text;    /* Terminated, free of NUL bytes, and without the byte order mark. */
    bool had_mark; /* The file began with UTF8_MARK. Whoever rewrites it should put that back. */
} TextFile;

void text_file_done(TextFile *file);

/* `name` stands for the file in messages, as in "the sweep file a.json". Fails with -EFBIG past
 * `limit_bytes`, -EILSEQ on a NUL byte, and otherwise with the error of open() or read(). */
int text_file_read(const char *path, const char *name, size_t limit_bytes, TextFile *ret,
                   Error *error);
int text_file_read_fd(int fd, const char *name, size_t limit_bytes, TextFile *ret, Error *error);
