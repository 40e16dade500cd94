#include "consumers/deepspeed/client/config/config.h"

#include <stdio.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "client/cli/user_file.h"
#include "consumers/deepspeed/client/config/values.h"

const char *const aio_key_names[] = {
    [AIO_BLOCK_SIZE] = "block_size",
    [AIO_QUEUE_DEPTH] = "queue_depth",
    [AIO_OLD_THREADS] = "thread_count",
    [AIO_NEW_THREADS] = "intra_op_parallelism",
    [AIO_SINGLE_SUBMIT] = "single_submit",
    [AIO_OVERLAP_EVENTS] = "overlap_events",
    [AIO_USE_GDS] = "use_gds",
};

const char *aio_value_format(Aio setting, AioKey key, char *buffer) {
    uint32_t number = setting.threads;
    if (key == AIO_SINGLE_SUBMIT)
        return bool_text(setting.single_submit);
    if (key == AIO_OVERLAP_EVENTS)
        return bool_text(setting.overlap_events);
    if (key == AIO_BLOCK_SIZE)
        number = setting.block_size;
    if (key == AIO_QUEUE_DEPTH)
        number = setting.queue_depth;
    snprintf(buffer, AIO_VALUE_SIZE, "%u", number);
    return buffer;
}

static bool has_line_starting(const char *text, const char *start) {
    return starts_with(text, start) || strstr(text, PATH("\n%s", start));
}

static int refuse_accelerate(Error *error) {
    return fail(error, EMEDIUMTYPE,
                "it is a config of Accelerate, which builds DeepSpeed's config from it, with no "
                "aio section. Move the DeepSpeed settings to a JSON file, replace them under "
                "deepspeed_config with \"deepspeed_config_file: ds_config.json\", and give that "
                "JSON file to tunectl");
}

/* Much YAML is also Hjson without braces, but its nesting is lost, and an edit would break it. The
 * sign is a key with nothing after it, which takes the next line for its value. */
static int refuse_yaml(const Hjson *document, Error *error) {
    const Member *root = hjson_root(document);
    if (document->text[root->at] == '{')
        return 0;
    FOR_EACH_MEMBER(member, document, root)
        if (member->kind == HJSON_BARE_STRING &&
            memchr(document->text + member->key_at, '\n', member->at - member->key_at))
            return fail(error, EMEDIUMTYPE,
                        "line %zu: this looks like YAML, and DeepSpeed reads only JSON and Hjson",
                        hjson_line(document, member));
    return 0;
}

/* Whether an object below the top level is a whole config, which a trainer passes to DeepSpeed. */
static bool is_nested_config(const Hjson *document, const Member *member) {
    /* In one of DeepSpeed's own sections, zero_optimization is the result of a misplaced brace. */
    static const char *const own_sections[] = {
        "aio", "bf16", "fp16", "optimizer", "params", "scheduler", "activation_checkpointing"};
    if (!member->key || member->kind != HJSON_OBJECT)
        return false;
    for (size_t i = 0; i < LENGTH(own_sections); i++)
        if (streq(member->key, own_sections[i]))
            return false;
    return hjson_find(document, member, "zero_optimization");
}

static int find_root(const Hjson *document, const Member **ret, Error *error) {
    const Member *top = hjson_root(document);
    const Member *nested = NULL;
    if (hjson_find(document, top, "zero_optimization")) {
        *ret = top;
        return 0;
    }
    FOR_EACH(member, document->members) {
        if (!is_nested_config(document, member) || hjson_contains(nested, member))
            continue;
        if (nested)
            return fail(error, EMEDIUMTYPE,
                        "it holds several configs, such as %s on line %zu and %s on line %zu; save "
                        "the one that you mean as a file of its own",
                        nested->key, hjson_line(document, nested), member->key,
                        hjson_line(document, member));
        nested = member;
    }
    *ret = nested ? nested : top;
    return 0;
}

static int read_stage(const DsConfig *config) {
    const Member *member = hjson_find(&config->document, config->zero, "stage");
    double stage;
    if (!member)
        return 0;
    if (!value_integer(&config->document, member, &stage) || stage < 0 || stage > STAGE_SWAPPING)
        return STAGE_UNKNOWN;
    return (int)stage;
}

static Offload read_offload(const DsConfig *config, const char *key) {
    const Hjson *document = &config->document;
    const Member *section = hjson_find(document, config->zero, key);
    bool to_nvme = value_is(document, hjson_find(document, section, "device"), "nvme");
    return (Offload){
        .section = section,
        .path = hjson_find(document, section, "nvme_path"),
        .to_nvme = to_nvme,
        .swaps = to_nvme && (config->stage == STAGE_SWAPPING || config->stage == STAGE_UNKNOWN),
    };
}

int ds_config_parse(const char *text, DsConfig *ret, Error *error) {
    CLEANUP(ds_config_done) DsConfig config = {0};
    const Hjson *document = &config.document;
    /* Accelerate saves its config as YAML or as JSON. */
    if (has_line_starting(text, "distributed_type:"))
        return refuse_accelerate(error);
    int r = hjson_parse(text, &config.document, error);
    if (r < 0)
        return r;
    r = refuse_yaml(document, error);
    if (r == 0)
        r = find_root(document, &config.root, error);
    if (r < 0)
        return r;

    config.zero = hjson_find(document, config.root, "zero_optimization");
    if (!config.zero && hjson_find(document, config.root, "distributed_type"))
        return refuse_accelerate(error);
    config.aio = hjson_find(document, config.root, "aio");
    config.stage = read_stage(&config);
    config.parameters = read_offload(&config, "offload_param");
    config.optimizer = read_offload(&config, "offload_optimizer");
    *ret = config;
    config = (DsConfig){0};
    return 0;
}

int ds_config_read(const char *path, DsConfig *ret, Error *error) {
    CLEANUP(text_file_done) TextFile file = {0};
    int r = user_text_read(path, "the config", MAX_USER_FILE_BYTES, &file, error);
    if (r < 0)
        return r;
    r = ds_config_parse(file.text, ret, error);
    if (r < 0)
        return fail(error, r, "cannot read the config %s: %s%s", path, error->message,
                    r == -EBADMSG ? "; DeepSpeed refuses the file too" : "");
    ret->file = file;
    file = (TextFile){0};
    return 0;
}

void ds_config_done(DsConfig *config) {
    hjson_done(&config->document);
    text_file_done(&config->file);
    *config = (DsConfig){0};
}

const Member *ds_config_bf16(const DsConfig *config) {
    const Member *section = hjson_find(&config->document, config->root, "bf16");
    if (section && section->kind != HJSON_NULL)
        return section;
    return hjson_find(&config->document, config->root, "bfloat16");
}

bool ds_config_enables(const DsConfig *config, const Member *section) {
    bool enabled = false;
    value_boolean(&config->document, hjson_find(&config->document, section, "enabled"), &enabled);
    return enabled;
}

double ds_config_count(const DsConfig *config, const Member *section, const char *key,
                       double fallback) {
    double count = -1;
    value_integer(&config->document, hjson_find(&config->document, section, key), &count);
    return count < 0 ? fallback : count;
}

const Member *ds_config_next_misplaced(const DsConfig *config, const Member *after) {
    FOR_EACH(member, config->document.members) {
        if (after && member->at < after->end)
            continue;
        if (hjson_contains(config->zero, member) && streq(member->key, "aio"))
            return member;
    }
    return NULL;
}

bool ds_config_uses_gds(const DsConfig *config) {
    const Hjson *document = &config->document;
    const Member *checkpoint = hjson_find(document, config->root, "checkpoint");
    bool has_writer = value_is_truthy(document, hjson_find(document, checkpoint, "writer"));
    const Member *use_gds = hjson_find(document, config->aio, "use_gds");
    if (!use_gds)
        use_gds = hjson_find(document, ds_config_next_misplaced(config, NULL), "use_gds");
    return (config->parameters.swaps || has_writer) && value_is_truthy(document, use_gds);
}

bool ds_config_nvme_path(const DsConfig *config, const Offload *offload, char ret[PATH_MAX]) {
    return hjson_string(&config->document, offload->path, ret) && !streq(ret, "auto");
}

int ds_config_nvme_paths(const DsConfig *config, StringList *ret) {
    const Offload *const offloads[] = {&config->parameters, &config->optimizer};
    bool any_to_nvme = config->parameters.to_nvme || config->optimizer.to_nvme;
    for (size_t i = 0; i < LENGTH(offloads); i++) {
        char path[PATH_MAX];
        if (any_to_nvme && !offloads[i]->to_nvme)
            continue;
        if (!ds_config_nvme_path(config, offloads[i], path) || string_list_has(ret, path))
            continue;
        strings_add(ret, path);
    }
    return 0;
}
