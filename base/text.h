/* Paths and model names are arbitrary bytes. These keep them plain text wherever they go. */
#pragma once

#include <stdarg.h>
#include <stdio.h>

#include "base/basics.h"

/* Copies as much as fits, and always terminates. */
void text_copy(char *to, size_t size, const char *from);
#define TEXT_SET(array, from) text_copy((array), sizeof(array), (from))

/* Frees *to, and puts a copy of `text` there, which may be NULL. -ENOMEM leaves NULL. */
int text_replace(char **to, const char *text);

/* Appends as much as fits. */
void text_append(char *to, size_t size, const char *format, ...) PRINTF(3, 4);
#define TEXT_APPEND(array, ...) text_append((array), sizeof(array), __VA_ARGS__)

/* In a function that takes `format, ...`: formats as much of those as fits, and yields `to`. */
#define FORMAT_ARGUMENTS(to, size, format)             \
    ({                                                 \
        va_list arguments_;                            \
        va_start(arguments_, format);                  \
        vsnprintf((to), (size), (format), arguments_); \
        va_end(arguments_);                            \
        (to);                                          \
    })

/* Cuts white space off both ends, in place, and returns `text`. */
char *text_trim(char *text);

/* Replaces all but letters, digits, '.', '-' and '_' with '_', in place. */
void text_make_name(char *text);

bool text_is_utf8(const char *text, size_t length);

/* For a terminal or a log: controls, direction overrides and stray bytes become \xNN. */
const char *text_printable(const char *text, char *buffer, size_t size);
#define PRINTABLE(text) text_printable((text), (char[2 * PATH_MAX]){0}, 2 * (size_t)PATH_MAX)

/* JSON must be UTF-8, so a stray byte NN travels as the private-use character U+F7NN.
 * text_to_wire() allocates; text_from_wire() undoes it in place. */
char *text_to_wire(const char *text);
void text_from_wire(char *text);

/* `pattern` is an extended regular expression. */
bool text_matches(const char *text, const char *pattern);

/* FNV-1a, for short names that stand for long texts. */
uint64_t text_hash(const char *text);

/* For a shell, in single quotes if it needs them. */
const char *text_quoted(const char *text, char *buffer, size_t size);
#define QUOTED(text) text_quoted((text), (char[PATH_MAX]){0}, PATH_MAX)

#define PLURAL(n) ((n) == 1 ? "" : "s")

static inline const char *bool_text(bool value) {
    return value ? "true" : "false";
}

/* Counted from 1, in characters. */
typedef struct Position {
    size_t line, column;
} Position;
Position text_position(const char *text, size_t offset);
