#include "base/error.h"

#include "base/text.h"

void error_format(Error *error, const char *format, ...) {
    char whole[4 * PATH_MAX];
    FORMAT_ARGUMENTS(whole, sizeof whole, format);

    /* The cause comes last, so a message that is too long loses its middle. */
    int half = (int)sizeof error->message / 2 - 2;
    size_t length = strlen(whole);
    if (length < sizeof error->message)
        memcpy(error->message, whole, length + 1);
    else
        snprintf(error->message, sizeof error->message, "%.*s...%.*s", half, whole, half,
                 whole + length - half);
}
