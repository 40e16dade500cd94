#include "client/document/wrap.h"

#include <ctype.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <utf8proc.h>

#include "base/text.h"
#include "base/units.h"

enum {
    USUAL_WIDTH = 80,
    LEAST_WIDTH = 40, /* Below this, labels and indents would leave no room for text. */
    LABEL_WIDTH = 10,
};

size_t line_width(FILE *out) {
    const char *variable = getenv("COLUMNS");
    uint64_t columns = 0;
    if (variable && parse_count(variable, &columns) == 0 && columns > 0)
        return MAX(columns, (uint64_t)LEAST_WIDTH);

    /* A stream in memory holds text that is bound for stdout. */
    int fd = fileno(out) >= 0 ? fileno(out) : STDOUT_FILENO;
    struct winsize window;
    if (ioctl(fd, TIOCGWINSZ, &window) == 0 && window.ws_col > 0)
        return MAX((size_t)window.ws_col, (size_t)LEAST_WIDTH);
    return USUAL_WIDTH;
}

static size_t span_width(const char *text, size_t length) {
    size_t width = 0;
    for (size_t at = 0; at < length;) {
        utf8proc_int32_t character = 0;
        utf8proc_ssize_t bytes = utf8proc_iterate((const utf8proc_uint8_t *)text + at,
                                                  (utf8proc_ssize_t)(length - at), &character);
        width += bytes > 0 ? (size_t)utf8proc_charwidth(character) : 1;
        at += bytes > 0 ? (size_t)bytes : 1;
    }
    return width;
}

size_t text_width(const char *text) {
    return span_width(text, strlen(text));
}

static bool is_unit(const char *word) {
    static const char *const units[] = {"B",  "KiB", "MiB", "GiB",    "TiB",     "TB",   "us",
                                        "ms", "s",   "min", "thread", "threads", "rank", "ranks"};
    size_t length = strcspn(word, " /,;:.)");
    for (size_t i = 0; i < LENGTH(units); i++)
        if (strlen(units[i]) == length && starts_with(word, units[i]))
            return true;
    return false;
}

/* Where the next word ends. A number and its unit count as one. */
static size_t word_end(const char *text, size_t at) {
    size_t start = at + strspn(text + at, " ");
    size_t end = start + strcspn(text + start, " ");
    if (end > start && isdigit((unsigned char)text[end - 1]) && text[end] == ' ' &&
        is_unit(text + end + 1))
        return end + 1 + strcspn(text + end + 1, " ");
    return end;
}

size_t line_length(const char *text, size_t room) {
    size_t length = word_end(text, 0);
    size_t width = span_width(text, length);
    while (text[length]) {
        size_t end = word_end(text, length);
        width += span_width(text + length, end - length);
        if (width > room)
            break;
        length = end;
    }
    return length;
}

size_t widest_word(const char *text) {
    size_t widest = 0;
    while (*text) {
        size_t length = word_end(text, 0);
        widest = MAX(widest, span_width(text, length));
        text += length + strspn(text + length, " ");
    }
    return widest;
}

void print_wrapped(FILE *out, const char *text, size_t column, size_t indent) {
    size_t width = line_width(out);
    for (;;) {
        size_t length = line_length(text, less_by(width, column));
        fprintf(out, "%.*s\n", (int)length, text);
        text += length + strspn(text + length, " ");
        if (!*text)
            return;
        fprintf(out, "%*s", (int)indent, "");
        column = indent;
    }
}

void print_paragraph(FILE *out, const char *format, ...) {
    char text[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    print_wrapped(out, PRINTABLE(text), 0, 0);
}

void print_labelled(FILE *out, const char *label, const char *format, ...) {
    char text[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(out, "%-*s", LABEL_WIDTH, label);
    print_wrapped(out, PRINTABLE(text), MAX(strlen(label), (size_t)LABEL_WIDTH), LABEL_WIDTH);
}
