#include "consumers/deepspeed/client/config/config.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "client/cli/user_file.h"

/* pydantic turns a float into an integer only if it fits in 64 bits. */
#define MAX_INTEGER_FROM_FLOAT 0x1p63

/* A number, or a boolean as 0 or 1. NAN for the rest. */
static double read_unquoted(const Member *member) {
    double number = NAN;
    if (member && member->kind == HJSON_BOOLEAN)
        number = member->text[member->at] == 't';
    else if (member && member->kind == HJSON_NUMBER)
        scan_real(&(const char *){member->text + member->at}, &number);
    return number;
}

/* Python allows space around a number, and single underscores inside it. What is left without those
 * must match the pattern. */
static double read_numeral(const char *string, const char *pattern) {
    char text[PATH_MAX];
    TEXT_SET(text, string);
    if (text_matches(text_trim(text), "^_|__|_$"))
        return NAN;
    char *to = text;
    for (const char *from = text; *from; from++)
        if (*from != '_')
            *to++ = *from;
    *to = '\0';

    double magnitude = NAN;
    /* The added zero lets ".5" through. */
    if (text_matches(text, pattern))
        parse_real(PATH("0%s", text + strspn(text, "+-")), &magnitude);
    return text[0] == '-' ? -magnitude : magnitude;
}

static bool is_one_of(const char *text, const char *const *words) {
    for (; *words; words++)
        if (strcasecmp(text, *words) == 0)
            return true;
    return false;
}

Tristate value_boolean(const Member *member) {
    static const char *const yes[] = {"1", "on", "t", "true", "y", "yes", NULL};
    static const char *const no[] = {"0", "off", "f", "false", "n", "no", NULL};
    if (read_unquoted(member) == 1 || is_one_of(value_text(member, ""), yes))
        return TRISTATE_YES;
    if (read_unquoted(member) == 0 || is_one_of(value_text(member, ""), no))
        return TRISTATE_NO;
    return TRISTATE_UNSET;
}

double value_integer(const Member *member) {
    /* "4" and "4.00" are integers, but "4." and "4e0" are not. */
    if (member && member->string)
        return read_numeral(member->string, "^[-+]?[0-9]+([.]0+)?$");
    double number = read_unquoted(member);
    if (!member || number != floor(number))
        return NAN;
    bool is_float = strpbrk(RAW_TEXT(member), ".eE");
    return is_float && fabs(number) >= MAX_INTEGER_FROM_FLOAT ? NAN : number;
}

double value_real(const Member *member) {
    if (member && member->string)
        return read_numeral(member->string, "^[-+]?[.]?[0-9]");
    return read_unquoted(member);
}

bool value_is_truthy(const Member *member) {
    bool is_empty = member && member->string && !member->string[0];
    return value_is_set(member) && !is_empty && read_unquoted(member) != 0;
}

static int refuse_accelerate(Error *error) {
    return fail(error, EMEDIUMTYPE,
                "it is a config of Accelerate, which builds DeepSpeed's config from it, with no "
                "aio section. Move the DeepSpeed settings to a JSON file, replace them under "
                "deepspeed_config with \"deepspeed_config_file: ds_config.json\", and give that "
                "JSON file to tunectl");
}

/* LLaMA-Factory, Axolotl and Hugging Face's Trainer name DeepSpeed's config in a key of their own.
 * `value` is that key's, or NULL. */
static int refuse_trainer(const char *value, Error *error) {
    char file[PATH_MAX];
    value = value ? value + strspn(value, " \t\"'") : "";
    path_format(file, "%.*s", (int)strcspn(value, "\"'#\r\n"), value);
    return fail(error, EMEDIUMTYPE,
                "it is a trainer's own config, and DeepSpeed does not read it; %s",
                text_trim(file)[0]
                    ? PATH("give tunectl the file that its deepspeed key names, %.500s", file)
                    : "name a DeepSpeed config in its deepspeed key, and give tunectl that file");
}

/* What follows the key in the first line that begins with it, or NULL. */
static const char *find_yaml_key(const char *text, const char *key) {
    const char *line = starts_with(text, key) ? text : strstr(text, PATH("\n%s", key));
    return line ? line + (*line == '\n') + strlen(key) : NULL;
}

static bool is_trainers_yaml(const char *text) {
    return !strstr(text, "zero_optimization") &&
           (find_yaml_key(text, "deepspeed:") || find_yaml_key(text, "model_name_or_path:") ||
            find_yaml_key(text, "base_model:"));
}

/* Much YAML is also Hjson without braces, but its nesting is lost, and an edit would break it. The
 * sign is a key with nothing after it, which takes the next line for its value. */
static int refuse_yaml(const Member *top, Error *error) {
    if (top->text[top->at] == '{')
        return 0;
    FOR_EACH_MEMBER(member, top)
        if (member->kind == HJSON_BARE_STRING &&
            memchr(top->text + member->key_at, '\n', member->at - member->key_at))
            return fail(error, EMEDIUMTYPE,
                        "line %zu: this looks like YAML, and DeepSpeed reads only JSON and Hjson",
                        hjson_line(member));
    return 0;
}

/* Whether an object below the top level is a whole config, which a trainer passes to DeepSpeed. In
 * one of DeepSpeed's own sections, zero_optimization is the result of a misplaced brace. */
static bool is_nested_config(const Member *member) {
    return hjson_find(member, "zero_optimization") &&
           !text_matches(member->key,
                         "^(aio|bf16|fp16|optimizer|params|scheduler|activation_checkpointing)$");
}

static int find_root(DsConfig *config, Error *error) {
    const Member *top = config->top;
    config->root = top;
    if (hjson_find(top, "zero_optimization"))
        return 0;
    for (const Member *member = top->first; member; member = hjson_walk(top, member)) {
        if (!is_nested_config(member))
            continue;
        if (config->root == top)
            config->root = member;
        else if (!hjson_contains(config->root, member))
            return fail(error, EMEDIUMTYPE,
                        "it holds several configs, such as %s on line %zu and %s on line %zu; save "
                        "the one that you mean as a file of its own",
                        config->root->key, hjson_line(config->root), member->key,
                        hjson_line(member));
    }
    return 0;
}

static Offload read_offload(const DsConfig *config, const char *key) {
    const Member *section = hjson_find(config->zero, key);
    const Member *path = hjson_find(section, "nvme_path");
    bool to_nvme = streq(value_text(hjson_find(section, "device"), ""), "nvme");
    return (Offload){
        .section = section,
        .nvme_path = value_is_auto(path) ? NULL : value_text(path, NULL),
        .to_nvme = to_nvme,
        .swaps = to_nvme && (config->stage == STAGE_SWAPPING || config->stage == STAGE_UNKNOWN),
    };
}

static void list_path(DsConfig *config, const Offload *offload) {
    bool counts = offload->to_nvme || (!config->parameters.to_nvme && !config->optimizer.to_nvme);
    if (counts && offload->nvme_path && !string_list_has(&config->nvme_paths, offload->nvme_path))
        strings_add(&config->nvme_paths, offload->nvme_path);
}

static void read_sections(DsConfig *config) {
    const Member *root = config->root;
    config->zero = hjson_find(root, "zero_optimization");
    config->aio = hjson_find(root, "aio");
    config->fp16 = hjson_find(root, "fp16");
    config->bf16 = hjson_find(root, value_is_set(hjson_find(root, "bf16")) ? "bf16" : "bfloat16");
    config->writer = hjson_find(hjson_find(root, "checkpoint"), "writer");
    config->optimizer_type = value_text(hjson_find(hjson_find(root, "optimizer"), "type"), "");

    const Member *given_stage = hjson_find(config->zero, "stage");
    double stage = given_stage ? value_integer(given_stage) : 0;
    config->stage = stage >= 0 && stage <= STAGE_SWAPPING ? (int)stage : STAGE_UNKNOWN;
    config->parameters = read_offload(config, "offload_param");
    config->optimizer = read_offload(config, "offload_optimizer");
    config->swaps = config->parameters.swaps || config->optimizer.swaps;
    list_path(config, &config->parameters);
    list_path(config, &config->optimizer);

    /* use_gds reaches only offload_param and fast checkpoints. It counts in a misplaced section
     * too, since a merge would move it. */
    const Member *use_gds = hjson_find(config->aio, "use_gds");
    if (!use_gds)
        use_gds = hjson_find(ds_config_next_misplaced(config, NULL), "use_gds");
    config->uses_gds =
        value_is_truthy(use_gds) && (config->parameters.swaps || value_is_truthy(config->writer));
}

int ds_config_parse(const char *text, DsConfig *config, Error *error) {
    /* Accelerate saves its config as YAML or as JSON. */
    if (find_yaml_key(text, "distributed_type:"))
        return refuse_accelerate(error);
    if (is_trainers_yaml(text))
        return refuse_trainer(find_yaml_key(text, "deepspeed:"), error);
    int r = hjson_parse(text, &config->top, error);
    if (r == 0)
        r = refuse_yaml(config->top, error);
    if (r == 0)
        r = find_root(config, error);
    if (r < 0)
        return r;
    read_sections(config);
    if (!config->zero && hjson_find(config->root, "distributed_type"))
        return refuse_accelerate(error);
    const char *named = value_text(hjson_find(config->root, "deepspeed"), NULL);
    return !config->zero && named ? refuse_trainer(named, error) : 0;
}

int ds_config_read(const char *path, DsConfig *config, Error *error) {
    int r = user_text_read(path, "the config", MAX_USER_FILE_BYTES, &config->file, error);
    if (r < 0)
        return r;
    r = ds_config_parse(config->file.text, config, error);
    if (r < 0)
        return fail(error, r, "cannot read the config %s: %s%s", path, error->message,
                    r == -EBADMSG ? "; DeepSpeed refuses the file too" : "");
    return 0;
}

void ds_config_done(DsConfig *config) {
    hjson_free(config->top);
    string_list_clear(&config->nvme_paths);
    text_file_done(&config->file);
    *config = (DsConfig){0};
}

const Member *ds_config_next_misplaced(const DsConfig *config, const Member *after) {
    if (!config->zero)
        return NULL;
    const Member *member = after ? hjson_skip(config->zero, after) : config->zero->first;
    while (member && !streq(member->key, "aio"))
        member = hjson_walk(config->zero, member);
    return member;
}
