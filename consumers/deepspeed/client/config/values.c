#include "consumers/deepspeed/client/config/values.h"

#include "base/text.h"
#include "base/units.h"

/* pydantic turns a float into an integer only if it fits in 64 bits. */
#define MAX_INTEGER_FROM_FLOAT 0x1p63

/* A number, or a boolean as 0 or 1. NAN for the rest. */
static double read_unquoted(const Member *member) {
    double number = NAN;
    if (member && member->kind == HJSON_BOOLEAN)
        number = member->text[member->at] == 't';
    else if (member && member->kind == HJSON_NUMBER)
        scan_real(&(const char *){member->text + member->at}, &number);
    return number;
}

/* Python allows space around a number, and single underscores inside it. What is left without those
 * must match the pattern. */
static double read_numeral(const char *string, const char *pattern) {
    char text[PATH_MAX];
    TEXT_SET(text, string);
    if (text_matches(text_trim(text), "^_|__|_$"))
        return NAN;
    char *to = text;
    for (const char *from = text; *from; from++)
        if (*from != '_')
            *to++ = *from;
    *to = '\0';

    double magnitude = NAN;
    /* The added zero lets ".5" through. */
    if (text_matches(text, pattern))
        parse_real(PATH("0%s", text + strspn(text, "+-")), &magnitude);
    return text[0] == '-' ? -magnitude : magnitude;
}

static bool is_one_of(const char *text, const char *const *words) {
    for (; *words; words++)
        if (strcasecmp(text, *words) == 0)
            return true;
    return false;
}

Tristate value_boolean(const Member *member) {
    static const char *const yes[] = {"1", "on", "t", "true", "y", "yes", NULL};
    static const char *const no[] = {"0", "off", "f", "false", "n", "no", NULL};
    if (read_unquoted(member) == 1 || is_one_of(value_text(member, ""), yes))
        return TRISTATE_YES;
    if (read_unquoted(member) == 0 || is_one_of(value_text(member, ""), no))
        return TRISTATE_NO;
    return TRISTATE_UNSET;
}

double value_integer(const Member *member) {
    /* "4" and "4.00" are integers, but "4." and "4e0" are not. */
    if (member && member->string)
        return read_numeral(member->string, "^[-+]?[0-9]+([.]0+)?$");
    double number = read_unquoted(member);
    if (!member || number != floor(number))
        return NAN;
    bool is_float = strpbrk(RAW_TEXT(member), ".eE");
    return is_float && fabs(number) >= MAX_INTEGER_FROM_FLOAT ? NAN : number;
}

double value_real(const Member *member) {
    if (member && member->string)
        return read_numeral(member->string, "^[-+]?[.]?[0-9]");
    return read_unquoted(member);
}

bool value_is_truthy(const Member *member) {
    bool is_empty = member && member->string && !member->string[0];
    return value_is_set(member) && !is_empty && read_unquoted(member) != 0;
}
