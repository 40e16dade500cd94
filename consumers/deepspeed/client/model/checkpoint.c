/* A checkpoint's files are not the model in memory. This makes the one of the other. */
#include "base/files.h"
#include "base/memory.h"
#include "consumers/deepspeed/client/model/model.h"

/* Checkpoints hold these beside the parameters: buffers, and the scales of 8-bit floats. */
static const char *const not_parameters[] = {"*.inv_freq",    "*.attn.bias",  "*.attention.bias",
                                             "*.masked_bias", "*_scale_inv",  "*.weight_scale",
                                             "*.input_scale", "*.[kv]_scale", "*_correction_bias"};

/* A model that also takes images keeps its decoder's keys in a section. */
static json_object *config_value(json_object *config, const char *key) {
    return json_object_object_get(config, key)
               ?: json_object_object_get(json_object_object_get(config, "text_config"), key);
}

/* Layers that predict further tokens are saved, under a name of their own or after the last layer,
 * and Transformers does not load them. */
static bool is_loaded(const char *name, uint64_t layers) {
    for (size_t i = 0; i < LENGTH(not_parameters); i++)
        if (name_matches(name, not_parameters[i]))
            return false;
    if (starts_with(name, "mtp") || strstr(name, ".mtp"))
        return false;
    return !starts_with(name, "model.layers.") || layers == 0 || layer_number(name) < layers;
}

static void drop(NamedTensor *tensor) {
    free(TAKE(tensor->name));
}

/* Transformers 5 makes two tensors of a layer's experts: gate_up_proj and down_proj. */
static void rename_expert(NamedTensor *tensor) {
    const char *experts = strstr(tensor->name, ".experts.");
    const char *rest = experts ? experts + strlen(".experts.") : "";
    size_t digits = strspn(rest, "0123456789");
    bool is_down = streq(rest + digits, ".down_proj.weight") || streq(rest + digits, ".w2.weight");
    if (digits == 0 ||
        !(is_down || name_matches(rest + digits, ".@(gate_proj|up_proj|w1|w3).weight")))
        return;
    const char *fused = PATH("%.*s%s", (int)(rest - tensor->name), tensor->name,
                             is_down ? "down_proj" : "gate_up_proj");
    must_succeed(text_replace(&tensor->name, fused));
    tensor->dimensions = 3;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const NamedTensor *)a)->name, ((const NamedTensor *)b)->name);
}

static void sort_by_name(Model *model) {
    qsort(model->tensors.items, model->tensors.n, sizeof(NamedTensor), compare_names);
}

static void fuse_experts(Model *model) {
    FOR_EACH(tensor, model->tensors)
        rename_expert(tensor);
    sort_by_name(model);
    NamedTensor *kept = NULL;
    FOR_EACH(tensor, model->tensors) {
        if (kept && streq(kept->name, tensor->name)) {
            kept->elements += tensor->elements;
            drop(tensor);
        } else {
            kept = tensor;
        }
    }
    model_compact(model);
}

/* A checkpoint usually leaves a tied head out, but may hold it as a copy. */
static void tie_head(Model *model, json_object *config) {
    NamedTensor *embedding = model->tensors.items;
    if (tensor_part(embedding->name) != PART_EMBEDDING)
        return;
    NamedTensor *head = NULL;
    FOR_EACH(tensor, model->tensors)
        if (tensor_part(tensor->name) == PART_HEAD && tensor->elements == embedding->elements)
            head = tensor;
    json_object *ties = config_value(config, "tie_word_embeddings");
    embedding->is_tied = ties ? json_object_get_boolean(ties) : !head;
    if (embedding->is_tied && head) {
        drop(head);
        model_compact(model);
    }
}

int checkpoint_load(Model *model, json_object *config, Error *error) {
    uint64_t layers = json_object_get_uint64(config_value(config, "num_hidden_layers"));
    FOR_EACH(tensor, model->tensors)
        if (!is_loaded(tensor->name, layers))
            drop(tensor);
    model_compact(model);
    if (model->tensors.n == 0)
        return fail(error, EBADMSG, "it holds no tensors");
    sort_by_name(model);
    for (size_t i = 1; i < model->tensors.n; i++)
        if (compare_names(&model->tensors.items[i - 1], &model->tensors.items[i]) == 0)
            return fail(error, EBADMSG, "two of its files hold the tensor \"%.200s\"",
                        model->tensors.items[i].name);
    fuse_experts(model);
    model_sort(model);
    model->hidden_size = json_object_get_uint64(config_value(config, "hidden_size"));
    if (model->hidden_size == 0 || model->hidden_size > UINT32_MAX)
        model->hidden_size = MIN(model->tensors.items[0].columns, UINT32_MAX);
    tie_head(model, config);
    return 0;
}
