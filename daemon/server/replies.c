#include "daemon/server/replies.h"

#include <stdio.h>

#include "base/files.h"
#include "base/text.h"
#include "model/mount.h"

typedef LIST(char) AnyList;

static bool is_list_of_objects(const Field *field) {
    return field->max_items && field->kind == AS_OBJECT;
}

static AnyList *list_in(const Field *field, const void *value) {
    return (AnyList *)((char *)value + field->offset);
}

/* json-c's tree takes over ten times the memory of its text, so items are encoded one by one. */
static int append_items(const Field *field, const AnyList *list, EncodedItems *items) {
    for (size_t i = 0; i < list->n; i++) {
        AUTO_FREE char *item = schema_to_text(field->schema, list->items + i * field->size);
        char *grown = item ? realloc(items->text, items->length + strlen(item) + sizeof ",") : NULL;
        if (!grown)
            return -ENOMEM;
        const char *separator = items->length > 0 ? "," : "";
        items->text = grown;
        items->length += (size_t)sprintf(grown + items->length, "%s%s", separator, item);
    }
    return 0;
}

int reply_take_items(const Schema *schema, void *value, EncodedItems *items) {
    const Field *field = schema->fields;
    while (field->name && !is_list_of_objects(field))
        field++;
    if (!field->name)
        return 0;
    int r = append_items(field, list_in(field, value), items);
    Schema only_this_field = {.fields = (const Field[]){*field, {0}}};
    schema_clear(&only_this_field, value);
    *list_in(field, value) = (AnyList){0};
    return r;
}

/* Returns 0 for a field that is left out. */
static int print_field(FILE *out, const Field *field, const void *value, const char *separator) {
    Schema only_this_field = {.fields = (const Field[]){*field, {0}}};
    AUTO_FREE char *object = schema_to_text(&only_this_field, value);
    if (!object)
        return -ENOMEM;
    if (streq(object, "{}"))
        return 0;
    /* Without its braces. */
    fputs(separator, out);
    fwrite(object + 1, 1, strlen(object) - 2, out);
    return 1;
}

static int print_parameters(FILE *out, const Schema *schema, const void *value, const char *items) {
    const char *separator = "";
    for (const Field *field = schema->fields; field->name; field++) {
        int r = 1;
        if (items && is_list_of_objects(field))
            fprintf(out, "%s\"%s\":[%s]", separator, field->name, TAKE(items));
        else
            r = print_field(out, field, value, separator);
        if (r < 0)
            return r;
        if (r > 0)
            separator = ",";
    }
    return 0;
}

static char *format_result(const Schema *schema, const void *value, const char *items,
                           bool continues) {
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    fputs("{\"parameters\":{", out);
    int r = print_parameters(out, schema, value, items);
    fputs(continues ? "},\"continues\":true}" : "}}", out);
    bool failed = r < 0 || ferror(out);
    if (fclose(out) != 0 || failed)
        return NULL;
    return TAKE(text);
}

char *reply_result(const Schema *schema, void *value, bool continues) {
    EncodedItems items = {0};
    int r = reply_take_items(schema, value, &items);
    AUTO_FREE char *text = items.text;
    return r < 0 ? NULL : format_result(schema, value, text, continues);
}

char *reply_result_with_items(const Schema *schema, const void *value, const EncodedItems *items) {
    return format_result(schema, value, items->text, false);
}

/* Takes over `parameters`. */
static char *error_text(const char *name, json_object *parameters) {
    AUTO_JSON json_object *reply = varlink_reply(name, parameters, false);
    const char *text = reply ? json_compact(reply) : NULL;
    return text ? strdup(text) : NULL;
}

char *reply_error(int code, const char *message) {
    /* PermissionDenied is org.varlink.service's, and has no parameters. */
    if (code == -EPERM)
        return error_text(varlink_error_name(code), json_object_new_object());
    ErrorMessage parameters = {.message = (char *)message};
    return error_text(varlink_error_name(code), schema_encode(&ErrorMessage_schema, &parameters));
}

char *reply_service_error(const char *name, const char *key, const char *value) {
    AUTO_JSON json_object *parameters = json_object_new_object();
    if (key) {
        AUTO_FREE char *wire = text_to_wire(value);
        if (!wire || json_add(parameters, key, json_object_new_string(wire)) < 0)
            return NULL;
    }
    return error_text(PATH(SERVICE_INTERFACE ".%s", name), TAKE(parameters));
}
