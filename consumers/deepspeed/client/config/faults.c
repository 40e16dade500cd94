/* The faults that DeepSpeed's parser lets pass: keys that do nothing, and values that crash. */
#include "consumers/deepspeed/client/config/aio_section.h"
#include "proto/json.h"

/* Adam swaps in a sub-group's weights, its two moments and its gradients at once. */
enum { ADAM_BUFFERS = 4 };

static void check_nesting(const Checker *c, const Member *top, const Member *root) {
    if (root == top)
        return;
    checker_report(c, root, "nested", NOTE,
                   "the config is nested in %s, which a trainer must pass to DeepSpeed; check and "
                   "merge work on that object",
                   root->key);
    const Member *outer = hjson_find(top, "aio");
    if (outer)
        checker_report(c, outer, "ignored_key", NO_EFFECT,
                       "this aio section is outside %s, so DeepSpeed never sees it; remove it",
                       root->key);
}

/* The top level takes any key without complaint, so a mistake there goes unnoticed. */
static void check_top_level_key(const Checker *c, const Member *member) {
    static const Key sections[] = {{"zero_optimization"}, {"aio"}, {0}};
    const char *home = keys_home(member->key);
    const char *meant = keys_suggest(sections, member->key);
    /* Trainers keep keys of their own here, and some of those have short, common names. */
    unsigned note = starts_with(member->key, "offload_") ? 0 : NOTE;
    if (home)
        checker_report(c, member, "ignored_key", NO_EFFECT | note,
                       "DeepSpeed ignores %s at the top level; it belongs in %s", member->key,
                       home);
    else if (meant && member->kind == HJSON_OBJECT && !hjson_find(member->parent, meant))
        checker_report(c, member, "ignored_key", NO_EFFECT,
                       "DeepSpeed ignores %s; did you mean %s?", member->key, meant);
}

/* A brace in the wrong place can put a whole section inside another. */
static void check_swallowed_sections(const Checker *c, const Member *root) {
    for (const Member *member = root->first; member; member = hjson_walk(root, member)) {
        bool is_section = streq(member->key, "zero_optimization") || streq(member->key, "aio");
        if (is_section && member->kind == HJSON_OBJECT && !hjson_find(root, member->key) &&
            !hjson_contains(c->config->zero, member))
            checker_report(c, member, "ignored_key", NO_EFFECT,
                           "%s is inside %s; it belongs at the top level", member->key,
                           member->parent->key);
    }
}

static void check_offload(const Checker *c, const Offload *offload) {
    const Member *section = offload->section;
    const Member *device = hjson_find(section, "device");
    const Member *buffers = hjson_find(section, "buffer_count");
    if (offload->to_nvme && !offload->swaps)
        checker_report(c, device, "nvme_unused", NO_EFFECT,
                       "%s asks for nvme, but only stage 3 swaps; stage %d keeps everything in "
                       "memory, and sends nothing to the drive",
                       section->key, c->config->stage);
    if (!offload->swaps)
        return;
    if (!value_is_set(hjson_find(section, "nvme_path")))
        checker_report(c, device, "no_nvme_path", CRASH,
                       "%s has the device nvme and no nvme_path, which raises TypeError at the "
                       "start",
                       section->key);

    double count = value_integer(buffers);
    bool is_adam = offload == &c->config->optimizer &&
                   strncasecmp(c->config->optimizer_type, "adam", strlen("adam")) == 0;
    if (count == 0)
        checker_report(c, buffers, "few_buffers", CRASH, "%s has no buffer to swap through",
                       section->key);
    else if (is_adam && count > 0 && count < ADAM_BUFFERS)
        checker_report(c, buffers, "few_buffers", CRASH,
                       "offload_optimizer has a buffer_count of %g, and Adam needs at least %d",
                       count, ADAM_BUFFERS);
}

/* Only a trainer fills in "auto", and Hugging Face's and Accelerate's read strict JSON. */
static void check_trainer_can_read(const Checker *c, const char *text) {
    AUTO_JSON json_object *object = NULL;
    Error error;
    if (strstr(text, "\"auto\"") &&
        json_parse(text, strlen(text), JSON_DEFAULT_DEPTH, &object, &error) == -EBADMSG)
        checker_report(c, NULL, "not_json", NOTE,
                       "the file has \"auto\" values, and the trainers that fill those in read "
                       "only strict JSON: %s",
                       error.message);
}

Findings ds_config_check(const DsConfig *config, const char *merge_command) {
    Findings findings = {0};
    const Checker c = {.config = config, .merge_command = merge_command, .findings = &findings};
    check_nesting(&c, config->top, config->root);
    validate_config(&c);
    check_trainer_can_read(&c, config->top->text);
    /* The validation has refused these sections. What is wrong inside them is worth knowing too. */
    const Member *misplaced = ds_config_next_misplaced(config, NULL);
    for (; misplaced; misplaced = ds_config_next_misplaced(config, misplaced))
        if (misplaced->kind == HJSON_OBJECT)
            aio_section_check(&c, misplaced);
    for (const Member *member = config->root->first; member; member = member->next)
        check_top_level_key(&c, member);
    check_swallowed_sections(&c, config->root);
    check_offload(&c, &config->parameters);
    check_offload(&c, &config->optimizer);
    aio_section_check(&c, config->aio);
    return findings;
}
