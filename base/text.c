#include "base/text.h"

#include <ctype.h>
#include <regex.h>
#include <utf8proc.h>

void text_copy(char *to, size_t size, const char *from) {
    size_t length = strnlen(from, size - 1);
    memmove(to, from, length);
    to[length] = '\0';
}

int text_replace(char **to, const char *text) {
    char *copy = text ? strdup(text) : NULL;
    free(*to);
    *to = copy;
    return text && !copy ? -ENOMEM : 0;
}

void text_append(char *to, size_t size, const char *format, ...) {
    size_t used = strlen(to);
    FORMAT_ARGUMENTS(to + used, size - used, format);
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

/* A byte that is not part of a character travels as this code point plus its value. */
enum { WIRE_BYTE_BASE = 0xF700, WIRE_BYTE_LENGTH = 3 };
enum { MAX_CHARACTER_BYTES = 4 };

typedef struct Character {
    int32_t code; /* Negative for a stray byte: one that begins no well-formed character. */
    size_t length;
} Character;

static Character decode(const char *text, size_t available) {
    int32_t code;
    ssize_t length = utf8proc_iterate((const uint8_t *)text, (ssize_t)available, &code);
    if (length <= 0)
        return (Character){.code = -1, .length = 1};
    return (Character){.code = code, .length = (size_t)length};
}

static Character first_character(const char *text) {
    return decode(text, strnlen(text, MAX_CHARACTER_BYTES));
}

bool text_is_utf8(const char *text, size_t length) {
    for (size_t at = 0; at < length;) {
        Character character = decode(text + at, length - at);
        if (character.code < 0)
            return false;
        at += character.length;
    }
    return true;
}

static bool steers_terminal(int32_t code) {
    bool is_control = code < 0x20 || (code >= 0x7F && code < 0xA0);
    bool breaks_line = code == 0x2028 || code == 0x2029;
    bool sets_direction = (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    return is_control || breaks_line || sets_direction;
}

const char *text_printable(const char *text, char *buffer, size_t size) {
    enum { ESCAPE_SIZE = sizeof "\\xNN" }; /* Also enough for any character and a terminator. */
    size_t used = 0;
    while (*text && used + ESCAPE_SIZE <= size) {
        Character character = first_character(text);
        if (character.code < 0 || steers_terminal(character.code)) {
            used += (size_t)snprintf(buffer + used, ESCAPE_SIZE, "\\x%02x", (unsigned char)*text);
            text++;
        } else {
            memcpy(buffer + used, text, character.length);
            used += character.length;
            text += character.length;
        }
    }
    buffer[used] = '\0';
    return buffer;
}

/* Only bytes above ASCII can be stray. */
static bool stands_for_byte(int32_t code) {
    return code >= WIRE_BYTE_BASE + 0x80 && code <= WIRE_BYTE_BASE + 0xFF;
}

char *text_to_wire(const char *text) {
    char *wire = malloc(WIRE_BYTE_LENGTH * strlen(text) + 1);
    if (!wire)
        return NULL;
    char *to = wire;
    while (*text) {
        Character character = first_character(text);
        /* A real U+F7NN travels as three stray bytes, so that it comes back as it was. */
        if (character.code < 0 || stands_for_byte(character.code)) {
            to += utf8proc_encode_char(WIRE_BYTE_BASE + (unsigned char)*text, (uint8_t *)to);
            text++;
        } else {
            to = mempcpy(to, text, character.length);
            text += character.length;
        }
    }
    *to = '\0';
    return wire;
}

void text_from_wire(char *text) {
    char *to = text;
    while (*text) {
        Character character = first_character(text);
        if (stands_for_byte(character.code)) {
            *to = (char)(character.code - WIRE_BYTE_BASE);
            to++;
        } else {
            memmove(to, text, character.length);
            to += character.length;
        }
        text += character.length;
    }
    *to = '\0';
}

uint64_t text_hash(const char *text) {
    static const uint64_t offset_basis = 0xCBF29CE484222325, prime = 0x100000001B3;
    uint64_t hash = offset_basis;
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * prime;
    return hash;
}

static bool needs_quotes(const char *text) {
    for (const char *c = text; *c; c++)
        if (!isalnum((unsigned char)*c) && !strchr("/._-+:@", *c))
            return true;
    return text[0] == '\0';
}

const char *text_quoted(const char *text, char *buffer, size_t size) {
    if (!needs_quotes(text))
        return text;
    text_copy(buffer, size, "'");
    for (const char *c = text; *c; c++) {
        if (*c == '\'')
            text_append(buffer, size, "'\\''");
        else
            text_append(buffer, size, "%c", *c);
    }
    text_append(buffer, size, "'");
    return buffer;
}

Position text_position(const char *text, size_t offset) {
    Position position = {.line = 1, .column = 1};
    for (size_t at = 0; at < offset && text[at]; at += first_character(text + at).length) {
        bool ends_line = text[at] == '\n' || (text[at] == '\r' && text[at + 1] != '\n');
        if (ends_line)
            position = (Position){.line = position.line + 1, .column = 1};
        else
            position.column++;
    }
    return position;
}

bool text_matches(const char *text, const char *pattern) {
    regex_t expression;
    if (regcomp(&expression, pattern, REG_EXTENDED | REG_NOSUB) != 0)
        return false;
    bool found = regexec(&expression, text, 0, NULL, 0) == 0;
    regfree(&expression);
    return found;
}
