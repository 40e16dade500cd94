/* A LoRA adapter of the PEFT library. Its saved weights say exactly what it trains. A job that has
 * not run yet has only the config, from which PEFT's rules give the same. */
#include <libgen.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/memory.h"
#include "consumers/deepspeed/client/model/model.h"

#define CONFIG_NAME "adapter_config.json"
#define WEIGHTS_NAME "adapter_model.safetensors"
#define SAVED_PREFIX "base_model.model."

/* PEFT's default, and far above any rank in use. */
enum { DEFAULT_RANK = 8, MAX_LORA_RANK = 1 << 16 };

void adapter_done(Adapter *adapter) {
    json_object_put(TAKE(adapter->config));
}

static bool is_directory(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool adapter_is_at(const char *path) {
    if (!is_directory(path))
        return starts_with(path_last_name(path), "adapter_");
    /* A whole model's folder may hold an adapter too. */
    return access(PATH("%s/" CONFIG_NAME, path), F_OK) == 0 &&
           access(PATH("%s/config.json", path), F_OK) < 0;
}

static json_object *value_of(const Adapter *adapter, const char *key) {
    return json_object_object_get(adapter->config, key);
}

int adapter_open(const char *path, Adapter *adapter, Error *error) {
    TEXT_SET(adapter->folder, is_directory(path) ? path : dirname((char *)PATH("%s", path)));
    bool is_config = !is_directory(path) && !name_matches(path, "*.@(safetensors|bin)");
    const char *config = is_config ? path : PATH("%s/" CONFIG_NAME, adapter->folder);
    int r = model_json_read(config, PATH("the adapter %s", config), &adapter->config, error);
    if (r < 0)
        return r;
    const char *type = json_object_get_string(value_of(adapter, "peft_type"));
    if (!type)
        return fail(error, EBADMSG, "%s has no peft_type, so it is no adapter's config", config);
    if (!streq(type, "LORA"))
        return fail(error, ENOTSUP,
                    "the adapter %s is of the type %.40s, and not LoRA; " USE_RECORD, config, type);
    return 0;
}

int adapter_find_base(const Adapter *adapter, char ret[PATH_MAX], Error *error) {
    const char *base = json_object_get_string(value_of(adapter, "base_model_name_or_path"));
    if (base && base[0] && model_locate(base, "the model", ret, error) == 0)
        return 0;
    return fail(error, EINVAL,
                "%s is a LoRA adapter, and its base model (%.200s) was not found; give the base "
                "with --model, and the adapter with --adapter",
                adapter->folder, base ?: "unnamed");
}

/* PEFT trains a copy of a module that is to be saved, and the original is no longer used. */
static int train_copy(Model *model, size_t n_base, NamedTensor copy, Error *error) {
    for (size_t i = 0; i < n_base; i++) {
        if (streq(model->tensors.items[i].name, copy.name)) {
            model->tensors.items[i].is_frozen = false;
            return 0;
        }
    }
    if (n_base > 0 && tensor_part(copy.name) == PART_HEAD)
        model->tensors.items[0].is_tied = false;
    return model_add(model, copy, error);
}

static int add_saved(const char *path, Model *model, Error *error) {
    CLEANUP(model_done) Model saved = {0};
    int r = safetensors_read(path, &saved, error);
    size_t n_base = model->tensors.n;
    FOR_EACH(tensor, saved.tensors) {
        NamedTensor copy = *tensor;
        copy.name += starts_with(copy.name, SAVED_PREFIX) ? strlen(SAVED_PREFIX) : 0;
        /* PEFT also saves a frozen embedding that has an adapter. */
        if (r < 0 || strstr(copy.name, ".base_layer."))
            continue;
        r = strstr(copy.name, ".lora_") ? model_add(model, copy, error)
                                        : train_copy(model, n_base, copy, error);
    }
    return r;
}

static bool is_empty(json_object *value) {
    return !value || text_matches(must(json_compact(value)), "^(false|\\[ *]|[{] *[}]|\"none\")$");
}

/* A list holds the ends of modules' names, and a string is a regular expression for whole ones. */
static bool names_module(json_object *choice, const char *module) {
    if (json_object_is_type(choice, json_type_string))
        return text_matches(module, PATH("^(%s)$", json_object_get_string(choice)));
    size_t n = json_object_is_type(choice, json_type_array) ? json_object_array_length(choice) : 0;
    for (size_t i = 0; i < n; i++) {
        const char *end = json_object_get_string(json_object_array_get_idx(choice, i)) ?: "";
        const char *tail = module + less_by(strlen(module), strlen(end));
        if (streq(tail, end) && (tail == module || tail[-1] == '.'))
            return true;
    }
    return false;
}

static bool has_layer(json_object *layers, const char *name) {
    if (!json_object_is_type(layers, json_type_array))
        return !layers || json_object_get_uint64(layers) == layer_number(name);
    for (size_t i = 0; i < json_object_array_length(layers); i++)
        if (json_object_get_uint64(json_object_array_get_idx(layers, i)) == layer_number(name))
            return true;
    return json_object_array_length(layers) == 0;
}

static bool is_target(const Adapter *adapter, const NamedTensor *tensor, const char *module) {
    json_object *targets = value_of(adapter, "target_modules");
    if (tensor->dimensions != 2 || names_module(value_of(adapter, "exclude_modules"), module) ||
        !has_layer(value_of(adapter, "layers_to_transform"), tensor->name))
        return false;
    if (streq(json_object_get_string(targets), "all-linear"))
        return tensor_part(tensor->name) == PART_LAYERS && !name_matches(module, "*.gate");
    return names_module(targets, module);
}

static int add_lora(const Adapter *adapter, NamedTensor base, const char *module, uint64_t rank,
                    Model *model, Error *error) {
    uint64_t outputs = base.elements / base.columns;
    bool is_dora = json_object_get_boolean(value_of(adapter, "use_dora"));
    const NamedTensor added[] = {
        {(char *)PATH("%s.lora_A.weight", module), rank * base.columns, base.columns, 2},
        {(char *)PATH("%s.lora_B.weight", module), outputs * rank, rank, 2},
        {(char *)PATH("%s.lora_magnitude_vector", module), is_dora ? outputs : 0, outputs, 1}};
    int r = 0;
    for (size_t i = 0; r == 0 && i < LENGTH(added); i++)
        r = model_add(model, added[i], error);
    return r;
}

static int check_derivable(const Adapter *adapter, Error *error) {
    static const char *const unusual[] = {"rank_pattern",      "target_parameters",
                                          "layer_replication", "trainable_token_indices",
                                          "lora_bias",         "bias"};
    for (size_t i = 0; i < LENGTH(unusual); i++)
        if (!is_empty(value_of(adapter, unusual[i])))
            return fail(error, ENOTSUP, "it sets %s", unusual[i]);
    json_object *targets = value_of(adapter, "target_modules");
    if (is_empty(targets))
        return fail(error, ENOTSUP, "it leaves target_modules to PEFT");
    if (json_object_is_type(targets, json_type_string) &&
        text_matches(json_object_get_string(targets), "[(][?]|\\\\d"))
        return fail(error, ENOTSUP, "its target_modules is a pattern that only Python reads");
    return 0;
}

static int add_configured(const Adapter *adapter, Model *model, Error *error) {
    if (check_derivable(adapter, error) < 0)
        return fail(error, ENOTSUP,
                    "%s; name a folder that has its " WEIGHTS_NAME ", or " USE_RECORD,
                    error->message);
    json_object *given = value_of(adapter, "r");
    int64_t rank = given ? json_object_get_int64(given) : DEFAULT_RANK;
    if (rank < 1 || rank > MAX_LORA_RANK)
        return fail(error, EBADMSG, "its r is not a whole number from 1 to %d", MAX_LORA_RANK);

    json_object *saved = value_of(adapter, "modules_to_save");
    size_t n_base = model->tensors.n;
    int r = 0;
    for (size_t i = 0; r == 0 && i < n_base; i++) {
        NamedTensor base = model->tensors.items[i];
        const char *dot = strrchr(base.name, '.');
        const char *module = PATH("%.*s", (int)(dot ? dot - base.name : 0), base.name);
        if (names_module(saved, module))
            model->tensors.items[i].is_frozen = false;
        else if (is_target(adapter, &base, module))
            r = add_lora(adapter, base, module, (uint64_t)rank, model, error);
    }
    if (r == 0 && model->tensors.n == n_base)
        return fail(error, EBADMSG, "its target_modules match no module of the model");
    if (r < 0 || !model->tensors.items[0].is_tied || !names_module(saved, "lm_head"))
        return r;
    NamedTensor head = model->tensors.items[0];
    return train_copy(model, n_base,
                      (NamedTensor){"lm_head.weight", head.elements, head.columns, 2}, error);
}

int adapter_apply(const Adapter *adapter, Model *model, Error *error) {
    FOR_EACH(tensor, model->tensors)
        tensor->is_frozen = true;
    const char *weights = PATH("%s/" WEIGHTS_NAME, adapter->folder);
    int r = access(weights, F_OK) == 0 ? add_saved(weights, model, error)
                                       : add_configured(adapter, model, error);
    if (r < 0)
        return fail(error, r, "cannot use the adapter in %s: %s", adapter->folder, error->message);
    model_sort(model);
    return 0;
}
