/* Text that fits the terminal. Lines break at spaces, so a path or a number is never cut. */
#pragma once

#include <stdio.h>

#include "base/basics.h"

/* COLUMNS if it is set, else the width of the stream's terminal, else 80. */
size_t line_width(FILE *out);

/* The columns that UTF-8 text takes on a terminal. */
size_t text_width(const char *text);

/* The bytes of the words that fit in `room` columns; at least those of one word. */
size_t line_length(const char *text, size_t room);

/* The least room in which the text can be wrapped. */
size_t widest_word(const char *text);

/* Prints the text and a newline. `column` columns of the first line are taken already, and the
 * later lines begin with `indent` spaces. The text must be safe for the terminal. */
void print_wrapped(FILE *out, const char *text, size_t column, size_t indent);

/* These two make the text safe for the terminal. A label has up to 9 characters. */
void print_paragraph(FILE *out, const char *format, ...) PRINTF(2, 3);
void print_labelled(FILE *out, const char *label, const char *format, ...) PRINTF(3, 4);
