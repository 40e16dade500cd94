#include "client/cli/notice.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

void notice(const char *format, ...) {
    char line[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    fflush(stdout);
    fprintf(stderr, "tunectl: %s\n", PRINTABLE(line));
}
