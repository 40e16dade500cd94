#include "proto/json.h"

#include "base/text.h"

DEFINE_CLEANUP(json_tokener *, json_tokener_free)

int fail_at(Error *error, const char *text, size_t offset, const char *what) {
    Position at = text_position(text, offset);
    return fail(error, EBADMSG, "line %zu, column %zu: %s", at.line, at.column, what);
}

/* Even in strict mode json-c takes NaN, Infinity and 'keys', and cuts keys at \u0000. */
static int refuse_extensions(const char *text, Error *error) {
    bool in_string = false;
    for (const char *c = text; *c; c++) {
        if (in_string && *c == '\\' && c[1]) {
            if (starts_with(c, "\\u0000"))
                return fail_at(error, text, (size_t)(c - text), "a string holds a NUL");
            c++;
        } else if (*c == '"') {
            in_string = !in_string;
        } else if (!in_string && (*c == 'N' || *c == 'I' || *c == '\'')) {
            return fail_at(error, text, (size_t)(c - text), "unexpected character");
        }
    }
    return 0;
}

/* json-c calls all that people's hands add to a file an "unexpected character". */
static const char *explain(const char *text, size_t offset, const char *otherwise) {
    size_t before = offset;
    while (before > 0 && strchr(" \t\r\n", text[before - 1]))
        before--;
    if ((text[offset] == '}' || text[offset] == ']') && before > 0 && text[before - 1] == ',')
        return "JSON allows no comma before a closing bracket";
    return text[offset] == '/' || text[offset] == '#' ? "JSON allows no comments" : otherwise;
}

int json_parse(const char *text, size_t length, int max_depth, json_object **ret, Error *error) {
    if (length >= INT_MAX || strlen(text) != length || !text_is_utf8(text, length))
        return fail(error, EBADMSG, "not UTF-8 text");

    CLEANUP(json_tokener_freep) json_tokener *tokener = json_tokener_new_ex(max_depth + 1);
    if (!tokener)
        return fail_memory(error);
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    AUTO_JSON json_object *object = json_tokener_parse_ex(tokener, text, (int)length + 1);

    enum json_tokener_error code = json_tokener_get_error(tokener);
    if (code == json_tokener_error_depth)
        return fail(error, ELOOP, "nested deeper than the limit of %d", max_depth);
    size_t end = MIN(json_tokener_get_parse_end(tokener), length);
    if (code != json_tokener_success)
        return fail_at(error, text, end, explain(text, end, json_tokener_error_desc(code)));
    if (!json_object_is_type(object, json_type_object))
        return fail(error, EBADMSG, "not a JSON object");
    int r = refuse_extensions(text, error);
    if (r < 0)
        return r;
    *ret = TAKE(object);
    return 0;
}

int json_add(json_object *object, const char *key, json_object *value) {
    if (object && value && json_object_object_add(object, key, value) == 0)
        return 0;
    json_object_put(value);
    return -ENOMEM;
}

const char *json_compact(json_object *object) {
    return json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE);
}

const char *json_pretty(json_object *object) {
    return json_object_to_json_string_ext(
        object, JSON_C_TO_STRING_NOSLASHESCAPE | JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED);
}
