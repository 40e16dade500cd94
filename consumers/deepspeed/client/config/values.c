#include "consumers/deepspeed/client/config/values.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"

/* pydantic turns a float into an integer only if it fits in 64 bits. */
#define MAX_INTEGER_FROM_FLOAT 0x1p63

#define DIGITS "0123456789"

static bool is_one_of(const char *text, const char *const *words) {
    for (; *words; words++)
        if (strcasecmp(text, *words) == 0)
            return true;
    return false;
}

/* A number, or a boolean as 0 or 1. */
static bool read_unquoted(const Hjson *document, const Member *member, double *ret) {
    if (!member || member->kind != HJSON_BOOLEAN)
        return hjson_number(document, member, ret);
    *ret = document->text[member->at] == 't';
    return true;
}

bool value_boolean(const Hjson *document, const Member *member, bool *ret) {
    static const char *const yes[] = {"1", "on", "t", "true", "y", "yes", NULL};
    static const char *const no[] = {"0", "off", "f", "false", "n", "no", NULL};
    double number;
    char text[PATH_MAX];
    if (read_unquoted(document, member, &number) && (number == 0 || number == 1)) {
        *ret = number == 1;
        return true;
    }
    if (hjson_string(document, member, text) && (is_one_of(text, yes) || is_one_of(text, no))) {
        *ret = is_one_of(text, yes);
        return true;
    }
    return false;
}

/* Reads a string, and drops what Python allows around a number: space, and single underscores
 * inside it. Returns the text after the sign, or NULL. */
static const char *read_numeral(const Hjson *document, const Member *member, char text[PATH_MAX]) {
    if (!hjson_string(document, member, text))
        return NULL;
    text_trim(text);
    if (!text[0] || text[0] == '_' || text[strlen(text) - 1] == '_' || strstr(text, "__"))
        return NULL;
    char *to = text;
    for (const char *from = text; *from; from++)
        if (*from != '_')
            *to++ = *from;
    *to = '\0';
    return text[0] == '+' || text[0] == '-' ? text + 1 : text;
}

/* A real number without its sign, as Python spells it. */
static bool parse_magnitude(const char *text, double *ret) {
    static const char *const infinite[] = {"inf", "infinity", NULL};
    if (is_one_of(text, infinite)) {
        *ret = INFINITY;
        return true;
    }
    if (strcasecmp(text, "nan") == 0) {
        *ret = NAN;
        return true;
    }
    const char *first_digit = text[0] == '.' ? text + 1 : text;
    /* The added zero lets ".5" through. */
    return isdigit((unsigned char)*first_digit) && parse_real(PATH("0%s", text), ret) == 0;
}

bool value_real(const Hjson *document, const Member *member, double *ret) {
    if (read_unquoted(document, member, ret))
        return true;
    char text[PATH_MAX];
    const char *digits = read_numeral(document, member, text);
    double magnitude = 0;
    if (!digits || !parse_magnitude(digits, &magnitude))
        return false;
    *ret = text[0] == '-' ? -magnitude : magnitude;
    return true;
}

/* "4" and "4.00" are integers, but "4." and "4e0" are not. */
static bool spells_integer(const char *digits) {
    const char *rest = digits + strspn(digits, DIGITS);
    if (rest == digits)
        return false;
    if (starts_with(rest, ".0"))
        rest += 1 + strspn(rest + 1, "0");
    return !*rest;
}

bool value_integer(const Hjson *document, const Member *member, double *ret) {
    char text[PATH_MAX];
    const char *digits = read_numeral(document, member, text);
    if (digits)
        return spells_integer(digits) && value_real(document, member, ret);

    double number;
    if (!read_unquoted(document, member, &number) || number != floor(number))
        return false;
    bool is_float = strpbrk(RAW_TEXT(document, member), ".eE");
    if (is_float && fabs(number) >= MAX_INTEGER_FROM_FLOAT)
        return false;
    *ret = number;
    return true;
}

bool value_is(const Hjson *document, const Member *member, const char *text) {
    char value[PATH_MAX];
    return hjson_string(document, member, value) && streq(value, text);
}

bool value_is_truthy(const Hjson *document, const Member *member) {
    double number;
    if (!member || member->kind == HJSON_NULL || value_is(document, member, ""))
        return false;
    return !read_unquoted(document, member, &number) || number != 0;
}
