/* The names and types follow deepspeed/runtime/zero/, zenflow/ and precision_config.py. */
#include "consumers/deepspeed/client/config/keys.h"

#include <ctype.h>

/* Longer than any key. */
enum { MAX_NAME_LENGTH = 64 };

/* A name counts as a typo of another if at most one letter in this many differs. */
enum { LETTERS_PER_TYPO = 3 };

static const char *const devices[] = {"none", "cpu", "nvme", NULL};
static const char *const select_strategies[] = {"auto", "step", "epoch", NULL};

static const Key parameter_keys[] = {
    {.name = "device", .type = TYPE_CHOICE, .choices = devices},
    {.name = "nvme_path", .type = TYPE_TEXT, .nullable = true},
    {.name = "buffer_count", .type = TYPE_COUNT},
    {.name = "buffer_size", .type = TYPE_COUNT},
    {.name = "max_in_cpu", .type = TYPE_COUNT},
    {.name = "pin_memory", .type = TYPE_BOOLEAN},
    {0},
};
static const KeyGroup parameter_section = {.name = "offload_param", .keys = parameter_keys};

static const Key optimizer_keys[] = {
    {.name = "device", .type = TYPE_CHOICE, .choices = devices},
    {.name = "nvme_path", .type = TYPE_TEXT, .nullable = true},
    {.name = "buffer_count", .type = TYPE_COUNT},
    {.name = "pin_memory", .type = TYPE_BOOLEAN},
    {.name = "pipeline_read", .type = TYPE_BOOLEAN},
    {.name = "pipeline_write", .type = TYPE_BOOLEAN},
    {.name = "fast_init", .type = TYPE_BOOLEAN},
    {.name = "ratio", .type = TYPE_SHARE},
    {.name = "super_offload", .type = TYPE_BOOLEAN},
    {.name = "cpuadam_cores_perc", .type = TYPE_SHARE},
    {0},
};
static const KeyGroup optimizer_section = {.name = "offload_optimizer", .keys = optimizer_keys};

static const Key zenflow_keys[] = {
    {.name = "topk_ratio", .type = TYPE_SHARE},
    {.name = "select_strategy", .type = TYPE_CHOICE, .choices = select_strategies},
    {.name = "select_interval", .type = TYPE_INTERVAL},
    {.name = "update_interval", .type = TYPE_INTERVAL},
    {.name = "overlap_step", .type = TYPE_BOOLEAN},
    {.name = "offload", .type = TYPE_BOOLEAN},
    {.name = "auto_ratio", .type = TYPE_SHARE},
    {.name = "full_warm_up_rounds", .type = TYPE_INTEGER},
    {.name = "pt_reserved_cores_perc", .type = TYPE_SHARE},
    {.name = "steps_per_epoch", .type = TYPE_INTEGER, .nullable = true},
    {0},
};
static const KeyGroup zenflow_section = {.name = "zenflow", .keys = zenflow_keys};

static const Key leaf_module_keys[] = {
    {.name = "classes", .type = TYPE_TEXTS},
    {.name = "names", .type = TYPE_TEXTS},
    {.name = "name_suffixes", .type = TYPE_TEXTS},
    {0},
};
static const KeyGroup leaf_module_section = {.name = "leaf_module", .keys = leaf_module_keys};

#define STAGE3_KEY(key, key_type) \
    { .name = "stage3_" key, .type = (key_type), .alias = (key) }

static const Key zero_keys[] = {
    {.name = "stage", .type = TYPE_STAGE},
    {.name = "offload_param", .type = TYPE_OBJECT, .nullable = true, .section = &parameter_section},
    {.name = "offload_optimizer",
     .type = TYPE_OBJECT,
     .nullable = true,
     .section = &optimizer_section},
    {.name = "zenflow", .type = TYPE_OBJECT, .nullable = true, .section = &zenflow_section},
    {.name = "leaf_module", .type = TYPE_OBJECT, .nullable = true, .section = &leaf_module_section},
    {.name = "zeropp_loco_param", .type = TYPE_OBJECT, .nullable = true},

    {.name = "allgather_bucket_size", .type = TYPE_COUNT},
    {.name = "mics_shard_size", .type = TYPE_INTEGER},
    {.name = "reduce_bucket_size", .type = TYPE_COUNT},
    {.name = "sub_group_size", .type = TYPE_COUNT},
    {.name = "zero_hpz_partition_size", .type = TYPE_COUNT},

    {.name = "allgather_partitions", .type = TYPE_BOOLEAN},
    {.name = "contiguous_gradients", .type = TYPE_BOOLEAN},
    {.name = "elastic_checkpoint", .type = TYPE_BOOLEAN},
    {.name = "enable_sanity_checks", .type = TYPE_BOOLEAN},
    {.name = "ignore_unused_parameters", .type = TYPE_BOOLEAN},
    {.name = "legacy_stage1", .type = TYPE_BOOLEAN},
    {.name = "load_from_fp32_weights", .type = TYPE_BOOLEAN},
    {.name = "log_trace_cache_warnings", .type = TYPE_BOOLEAN},
    {.name = "memory_efficient_linear", .type = TYPE_BOOLEAN},
    {.name = "mics_hierarchical_params_gather", .type = TYPE_BOOLEAN},
    {.name = "overlap_comm", .type = TYPE_BOOLEAN, .nullable = true},
    {.name = "override_module_apply", .type = TYPE_BOOLEAN},
    {.name = "pipeline_loading_checkpoint", .type = TYPE_BOOLEAN},
    {.name = "reduce_scatter", .type = TYPE_BOOLEAN},
    {.name = "round_robin_gradients", .type = TYPE_BOOLEAN},
    {.name = "save_muon_momentum_buffer_in_memory", .type = TYPE_BOOLEAN},
    {.name = "use_multi_rank_bucket_allreduce", .type = TYPE_BOOLEAN},
    {.name = "zero_quantized_gradients", .type = TYPE_BOOLEAN},
    {.name = "zero_quantized_nontrainable_weights", .type = TYPE_BOOLEAN},
    {.name = "zero_quantized_weights", .type = TYPE_BOOLEAN},

    STAGE3_KEY("allgather_sequential", TYPE_BOOLEAN),
    STAGE3_KEY("gather_16bit_weights_on_model_save", TYPE_BOOLEAN),
    STAGE3_KEY("max_live_parameters", TYPE_COUNT),
    STAGE3_KEY("max_reuse_distance", TYPE_COUNT),
    STAGE3_KEY("model_persistence_threshold", TYPE_COUNT),
    STAGE3_KEY("module_granularity_threshold", TYPE_INTEGER),
    STAGE3_KEY("param_persistence_threshold", TYPE_COUNT),
    STAGE3_KEY("prefetch_bucket_size", TYPE_COUNT),
    STAGE3_KEY("use_all_reduce_for_fetch_params", TYPE_BOOLEAN),

    {.name = "cpu_offload",
     .type = TYPE_BOOLEAN,
     .nullable = true,
     .replaced_by = "offload_optimizer"},
    {.name = "cpu_offload_param",
     .type = TYPE_BOOLEAN,
     .nullable = true,
     .replaced_by = "offload_param"},
    {.name = "cpu_offload_use_pin_memory", .type = TYPE_BOOLEAN, .nullable = true},
    {.name = "stage3_gather_fp16_weights_on_model_save",
     .type = TYPE_BOOLEAN,
     .replaced_by = "stage3_gather_16bit_weights_on_model_save"},
    {0},
};
const KeyGroup zero_section = {.name = "zero_optimization", .keys = zero_keys};

static const Key bf16_keys[] = {
    {.name = "enabled", .type = TYPE_BOOLEAN},
    {.name = "immediate_grad_update", .type = TYPE_BOOLEAN},
    {.name = "check_grad_overflow", .type = TYPE_BOOLEAN},
    {.name = "bf16_master_weights_and_grads", .type = TYPE_BOOLEAN},
    {.name = "bf16_optimizer_states", .type = TYPE_BOOLEAN},
    {0},
};
const KeyGroup bf16_section = {.name = "bf16", .keys = bf16_keys};

static const Key fp16_keys[] = {
    {.name = "enabled", .type = TYPE_BOOLEAN},
    {.name = "auto_cast", .type = TYPE_BOOLEAN},
    {.name = "loss_scale", .type = TYPE_SCALE},
    {.name = "initial_scale_power", .type = TYPE_INTEGER},
    {.name = "loss_scale_window", .type = TYPE_INTEGER},
    {.name = "hysteresis", .type = TYPE_INTEGER},
    {.name = "consecutive_hysteresis", .type = TYPE_BOOLEAN},
    {.name = "min_loss_scale", .type = TYPE_INTEGER},
    {.name = "fp16_master_weights_and_grads", .type = TYPE_BOOLEAN},
    {0},
};
const KeyGroup fp16_section = {.name = "fp16", .keys = fp16_keys};

const Key *section_find(const KeyGroup *section, const char *name) {
    /* Every section's constructor takes this as an argument of its own. */
    static const Key strict = {.name = "strict", .type = TYPE_UNCHECKED};
    for (const Key *key = section->keys; key->name; key++)
        if (streq(key->name, name) || (key->alias && streq(key->alias, name)))
            return key;
    return streq(name, strict.name) ? &strict : NULL;
}

const KeyGroup *section_with_key(const char *name) {
    if (section_find(&zero_section, name))
        return &zero_section;
    for (const Key *key = zero_keys; key->name; key++)
        if (key->section && section_find(key->section, name))
            return key->section;
    return NULL;
}

/* Levenshtein's distance, blind to case. Both names are shorter than MAX_NAME_LENGTH. */
static size_t edit_distance(const char *a, const char *b) {
    size_t b_length = strlen(b);
    size_t row[MAX_NAME_LENGTH];
    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (size_t i = 0; a[i]; i++) {
        size_t diagonal = row[0];
        row[0] = i + 1;
        for (size_t j = 0; j < b_length; j++) {
            bool same = tolower((unsigned char)a[i]) == tolower((unsigned char)b[j]);
            size_t by_replacing = same ? diagonal : diagonal + 1;
            size_t by_adding = MIN(row[j], row[j + 1]) + 1;
            diagonal = row[j + 1];
            row[j + 1] = MIN(by_replacing, by_adding);
        }
    }
    return row[b_length];
}

void suggestion_offer(Suggestion *suggestion, const char *name) {
    if (strlen(suggestion->typed) >= MAX_NAME_LENGTH)
        return;
    size_t distance = edit_distance(suggestion->typed, name);
    if (distance > howmany(strlen(name), LETTERS_PER_TYPO))
        return;
    if (suggestion->name && distance >= suggestion->distance)
        return;
    suggestion->name = name;
    suggestion->distance = distance;
}

const char *section_suggest(const KeyGroup *section, const char *typed) {
    Suggestion suggestion = {.typed = typed};
    for (const Key *key = section->keys; key->name; key++) {
        suggestion_offer(&suggestion, key->name);
        if (key->alias)
            suggestion_offer(&suggestion, key->alias);
    }
    return suggestion.name;
}
