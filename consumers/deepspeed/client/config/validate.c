/* The reasons for which DeepSpeed's parser refuses a config. */
#include "base/text.h"
#include "consumers/deepspeed/client/config/checker.h"
#include "consumers/deepspeed/client/config/keys.h"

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
    [TYPE_DEVICE] = "one of \"none\", \"cpu\", \"nvme\"",
    [TYPE_STRATEGY] = "one of \"auto\", \"step\", \"epoch\"",
    [TYPE_OBJECT] = "an object",
};

static bool has_type(const Member *member, KeyType type) {
    switch (type) {
    case TYPE_BOOLEAN:
        return value_boolean(member) != TRISTATE_UNSET;
    case TYPE_INTEGER:
        return !isnan(value_integer(member));
    case TYPE_INTERVAL:
        return !hjson_is_string(member->kind) && !isnan(value_integer(member));
    case TYPE_COUNT:
        return value_integer(member) >= 0;
    case TYPE_STAGE:
        return value_integer(member) >= 0 && value_integer(member) <= STAGE_SWAPPING;
    case TYPE_SHARE:
        return value_real(member) >= 0 && value_real(member) <= 1;
    case TYPE_SCALE:
        return member->kind != HJSON_BOOLEAN && value_real(member) >= 0;
    case TYPE_TEXT:
        return hjson_is_string(member->kind);
    case TYPE_TEXTS:
        return hjson_is_string(member->kind) ||
               (member->kind == HJSON_ARRAY && !member->has_other_items);
    case TYPE_DEVICE:
        return text_matches(value_text(member, ""), "^(none|cpu|nvme)$");
    case TYPE_STRATEGY:
        return text_matches(value_text(member, ""), "^(auto|step|epoch)$");
    case TYPE_OBJECT:
        break;
    }
    return member->kind == HJSON_OBJECT;
}

static void refuse_value(const Checker *c, const Member *member, KeyType type) {
    /* As in `"pin_memory": True,`, which would pass without its comma. */
    bool took_comma = member->kind == HJSON_BARE_STRING && member->text[member->end - 1] == ',';
    const char *found = took_comma ? PATH("the text \"%s\": what is not valid JSON is read as "
                                          "text, comma included",
                                          RAW_TEXT(member))
                                   : RAW_TEXT(member);
    checker_report(c, member, "invalid_value", REFUSED, "%s.%s must be %s, but it is %s",
                   member->parent->key, member->key, expectations[type], found);
}

static void refuse_key(const Checker *c, const Member *member, const Key *section) {
    bool in_zero = hjson_contains(c->config->zero, member);
    if (in_zero && streq(member->key, "aio")) {
        checker_report(c, member, "misplaced", REFUSED | MERGE_MENDS,
                       "this aio section is inside %s; it belongs at the top level", section->name);
        return;
    }
    const char *home = keys_home(member->key);
    const char *meant = keys_suggest(section->keys, member->key);
    char advice[128] = "";
    if (home && in_zero)
        TEXT_APPEND(advice, "; it belongs in %s", home);
    else if (meant)
        TEXT_APPEND(advice, "; did you mean %s?", meant);
    checker_report(c, member, "unknown_key", REFUSED,
                   "%s has no key \"%.200s\" in DeepSpeed " DEEPSPEED_RELEASE "%s", section->name,
                   member->key, advice);
}

/* Refuses a key that stands beside its other name, or beside the key that replaced it. */
static void validate_name(const Checker *c, const Member *member, const Key *key,
                          const Key *section) {
    if (streq(member->key, key->name) && !key->replaced_by)
        return;
    const Key *proper = key->replaced_by ? keys_find(section->keys, key->replaced_by) : key;
    FOR_EACH_MEMBER(rival, member->parent)
        if (rival != member && !value_is_auto(rival) &&
            keys_find(section->keys, rival->key) == proper)
            checker_report(c, member, "conflicting_keys", REFUSED,
                           "%s and %s on line %zu set the same thing; remove %s", member->key,
                           rival->key, hjson_line(rival), member->key);
}

static void validate_section(const Checker *c, const Member *object, const Key *section) {
    if (object && object->kind != HJSON_OBJECT)
        checker_report(c, object, "not_an_object", REFUSED, "%s must be an object, but it is %s",
                       object->key, RAW_TEXT(object));
    FOR_EACH_MEMBER(member, object) {
        /* DeepSpeed drops a key whose value is "auto" before it validates, even an unknown one.
         * Every section's constructor takes "strict" as an argument of its own. */
        if (value_is_auto(member) || streq(member->key, "strict"))
            continue;
        const Key *key = keys_find(section->keys, member->key);
        if (!key) {
            refuse_key(c, member, section);
            continue;
        }
        validate_name(c, member, key, section);
        if (member->kind == HJSON_NULL && key->nullable)
            continue;
        if (!has_type(member, key->type))
            refuse_value(c, member, key->type);
        else if (key->keys)
            validate_section(c, member, key);
    }
}

static void validate_zero(const Checker *c) {
    const DsConfig *config = c->config;
    /* A boolean is the old way to ask for stage 1. */
    if (config->zero && config->zero->kind == HJSON_BOOLEAN)
        return;
    validate_section(c, config->zero, &zero_section);

    const Member *ratio = hjson_find(config->optimizer.section, "ratio");
    if (value_real(ratio) >= 0 && value_real(ratio) < 1 && config->stage != STAGE_SWAPPING &&
        config->stage != STAGE_UNKNOWN)
        checker_report(c, ratio, "invalid_value", REFUSED,
                       "a ratio below 1 needs stage 3, and the stage is %d", config->stage);
}

static bool is_enabled(const Member *section) {
    return value_boolean(hjson_find(section, "enabled")) == TRISTATE_YES;
}

/* fp16 scales the loss dynamically unless loss_scale is given, and then needs these above 0. */
static void validate_scaling_key(const Checker *c, const Member *fp16, const char *key) {
    const Member *member = hjson_find(fp16, key);
    double scale = value_real(hjson_find(fp16, "loss_scale"));
    bool dynamic = is_enabled(fp16) && (isnan(scale) || scale == 0);
    if (member && (member->kind == HJSON_BOOLEAN || (dynamic && value_integer(member) <= 0)))
        checker_report(c, member, "invalid_value", REFUSED,
                       "fp16.%s must be a whole number above 0, but it is %s", key,
                       RAW_TEXT(member));
}

static void validate_precision(const Checker *c, const Member *bf16, const Member *fp16) {
    validate_section(c, bf16, &bf16_section);
    validate_section(c, fp16, &fp16_section);
    validate_scaling_key(c, fp16, "loss_scale_window");
    validate_scaling_key(c, fp16, "min_loss_scale");
    if (is_enabled(bf16) && is_enabled(fp16))
        checker_report(c, fp16, "conflicting_keys", REFUSED,
                       "fp16 and bf16 on line %zu are both enabled; choose one", hjson_line(bf16));
}

/* A batch size, which DeepSpeed takes with no conversion. Returns 1 if it is not a number. */
static double read_batch_size(const Checker *c, const Member *member) {
    if (!value_is_set(member) || value_is_auto(member))
        return 1;
    if (!hjson_is_string(member->kind) && value_real(member) > 0)
        return value_real(member);
    checker_report(c, member, "invalid_value", REFUSED,
                   "%s must be a number above 0, without quotes, but it is %s", member->key,
                   RAW_TEXT(member));
    return 1;
}

static void validate_batch_sizes(const Checker *c, const Member *root) {
    const Member *total = hjson_find(root, "train_batch_size");
    const Member *micro = hjson_find(root, "train_micro_batch_size_per_gpu");
    double total_size = read_batch_size(c, total);
    double rank_size = read_batch_size(c, micro);
    rank_size *= read_batch_size(c, hjson_find(root, "gradient_accumulation_steps"));

    /* The total must be a rank's share times the number of ranks, whatever that is. */
    if (total && total->kind == HJSON_NUMBER && rank_size == floor(rank_size) &&
        fmod(total_size, rank_size) != 0)
        checker_report(c, total, "invalid_value", REFUSED,
                       "train_batch_size must be a multiple of %g, the micro batch size times "
                       "gradient_accumulation_steps",
                       rank_size);
    if (!value_is_set(total) && !value_is_set(micro))
        checker_report(c, NULL, "no_batch_size", REFUSED | NOTE,
                       "it has neither train_batch_size nor train_micro_batch_size_per_gpu; that "
                       "is no fault if your trainer adds one");
}

void validate_config(const Checker *c) {
    const DsConfig *config = c->config;
    if (!text_is_utf8(config->top->text, strlen(config->top->text)))
        checker_report(c, NULL, "not_utf8", REFUSED, "it is not valid UTF-8; save it as that");
    validate_zero(c);
    validate_precision(c, config->bf16, config->fp16);
    validate_batch_sizes(c, config->root);
}
