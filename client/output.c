/* Notices, JSON and times. */
#include <stdarg.h>

#include "client/tunectl.h"

void notice(const char *format, ...) {
    char line[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    fflush(stdout);
    fprintf(stderr, "tunectl: %s\n", PRINTABLE(line));
}

int print_object(Command *command, json_object *object, Error *error) {
    const char *text = object ? json_pretty(object) : NULL;
    if (text)
        command->printed_json = puts(text) >= 0;
    json_object_put(object);
    return text ? 0 : fail_memory(error);
}

const char *format_time(uint64_t seconds, char *buffer) {
    struct tm parts;
    if (!localtime_r(&(time_t){(time_t)seconds}, &parts) ||
        strftime(buffer, UNIT_TEXT_SIZE, "%Y-%m-%d %H:%M", &parts) == 0)
        text_copy(buffer, UNIT_TEXT_SIZE, "?");
    return buffer;
}

const char *format_utc(uint64_t seconds, char *buffer) {
    struct tm parts;
    if (!gmtime_r(&(time_t){(time_t)seconds}, &parts) ||
        strftime(buffer, UNIT_TEXT_SIZE, "%Y-%m-%dT%H:%M:%SZ", &parts) == 0)
        buffer[0] = '\0';
    return buffer;
}
