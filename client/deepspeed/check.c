/* What DeepSpeed will really do with a config's `aio` section. */
#include "base/files.h"
#include "base/text.h"
#include "client/deepspeed/config.h"

typedef struct Checker {
    const Hjson *config;
    const char *fix;
    Findings *findings;
    bool fails; /* DeepSpeed would raise an error. */
} Checker;

static void complain(const Checker *c, const Member *member, const char *code, bool merge_mends,
                     const char *text) {
    findings_add(c->findings, SEVERITY_PROBLEM, code, merge_mends ? c->fix : NULL, "line %zu: %s",
                 text_position(c->config->text, member->key_at).line, text);
}

static uint32_t read_integer(Checker *c, const Member *member, uint32_t fallback) {
    if (!member)
        return fallback;
    /* Hjson makes an integer of 1e6. */
    double value = member->kind == HJSON_NUMBER ? strtod(c->config->text + member->at, NULL) : 0;
    if (value >= 1 && value <= INT_MAX && value == (double)(int)value)
        return (uint32_t)value;
    c->fails = true;
    complain(c, member, "not_an_integer", true,
             PATH("%s is %s, and DeepSpeed fails on anything but a positive integer without quotes",
                  member->key, RAW_TEXT(c->config, member)));
    return fallback;
}

static bool read_boolean(Checker *c, const Member *member, bool fallback) {
    if (!member || member->kind == HJSON_BOOLEAN)
        return member ? c->config->text[member->at] == 't' : fallback;
    bool gds = streq(member->key, "use_gds");
    c->fails |= !gds;
    complain(c, member, "not_a_boolean", !gds,
             PATH("%s is %s, %s; write true or false without quotes", member->key,
                  RAW_TEXT(c->config, member),
                  gds ? "and DeepSpeed takes any text there for true"
                      : "which is no boolean, and text there raises TypeError"));
    return fallback;
}

static void check_unknown_keys(const Checker *c, const Member *section) {
    FOR_EACH(member, c->config->members) {
        bool known = hjson_parent(c->config, member) != section;
        for (AioKey key = 0; !known && key < AIO_KEYS; key++)
            known = streq(member->key, aio_key_names[key]);
        if (!known)
            complain(c, member, "ignored_key", streq(member->key, "num_threads"),
                     PATH("no release of DeepSpeed reads aio.%s", member->key));
    }
}

static uint32_t read_threads(Checker *c, const Member *old_key, const Member *new_key) {
    uint32_t old = read_integer(c, old_key, 1), new = read_integer(c, new_key, 1);
    if (old != new)
        complain(c, new_key ? new_key : old_key, "thread_key", true,
                 PATH("DeepSpeed up to 0.16.3 reads thread_count and would use %u thread%s; later "
                      "releases read intra_op_parallelism and would use %u",
                      old, PLURAL(old), new));
    return new;
}

Aio config_check(const Hjson *config, const char *fix, Findings *findings) {
    Checker c = {config, fix, findings};
    for (const Member *member = NULL; (member = config_next_misplaced(config, member));)
        complain(&c, member, "misplaced", true,
                 PATH("this aio section is inside %s, where DeepSpeed ignores it; it belongs at "
                      "the top level",
                      hjson_parent(config, member)->key));

    const Member *section = hjson_find(config, config->members.items, "aio"), *keys[AIO_KEYS];
    Aio setting = DEEPSPEED_DEFAULTS;
    if (!section || section->kind == HJSON_NULL)
        return setting;
    if (section->kind != HJSON_OBJECT) {
        complain(&c, section, "not_an_object", true,
                 PATH("aio is %s, and DeepSpeed fails on anything but an object",
                      RAW_TEXT(config, section)));
        return (Aio){0};
    }
    check_unknown_keys(&c, section);
    for (AioKey key = 0; key < AIO_KEYS; key++)
        keys[key] = hjson_find(config, section, aio_key_names[key]);
    setting.block_size = read_integer(&c, keys[AIO_BLOCK_SIZE], setting.block_size);
    setting.queue_depth = read_integer(&c, keys[AIO_QUEUE_DEPTH], setting.queue_depth);
    setting.threads = read_threads(&c, keys[AIO_OLD_THREADS], keys[AIO_NEW_THREADS]);
    setting.single_submit = read_boolean(&c, keys[AIO_SINGLE_SUBMIT], setting.single_submit);
    setting.overlap_events = read_boolean(&c, keys[AIO_OVERLAP_EVENTS], setting.overlap_events);
    if (setting.block_size % MIN_BLOCK_SIZE)
        complain(&c, keys[AIO_BLOCK_SIZE], "alignment", true,
                 "block_size is no multiple of 512, so direct I/O fails");
    if (read_boolean(&c, keys[AIO_USE_GDS], false))
        findings_add(findings, SEVERITY_NOTE, "gds", NULL,
                     "use_gds is on, and aiotune measures only transfers to and from host memory");
    return c.fails ? (Aio){0} : setting;
}
