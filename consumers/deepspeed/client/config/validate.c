#include "consumers/deepspeed/client/config/validate.h"

#include <math.h>

#include "base/files.h"
#include "base/text.h"
#include "consumers/deepspeed/client/config/keys.h"
#include "consumers/deepspeed/client/config/values.h"

static Fault refusal(const Member *member, const char *code) {
    return (Fault){.member = member, .code = code, .consequence = CONSEQUENCE_REFUSED};
}

/* DeepSpeed drops a key whose value is "auto" before it validates, even one that is unknown. */
static const Member *find_given(const Checker *c, const Member *object, const char *key) {
    const Member *member = key ? hjson_find(c->document, object, key) : NULL;
    return value_is_auto(c->document, member) ? NULL : member;
}

static bool is_choice(const Checker *c, const Member *member, const char *const *choices) {
    for (; *choices; choices++)
        if (value_is(c->document, member, *choices))
            return true;
    return false;
}

static bool has_type(const Checker *c, const Member *member, const Key *key) {
    double number;
    switch (key->type) {
    case TYPE_BOOLEAN:
        return value_boolean(c->document, member, &(bool){0});
    case TYPE_INTEGER:
        return value_integer(c->document, member, &number);
    case TYPE_INTERVAL:
        return !hjson_is_string(member->kind) && value_integer(c->document, member, &number);
    case TYPE_COUNT:
        return value_integer(c->document, member, &number) && number >= 0;
    case TYPE_STAGE:
        return c->config->stage != STAGE_UNKNOWN;
    case TYPE_SHARE:
        return value_real(c->document, member, &number) && number >= 0 && number <= 1;
    case TYPE_SCALE:
        return member->kind != HJSON_BOOLEAN && value_real(c->document, member, &number) &&
               number >= 0 && isfinite(number);
    case TYPE_TEXT:
        return hjson_is_string(member->kind);
    case TYPE_TEXTS:
        return hjson_is_string(member->kind) ||
               (member->kind == HJSON_ARRAY && !member->has_other_items);
    case TYPE_CHOICE:
        return is_choice(c, member, key->choices);
    case TYPE_OBJECT:
        return member->kind == HJSON_OBJECT;
    case TYPE_UNCHECKED:
        break;
    }
    return true;
}

static void refuse_value(const Checker *c, const Member *member, const Key *key) {
    static const char *const expectations[] = {
        [TYPE_BOOLEAN] = "true or false",
        [TYPE_INTEGER] = "a whole number",
        [TYPE_INTERVAL] = "a whole number without quotes",
        [TYPE_COUNT] = "a whole number from 0",
        [TYPE_STAGE] = "0, 1, 2 or 3",
        [TYPE_SHARE] = "a number from 0 to 1",
        [TYPE_SCALE] = "a number from 0",
        [TYPE_TEXT] = "a string",
        [TYPE_TEXTS] = "a string or a list of strings",
        [TYPE_CHOICE] = "one of",
        [TYPE_OBJECT] = "an object",
    };
    char expected[128];
    TEXT_SET(expected, expectations[key->type]);
    for (size_t i = 0; key->choices && key->choices[i]; i++)
        TEXT_APPEND(expected, "%s \"%s\"", i > 0 ? "," : "", key->choices[i]);

    /* As in `"pin_memory": True,`, which would pass without its comma. */
    bool took_comma =
        member->kind == HJSON_BARE_STRING && c->document->text[member->end - 1] == ',';
    const char *raw = RAW_TEXT(c->document, member);
    checker_report(c, refusal(member, "invalid_value"), "%s.%s must be %s, but it is %s",
                   hjson_parent(c->document, member)->key, member->key, expected,
                   took_comma ? PATH("the text \"%s\": what is not valid JSON is read as text, "
                                     "comma included",
                                     raw)
                              : raw);
}

static void refuse_key(const Checker *c, const Member *member, const KeyGroup *section) {
    const KeyGroup *home = section_with_key(member->key);
    const char *meant = section_suggest(section, member->key);
    char advice[128] = "";
    if (home && section != &bf16_section && section != &fp16_section)
        TEXT_APPEND(advice, "; it belongs in %s", home->name);
    else if (meant)
        TEXT_APPEND(advice, "; did you mean %s?", meant);
    checker_report(c, refusal(member, "unknown_key"),
                   "%s has no key \"%.200s\" in DeepSpeed " DEEPSPEED_RELEASE "%s", section->name,
                   member->key, advice);
}

static void refuse_misplaced_aio(const Checker *c, const Member *member, const KeyGroup *section) {
    Fault fault = refusal(member, "misplaced");
    fault.merge_mends = true;
    checker_report(c, fault, "this aio section is inside %s; it belongs at the top level",
                   section->name);
}

/* Refuses a key that stands beside its other name, or beside the key that replaced it. */
static void validate_names(const Checker *c, const Member *member, const Key *key,
                           const KeyGroup *section) {
    const Member *object = hjson_parent(c->document, member);
    const Member *rival = NULL;
    if (!streq(member->key, key->name))
        rival = find_given(c, object, key->name);
    if (key->replaced_by) {
        const Key *successor = section_find(section, key->replaced_by);
        rival = find_given(c, object, successor->name);
        if (!rival)
            rival = find_given(c, object, successor->alias);
    }
    if (rival)
        checker_report(c, refusal(member, "conflicting_keys"),
                       "%s and %s on line %zu set the same thing; remove %s", member->key,
                       rival->key, hjson_line(c->document, rival), member->key);
}

static void validate_section(const Checker *c, const Member *object, const KeyGroup *section);

static void validate_member(const Checker *c, const Member *member, const KeyGroup *section) {
    const Key *key = section_find(section, member->key);
    if (!key && streq(member->key, "aio") && hjson_contains(c->config->zero, member)) {
        refuse_misplaced_aio(c, member, section);
        return;
    }
    if (!key) {
        refuse_key(c, member, section);
        return;
    }
    validate_names(c, member, key, section);
    if (member->kind == HJSON_NULL && key->nullable)
        return;
    if (!has_type(c, member, key))
        refuse_value(c, member, key);
    else if (key->section)
        validate_section(c, member, key->section);
}

static void validate_section(const Checker *c, const Member *object, const KeyGroup *section) {
    if (object && object->kind != HJSON_OBJECT)
        checker_report(c, refusal(object, "not_an_object"), "%s must be an object, but it is %s",
                       object->key, RAW_TEXT(c->document, object));
    FOR_EACH_MEMBER(member, c->document, object)
        if (!value_is_auto(c->document, member))
            validate_member(c, member, section);
}

static void validate_zero(const Checker *c) {
    const DsConfig *config = c->config;
    /* A boolean is the old way to ask for stage 1. */
    if (config->zero && config->zero->kind == HJSON_BOOLEAN)
        return;
    validate_section(c, config->zero, &zero_section);

    const Member *ratio = hjson_find(c->document, config->optimizer.section, "ratio");
    double share = 1;
    value_real(c->document, ratio, &share);
    if (share >= 0 && share < 1 && config->stage != STAGE_SWAPPING &&
        config->stage != STAGE_UNKNOWN)
        checker_report(c, refusal(ratio, "invalid_value"),
                       "a ratio below 1 needs stage 3, and the stage is %d", config->stage);
}

/* fp16 scales the loss dynamically unless loss_scale is given, and then needs these above 0. */
static void validate_scaling_key(const Checker *c, const Member *fp16, const char *key) {
    const Member *member = hjson_find(c->document, fp16, key);
    double value = 0;
    double scale = 0;
    if (!value_integer(c->document, member, &value))
        return;
    value_real(c->document, hjson_find(c->document, fp16, "loss_scale"), &scale);
    bool dynamic = ds_config_enables(c->config, fp16) && scale == 0;
    if (member->kind == HJSON_BOOLEAN || (dynamic && value <= 0))
        checker_report(c, refusal(member, "invalid_value"),
                       "fp16.%s must be a whole number above 0, but it is %s", key,
                       RAW_TEXT(c->document, member));
}

static void validate_precision(const Checker *c) {
    const Member *bf16 = ds_config_bf16(c->config);
    const Member *fp16 = hjson_find(c->document, c->config->root, "fp16");
    validate_section(c, bf16, &bf16_section);
    validate_section(c, fp16, &fp16_section);
    validate_scaling_key(c, fp16, "loss_scale_window");
    validate_scaling_key(c, fp16, "min_loss_scale");
    if (ds_config_enables(c->config, bf16) && ds_config_enables(c->config, fp16))
        checker_report(c, refusal(fp16, "conflicting_keys"),
                       "fp16 and bf16 on line %zu are both enabled; choose one",
                       hjson_line(c->document, bf16));
}

/* A batch size, which DeepSpeed takes with no conversion. Returns 1 if it is not a number. */
static double read_batch_size(const Checker *c, const Member *member) {
    double size = 0;
    if (!member || member->kind == HJSON_NULL || value_is_auto(c->document, member))
        return 1;
    if (!hjson_is_string(member->kind) && value_real(c->document, member, &size) && size > 0)
        return size;
    checker_report(c, refusal(member, "invalid_value"),
                   "%s must be a number above 0, without quotes, but it is %s", member->key,
                   RAW_TEXT(c->document, member));
    return 1;
}

static void validate_batch_sizes(const Checker *c) {
    const Member *root = c->config->root;
    const Member *total = hjson_find(c->document, root, "train_batch_size");
    const Member *micro = hjson_find(c->document, root, "train_micro_batch_size_per_gpu");
    const Member *steps = hjson_find(c->document, root, "gradient_accumulation_steps");
    double total_size = read_batch_size(c, total);
    double rank_size = read_batch_size(c, micro);
    rank_size *= read_batch_size(c, steps);

    /* The total must be a rank's share times the number of ranks, whatever that is. */
    if (total && total->kind == HJSON_NUMBER && rank_size == floor(rank_size) &&
        fmod(total_size, rank_size) != 0)
        checker_report(c, refusal(total, "invalid_value"),
                       "train_batch_size must be a multiple of %g, the micro batch size times "
                       "gradient_accumulation_steps",
                       rank_size);
    if ((total && total->kind != HJSON_NULL) || (micro && micro->kind != HJSON_NULL))
        return;
    Fault fault = refusal(NULL, "no_batch_size");
    fault.is_note = true;
    checker_report(c, fault,
                   "it has neither train_batch_size nor train_micro_batch_size_per_gpu; that is "
                   "no fault if your trainer adds one");
}

void validate_config(const Checker *checker) {
    const char *text = checker->document->text;
    if (!text_is_utf8(text, strlen(text)))
        checker_report(checker, refusal(NULL, "not_utf8"),
                       "it is not valid UTF-8; save it as that");
    validate_zero(checker);
    validate_precision(checker);
    validate_batch_sizes(checker);
}
