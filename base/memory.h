/* tunectl and a worker are short-lived, and lose nothing by ending when memory runs out. The daemon
 * must go on, so it may use these only while it starts. */
#pragma once

#include <stdio.h>

#include "base/list.h"

_Noreturn static inline void out_of_memory(void) {
    fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
    _exit(EXIT_FAILURE);
}

/* Yields what an allocation gave. */
#define must(pointer)                       \
    ({                                      \
        __auto_type allocated_ = (pointer); \
        if (!allocated_)                    \
            out_of_memory();                \
        allocated_;                         \
    })

/* For a function that can fail only for want of memory. */
static inline void must_succeed(int result) {
    if (result < 0)
        out_of_memory();
}

/* As LIST_APPEND(). */
#define LIST_ADD(list) must(LIST_APPEND(list))

static inline void strings_add(StringList *list, const char *text) {
    must_succeed(string_list_add(list, text));
}
