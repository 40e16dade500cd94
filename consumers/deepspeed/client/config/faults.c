/* What DeepSpeed will do with a config, as far as the file alone can tell: what its parser refuses,
 * the keys that do nothing, and the values that crash. */
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "consumers/deepspeed/client/config/config.h"
#include "proto/json.h"

/* Adam swaps in a sub-group's weights, its two moments and its gradients at once. */
enum { ADAM_BUFFERS = 4 };

typedef struct Checker {
    const DsConfig *config;
    const char *merge_command; /* The fix for the faults that a merge mends, or NULL. */
    Findings *findings;
} Checker;

/* At most one consequence, and any of the other two. */
typedef enum FaultFlags {
    REFUSED = 1 << 0,
    CRASH = 1 << 1,
    NO_EFFECT = 1 << 2,
    NOTE = 1 << 3,        /* It may be what the user meant, so it does not fail the check. */
    MERGE_MENDS = 1 << 4, /* The merge command is its fix. */
} FaultFlags;

/* Reports a fault at the line of `member`, which may be NULL. */
PRINTF(5, 6)
static void report(const Checker *c, const Member *member, const char *code, unsigned flags,
                   const char *format, ...) {
    static const Consequence consequences[] = {[REFUSED] = CONSEQUENCE_REFUSED,
                                               [CRASH] = CONSEQUENCE_CRASH,
                                               [NO_EFFECT] = CONSEQUENCE_NO_EFFECT};
    char text[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    FindingKind kind = {.severity = flags & NOTE ? SEVERITY_NOTE : SEVERITY_PROBLEM,
                        .code = code,
                        .consequence = consequences[flags & (REFUSED | CRASH | NO_EFFECT)],
                        .line = member ? hjson_line(member) : 0};
    findings_report(c->findings, kind, flags & MERGE_MENDS ? c->merge_command : NULL, "%s", text);
}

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
    report(c, member, "invalid_value", REFUSED, "%s.%s must be %s, but it is %s",
           member->parent->key, member->key, expectations[type], found);
}

static void refuse_key(const Checker *c, const Member *member, const Key *section) {
    bool in_zero = hjson_contains(c->config->zero, member);
    if (in_zero && streq(member->key, "aio")) {
        report(c, member, "misplaced", REFUSED | MERGE_MENDS,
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
    report(c, member, "unknown_key", REFUSED,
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
            report(c, member, "conflicting_keys", REFUSED,
                   "%s and %s on line %zu set the same thing; remove %s", member->key, rival->key,
                   hjson_line(rival), member->key);
}

static void validate_section(const Checker *c, const Member *object, const Key *section) {
    if (object && object->kind != HJSON_OBJECT)
        report(c, object, "not_an_object", REFUSED, "%s must be an object, but it is %s",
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
        report(c, ratio, "invalid_value", REFUSED,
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
        report(c, member, "invalid_value", REFUSED,
               "fp16.%s must be a whole number above 0, but it is %s", key, RAW_TEXT(member));
}

static void validate_precision(const Checker *c, const Member *bf16, const Member *fp16) {
    validate_section(c, bf16, &bf16_section);
    validate_section(c, fp16, &fp16_section);
    validate_scaling_key(c, fp16, "loss_scale_window");
    validate_scaling_key(c, fp16, "min_loss_scale");
    if (is_enabled(bf16) && is_enabled(fp16))
        report(c, fp16, "conflicting_keys", REFUSED,
               "fp16 and bf16 on line %zu are both enabled; choose one", hjson_line(bf16));
}

/* A batch size, which DeepSpeed takes with no conversion. Returns 1 if it is not a number. */
static double read_batch_size(const Checker *c, const Member *member) {
    if (!value_is_set(member) || value_is_auto(member))
        return 1;
    if (!hjson_is_string(member->kind) && value_real(member) > 0)
        return value_real(member);
    report(c, member, "invalid_value", REFUSED,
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
        report(c, total, "invalid_value", REFUSED,
               "train_batch_size must be a multiple of %g, the micro batch size times "
               "gradient_accumulation_steps",
               rank_size);
    if (!value_is_set(total) && !value_is_set(micro))
        report(c, NULL, "no_batch_size", REFUSED | NOTE,
               "it has neither train_batch_size nor train_micro_batch_size_per_gpu; that "
               "is no fault if your trainer adds one");
}

/* The reasons for which DeepSpeed's parser refuses a config. It reports only what is certain. */
static void validate_config(const Checker *c) {
    const DsConfig *config = c->config;
    if (!text_is_utf8(config->top->text, strlen(config->top->text)))
        report(c, NULL, "not_utf8", REFUSED, "it is not valid UTF-8; save it as that");
    validate_zero(c);
    validate_precision(c, config->bf16, config->fp16);
    validate_batch_sizes(c, config->root);
}

typedef struct AioReader {
    const Checker *checker;
    const Member *section;
    bool fails; /* DeepSpeed would raise an error. */
} AioReader;

static uint32_t read_integer(AioReader *reader, AioKey key, uint32_t fallback) {
    const Member *member = aio_member(reader->section, key);
    if (!member)
        return fallback;
    /* Hjson makes an integer of 1e6. */
    double value = value_integer(member);
    if (member->kind == HJSON_NUMBER && value >= 1 && value <= INT_MAX)
        return (uint32_t)value;
    reader->fails = true;
    report(reader->checker, member, "not_an_integer", CRASH | MERGE_MENDS,
           "aio.%s must be a positive integer without quotes, but it is %s", member->key,
           RAW_TEXT(member));
    return fallback;
}

static bool read_boolean(AioReader *reader, AioKey key, bool fallback) {
    const Member *member = aio_member(reader->section, key);
    if (member && member->kind != HJSON_BOOLEAN) {
        /* The C++ side converts a number or None, and raises TypeError for the rest. */
        bool converts = member->kind == HJSON_NUMBER || member->kind == HJSON_NULL;
        reader->fails |= !converts;
        report(reader->checker, member, "not_a_boolean", MERGE_MENDS | (converts ? 0 : CRASH),
               "aio.%s must be true or false without quotes, but it is %s", member->key,
               RAW_TEXT(member));
    }
    return member ? value_is_truthy(member) : fallback;
}

static uint32_t read_threads(AioReader *reader, uint32_t fallback) {
    uint32_t old_count = read_integer(reader, AIO_OLD_THREADS, fallback);
    uint32_t new_count = read_integer(reader, AIO_NEW_THREADS, fallback);
    const Member *member = aio_member(reader->section, AIO_OLD_THREADS)
                               ?: aio_member(reader->section, AIO_NEW_THREADS);
    if (old_count != new_count)
        report(reader->checker, member, "thread_key", NO_EFFECT | MERGE_MENDS,
               "each release ignores one of the thread keys. Up to 0.16.3 DeepSpeed reads "
               "thread_count and would use %u thread%s; later it reads "
               "intra_op_parallelism and would use %u",
               old_count, PLURAL(old_count), new_count);
    return new_count;
}

static void check_use_gds(const Checker *c, const Member *member) {
    bool on = value_is_truthy(member);
    if (member && member->kind != HJSON_BOOLEAN)
        report(c, member, "not_a_boolean", 0,
               "aio.use_gds is %s, which DeepSpeed takes for %s; write true or false "
               "without quotes",
               RAW_TEXT(member), bool_text(on));
    if (on && c->config->uses_gds)
        report(c, member, "gds", NOTE,
               "use_gds is on, so transfers go through cuFile to GPU memory");
    else if (on)
        report(c, member, "gds", NO_EFFECT | NOTE,
               "use_gds reaches only offload_param on NVMe and fast checkpoints");
}

static void report_unknown_key(const Checker *c, const Member *member) {
    const char *meant = strstr(member->key, "threads") ? "thread_count and intra_op_parallelism"
                                                       : keys_suggest(aio_keys, member->key);
    unsigned mends = streq(member->key, "num_threads") ? MERGE_MENDS : 0;
    report(c, member, "ignored_key", NO_EFFECT | mends,
           "no release of DeepSpeed reads aio.%.200s%s", member->key,
           meant ? PATH("; did you mean %s?", meant) : "");
}

/* DeepSpeed's parser passes these values on unchecked, so a fault shows only when the job opens its
 * first file. Returns the setting, or zeros if DeepSpeed would fail. `section` may be NULL. */
static Aio aio_section_check(const Checker *c, const Member *section) {
    if (value_is_set(section) && section->kind != HJSON_OBJECT) {
        report(c, section, "not_an_object", REFUSED | MERGE_MENDS,
               "aio must be an object, but it is %s", RAW_TEXT(section));
        return (Aio){0};
    }
    FOR_EACH_MEMBER(member, section)
        if (!keys_find(aio_keys, member->key))
            report_unknown_key(c, member);

    AioReader reader = {.checker = c, .section = section};
    Aio setting = AIO_DEFAULTS;
    setting.block_size = read_integer(&reader, AIO_BLOCK_SIZE, setting.block_size);
    setting.queue_depth = read_integer(&reader, AIO_QUEUE_DEPTH, setting.queue_depth);
    setting.threads = read_threads(&reader, setting.threads);
    setting.single_submit = read_boolean(&reader, AIO_SINGLE_SUBMIT, setting.single_submit);
    setting.overlap_events = read_boolean(&reader, AIO_OVERLAP_EVENTS, setting.overlap_events);
    check_use_gds(c, aio_member(section, AIO_USE_GDS));
    if (setting.block_size % MIN_BLOCK_SIZE)
        report(c, aio_member(section, AIO_BLOCK_SIZE), "alignment", CRASH | MERGE_MENDS,
               "block_size is no multiple of 512, so direct I/O fails");
    return reader.fails ? (Aio){0} : setting;
}

Aio ds_config_setting(const DsConfig *config) {
    SCOPED(Findings) unused = {0};
    return aio_section_check(&(Checker){.config = config, .findings = &unused}, config->aio);
}

static void check_nesting(const Checker *c, const Member *top, const Member *root) {
    if (root == top)
        return;
    report(c, root, "nested", NOTE,
           "the config is nested in %s, which a trainer must pass to DeepSpeed; check and "
           "merge work on that object",
           root->key);
    const Member *outer = hjson_find(top, "aio");
    if (outer)
        report(c, outer, "ignored_key", NO_EFFECT,
               "this aio section is outside %s, so DeepSpeed never sees it; remove it", root->key);
}

/* The top level takes any key without complaint, so a mistake there goes unnoticed. */
static void check_top_level_key(const Checker *c, const Member *member) {
    static const Key sections[] = {{"zero_optimization"}, {"aio"}, {0}};
    const char *home = keys_home(member->key);
    const char *meant = keys_suggest(sections, member->key);
    /* Trainers keep keys of their own here, and some of those have short, common names. */
    unsigned note = starts_with(member->key, "offload_") ? 0 : NOTE;
    if (home)
        report(c, member, "ignored_key", NO_EFFECT | note,
               "DeepSpeed ignores %s at the top level; it belongs in %s", member->key, home);
    else if (meant && member->kind == HJSON_OBJECT && !hjson_find(member->parent, meant))
        report(c, member, "ignored_key", NO_EFFECT, "DeepSpeed ignores %s; did you mean %s?",
               member->key, meant);
}

/* A brace in the wrong place can put a whole section inside another. */
static void check_swallowed_sections(const Checker *c, const Member *root) {
    for (const Member *member = root->first; member; member = hjson_walk(root, member)) {
        bool is_section = streq(member->key, "zero_optimization") || streq(member->key, "aio");
        if (is_section && member->kind == HJSON_OBJECT && !hjson_find(root, member->key) &&
            !hjson_contains(c->config->zero, member))
            report(c, member, "ignored_key", NO_EFFECT,
                   "%s is inside %s; it belongs at the top level", member->key,
                   member->parent->key);
    }
}

static void check_offload(const Checker *c, const Offload *offload) {
    const Member *section = offload->section;
    const Member *device = hjson_find(section, "device");
    const Member *buffers = hjson_find(section, "buffer_count");
    if (offload->to_nvme && !offload->swaps)
        report(c, device, "nvme_unused", NO_EFFECT,
               "%s asks for nvme, but only stage 3 swaps; stage %d keeps everything in "
               "memory, and sends nothing to the drive",
               section->key, c->config->stage);
    if (!offload->swaps)
        return;
    if (!value_is_set(hjson_find(section, "nvme_path")))
        report(c, device, "no_nvme_path", CRASH,
               "%s has the device nvme and no nvme_path, which raises TypeError at the "
               "start",
               section->key);

    double count = value_integer(buffers);
    bool is_adam = offload == &c->config->optimizer &&
                   strncasecmp(c->config->optimizer_type, "adam", strlen("adam")) == 0;
    if (count == 0)
        report(c, buffers, "few_buffers", CRASH, "%s has no buffer to swap through", section->key);
    else if (is_adam && count > 0 && count < ADAM_BUFFERS)
        report(c, buffers, "few_buffers", CRASH,
               "offload_optimizer has a buffer_count of %g, and Adam needs at least %d", count,
               ADAM_BUFFERS);
}

/* Only a trainer fills in "auto", and Hugging Face's and Accelerate's read strict JSON. */
static void check_trainer_can_read(const Checker *c, const char *text) {
    AUTO_JSON json_object *object = NULL;
    Error error;
    if (strstr(text, "\"auto\"") &&
        json_parse(text, strlen(text), JSON_DEFAULT_DEPTH, &object, &error) == -EBADMSG)
        report(c, NULL, "not_json", NOTE,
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
