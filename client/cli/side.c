#include "client/cli/side.h"

#include "base/text.h"

static bool set_engine(Side *side, const char *name) {
    side->engine = enum_from_name(engine_names, name);
    return side->engine != 0;
}

static bool set_knob(Setting *setting, const char *name, const char *value) {
    int k = knobs_find(setting->knobs, name);
    return k >= 0 && knob_parse(&setting->knobs->items[k], value, &setting->values[k]) == 0;
}

/* `value` is NULL for a bare word. Returns false if it makes no sense. */
static bool apply(Side *side, const char *word, const char *value) {
    if (value)
        return streq(word, "engine") ? set_engine(side, value)
                                     : set_knob(&side->setting, word, value);
    if (streq(word, "default") || streq(word, "defaults")) {
        side->setting = knobs_defaults(side->setting.knobs);
        return true;
    }
    return set_engine(side, word);
}

static const char *list_defaults(const KnobSet *knobs, char buffer[PATH_MAX]) {
    for (size_t k = 0; k < knobs->n; k++) {
        const Knob *knob = &knobs->items[k];
        text_append(buffer, PATH_MAX, "%s%s=%s", k > 0 ? "," : "", knob->name,
                    KNOB_PLAIN_TEXT(knob, knob->default_value));
    }
    text_append(buffer, PATH_MAX, "%s", knobs == &aio_knobs ? ",engine=libaio" : "");
    return buffer;
}

int side_parse(const char *text, Side *side, Error *error) {
    char list[PATH_MAX];
    char *rest = NULL;
    TEXT_SET(list, text);
    for (char *value = strtok_r(list, ", ", &rest); value; value = strtok_r(NULL, ", ", &rest)) {
        const char *word = strsep(&value, "=");
        if (!apply(side, word, value))
            return fail(error, EINVAL,
                        "cannot use \"%s%s%s\"; give default, recommended, or any of %s", word,
                        value ? "=" : "", value ?: "",
                        list_defaults(side->setting.knobs, (char[PATH_MAX]){0}));
    }
    return 0;
}
