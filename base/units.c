#include "base/units.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

typedef struct Unit {
    const char *names[4];
    uint64_t factor;
} Unit;

static const Unit size_units[] = {
    {.factor = 1, .names = {"", "b"}},
    {.factor = KIB, .names = {"k", "kb", "kib", "ki"}},
    {.factor = MIB, .names = {"m", "mb", "mib", "mi"}},
    {.factor = GIB, .names = {"g", "gb", "gib", "gi"}},
    {.factor = 1024 * GIB, .names = {"t", "tb", "tib", "ti"}},
};

static const Unit time_units[] = {
    {.factor = 1, .names = {"us"}},
    {.factor = MSEC, .names = {"ms"}},
    {.factor = SEC, .names = {"", "s", "sec"}},
    {.factor = MINUTE, .names = {"m", "min"}},
    {.factor = HOUR, .names = {"h"}},
    {.factor = DAY, .names = {"d"}},
};

static uint64_t find_factor(const char *name, const Unit *units, size_t n_units) {
    for (size_t i = 0; i < n_units; i++)
        for (size_t j = 0; j < LENGTH(units->names) && units[i].names[j]; j++)
            if (strcasecmp(name, units[i].names[j]) == 0)
                return units[i].factor;
    return 0;
}

int scan_count(const char **cursor, uint64_t *ret) {
    /* strtoull() alone would also take blanks and a sign. */
    if (!isdigit((unsigned char)**cursor))
        return -EINVAL;
    char *end;
    uint64_t count = strtoull(*cursor, &end, 10);
    if (count > INT64_MAX)
        return -ERANGE;
    *cursor = end;
    *ret = count;
    return 0;
}

int scan_real(const char **cursor, double *ret) {
    const char *text = *cursor;
    const char *digits = text[0] == '-' ? text + 1 : text;
    if (!isdigit((unsigned char)digits[0]) || strncasecmp(digits, "0x", 2) == 0)
        return -EINVAL;
    /* The decimal point is always '.', since neither program calls setlocale(). */
    char *end;
    double real = strtod(text, &end);
    if (!isfinite(real))
        return -ERANGE;
    *cursor = end;
    *ret = real;
    return 0;
}

uint64_t next_count(const char **cursor) {
    *cursor += strspn(*cursor, " \t");
    uint64_t count = 0;
    scan_count(cursor, &count);
    return count;
}

/* A number and a unit. The arithmetic is in integers, because a double rounds large sizes. */
static int parse_scaled(const char *text, const Unit *units, size_t n_units, uint64_t *ret) {
    enum { MAX_DECIMALS = 19 }; /* 10^19 is the last power of ten that fits 64 bits. */
    uint64_t whole;
    int r = scan_count(&text, &whole);
    if (r < 0)
        return r;

    uint64_t numerator = 0, denominator = 1;
    if (*text == '.') {
        text++;
        const char *decimals = text;
        r = scan_count(&text, &numerator);
        if (r < 0)
            return r;
        if (text - decimals > MAX_DECIMALS)
            return -ERANGE;
        for (; decimals < text; decimals++)
            denominator *= 10;
    }

    if (text[0] == ' ' && text[1])
        text++;
    unsigned __int128 factor = find_factor(text, units, n_units);
    if (factor == 0 || (factor == 1 && denominator > 1))
        return -EINVAL;
    unsigned __int128 value = whole * factor + numerator * factor / denominator;
    if (value > INT64_MAX)
        return -ERANGE;
    *ret = (uint64_t)value;
    return 0;
}

int parse_size(const char *text, uint64_t *ret_bytes) {
    return parse_scaled(text, size_units, LENGTH(size_units), ret_bytes);
}

int parse_duration(const char *text, uint64_t *ret_usec) {
    return parse_scaled(text, time_units, LENGTH(time_units), ret_usec);
}

int parse_count(const char *text, uint64_t *ret) {
    static const Unit no_unit = {.names = {""}, .factor = 1};
    return parse_scaled(text, &no_unit, 1, ret);
}

int parse_real(const char *text, double *ret) {
    double real;
    int r = scan_real(&text, &real);
    if (r < 0)
        return r;
    if (*text)
        return -EINVAL;
    *ret = real;
    return 0;
}

/* Three significant digits, and no decimals on a whole number. */
static int decimals_for(double value) {
    if (value >= 100 || value == floor(value))
        return 0;
    return value >= 10 ? 1 : 2;
}

const char *format_size(double bytes, const char *suffix, char *buffer) {
    static const char *const names[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < LENGTH(names); unit++)
        bytes /= 1024;
    snprintf(buffer, UNIT_TEXT_SIZE, "%.*f %s%s", decimals_for(bytes), bytes, names[unit], suffix);
    return buffer;
}

const char *format_duration(uint64_t usec, char *buffer) {
    static const struct {
        uint64_t from_usec, unit_usec;
        const char *name;
    } scales[] = {
        {.from_usec = 2 * DAY, .unit_usec = DAY, .name = "days"},
        {.from_usec = 2 * HOUR, .unit_usec = HOUR, .name = "h"},
        {.from_usec = 2 * MINUTE, .unit_usec = MINUTE, .name = "min"},
        {.from_usec = SEC, .unit_usec = SEC, .name = "s"},
        {.from_usec = 0, .unit_usec = MSEC, .name = "ms"},
    };
    size_t i = 0;
    while (usec < scales[i].from_usec)
        i++;
    snprintf(buffer, UNIT_TEXT_SIZE, "%.*f %s", usec % scales[i].unit_usec ? 1 : 0,
             (double)usec / (double)scales[i].unit_usec, scales[i].name);
    return buffer;
}

const char *format_utc(uint64_t seconds, char *buffer) {
    time_t moment = (time_t)seconds;
    struct tm parts;
    if (!gmtime_r(&moment, &parts) ||
        strftime(buffer, UNIT_TEXT_SIZE, "%Y-%m-%dT%H:%M:%SZ", &parts) == 0)
        buffer[0] = '\0';
    return buffer;
}
