#include "base/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

void text_copy(char *to, size_t size, const char *from) {
    size_t length = strnlen(from, size - 1);
    memmove(to, from, length);
    to[length] = '\0';
}

void text_append(char *to, size_t size, const char *format, ...) {
    size_t used = strlen(to);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(to + used, size - used, format, arguments);
    va_end(arguments);
}

char *text_trim(char *text) {
    const char *start = text;
    while (isspace((unsigned char)*start))
        start++;
    size_t length = strlen(start);
    while (length > 0 && isspace((unsigned char)start[length - 1]))
        length--;
    memmove(text, start, length);
    text[length] = '\0';
    return text;
}

void text_make_name(char *text) {
    for (; *text; text++)
        if (!isalnum((unsigned char)*text) && !strchr(".-_", *text))
            *text = '_';
}

/* Returns the length of the character at `text`, or 0 if it is not well-formed UTF-8. */
static size_t decode(const char *text, size_t available, uint32_t *ret) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    uint32_t lead = (unsigned char)*text;
    size_t length = lead < 0x80 ? 1 : lead < 0xC0 ? 0 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    if (length == 0 || length > available || lead > 0xF4)
        return 0;

    uint32_t code = length == 1 ? lead : lead & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if (((unsigned char)text[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | ((unsigned char)text[i] & 0x3F);
    }
    if (code < least[length] || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF))
        return 0;
    *ret = code;
    return length;
}

bool text_is_utf8(const char *text, size_t length) {
    uint32_t code;
    for (size_t at = 0, step; at < length; at += step) {
        step = decode(text + at, length - at, &code);
        if (step == 0)
            return false;
    }
    return true;
}

static bool steers_terminal(uint32_t code) {
    return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
           (code >= 0x2066 && code <= 0x2069);
}

const char *text_printable(const char *text, char *buffer, size_t size) {
    size_t used = 0;
    while (*text && used + 5 <= size) {
        uint32_t code;
        size_t length = decode(text, SIZE_MAX, &code);
        if (length == 0 || steers_terminal(code)) {
            used += (size_t)snprintf(buffer + used, 5, "\\x%02x", (unsigned char)*text++);
        } else {
            memcpy(buffer + used, text, length);
            used += length;
            text += length;
        }
    }
    buffer[used] = '\0';
    return buffer;
}

static bool stands_for_byte(uint32_t code) {
    return code >= 0xF780 && code <= 0xF7FF;
}

char *text_to_wire(const char *text) {
    char *wire = malloc(3 * strlen(text) + 1), *to = wire;
    if (!wire)
        return NULL;
    while (*text) {
        uint32_t code;
        size_t length = decode(text, SIZE_MAX, &code);
        if (length == 0 || stands_for_byte(code)) {
            unsigned byte = (unsigned char)*text++;
            *to++ = (char)0xEF;
            *to++ = (char)(0x9C | byte >> 6);
            *to++ = (char)(0x80 | (byte & 0x3F));
        } else {
            to = mempcpy(to, text, length);
            text += length;
        }
    }
    *to = '\0';
    return wire;
}

void text_from_wire(char *text) {
    char *to = text;
    while (*text) {
        uint32_t code;
        size_t length = decode(text, SIZE_MAX, &code);
        if (length > 0 && stands_for_byte(code)) {
            *to++ = (char)(code & 0xFF);
            text += length;
        } else {
            *to++ = *text++;
        }
    }
    *to = '\0';
}

uint64_t text_hash(const char *text) {
    uint64_t hash = 0xCBF29CE484222325;
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001B3;
    return hash;
}

const char *text_quoted(const char *text, char *buffer, size_t size) {
    bool plain = text[0];
    for (const char *c = text; *c; c++)
        plain &= isalnum((unsigned char)*c) || strchr("/._-+:@", *c);
    if (plain)
        return text;
    text_copy(buffer, size, "'");
    for (const char *c = text; *c; c++)
        text_append(buffer, size, "%s", *c == '\'' ? "'\\''" : (char[]){*c, 0});
    text_append(buffer, size, "'");
    return buffer;
}

Position text_position(const char *text, size_t offset) {
    Position position = {1, 1};
    for (size_t i = 0; i < offset && text[i]; i++) {
        if (text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n'))
            position = (Position){position.line + 1, 1};
        else
            position.column += ((unsigned char)text[i] & 0xC0) != 0x80;
    }
    return position;
}
