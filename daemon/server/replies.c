#include "daemon/server/replies.h"

#include <stdio.h>

#include "base/files.h"
#include "base/text.h"
#include "proto/messages.h"

typedef LIST(char) AnyList;

static int print_list(FILE *out, const Field *field, AnyList list, const char *separator) {
    fprintf(out, "%s\"%s\":[", separator, field->name);
    for (size_t i = 0; i < list.n; i++) {
        AUTO_FREE char *item = schema_to_text(field->schema, list.items + i * field->size);
        if (!item)
            return -ENOMEM;
        fprintf(out, "%s%s", i > 0 ? "," : "", item);
    }
    fputc(']', out);
    return 0;
}

/* json-c's tree takes over ten times the memory of its text. So a list of objects, which may be a
 * thousand runs, is encoded one item at a time. Returns 0 for a field that is left out. */
static int print_field(FILE *out, const Schema *schema, const Field *field, const void *value,
                       const char *separator) {
    AnyList list = {0};
    if (field->max_items && field->kind == AS_OBJECT)
        memcpy(&list, (const char *)value + field->offset, sizeof list);
    if (list.n > 0)
        return print_list(out, field, list, separator) < 0 ? -ENOMEM : 1;

    Schema only_this_field = {.size = schema->size, .fields = (const Field[]){*field, {0}}};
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

char *reply_result(const Schema *schema, const void *value, bool continues) {
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    int r = 0;
    fputs("{\"parameters\":{", out);
    const char *separator = "";
    for (const Field *field = schema->fields; r >= 0 && field->name; field++) {
        r = print_field(out, schema, field, value, separator);
        if (r > 0)
            separator = ",";
    }
    fputs(continues ? "},\"continues\":true}" : "}}", out);
    bool failed = r < 0 || ferror(out);
    if (fclose(out) != 0 || failed)
        return NULL;
    return TAKE(text);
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
