/* Settings on the wire. A message has two fields for one setting: a plain object for the aio knobs,
 * and one that names its knob set for any others. */
#include "model/consumer.h"
#include "proto/aio.h"
#include "proto/declared_knobs.h"
#include "proto/json.h"

static bool is_aio_setting(const void *setting) {
    return setting_is_aio(*(const Setting *)setting);
}

static bool is_other_setting(const void *setting) {
    return ((const Setting *)setting)->knobs && !is_aio_setting(setting);
}

static json_object *encode_aio(const void *setting) {
    Aio aio = aio_from_setting(*(const Setting *)setting);
    return schema_encode(&Aio_schema, &aio);
}

static int decode_aio(json_object *json, Strictness strictness, void *ret, Error *error) {
    Aio aio = {0};
    int r = schema_decode(&Aio_schema, json, strictness, &aio, error);
    if (r < 0)
        return r;
    *(Setting *)ret = setting_from_aio(aio);
    return 0;
}

const View setting_view = {.applies = is_aio_setting, .encode = encode_aio, .decode = decode_aio};

static json_object *encode_value(const Knob *knob, uint32_t value) {
    if (knob->kind == KNOB_FLAG)
        return json_object_new_boolean(value != 0);
    if (knob->kind == KNOB_CHOICE)
        return json_object_new_string(KNOB_PLAIN_TEXT(knob, value));
    return json_object_new_int64(value);
}

static json_object *encode_named(const void *value) {
    const Setting *setting = value;
    AUTO_JSON json_object *object = json_object_new_object();
    AUTO_JSON json_object *values = json_object_new_object();
    for (size_t k = 0; k < setting->knobs->n; k++) {
        const Knob *knob = &setting->knobs->items[k];
        if (json_add(values, knob->name, encode_value(knob, setting->values[k])) < 0)
            return NULL;
    }
    if (json_add(object, "knobs", json_object_new_string(setting->knobs->name)) < 0 ||
        json_add(object, "values", TAKE(values)) < 0)
        return NULL;
    return TAKE(object);
}

static int decode_named(json_object *json, Strictness strictness, void *ret, Error *error) {
    const char *name = json_object_get_string(json_object_object_get(json, "knobs")) ?: "";
    json_object *values = json_object_object_get(json, "values");
    const KnobSet *knobs = consumer_find_knobs(name);
    int r = knobs ? 0 : knobs_declare(name, strictness == REFUSE_UNKNOWN, &knobs, error);
    if (r == -ENOMEM || r == -EDQUOT)
        return r;
    if (!knobs)
        return fail(error, EINVAL, "knobs");
    if (!json_object_is_type(values, json_type_object))
        return fail(error, EINVAL, "values");

    /* A knob that was added since the setting was stored has its default. */
    Setting setting = knobs_defaults(knobs);
    for (size_t k = 0; k < knobs->n; k++) {
        const Knob *knob = &knobs->items[k];
        const char *text = json_object_get_string(json_object_object_get(values, knob->name));
        if (text && knob_parse(knob, text, &setting.values[k]) < 0)
            return fail(error, EINVAL, "values.%s", knob->name);
    }
    *(Setting *)ret = setting;
    return 0;
}

const View knobs_view = {
    .applies = is_other_setting, .encode = encode_named, .decode = decode_named};

static bool is_aio_result(const void *result) {
    return is_aio_setting(&((const Result *)result)->setting);
}

static bool is_other_result(const void *result) {
    return is_other_setting(&((const Result *)result)->setting);
}

const View recommendation_view = {.applies = is_aio_result};
const View answer_view = {.applies = is_other_result};
