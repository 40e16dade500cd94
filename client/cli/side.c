#include "client/cli/side.h"

static const char *list_defaults(const KnobSet *knobs, char buffer[PATH_MAX]) {
    for (size_t k = 0; k < knobs->n; k++) {
        const Knob *knob = &knobs->items[k];
        text_append(buffer, PATH_MAX, "%s%s=%s", k > 0 ? "," : "", knob->name,
                    KNOB_PLAIN_TEXT(knob, knob->default_value));
    }
    text_append(buffer, PATH_MAX, "%s", knobs == &aio_knobs ? ",engine=libaio" : "");
    return buffer;
}

/* `value` is NULL for a bare word. */
static int apply(Side *side, const char *word, const char *value, Error *error) {
    const KnobSet *knobs = side->setting.knobs;
    if (!value && (streq(word, "default") || streq(word, "defaults"))) {
        side->setting = knobs_defaults(knobs);
        return 0;
    }
    if (!value || streq(word, "engine")) {
        side->engine = enum_from_name(engine_names, value ?: word);
        if (side->engine)
            return 0;
    }
    int k = value ? knobs_find(knobs, word) : -ENOENT;
    if (k >= 0) {
        const Knob *knob = &knobs->items[k];
        if (knob_parse(knob, value, &side->setting.values[k]) == 0)
            return 0;
        if (knob->max)
            return fail(error, EINVAL, "cannot use \"%s=%s\"; give a value from %s to %s", word,
                        value, KNOB_TEXT(knob, knob->min), KNOB_TEXT(knob, knob->max));
    }
    return fail(error, EINVAL, "cannot use \"%s%s%s\"; give default, recommended, or any of %s",
                word, value ? "=" : "", value ?: "", list_defaults(knobs, (char[PATH_MAX]){0}));
}

int side_parse(const char *text, Side *side, Error *error) {
    char list[PATH_MAX];
    char *rest = NULL;
    TEXT_SET(list, text);
    for (char *value = strtok_r(list, ", ", &rest); value; value = strtok_r(NULL, ", ", &rest)) {
        const char *word = strsep(&value, "=");
        int r = apply(side, word, value, error);
        if (r < 0)
            return r;
    }
    return 0;
}
