#include "client/cli/command.h"

int print_object(Command *command, json_object *object, Error *error) {
    const char *text = object ? json_pretty(object) : NULL;
    if (text)
        command->printed_json = puts(text) >= 0;
    json_object_put(object);
    return text ? 0 : fail_memory(error);
}

int json_append(json_object *array, const Schema *schema, const void *value) {
    AUTO_JSON json_object *item = schema_encode(schema, value);
    if (!array || !item || json_object_array_add(array, item) < 0)
        return -ENOMEM;
    TAKE(item);
    return 0;
}

int print_list(Command *command, json_object *array, const char *key, bool always, Error *error) {
    if (array && json_object_array_length(array) == 1 && !always)
        return print_object(command, json_object_get(json_object_array_get_idx(array, 0)), error);
    AUTO_JSON json_object *object = json_object_new_object();
    if (json_add(object, key, json_object_get(array)) < 0)
        return fail_memory(error);
    return print_object(command, TAKE(object), error);
}

const char *format_time(uint64_t seconds, char *buffer) {
    struct tm parts;
    if (!localtime_r(&(time_t){(time_t)seconds}, &parts) ||
        strftime(buffer, UNIT_TEXT_SIZE, "%Y-%m-%d %H:%M", &parts) == 0)
        text_copy(buffer, UNIT_TEXT_SIZE, "?");
    return buffer;
}
