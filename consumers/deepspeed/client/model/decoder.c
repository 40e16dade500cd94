/* The tensors of a decoder, worked out from its dimensions. */
#include <math.h>

#include "base/files.h"
#include "consumers/deepspeed/client/model/model.h"

/* Far above any real model's, and small enough that a product of three cannot overflow. */
enum { MAX_DIMENSION = 1 << 20 };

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
    NO_FINAL_NORM = 1 << 13,
    GPT = NO_GATE | QKV_BIAS | OUTPUT_BIAS | MLP_BIAS | NORM_BIAS,
} Trait;

/* What a family calls its modules, since an adapter and --freeze choose tensors by name. */
typedef struct Names {
    const char *root, *embedding, *positions, *layers, *attention, *qkv, *output, *up, *down;
} Names;

static const Names llama = {"model",    "embed_tokens", NULL,          "layers",       "self_attn",
                            "qkv_proj", "o_proj",       "mlp.up_proj", "mlp.down_proj"};
static const Names phi = {"model", "embed_tokens", NULL,      "layers", "self_attn",
                          NULL,    "dense",        "mlp.fc1", "mlp.fc2"};
static const Names gpt2 = {"transformer", "wte",    "wpe",      "h",         "attn",
                           "c_attn",      "c_proj", "mlp.c_fc", "mlp.c_proj"};
static const Names gptj = {"transformer", "wte",      NULL,        "h",         "attn",
                           NULL,          "out_proj", "mlp.fc_in", "mlp.fc_out"};
static const Names neox = {"gpt_neox", "embed_in",          NULL,
                           "layers",   "attention",         "query_key_value",
                           "dense",    "mlp.dense_h_to_4h", "mlp.dense_4h_to_h"};
static const Names opt = {"model.decoder", "embed_tokens", "embed_positions",
                          "layers",        "self_attn",    NULL,
                          "out_proj",      "fc1",          "fc2"};
static const Names bloom = {"transformer", "word_embeddings",   NULL,
                            "h",           "self_attention",    "query_key_value",
                            "dense",       "mlp.dense_h_to_4h", "mlp.dense_4h_to_h"};

typedef struct Family {
    const char *model_type, *class_prefix;
    const Names *names;
    unsigned norms; /* In a layer. */
    unsigned traits;
    uint64_t extra_positions;
    uint64_t head_size; /* Its default, where that is not the hidden size over the heads. */
} Family;

static const Family families[] = {
    {"llama", "LlamaFor", &llama, .norms = 2},
    {"mistral", "MistralFor", &llama, .norms = 2},
    {"mixtral", "MixtralFor", &llama, .norms = 2},
    {"granite", "GraniteFor", &llama, .norms = 2},
    {"qwen2", "Qwen2For", &llama, .norms = 2, .traits = QKV_BIAS},
    {"qwen2_moe", "Qwen2MoeFor", &llama, .norms = 2, .traits = QKV_BIAS},
    {"qwen3", "Qwen3For", &llama, .norms = 2, .traits = QK_NORM, .head_size = 128},
    {"qwen3_moe", "Qwen3MoeFor", &llama, .norms = 2, .traits = QK_NORM},
    {"gemma", "GemmaFor", &llama, .norms = 2, .traits = TIED_HEAD, .head_size = 256},
    {"gemma2", "Gemma2For", &llama, .norms = 4, .traits = TIED_HEAD, .head_size = 256},
    {"gemma3_text", "Gemma3ForCausal", &llama, .norms = 4, .traits = TIED_HEAD | QK_NORM,
     .head_size = 256},
    {"phi", "PhiFor", &phi, .norms = 1, .traits = GPT | HEAD_BIAS},
    {"phi3", "Phi3For", &llama, .norms = 2, .traits = FUSED_QKV | FUSED_GATE},
    {"gpt2", "GPT2", &gpt2, .norms = 2, .traits = GPT | FUSED_QKV | POSITIONS | TIED_HEAD},
    {"gptj", "GPTJFor", &gptj, .norms = 1, .traits = NO_GATE | MLP_BIAS | NORM_BIAS | HEAD_BIAS},
    {"gpt_neox", "GPTNeoXFor", &neox, .norms = 2, .traits = GPT | FUSED_QKV},
    {"opt", "OPTFor", &opt, .norms = 2, .traits = GPT | POSITIONS | TIED_HEAD,
     .extra_positions = 2},
    {"bloom", "Bloom", &bloom, .norms = 2, .traits = GPT | FUSED_QKV | EMBEDDING_NORM | TIED_HEAD},
    {"falcon", "FalconFor", &bloom, .norms = 1,
     .traits = NO_GATE | FUSED_QKV | NORM_BIAS | MULTI_QUERY | TIED_HEAD},
};

/* A decoder's dimensions, and the list of its tensors in the making. It keeps the first failure, so
 * that they can be added without a check after each. */
typedef struct Decoder {
    const Names *names;
    unsigned norms, traits;
    uint64_t vocabulary, positions, hidden, layers;
    uint64_t heads, kv_heads, head_size;
    uint64_t intermediate, embedding_size;
    uint64_t experts, expert_intermediate, shared_intermediate;

    Model *model;
    Error *error;
    int result;
} Decoder;

static bool has(const Decoder *d, Trait trait) {
    return d->traits & trait;
}

static void add(Decoder *d, const char *name, uint64_t elements, uint64_t columns,
                uint32_t dimensions) {
    NamedTensor tensor = {(char *)name, elements, columns, dimensions};
    if (d->result == 0)
        d->result = model_add(d->model, tensor, d->error);
}

static void add_linear(Decoder *d, const char *parent, const char *name, uint64_t inputs,
                       uint64_t outputs, Trait bias) {
    add(d, PATH("%s%s.weight", parent, name), inputs * outputs, inputs, 2);
    if (has(d, bias))
        add(d, PATH("%s%s.bias", parent, name), outputs, outputs, 1);
}

static void add_norm(Decoder *d, const char *parent, const char *name, uint64_t size) {
    add(d, PATH("%s%s.weight", parent, name), size, size, 1);
    if (has(d, NORM_BIAS))
        add(d, PATH("%s%s.bias", parent, name), size, size, 1);
}

static void add_attention(Decoder *d, const char *layer) {
    const char *attention = PATH("%s%s.", layer, d->names->attention);
    uint64_t queries = d->heads * d->head_size;
    uint64_t keys = d->kv_heads * d->head_size;
    if (has(d, FUSED_QKV)) {
        add_linear(d, attention, d->names->qkv, d->hidden, queries + 2 * keys, QKV_BIAS);
    } else {
        add_linear(d, attention, "q_proj", d->hidden, queries, QKV_BIAS);
        add_linear(d, attention, "k_proj", d->hidden, keys, QKV_BIAS);
        add_linear(d, attention, "v_proj", d->hidden, keys, QKV_BIAS);
    }
    add_linear(d, attention, d->names->output, queries, d->hidden, OUTPUT_BIAS);
    if (has(d, QK_NORM)) {
        add_norm(d, attention, "q_norm", d->head_size);
        add_norm(d, attention, "k_norm", d->head_size);
    }
}

static void add_mlp(Decoder *d, const char *layer) {
    if (has(d, FUSED_GATE))
        add_linear(d, layer, "mlp.gate_up_proj", d->hidden, 2 * d->intermediate, MLP_BIAS);
    else
        add_linear(d, layer, d->names->up, d->hidden, d->intermediate, MLP_BIAS);
    if (!has(d, FUSED_GATE) && !has(d, NO_GATE))
        add_linear(d, layer, "mlp.gate_proj", d->hidden, d->intermediate, MLP_BIAS);
    add_linear(d, layer, d->names->down, d->intermediate, d->hidden, MLP_BIAS);
}

/* Transformers 5 fuses the experts of a layer. */
static void add_experts(Decoder *d, const char *layer) {
    uint64_t elements = d->experts * d->expert_intermediate * d->hidden;
    add(d, PATH("%smlp.experts.gate_up_proj", layer), 2 * elements, d->hidden, 3);
    add(d, PATH("%smlp.experts.down_proj", layer), elements, d->expert_intermediate, 3);
    add_linear(d, layer, "mlp.gate", d->hidden, d->experts, 0);
    if (!d->shared_intermediate)
        return;
    add_linear(d, layer, "mlp.shared_expert.gate_proj", d->hidden, d->shared_intermediate, 0);
    add_linear(d, layer, "mlp.shared_expert.up_proj", d->hidden, d->shared_intermediate, 0);
    add_linear(d, layer, "mlp.shared_expert.down_proj", d->shared_intermediate, d->hidden, 0);
    add_linear(d, layer, "mlp.shared_expert_gate", d->hidden, 1, 0);
}

static void add_layer(Decoder *d, const char *layer) {
    static const char *const norms[] = {"input_layernorm", "post_attention_layernorm",
                                        "pre_feedforward_layernorm", "post_feedforward_layernorm"};
    add_attention(d, layer);
    if (d->experts)
        add_experts(d, layer);
    else
        add_mlp(d, layer);
    for (unsigned i = 0; i < d->norms && i < LENGTH(norms); i++)
        add_norm(d, layer, norms[i], d->hidden);
}

static int build(Decoder *d) {
    const char *root = PATH("%s.", d->names->root);
    d->model->hidden_size = d->hidden;
    add_linear(d, root, d->names->embedding, d->embedding_size, d->vocabulary, 0);
    if (d->result == 0 && d->model->tensors.n > 0)
        d->model->tensors.items[0].is_tied = has(d, TIED_HEAD);
    if (has(d, POSITIONS))
        add_linear(d, root, d->names->positions, d->hidden, d->positions, 0);
    if (has(d, EMBEDDING_NORM))
        add_norm(d, root, "word_embeddings_layernorm", d->hidden);
    if (d->embedding_size != d->hidden) {
        add_linear(d, root, "project_in", d->embedding_size, d->hidden, 0);
        add_linear(d, root, "project_out", d->hidden, d->embedding_size, 0);
    }
    for (uint64_t layer = 0; layer < d->layers && d->result == 0; layer++)
        add_layer(d, PATH("%s%s.%ju.", root, d->names->layers, (uintmax_t)layer));
    if (!has(d, NO_FINAL_NORM))
        add_norm(d, root, "norm", d->hidden);
    if (!has(d, TIED_HEAD))
        add_linear(d, "", "lm_head", d->embedding_size, d->vocabulary, HEAD_BIAS);
    if (d->result == 0)
        model_sort(d->model);
    return d->result;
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
                "the architecture \"%.100s\" is unknown; name a folder with the model's "
                "safetensors, or " USE_RECORD " (known: %s)",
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
static void read_trait(json_object *config, const char *key, unsigned traits, Decoder *d) {
    json_object *value = json_object_object_get(config, key);
    if (json_object_is_type(value, json_type_boolean))
        d->traits = json_object_get_boolean(value) ? d->traits | traits : d->traits & ~traits;
}

static void read_traits(json_object *config, Decoder *d) {
    read_trait(config, "tie_word_embeddings", TIED_HEAD, d);
    read_trait(config, "attention_bias", QKV_BIAS | OUTPUT_BIAS, d);
    read_trait(config, "mlp_bias", MLP_BIAS, d);
    read_trait(config, "multi_query", MULTI_QUERY, d);
    json_object *norms_first = json_object_object_get(config, "do_layer_norm_before");
    if (norms_first && !json_object_get_boolean(norms_first))
        d->traits |= NO_FINAL_NORM;
    /* The larger Falcons have groups of heads, and a norm each for attention and the MLP. */
    if (json_object_get_boolean(json_object_object_get(config, "new_decoder_architecture"))) {
        d->traits &= ~(unsigned)MULTI_QUERY;
        d->norms = 2;
    }
}

static void fill_in_defaults(Decoder *d) {
    if (d->traits & MULTI_QUERY)
        d->kv_heads = 1;
    d->kv_heads = d->kv_heads ?: d->heads;
    d->head_size = d->head_size ?: d->hidden / d->heads;
    d->intermediate = d->intermediate ?: 4 * d->hidden;
    d->expert_intermediate = d->expert_intermediate ?: d->intermediate;
    d->embedding_size = d->embedding_size ?: d->hidden;
}

int decoder_from_config(json_object *config, Model *model, Error *error) {
    const Family *family = NULL;
    int r = find_family(config, &family, error);
    if (r < 0)
        return r;
    json_object *dense_layers = json_object_object_get(config, "mlp_only_layers");
    if (json_object_get_int(json_object_object_get(config, "decoder_sparse_step")) > 1 ||
        (json_object_is_type(dense_layers, json_type_array) &&
         json_object_array_length(dense_layers) > 0))
        return fail(error, ENOTSUP,
                    "only some of its layers have experts; name a folder with the model's "
                    "safetensors, or " USE_RECORD);

    Decoder decoder = {.model = model,
                       .error = error,
                       .names = family->names,
                       .norms = family->norms,
                       .traits = family->traits,
                       .head_size = family->head_size};
    bool has_gate = !has(&decoder, NO_GATE);
    const Dimension dimensions[] = {
        {&decoder.vocabulary, true, {"vocab_size"}},
        {&decoder.hidden, true, {"hidden_size", "n_embd", "n_embed"}},
        {&decoder.layers, true, {"num_hidden_layers", "n_layer"}},
        {&decoder.heads, true, {"num_attention_heads", "n_head"}},
        {&decoder.kv_heads, false, {"num_key_value_heads", "num_kv_heads"}},
        {&decoder.embedding_size, false, {"word_embed_proj_dim"}},
        {&decoder.head_size, false, {"head_dim"}},
        {&decoder.positions, false, {"max_position_embeddings", "n_positions"}},
        {&decoder.intermediate, has_gate, {"intermediate_size", "n_inner", "ffn_dim"}},
        {&decoder.experts, false, {"num_local_experts", "num_experts"}},
        {&decoder.expert_intermediate, false, {"moe_intermediate_size"}},
        {&decoder.shared_intermediate, false, {"shared_expert_intermediate_size"}},
    };
    for (size_t i = 0; i < LENGTH(dimensions); i++) {
        r = read_dimension(config, &dimensions[i], error);
        if (r < 0)
            return r;
    }
    decoder.positions += family->extra_positions;
    read_traits(config, &decoder);
    fill_in_defaults(&decoder);
    return build(&decoder);
}

int decoder_from_count(uint64_t parameters, Model *model, Error *error) {
    /* Llama 2's proportions: a layer has 12 x hidden^2 parameters, the hidden size is 128 times the
     * number of layers, and the MLP is 8/3 times as wide. */
    const double per_square = 12, hidden_per_layer = 128;
    const uint64_t vocabulary = 32000, head_size = 64, small_unit = 256, large_unit = 1024;

    double ideal = cbrt((double)parameters * hidden_per_layer / per_square);
    uint64_t unit = ideal < 2 * (double)large_unit ? small_unit : large_unit;
    uint64_t hidden = MAX((uint64_t)round(ideal / (double)unit), 1U) * unit;
    Decoder decoder = {.model = model,
                       .error = error,
                       .names = &llama,
                       .norms = 2,
                       /* In a small model, the embedding and the head take a third at most. */
                       .vocabulary = MIN(vocabulary, roundup(parameters / 6 / hidden, small_unit)),
                       .hidden = hidden,
                       .heads = hidden / head_size,
                       .intermediate = roundup(hidden * 8 / 3, small_unit)};
    fill_in_defaults(&decoder);
    double layer = (double)(4 * hidden * hidden + 3 * hidden * decoder.intermediate);
    double in_layers = (double)parameters - (double)(2 * decoder.vocabulary * hidden);
    decoder.layers = (uint64_t)fmax(round(in_layers / layer), 1);
    return build(&decoder);
}
