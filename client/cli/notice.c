#include "client/cli/notice.h"

#include "client/document/document.h"

#define PREFIX "tunectl: "

void notice(const char *format, ...) {
    char line[PATH_MAX];
    FORMAT_ARGUMENTS(line, sizeof line, format);
    fflush(stdout);
    if (!isatty(STDERR_FILENO)) {
        fprintf(stderr, PREFIX "%s\n", PRINTABLE(line));
        return;
    }
    fputs(PREFIX, stderr);
    print_wrapped(stderr, PRINTABLE(line), strlen(PREFIX), strlen(PREFIX));
}
