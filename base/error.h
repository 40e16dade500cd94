/* Functions return a negative errno. Where a person will read of the failure, they also fill in
 * an Error with the path, the cause and the remedy, and the top of the program reports it once. */
#pragma once

#include "base/basics.h"

typedef struct Error {
    char message[2048];
} Error;

/* The arguments may point into the error's present message. */
void error_format(Error *error, const char *format, ...) PRINTF(2, 3);

/* A negative errno from one of either sign. 0 becomes -EIO, so that a failure stays one. */
static inline int negative_errno(int code) {
    if (code == 0)
        return -EIO;
    return code > 0 ? -code : code;
}

/* Sets the message and yields -code. The code may have either sign, and may be `errno`. */
#define fail(error, code, ...)              \
    ({                                      \
        int code_ = (code);                 \
        error_format((error), __VA_ARGS__); \
        negative_errno(code_);              \
    })

#define fail_memory(error) fail((error), ENOMEM, "out of memory")
#define fail_errno(error) fail((error), errno, "%s", strerror(errno))
