/* Functions return a negative errno. Where a person will read of the failure, they also fill in
 * an Error with the path, the cause and the remedy, and the top of the program reports it once. */
#pragma once

#include "base/basics.h"

typedef struct Error {
    char message[2048];
} Error;

/* The arguments may point into the error's present message. */
void error_format(Error *error, const char *format, ...) PRINTF(2, 3);

/* Sets the message and yields -code. The code may have either sign, and may be `errno`. */
#define fail(error, code, ...)                         \
    ({                                                 \
        int code_ = (code);                            \
        error_format((error), __VA_ARGS__);            \
        code_ > 0 ? -code_ : code_ < 0 ? code_ : -EIO; \
    })

#define fail_memory(error) fail((error), ENOMEM, "out of memory")
