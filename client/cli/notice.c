#include "client/cli/notice.h"

#include <stdarg.h>

#include "client/document/document.h"

#define PREFIX "tunectl: "

void notice(const char *format, ...) {
    char line[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    fflush(stdout);
    if (!isatty(STDERR_FILENO)) {
        fprintf(stderr, PREFIX "%s\n", PRINTABLE(line));
        return;
    }
    fputs(PREFIX, stderr);
    print_wrapped(stderr, PRINTABLE(line), strlen(PREFIX), strlen(PREFIX));
}
