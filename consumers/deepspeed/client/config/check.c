#include "consumers/deepspeed/client/config/check.h"

#include <strings.h>

#include "base/files.h"
#include "consumers/deepspeed/client/config/aio_section.h"
#include "consumers/deepspeed/client/config/keys.h"
#include "consumers/deepspeed/client/config/validate.h"
#include "consumers/deepspeed/client/config/values.h"
#include "proto/json.h"

/* Adam swaps in a sub-group's weights, its two moments and its gradients at once. */
enum { ADAM_BUFFERS = 4 };

static Fault ignored(const Member *member, const char *code) {
    return (Fault){.member = member, .code = code, .consequence = CONSEQUENCE_NO_EFFECT};
}

static Fault crash(const Member *member, const char *code) {
    return (Fault){.member = member, .code = code, .consequence = CONSEQUENCE_CRASH};
}

static void check_nesting(const Checker *c) {
    const Member *root = c->config->root;
    if (!ds_config_is_nested(c->config))
        return;
    checker_report(c, (Fault){.member = root, .code = "nested", .is_note = true},
                   "the config is nested in %s, which a trainer must pass to DeepSpeed; check and "
                   "merge work on that object",
                   root->key);
    const Member *outer = hjson_find(c->document, hjson_root(c->document), "aio");
    if (outer)
        checker_report(c, ignored(outer, "ignored_key"),
                       "this aio section is outside %s, so DeepSpeed never sees it; remove it",
                       root->key);
}

/* The top level takes any key without complaint, so a mistake there goes unnoticed. */
static void check_top_level_key(const Checker *c, const Member *member) {
    static const char *const sections[] = {"zero_optimization", "aio"};
    const KeyGroup *home = section_with_key(member->key);
    if (home && !streq(member->key, "strict")) {
        Fault fault = ignored(member, "ignored_key");
        /* Trainers keep keys of their own here, and some of those have short, common names. */
        fault.is_note = !starts_with(member->key, "offload_");
        checker_report(c, fault, "DeepSpeed ignores %s at the top level; it belongs in %s",
                       member->key, home->name);
        return;
    }
    Suggestion suggestion = {.typed = member->key};
    for (size_t i = 0; i < LENGTH(sections); i++)
        if (!hjson_find(c->document, c->config->root, sections[i]))
            suggestion_offer(&suggestion, sections[i]);
    if (suggestion.name && member->kind == HJSON_OBJECT)
        checker_report(c, ignored(member, "ignored_key"), "DeepSpeed ignores %s; did you mean %s?",
                       member->key, suggestion.name);
}

/* A brace in the wrong place can put a whole section inside another. */
static void check_swallowed_sections(const Checker *c) {
    const DsConfig *config = c->config;
    FOR_EACH(member, c->document->members) {
        if (!hjson_contains(config->root, member) || hjson_contains(config->zero, member) ||
            member->kind != HJSON_OBJECT)
            continue;
        if ((!config->zero && streq(member->key, "zero_optimization")) ||
            (!config->aio && streq(member->key, "aio")))
            checker_report(c, ignored(member, "ignored_key"),
                           "%s is inside %s; it belongs at the top level", member->key,
                           hjson_parent(c->document, member)->key);
    }
}

static void check_offload(const Checker *c, const Offload *offload) {
    const Member *section = offload->section;
    const Member *device = hjson_find(c->document, section, "device");
    if (offload->to_nvme && !offload->swaps)
        checker_report(c, ignored(device, "nvme_unused"),
                       "%s asks for nvme, but only stage 3 swaps; stage %d keeps everything in "
                       "memory, and sends nothing to the drive",
                       section->key, c->config->stage);
    if (!offload->swaps)
        return;
    if (!offload->path || offload->path->kind == HJSON_NULL)
        checker_report(c, crash(device, "no_nvme_path"),
                       "%s has the device nvme and no nvme_path, which raises TypeError at the "
                       "start",
                       section->key);
    if (ds_config_count(c->config, section, "buffer_count", 1) == 0)
        checker_report(c, crash(hjson_find(c->document, section, "buffer_count"), "few_buffers"),
                       "%s has no buffer to swap through", section->key);
}

static void check_adam_buffers(const Checker *c) {
    const Offload *offload = &c->config->optimizer;
    const Member *optimizer = hjson_find(c->document, c->config->root, "optimizer");
    char type[PATH_MAX];
    if (!offload->swaps ||
        !hjson_string(c->document, hjson_find(c->document, optimizer, "type"), type) ||
        strncasecmp(type, "adam", strlen("adam")) != 0)
        return;
    double count = ds_config_count(c->config, offload->section, "buffer_count", ADAM_BUFFERS);
    const Member *member = hjson_find(c->document, offload->section, "buffer_count");
    if (count > 0 && count < ADAM_BUFFERS)
        checker_report(c, crash(member, "few_buffers"),
                       "offload_optimizer has a buffer_count of %g, and Adam needs at least %d",
                       count, ADAM_BUFFERS);
}

/* Only a trainer fills in "auto", and Hugging Face's and Accelerate's read strict JSON. */
static void check_trainer_can_read(const Checker *c) {
    const char *text = c->document->text;
    AUTO_JSON json_object *object = NULL;
    Error error;
    if (!strstr(text, "\"auto\"") ||
        json_parse(text, strlen(text), JSON_DEFAULT_DEPTH, &object, &error) != -EBADMSG)
        return;
    checker_report(c, (Fault){.code = "not_json", .is_note = true},
                   "the file has \"auto\" values, and the trainers that fill those in read only "
                   "strict JSON: %s",
                   error.message);
}

/* The validation has refused these sections. What is wrong inside them is worth knowing too. */
static void check_misplaced_sections(const Checker *c) {
    const Member *section = ds_config_next_misplaced(c->config, NULL);
    for (; section; section = ds_config_next_misplaced(c->config, section))
        if (section->kind == HJSON_OBJECT)
            aio_section_check(c, section);
}

Aio ds_config_check(const DsConfig *config, const char *merge_command, Findings *findings) {
    const Checker checker = {.config = config,
                             .document = &config->document,
                             .merge_command = merge_command,
                             .findings = findings};
    check_nesting(&checker);
    validate_config(&checker);
    check_trainer_can_read(&checker);
    check_misplaced_sections(&checker);
    FOR_EACH_MEMBER(member, checker.document, config->root)
        check_top_level_key(&checker, member);
    check_swallowed_sections(&checker);
    check_offload(&checker, &config->parameters);
    check_offload(&checker, &config->optimizer);
    check_adam_buffers(&checker);
    return aio_section_check(&checker, config->aio);
}

Aio ds_config_setting(const DsConfig *config) {
    SCOPED(Findings) findings = {0};
    return ds_config_check(config, NULL, &findings);
}
