#include "render/lines.h"

#include <stdarg.h>
#include <stdio.h>

void lines_add(Lines *lines, const char *label, const char *format, ...) {
    if (lines->n == MAX_LINES)
        return;
    Line *line = &lines->items[lines->n++];
    line->label = label;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line->text, sizeof line->text, format, arguments);
    va_end(arguments);
}
