#include "proto/schema.h"

#include <math.h>

#include "base/text.h"
#include "proto/json.h"

typedef LIST(char) AnyList;

#define FOR_FIELDS(field, schema) \
    for (const Field *field = (schema)->fields; (field)->name; (field)++)

/* A field's values: those of its list, or itself as a list of one. */
static AnyList values_of(const Field *field, const void *parent) {
    AnyList list = {(char *)parent + field->offset, 1};
    if (field->max_items)
        memcpy(&list, (const char *)parent + field->offset, sizeof list);
    return list;
}

/* Makes room for `n` zeroed items in a list field. */
static int allocate_values(const Field *field, void *parent, size_t n) {
    AnyList list = {n ? calloc(n, field->size) : NULL, n};
    if (n && !list.items)
        return -ENOMEM;
    memcpy((char *)parent + field->offset, &list, sizeof list);
    return 0;
}

static bool is_absent(const Field *field, const void *parent) {
    AnyList values = values_of(field, parent);
    if (field->max_items)
        return values.n == 0;
    if (field->kind == AS_OBJECT) {
        FOR_FIELDS(inner, field->schema) {
            if (!is_absent(inner, values.items))
                return false;
        }
        return true;
    }
    for (size_t i = 0; i < (field->kind == AS_TEXT ? 1 : field->size); i++)
        if (values.items[i])
            return false;
    return true;
}

unsigned enum_from_name(const char *const *names, const char *name) {
    for (unsigned i = 1; names[i]; i++)
        if (streq(names[i], name))
            return i;
    return 0;
}

static json_object *encode_string(const char *text) {
    AUTO_FREE char *wire = text_to_wire(text ?: "");
    return wire ? json_object_new_string(wire) : NULL;
}

/* Six digits, so that a value is the same after a round trip through the store. */
static json_object *encode_real(double value) {
    char text[32];
    value = isfinite(value) ? value : 0;
    snprintf(text, sizeof text, "%.6g", value);
    if (!strpbrk(text, ".e"))
        TEXT_APPEND(text, ".0");
    return json_object_new_double_s(value, text);
}

static json_object *encode_value(const Field *field, const void *value) {
    switch (field->kind) {
    case AS_BOOL:
        return json_object_new_boolean(*(const bool *)value);
    case AS_TRISTATE:
        return json_object_new_boolean(*(const Tristate *)value == TRISTATE_YES);
    case AS_INT:
        return json_object_new_int64(field->size == sizeof(uint32_t)
                                         ? *(const uint32_t *)value
                                         : (int64_t)MIN(*(const uint64_t *)value, INT64_MAX - 1));
    case AS_REAL:
        return encode_real(*(const double *)value);
    case AS_ENUM:
        return encode_string(field->names[*(const unsigned *)value]);
    case AS_TEXT:
        return encode_string(value);
    case AS_STRING:
        return encode_string(*(char *const *)value);
    case AS_OBJECT:
        return schema_encode(field->schema, value);
    case AS_CUSTOM:
        return field->view->encode(value);
    }
    return NULL;
}

static json_object *encode_field(const Field *field, const void *parent) {
    AnyList values = values_of(field, parent);
    if (!field->max_items)
        return encode_value(field, values.items);

    AUTO_JSON json_object *array = json_object_new_array();
    for (size_t i = 0; array && i < values.n; i++) {
        json_object *item = encode_value(field, values.items + i * field->size);
        if (!item || json_object_array_add(array, item) < 0) {
            json_object_put(item);
            return NULL;
        }
    }
    return TAKE(array);
}

static bool field_applies(const Field *field, const void *parent) {
    return !field->shared || field->view->applies((const char *)parent + field->offset);
}

static int add_field(json_object *object, const Field *field, const void *parent) {
    bool applies = field_applies(field, parent);
    if (field->optional && (!applies || is_absent(field, parent)))
        return json_object_object_add(object, field->name, NULL);
    if (!applies)
        return 0;
    return json_add(object, field->name, encode_field(field, parent));
}

json_object *schema_encode(const Schema *schema, const void *value) {
    AUTO_JSON json_object *object = json_object_new_object();
    if (!object)
        return NULL;
    FOR_FIELDS(field, schema) {
        if (add_field(object, field, value) < 0)
            return NULL;
    }
    return TAKE(object);
}

static uint64_t largest_int(const Field *field) {
    if (field->max)
        return field->max;
    /* json-c saturates, so INT64_MAX may stand for any larger number. */
    return field->size == sizeof(uint32_t) ? UINT32_MAX : INT64_MAX - 1;
}

static int decode_int(const Field *field, json_object *json, void *ret) {
    if (!json_object_is_type(json, json_type_int))
        return -EINVAL;
    int64_t number = json_object_get_int64(json);
    if (number < 0 || (uint64_t)number < field->min || (uint64_t)number > largest_int(field))
        return -EINVAL;
    if (field->size == sizeof(uint32_t))
        *(uint32_t *)ret = (uint32_t)number;
    else
        *(uint64_t *)ret = (uint64_t)number;
    return 0;
}

static int decode_string(const Field *field, json_object *json, void *ret) {
    if (!json_object_is_type(json, json_type_string))
        return -EINVAL;
    if (field->kind == AS_ENUM) {
        *(unsigned *)ret = enum_from_name(field->names, json_object_get_string(json));
        return *(unsigned *)ret ? 0 : -EINVAL;
    }

    AUTO_FREE char *text = strdup(json_object_get_string(json));
    if (!text)
        return -ENOMEM;
    text_from_wire(text);
    if (strlen(text) >= (field->kind == AS_TEXT ? field->size : PATH_MAX))
        return -EINVAL;
    if (field->kind == AS_TEXT)
        text_copy(ret, field->size, text);
    else
        *(char **)ret = TAKE(text);
    return 0;
}

static int decode_value(const Field *field, json_object *json, Strictness strictness, void *ret,
                        Error *error) {
    json_type type = json_object_get_type(json);
    switch (field->kind) {
    case AS_BOOL:
        *(bool *)ret = json_object_get_boolean(json);
        return type == json_type_boolean ? 0 : -EINVAL;
    case AS_TRISTATE:
        *(Tristate *)ret = json_object_get_boolean(json) ? TRISTATE_YES : TRISTATE_NO;
        return type == json_type_boolean ? 0 : -EINVAL;
    case AS_INT:
        return decode_int(field, json, ret);
    case AS_REAL:
        if (type != json_type_double && type != json_type_int)
            return -EINVAL;
        *(double *)ret = json_object_get_double(json);
        return isfinite(*(double *)ret) ? 0 : -EINVAL;
    case AS_OBJECT:
    case AS_CUSTOM:
        if (type != json_type_object)
            return -EINVAL;
        if (field->kind == AS_CUSTOM)
            return field->view->decode(json, strictness, ret, error);
        return schema_decode(field->schema, json, strictness, ret, error);
    default:
        return decode_string(field, json, ret);
    }
}

/* One of two fields that share a member. At most one may be there, and it must be the right one. */
static int decode_shared(const Field *field, json_object *json, Strictness strictness, void *parent,
                         Error *error) {
    if (!json)
        return field->alias_of && !field->optional && is_absent(field, parent) ? -EINVAL : 0;
    if (!is_absent(field, parent))
        return -EINVAL;
    int r = decode_value(field, json, strictness, (char *)parent + field->offset, error);
    if (r < 0)
        return r;
    return field_applies(field, parent) ? 0 : -EINVAL;
}

static int decode_field(const Field *field, json_object *json, Strictness strictness, void *parent,
                        Error *error) {
    if (field->shared)
        return decode_shared(field, json, strictness, parent, error);
    if (!json)
        return field->optional ? 0 : -EINVAL;
    if (!field->max_items)
        return decode_value(field, json, strictness, (char *)parent + field->offset, error);

    if (!json_object_is_type(json, json_type_array) ||
        json_object_array_length(json) > field->max_items)
        return -EINVAL;
    int r = allocate_values(field, parent, json_object_array_length(json));
    AnyList values = values_of(field, parent);
    for (size_t i = 0; r == 0 && i < values.n; i++)
        r = decode_value(field, json_object_array_get_idx(json, i), strictness,
                         values.items + i * field->size, error);
    return r;
}

static const char *find_unknown(const Schema *schema, json_object *object) {
    json_object_object_foreach(object, key, ignored) {
        const Field *field = schema->fields;
        while (field->name && !streq(field->name, key))
            field++;
        if (!field->name)
            return key;
        (void)ignored;
    }
    return NULL;
}

int schema_decode(const Schema *schema, json_object *object, Strictness strictness, void *ret,
                  Error *error) {
    const char *unknown =
        object && strictness == REFUSE_UNKNOWN ? find_unknown(schema, object) : NULL;
    if (unknown)
        return fail(error, EINVAL, "%.200s", unknown);

    FOR_FIELDS(field, schema) {
        error->message[0] = '\0';
        json_object *json = json_object_object_get(object, field->name);
        int r = decode_field(field, json, strictness, ret, error);
        if (r == 0)
            continue;
        schema_clear(schema, ret);
        if (r == -ENOMEM)
            return fail_memory(error);
        /* Where both of two fields are missing, the first is the better known. */
        const char *name = !json && field->alias_of ? field->alias_of : field->name;
        return fail(error, EINVAL, "%s%s%s", name, error->message[0] ? "." : "", error->message);
    }
    return 0;
}

char *schema_to_text(const Schema *schema, const void *value) {
    AUTO_JSON json_object *object = schema_encode(schema, value);
    const char *text = object ? json_compact(object) : NULL;
    return text ? strdup(text) : NULL;
}

int schema_from_text(const Schema *schema, const char *text, Strictness strictness, void *ret,
                     Error *error) {
    AUTO_JSON json_object *object = NULL;
    int r = json_parse(text, strlen(text), JSON_DEFAULT_DEPTH, &object, error);
    return r < 0 ? r : schema_decode(schema, object, strictness, ret, error);
}

static int copy_value(const Field *field, const void *value, void *ret) {
    if (field->kind == AS_OBJECT)
        return schema_copy(field->schema, value, ret);
    if (field->kind == AS_STRING && *(char *const *)value) {
        *(char **)ret = strdup(*(char *const *)value);
        return *(char **)ret ? 0 : -ENOMEM;
    }
    memcpy(ret, value, field->size);
    return 0;
}

int schema_copy(const Schema *schema, const void *value, void *ret) {
    memset(ret, 0, schema->size);
    FOR_FIELDS(field, schema) {
        if (field->alias_of)
            continue;
        AnyList from = values_of(field, value);
        int r = field->max_items ? allocate_values(field, ret, from.n) : 0;
        AnyList to = values_of(field, ret);
        for (size_t i = 0; r == 0 && i < to.n; i++)
            r = copy_value(field, from.items + i * field->size, to.items + i * field->size);
        if (r < 0) {
            schema_clear(schema, ret);
            return r;
        }
    }
    return 0;
}

static bool equal_values(const Field *field, const void *a, const void *b) {
    if (field->kind == AS_OBJECT)
        return schema_equal(field->schema, a, b);
    if (field->kind == AS_TEXT)
        return streq(a, b);
    if (field->kind == AS_STRING && *(char *const *)a && *(char *const *)b)
        return streq(*(char *const *)a, *(char *const *)b);
    return memcmp(a, b, field->size) == 0;
}

bool schema_equal(const Schema *schema, const void *a, const void *b) {
    FOR_FIELDS(field, schema) {
        if (field->alias_of)
            continue;
        AnyList left = values_of(field, a), right = values_of(field, b);
        if (left.n != right.n)
            return false;
        for (size_t i = 0; i < left.n; i++)
            if (!equal_values(field, left.items + i * field->size, right.items + i * field->size))
                return false;
    }
    return true;
}

void schema_clear(const Schema *schema, void *value) {
    FOR_FIELDS(field, schema) {
        if (field->alias_of)
            continue;
        AnyList values = values_of(field, value);
        for (size_t i = 0; i < values.n; i++) {
            void *item = values.items + i * field->size;
            if (field->kind == AS_OBJECT)
                schema_clear(field->schema, item);
            else if (field->kind == AS_STRING)
                free(*(char **)item);
        }
        if (field->max_items)
            free(values.items);
    }
    memset(value, 0, schema->size);
}

void schema_clear_list(const Schema *schema, void *list) {
    const Field fields[] = {
        {.name = "", .kind = AS_OBJECT, .size = schema->size, .max_items = 1, .schema = schema},
        {0}};
    schema_clear(&(Schema){.size = sizeof(AnyList), .fields = fields}, list);
}
