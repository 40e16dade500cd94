/* The tensors of a decoder, worked out from its dimensions. */
#include <math.h>

#include "consumers/deepspeed/client/job/model.h"

/* Far above any real model's, and small enough that a product of three cannot overflow. */
enum { MAX_DIMENSION = 1 << 21 };

/* How a family differs from Llama. */
typedef enum Trait {
    TIED_HEAD = 1 << 0, /* Unless the config says otherwise, the output shares the embedding. */
    FUSED_QKV = 1 << 1,
    FUSED_GATE = 1 << 2, /* The MLP's gate and up projections are one tensor. */
    NO_GATE = 1 << 3,
    QKV_BIAS = 1 << 4,
    OUTPUT_BIAS = 1 << 5,
    MLP_BIAS = 1 << 6,
    NORM_BIAS = 1 << 7,
    HEAD_BIAS = 1 << 8,
    QK_NORM = 1 << 9,
    POSITIONS = 1 << 10, /* It learns an embedding of positions. */
    EMBEDDING_NORM = 1 << 11,
    MULTI_QUERY = 1 << 12, /* By default, all heads share one key and value. */
    GPT = NO_GATE | QKV_BIAS | OUTPUT_BIAS | MLP_BIAS | NORM_BIAS,
} Trait;

typedef struct Family {
    const char *model_type, *class_prefix;
    unsigned norms; /* In a layer. */
    unsigned traits;
    uint64_t extra_positions;
    uint64_t head_size; /* Its default, where that is not the hidden size over the heads. */
} Family;

static const Family families[] = {
    {"llama", "LlamaFor", .norms = 2},
    {"mistral", "MistralFor", .norms = 2},
    {"mixtral", "MixtralFor", .norms = 2},
    {"granite", "GraniteFor", .norms = 2},
    {"qwen2", "Qwen2For", .norms = 2, .traits = QKV_BIAS},
    {"qwen2_moe", "Qwen2MoeFor", .norms = 2, .traits = QKV_BIAS},
    {"qwen3", "Qwen3For", .norms = 2, .traits = QK_NORM, .head_size = 128},
    {"qwen3_moe", "Qwen3MoeFor", .norms = 2, .traits = QK_NORM},
    {"gemma", "GemmaFor", .norms = 2, .traits = TIED_HEAD, .head_size = 256},
    {"gemma2", "Gemma2For", .norms = 4, .traits = TIED_HEAD, .head_size = 256},
    {"gemma3_text", "Gemma3ForCausal", .norms = 4, .traits = TIED_HEAD | QK_NORM, .head_size = 256},
    {"phi", "PhiFor", .norms = 1, .traits = GPT | HEAD_BIAS},
    {"phi3", "Phi3For", .norms = 2, .traits = FUSED_QKV | FUSED_GATE},
    {"gpt2", "GPT2", .norms = 2, .traits = GPT | FUSED_QKV | POSITIONS | TIED_HEAD},
    {"gptj", "GPTJFor", .norms = 1, .traits = NO_GATE | MLP_BIAS | NORM_BIAS | HEAD_BIAS},
    {"gpt_neox", "GPTNeoXFor", .norms = 2, .traits = GPT | FUSED_QKV},
    {"opt", "OPTFor", .norms = 2, .traits = GPT | POSITIONS | TIED_HEAD, .extra_positions = 2},
    {"bloom", "Bloom", .norms = 2, .traits = GPT | FUSED_QKV | EMBEDDING_NORM | TIED_HEAD},
    {"falcon", "FalconFor", .norms = 1,
     .traits = NO_GATE | FUSED_QKV | NORM_BIAS | MULTI_QUERY | TIED_HEAD},
};

typedef struct Shape {
    unsigned norms, traits;
    uint64_t vocabulary, positions, hidden, layers;
    uint64_t heads, kv_heads, head_size;
    uint64_t intermediate;
    uint64_t experts, expert_intermediate, shared_intermediate;
} Shape;

/* Keeps the first failure, so that the tensors can be listed without a check after each. */
typedef struct Builder {
    const Shape *shape;
    ModelSizes *model;
    Error *error;
    int result;
} Builder;

static bool has(const Builder *b, Trait trait) {
    return b->shape->traits & trait;
}

static void add(Builder *b, uint64_t elements) {
    if (b->result == 0)
        b->result = model_sizes_add(b->model, elements, b->error);
}

static void add_linear(Builder *b, uint64_t inputs, uint64_t outputs, Trait bias) {
    add(b, inputs * outputs);
    if (has(b, bias))
        add(b, outputs);
}

static void add_norm(Builder *b) {
    add_linear(b, 1, b->shape->hidden, NORM_BIAS);
}

static void add_attention(Builder *b) {
    const Shape *shape = b->shape;
    uint64_t queries = shape->heads * shape->head_size;
    uint64_t keys = shape->kv_heads * shape->head_size;
    if (has(b, FUSED_QKV)) {
        add_linear(b, shape->hidden, queries + 2 * keys, QKV_BIAS);
    } else {
        add_linear(b, shape->hidden, queries, QKV_BIAS);
        add_linear(b, shape->hidden, keys, QKV_BIAS);
        add_linear(b, shape->hidden, keys, QKV_BIAS);
    }
    add_linear(b, queries, shape->hidden, OUTPUT_BIAS);
    if (has(b, QK_NORM)) {
        add(b, shape->head_size);
        add(b, shape->head_size);
    }
}

static void add_mlp(Builder *b, uint64_t intermediate) {
    uint64_t hidden = b->shape->hidden;
    add_linear(b, hidden, has(b, FUSED_GATE) ? 2 * intermediate : intermediate, MLP_BIAS);
    if (!has(b, FUSED_GATE) && !has(b, NO_GATE))
        add_linear(b, hidden, intermediate, MLP_BIAS);
    add_linear(b, intermediate, hidden, MLP_BIAS);
}

static void add_experts(Builder *b) {
    const Shape *shape = b->shape;
    add(b, shape->hidden * shape->experts); /* The router. */
    for (uint64_t i = 0; i < shape->experts && b->result == 0; i++)
        add_mlp(b, shape->expert_intermediate);
    if (shape->shared_intermediate) {
        add_mlp(b, shape->shared_intermediate);
        add(b, shape->hidden); /* Its gate. */
    }
}

static int build(const Shape *shape, ModelSizes *model, Error *error) {
    Builder b = {.shape = shape, .model = model, .error = error};
    model->hidden_size = shape->hidden;
    add(&b, shape->vocabulary * shape->hidden);
    if (has(&b, POSITIONS))
        add(&b, shape->positions * shape->hidden);
    if (has(&b, EMBEDDING_NORM))
        add_norm(&b);
    for (uint64_t layer = 0; layer < shape->layers && b.result == 0; layer++) {
        add_attention(&b);
        if (shape->experts)
            add_experts(&b);
        else
            add_mlp(&b, shape->intermediate);
        for (unsigned i = 0; i < shape->norms; i++)
            add_norm(&b);
    }
    add_norm(&b);
    if (!has(&b, TIED_HEAD))
        add_linear(&b, shape->hidden, shape->vocabulary, HEAD_BIAS);
    return b.result;
}

static int find_family(json_object *config, const Family **ret, Error *error) {
    const char *type = json_object_get_string(json_object_object_get(config, "model_type"));
    json_object *architecture = NULL;
    json_pointer_get(config, "/architectures/0", &architecture);
    const char *class = json_object_get_string(architecture);
    if (!type && !class)
        return fail(error, EBADMSG, "it has no model_type, so it is no Hugging Face config.json");

    char known[256] = "";
    for (const Family *family = families; family < families + LENGTH(families); family++) {
        if (type ? streq(type, family->model_type) : starts_with(class, family->class_prefix)) {
            *ret = family;
            return 0;
        }
        TEXT_APPEND(known, "%s%s", known[0] ? ", " : "", family->model_type);
    }
    return fail(error, ENOTSUP,
                "the architecture \"%.100s\" is unknown; name the model's safetensors files, or "
                "give --parameters (known: %s)",
                type ? type : class, known);
}

typedef struct Dimension {
    uint64_t *value;
    bool required;
    const char *keys[4]; /* The names that the families have for it. */
} Dimension;

static int read_dimension(json_object *config, const Dimension *dimension, Error *error) {
    for (const char *const *key = dimension->keys; *key; key++) {
        json_object *value = json_object_object_get(config, *key);
        if (!value)
            continue;
        int64_t number = json_object_get_int64(value);
        if (!json_object_is_type(value, json_type_int) || number < dimension->required ||
            number > MAX_DIMENSION)
            return fail(error, EBADMSG, "its %s is %.60s, not a whole number from 1 to %d", *key,
                        json_compact(value), MAX_DIMENSION);
        *dimension->value = (uint64_t)number;
        return 0;
    }
    if (dimension->required)
        return fail(error, EBADMSG, "it has no %s", dimension->keys[0]);
    return 0;
}

/* A key that the config has overrides the family's traits. */
static void read_trait(json_object *config, const char *key, unsigned traits, Shape *shape) {
    json_object *value = json_object_object_get(config, key);
    if (!json_object_is_type(value, json_type_boolean))
        return;
    if (json_object_get_boolean(value))
        shape->traits |= traits;
    else
        shape->traits &= ~traits;
}

static void read_traits(json_object *config, Shape *shape) {
    read_trait(config, "tie_word_embeddings", TIED_HEAD, shape);
    read_trait(config, "attention_bias", QKV_BIAS | OUTPUT_BIAS, shape);
    read_trait(config, "mlp_bias", MLP_BIAS, shape);
    read_trait(config, "multi_query", MULTI_QUERY, shape);
    /* The larger Falcons have groups of heads, and a norm each for attention and the MLP. */
    if (json_object_get_boolean(json_object_object_get(config, "new_decoder_architecture"))) {
        shape->traits &= ~(unsigned)MULTI_QUERY;
        shape->norms = 2;
    }
}

static void fill_in_defaults(Shape *shape) {
    if (shape->traits & MULTI_QUERY)
        shape->kv_heads = 1;
    if (shape->kv_heads == 0)
        shape->kv_heads = shape->heads;
    if (shape->head_size == 0)
        shape->head_size = shape->hidden / shape->heads;
    if (shape->intermediate == 0)
        shape->intermediate = 4 * shape->hidden;
    if (shape->expert_intermediate == 0)
        shape->expert_intermediate = shape->intermediate;
}

int decoder_from_config(json_object *config, ModelSizes *model, Error *error) {
    const Family *family = NULL;
    int r = find_family(config, &family, error);
    if (r < 0)
        return r;

    Shape shape = {
        .norms = family->norms, .traits = family->traits, .head_size = family->head_size};
    const Dimension dimensions[] = {
        {&shape.vocabulary, true, {"vocab_size"}},
        {&shape.hidden, true, {"hidden_size", "n_embd", "n_embed"}},
        {&shape.layers, true, {"num_hidden_layers", "n_layer"}},
        {&shape.heads, true, {"num_attention_heads", "n_head"}},
        {&shape.kv_heads, false, {"num_key_value_heads", "num_kv_heads"}},
        {&shape.head_size, false, {"head_dim"}},
        {&shape.positions, false, {"max_position_embeddings", "n_positions"}},
        {&shape.intermediate,
         !(family->traits & NO_GATE),
         {"intermediate_size", "n_inner", "ffn_dim"}},
        {&shape.experts, false, {"num_local_experts", "num_experts"}},
        {&shape.expert_intermediate, false, {"moe_intermediate_size"}},
        {&shape.shared_intermediate, false, {"shared_expert_intermediate_size"}},
    };
    for (size_t i = 0; i < LENGTH(dimensions); i++) {
        r = read_dimension(config, &dimensions[i], error);
        if (r < 0)
            return r;
    }
    shape.positions += family->extra_positions;
    read_traits(config, &shape);
    fill_in_defaults(&shape);
    return build(&shape, model, error);
}

int decoder_from_count(uint64_t parameters, ModelSizes *model, Error *error) {
    /* Llama 2's proportions: a layer has 12 x hidden^2 parameters, the hidden size is 128 times the
     * number of layers, and the MLP is 8/3 times as wide. */
    const double per_square = 12, hidden_per_layer = 128;
    const uint64_t vocabulary = 32000, head_size = 64, small_unit = 256, large_unit = 1024;

    double ideal = cbrt((double)parameters * hidden_per_layer / per_square);
    uint64_t unit = ideal < 2 * (double)large_unit ? small_unit : large_unit;
    uint64_t hidden = MAX((uint64_t)round(ideal / (double)unit), 1U) * unit;
    Shape shape = {.norms = 2,
                   /* In a small model, the embedding and the head take a third at most. */
                   .vocabulary = MIN(vocabulary, roundup(parameters / 6 / hidden, small_unit)),
                   .hidden = hidden,
                   .heads = hidden / head_size,
                   .intermediate = roundup(hidden * 8 / 3, small_unit)};
    fill_in_defaults(&shape);
    double layer = (double)(4 * hidden * hidden + 3 * hidden * shape.intermediate);
    double in_layers = (double)parameters - (double)(2 * shape.vocabulary * hidden);
    shape.layers = (uint64_t)fmax(round(in_layers / layer), 1);
    return build(&shape, model, error);
}
