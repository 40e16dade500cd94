#include "client/cli/side.h"

#include "base/text.h"

static bool set_engine(Side *side, const char *name) {
    side->engine = enum_from_name(engine_names, name);
    return side->engine != 0;
}

static bool set_knob(Side *side, const char *name, const char *value) {
    Setting setting = setting_from_aio(side->aio);
    int k = knobs_find(&aio_knobs, name);
    if (k < 0 || knob_parse(&aio_knobs.items[k], value, &setting.values[k]) < 0)
        return false;
    side->aio = aio_from_setting(setting);
    return true;
}

/* `value` is NULL for a bare word. Returns false if it makes no sense. */
static bool apply(Side *side, const char *word, const char *value) {
    if (value)
        return streq(word, "engine") ? set_engine(side, value) : set_knob(side, word, value);
    if (streq(word, "default") || streq(word, "defaults")) {
        side->aio = DEEPSPEED_DEFAULTS;
        return true;
    }
    return set_engine(side, word);
}

int side_parse(const char *text, Side *side, Error *error) {
    char list[PATH_MAX];
    char *rest = NULL;
    TEXT_SET(list, text);
    for (char *value = strtok_r(list, ", ", &rest); value; value = strtok_r(NULL, ", ", &rest)) {
        const char *word = strsep(&value, "=");
        if (!apply(side, word, value))
            return fail(error, EINVAL,
                        "cannot use \"%s%s%s\"; give default, recommended, or any of "
                        "block_size=1M,queue_depth=8,threads=1,single_submit=false,"
                        "overlap_events=true,engine=libaio",
                        word, value ? "=" : "", value ? value : "");
    }
    return 0;
}
