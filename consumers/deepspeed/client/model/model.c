#include "consumers/deepspeed/client/model/model.h"

#include <fnmatch.h>

#include "base/memory.h"
#include "base/units.h"

void model_done(Model *model) {
    FOR_EACH(tensor, model->tensors)
        free(tensor->name);
    free(model->tensors.items);
    *model = (Model){0};
}

int model_add(Model *model, NamedTensor tensor, Error *error) {
    if (tensor.elements == 0)
        return 0;
    if (model->tensors.n == MAX_TENSORS)
        return fail(error, E2BIG, "the model has more than %d tensors", MAX_TENSORS);
    if (tensor.elements > MAX_PARAMETERS - model->elements)
        return fail(error, E2BIG, "the model has more than %.0e parameters",
                    (double)MAX_PARAMETERS);
    /* Growing it a tensor at a time would take quadratic time under the sanitizers. */
    if (model->tensors.n == model->capacity) {
        model->capacity = 2 * model->capacity + 64;
        model->tensors.items =
            must(reallocarray(model->tensors.items, model->capacity, sizeof tensor));
    }
    tensor.name = must(strdup(tensor.name));
    model->tensors.items[model->tensors.n++] = tensor;
    model->elements += tensor.elements;
    return 0;
}

void model_compact(Model *model) {
    size_t kept = 0;
    model->elements = 0;
    FOR_EACH(tensor, model->tensors) {
        if (!tensor->name)
            continue;
        model->elements += tensor->elements;
        model->tensors.items[kept++] = *tensor;
    }
    model->tensors.n = kept;
}

bool name_matches(const char *name, const char *pattern) {
    return fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

/* The number before the first dot that follows one, or NULL. */
static const char *find_layer_number(const char *name) {
    for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
        size_t digits = strspn(dot + 1, "0123456789");
        if (digits > 0 && dot[1 + digits] == '.')
            return dot + 1;
    }
    return NULL;
}

size_t layer_prefix_length(const char *name) {
    const char *number = find_layer_number(name);
    return number ? (size_t)(strchr(number, '.') + 1 - name) : 0;
}

uint64_t layer_number(const char *name) {
    const char *number = find_layer_number(name);
    return number ? next_count(&number) : 0;
}

ModelPart tensor_part(const char *name) {
    if (layer_prefix_length(name) > 0)
        return PART_LAYERS;
    if (strstr(name, "head") || strstr(name, "embed_out") || starts_with(name, "output"))
        return PART_HEAD;
    if (strstr(name, "embed") || strstr(name, "wte") || strstr(name, "wpe") ||
        strstr(name, "project_in"))
        return PART_EMBEDDING;
    return PART_FINAL;
}

/* The modules of a layer, in the order in which Llama and its kin declare them. A tensor belongs to
 * the first that matches the rest of its name, from the dot after the layer's number. */
static const struct {
    const char *pattern;
    uint32_t stage;
} modules[] = {
    {"*.@(q_proj|qkv_proj|query_key_value|c_attn).*", 1},
    {"*.k_proj.*", 1},
    {"*.v_proj.*", 1},
    {"*@(attn|attention).@(o_proj|out_proj|c_proj|dense).*", 2},
    {"*@(attn|attention).*", 1},
    {"*.experts.gate_up_proj*", 4},
    {"*.experts.*", 5},
    {"*.@(gate|router).*", 3},
    {"*.@(gate_proj|gate_up_proj).*", 4},
    {"*.@(up_proj|fc1|c_fc|fc_in|dense_h_to_4h).*", 4},
    {"*.@(down_proj|fc2|c_proj|fc_out|dense_4h_to_h).*", 5},
    {".@(mlp|*moe).*", 4},
    {".@(input_*|ln_1.*)", 0},
    {"*", 3},
};

/* In a module, the weight comes first, then the bias, and then an adapter. */
enum { PLACES_IN_MODULE = 3 };

static uint32_t place_of(const char *name) {
    size_t prefix = layer_prefix_length(name);
    uint32_t module = 0;
    while (prefix > 0 && !name_matches(name + prefix - 1, modules[module].pattern))
        module++;
    uint32_t within = strstr(name, ".lora_") ? 2 : strstr(name, ".bias") != NULL;
    return module * PLACES_IN_MODULE + within;
}

uint32_t tensor_stage(const NamedTensor *tensor) {
    return modules[tensor->place / PLACES_IN_MODULE].stage;
}

static int compare_tensors(const void *left, const void *right) {
    const NamedTensor *a = left, *b = right;
    ModelPart part = tensor_part(a->name);
    if (part != tensor_part(b->name))
        return COMPARE(part, tensor_part(b->name));
    size_t prefix = layer_prefix_length(a->name);
    int order = 0;
    if (prefix == layer_prefix_length(b->name) && strncmp(a->name, b->name, prefix) == 0)
        order = COMPARE(a->place, b->place);
    /* The embedding of the tokens is the largest of its part, and comes first. */
    if (order == 0 && part == PART_EMBEDDING)
        order = COMPARE(b->elements, a->elements);
    /* This puts "layers.9." before "layers.10.". */
    return order ?: strverscmp(a->name, b->name);
}

void model_sort(Model *model) {
    FOR_EACH(tensor, model->tensors)
        tensor->place = place_of(tensor->name);
    if (model->tensors.n > 0)
        qsort(model->tensors.items, model->tensors.n, sizeof(NamedTensor), compare_tensors);
}
