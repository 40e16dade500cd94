#include "base/units.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

typedef struct Unit {
    const char *names[4];
    uint64_t factor;
} Unit;

static const Unit size_units[] = {
    {{"", "b"}, 1},
    {{"k", "kb", "kib", "ki"}, KIB},
    {{"m", "mb", "mib", "mi"}, MIB},
    {{"g", "gb", "gib", "gi"}, GIB},
    {{"t", "tb", "tib", "ti"}, 1024 * GIB},
};

static const Unit time_units[] = {
    {{"us"}, 1},   {{"ms"}, MSEC}, {{"", "s", "sec"}, SEC}, {{"m", "min"}, MINUTE},
    {{"h"}, HOUR}, {{"d"}, DAY},
};

static uint64_t find_factor(const char *name, const Unit *units, size_t n_units) {
    for (size_t i = 0; i < n_units; i++)
        for (size_t j = 0; j < LENGTH(units->names) && units[i].names[j]; j++)
            if (strcasecmp(name, units[i].names[j]) == 0)
                return units[i].factor;
    return 0;
}

/* Not strtod(): that takes signs, exponents and "inf", and rounds large integers. */
static int parse_scaled(const char *text, const Unit *units, size_t n_units, uint64_t *ret) {
    unsigned __int128 digits = 0, scale = 1;
    bool fraction = false;
    if (!isdigit((unsigned char)*text))
        return -EINVAL;
    for (; isdigit((unsigned char)*text) || (*text == '.' && !fraction); text++) {
        if (*text == '.') {
            fraction = true;
            if (!isdigit((unsigned char)text[1]))
                return -EINVAL;
            continue;
        }
        digits = digits * 10 + (unsigned)(*text - '0');
        scale *= fraction ? 10 : 1;
        if (digits > UINT64_MAX || scale > UINT64_MAX)
            return -ERANGE;
    }

    uint64_t factor = find_factor(text + (text[0] == ' ' && text[1]), units, n_units);
    if (factor == 0 || (factor == 1 && fraction))
        return -EINVAL;
    if (digits * factor / scale > INT64_MAX)
        return -ERANGE;
    *ret = (uint64_t)(digits * factor / scale);
    return 0;
}

int parse_size(const char *text, uint64_t *ret_bytes) {
    return parse_scaled(text, size_units, LENGTH(size_units), ret_bytes);
}

int parse_duration(const char *text, uint64_t *ret_usec) {
    return parse_scaled(text, time_units, LENGTH(time_units), ret_usec);
}

int parse_count(const char *text, uint64_t *ret) {
    return parse_scaled(text, &(const Unit){{""}, 1}, 1, ret);
}

const char *format_size(double bytes, const char *suffix, char *buffer) {
    static const char *const names[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < LENGTH(names); unit++)
        bytes /= 1024;
    int decimals = bytes >= 100 || bytes == (double)(int)bytes ? 0 : bytes >= 10 ? 1 : 2;
    snprintf(buffer, UNIT_TEXT_SIZE, "%.*f %s%s", decimals, bytes, names[unit], suffix);
    return buffer;
}

const char *format_duration(uint64_t usec, char *buffer) {
    static const struct {
        uint64_t from_usec, unit_usec;
        const char *name;
    } scales[] = {{2 * DAY, DAY, "days"},
                  {2 * HOUR, HOUR, "h"},
                  {2 * MINUTE, MINUTE, "min"},
                  {SEC, SEC, "s"},
                  {0, MSEC, "ms"}};
    size_t i = 0;
    while (usec < scales[i].from_usec)
        i++;
    snprintf(buffer, UNIT_TEXT_SIZE, "%.*f %s", usec % scales[i].unit_usec ? 1 : 0,
             (double)usec / (double)scales[i].unit_usec, scales[i].name);
    return buffer;
}

const char *format_utc(uint64_t seconds, char *buffer) {
    struct tm parts;
    if (!gmtime_r(&(time_t){(time_t)seconds}, &parts) ||
        strftime(buffer, UNIT_TEXT_SIZE, "%Y-%m-%dT%H:%M:%SZ", &parts) == 0)
        buffer[0] = '\0';
    return buffer;
}
