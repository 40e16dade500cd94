#include "client/cli/command.h"

void print_object(Command *command, json_object *object) {
    command->printed_json = puts(must(json_pretty(object))) >= 0;
    json_object_put(object);
}

void json_append(json_object *array, const Schema *schema, const void *value) {
    must_succeed(json_object_array_add(must(array), must(schema_encode(schema, value))));
}

void print_list(Command *command, json_object *array, const char *key, bool always) {
    if (json_object_array_length(must(array)) == 1 && !always) {
        print_object(command, json_object_get(json_object_array_get_idx(array, 0)));
        return;
    }
    json_object *object = json_object_new_object();
    must_succeed(json_add(object, key, json_object_get(array)));
    print_object(command, object);
}

const Option style_options[] = {
    {"format", "NAME", "text, csv or markdown (text)"},
    {0},
};

int style_options_read(const Command *command, Document *ret, Error *error) {
    static const char *const names[] = {"", "text", "csv", "markdown", NULL};
    static const Renderer *const renderers[] = {&text_renderer, &text_renderer, &csv_renderer,
                                                &markdown_renderer};
    if (command->json && option_text(&command->arguments, "format"))
        return fail(error, EINVAL, "--json does not go with --format");
    unsigned chosen = 0;
    int r = option_choice(&command->arguments, "format", names, &chosen, error);
    *ret = (Document){.out = stdout, .renderer = renderers[chosen]};
    return r;
}

const char *format_time(uint64_t seconds, char *buffer) {
    struct tm parts;
    if (!localtime_r(&(time_t){(time_t)seconds}, &parts) ||
        strftime(buffer, UNIT_TEXT_SIZE, "%Y-%m-%d %H:%M", &parts) == 0)
        text_copy(buffer, UNIT_TEXT_SIZE, "?");
    return buffer;
}
