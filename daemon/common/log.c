#include "daemon/common/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/text.h"

static bool writes_to_journal(void) {
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat status;
    return stream && fstat(STDERR_FILENO, &status) == 0 &&
           streq(stream, PATH("%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino));
}

void log_line(int priority, const char *format, ...) {
    char line[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    if (writes_to_journal())
        fprintf(stderr, "<%d>%s\n", priority, PRINTABLE(line));
    else
        fprintf(stderr, "aiotuned: %s\n", PRINTABLE(line));
}
