#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_format(Error *error, const char *format, ...) {
    char whole[4 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(whole, sizeof whole, format, arguments);
    va_end(arguments);

    /* The cause comes last, so a message that is too long loses its middle. */
    int half = (int)sizeof error->message / 2 - 2;
    size_t length = strlen(whole);
    if (length < sizeof error->message)
        memcpy(error->message, whole, length + 1);
    else
        snprintf(error->message, sizeof error->message, "%.*s...%.*s", half, whole, half,
                 whole + length - half);
}
