#include "daemon/server/replies.h"

#include "base/files.h"
#include "base/text.h"

typedef LIST(char) AnyList;

static const Field *find_list_of_objects(const Schema *schema) {
    for (const Field *field = schema->fields; field->name; field++)
        if (field->max_items && field->kind == AS_OBJECT)
            return field;
    return NULL;
}

/* json-c's tree takes over ten times the memory of its text, so items are encoded one by one. */
int reply_take_items(const Schema *schema, void *value, EncodedItems *items) {
    const Field *field = find_list_of_objects(schema);
    if (!field)
        return 0;
    AnyList *list = (AnyList *)((char *)value + field->offset);
    for (size_t i = 0; i < list->n; i++) {
        void *item = list->items + i * field->size;
        AUTO_FREE char *text = schema_to_text(field->schema, item);
        char *grown =
            text ? realloc(items->text, items->length + strlen(text) + sizeof "[]") : NULL;
        if (!grown)
            return -ENOMEM;
        /* Each item overwrites the closing bracket, which the length leaves out. */
        sprintf(grown + items->length, "%c%s]", items->length > 0 ? ',' : '[', text);
        items->text = grown;
        items->length += 1 + strlen(text);
        schema_clear(field->schema, item);
    }
    free(list->items);
    *list = (AnyList){0};
    return 0;
}

/* Takes over `parameters`. */
static char *reply_text(const char *error_name, json_object *parameters, bool continues) {
    AUTO_JSON json_object *reply = varlink_reply(error_name, parameters, continues);
    const char *text = reply ? json_compact(reply) : NULL;
    return text ? strdup(text) : NULL;
}

char *reply_result_with_items(const Schema *schema, void *value, EncodedItems *items,
                              bool continues) {
    if (reply_take_items(schema, value, items) < 0)
        return NULL;
    AUTO_JSON json_object *parameters = schema_encode(schema, value);
    if (parameters && items->text) {
        json_object *array = json_object_new_array();
        if (json_add(parameters, find_list_of_objects(schema)->name, array) < 0)
            return NULL;
        json_object_set_serializer(array, json_object_userdata_to_json_string, items->text, NULL);
    }
    return reply_text(NULL, TAKE(parameters), continues);
}

char *reply_result(const Schema *schema, void *value, bool continues) {
    EncodedItems items = {0};
    char *reply = reply_result_with_items(schema, value, &items, continues);
    free(items.text);
    return reply;
}

static char *error_text(const char *name, const char *key, const char *value) {
    AUTO_JSON json_object *parameters = json_object_new_object();
    if (key) {
        AUTO_FREE char *wire = text_to_wire(value);
        if (!wire || json_add(parameters, key, json_object_new_string(wire)) < 0)
            return NULL;
    }
    return reply_text(name, TAKE(parameters), false);
}

char *reply_error(int code, const char *message) {
    /* PermissionDenied is org.varlink.service's, and has no parameters. */
    return error_text(varlink_error_name(code), code == -EPERM ? NULL : "message", message);
}

char *reply_service_error(const char *name, const char *key, const char *value) {
    return error_text(PATH(SERVICE_INTERFACE ".%s", name), key, value);
}
