/* The names and types follow deepspeed/runtime/zero/, zenflow/ and precision_config.py. */
#include "consumers/deepspeed/client/config/keys.h"

#include <ctype.h>

#include "base/text.h"

/* Longer than any key. */
enum { MAX_NAME_LENGTH = 64 };

/* A name counts as a typo of another if at most one letter in this many differs. */
enum { LETTERS_PER_TYPO = 3 };

static const Key parameter_keys[] = {
    {"device", TYPE_DEVICE},
    {"nvme_path", TYPE_TEXT, .nullable = true},
    {"buffer_count", TYPE_COUNT},
    {"buffer_size", TYPE_COUNT},
    {"max_in_cpu", TYPE_COUNT},
    {"pin_memory", TYPE_BOOLEAN},
    {0},
};

static const Key optimizer_keys[] = {
    {"device", TYPE_DEVICE},
    {"nvme_path", TYPE_TEXT, .nullable = true},
    {"buffer_count", TYPE_COUNT},
    {"pin_memory", TYPE_BOOLEAN},
    {"pipeline_read", TYPE_BOOLEAN},
    {"pipeline_write", TYPE_BOOLEAN},
    {"fast_init", TYPE_BOOLEAN},
    {"ratio", TYPE_SHARE},
    {"super_offload", TYPE_BOOLEAN},
    {"cpuadam_cores_perc", TYPE_SHARE},
    {0},
};

static const Key zenflow_keys[] = {
    {"topk_ratio", TYPE_SHARE},
    {"select_strategy", TYPE_STRATEGY},
    {"select_interval", TYPE_INTERVAL},
    {"update_interval", TYPE_INTERVAL},
    {"overlap_step", TYPE_BOOLEAN},
    {"offload", TYPE_BOOLEAN},
    {"auto_ratio", TYPE_SHARE},
    {"full_warm_up_rounds", TYPE_INTEGER},
    {"pt_reserved_cores_perc", TYPE_SHARE},
    {"steps_per_epoch", TYPE_INTEGER, .nullable = true},
    {0},
};

static const Key leaf_module_keys[] = {
    {"classes", TYPE_TEXTS},
    {"names", TYPE_TEXTS},
    {"name_suffixes", TYPE_TEXTS},
    {0},
};

#define STAGE3_KEY(key, key_type) \
    { .name = "stage3_" key, .type = (key_type), .alias = (key) }

static const Key zero_keys[] = {
    {"stage", TYPE_STAGE},
    {"offload_param", TYPE_OBJECT, .nullable = true, .keys = parameter_keys},
    {"offload_optimizer", TYPE_OBJECT, .nullable = true, .keys = optimizer_keys},
    {"zenflow", TYPE_OBJECT, .nullable = true, .keys = zenflow_keys},
    {"leaf_module", TYPE_OBJECT, .nullable = true, .keys = leaf_module_keys},
    {"zeropp_loco_param", TYPE_OBJECT, .nullable = true},

    {"allgather_bucket_size", TYPE_COUNT},
    {"mics_shard_size", TYPE_INTEGER},
    {"reduce_bucket_size", TYPE_COUNT},
    {"sub_group_size", TYPE_COUNT},
    {"zero_hpz_partition_size", TYPE_COUNT},

    {"allgather_partitions", TYPE_BOOLEAN},
    {"contiguous_gradients", TYPE_BOOLEAN},
    {"elastic_checkpoint", TYPE_BOOLEAN},
    {"enable_sanity_checks", TYPE_BOOLEAN},
    {"ignore_unused_parameters", TYPE_BOOLEAN},
    {"legacy_stage1", TYPE_BOOLEAN},
    {"load_from_fp32_weights", TYPE_BOOLEAN},
    {"log_trace_cache_warnings", TYPE_BOOLEAN},
    {"memory_efficient_linear", TYPE_BOOLEAN},
    {"mics_hierarchical_params_gather", TYPE_BOOLEAN},
    {"overlap_comm", TYPE_BOOLEAN, .nullable = true},
    {"override_module_apply", TYPE_BOOLEAN},
    {"pipeline_loading_checkpoint", TYPE_BOOLEAN},
    {"reduce_scatter", TYPE_BOOLEAN},
    {"round_robin_gradients", TYPE_BOOLEAN},
    {"save_muon_momentum_buffer_in_memory", TYPE_BOOLEAN},
    {"use_multi_rank_bucket_allreduce", TYPE_BOOLEAN},
    {"zero_quantized_gradients", TYPE_BOOLEAN},
    {"zero_quantized_nontrainable_weights", TYPE_BOOLEAN},
    {"zero_quantized_weights", TYPE_BOOLEAN},

    STAGE3_KEY("allgather_sequential", TYPE_BOOLEAN),
    STAGE3_KEY("gather_16bit_weights_on_model_save", TYPE_BOOLEAN),
    STAGE3_KEY("max_live_parameters", TYPE_COUNT),
    STAGE3_KEY("max_reuse_distance", TYPE_COUNT),
    STAGE3_KEY("model_persistence_threshold", TYPE_COUNT),
    STAGE3_KEY("module_granularity_threshold", TYPE_INTEGER),
    STAGE3_KEY("param_persistence_threshold", TYPE_COUNT),
    STAGE3_KEY("prefetch_bucket_size", TYPE_COUNT),
    STAGE3_KEY("use_all_reduce_for_fetch_params", TYPE_BOOLEAN),

    {"cpu_offload", TYPE_BOOLEAN, .nullable = true, .replaced_by = "offload_optimizer"},
    {"cpu_offload_param", TYPE_BOOLEAN, .nullable = true, .replaced_by = "offload_param"},
    {"cpu_offload_use_pin_memory", TYPE_BOOLEAN, .nullable = true},
    {"stage3_gather_fp16_weights_on_model_save", TYPE_BOOLEAN,
     .replaced_by = "stage3_gather_16bit_weights_on_model_save"},
    {0},
};
const Key zero_section = {"zero_optimization", TYPE_OBJECT, .keys = zero_keys};

static const Key bf16_keys[] = {
    {"enabled", TYPE_BOOLEAN},
    {"immediate_grad_update", TYPE_BOOLEAN},
    {"check_grad_overflow", TYPE_BOOLEAN},
    {"bf16_master_weights_and_grads", TYPE_BOOLEAN},
    {"bf16_optimizer_states", TYPE_BOOLEAN},
    {0},
};
const Key bf16_section = {"bf16", TYPE_OBJECT, .keys = bf16_keys};

static const Key fp16_keys[] = {
    {"enabled", TYPE_BOOLEAN},
    {"auto_cast", TYPE_BOOLEAN},
    {"loss_scale", TYPE_SCALE},
    {"initial_scale_power", TYPE_INTEGER},
    {"loss_scale_window", TYPE_INTEGER},
    {"hysteresis", TYPE_INTEGER},
    {"consecutive_hysteresis", TYPE_BOOLEAN},
    {"min_loss_scale", TYPE_INTEGER},
    {"fp16_master_weights_and_grads", TYPE_BOOLEAN},
    {0},
};
const Key fp16_section = {"fp16", TYPE_OBJECT, .keys = fp16_keys};

const Key aio_keys[] = {
    [AIO_BLOCK_SIZE] = {"block_size"},
    [AIO_QUEUE_DEPTH] = {"queue_depth"},
    [AIO_OLD_THREADS] = {"thread_count"},
    [AIO_NEW_THREADS] = {"intra_op_parallelism"},
    [AIO_SINGLE_SUBMIT] = {"single_submit"},
    [AIO_OVERLAP_EVENTS] = {"overlap_events"},
    [AIO_USE_GDS] = {"use_gds"},
    {0},
};

const char *aio_value_format(Aio setting, AioKey key, char buffer[PATH_MAX]) {
    const uint32_t values[] = {setting.block_size, setting.queue_depth,   setting.threads,
                               setting.threads,    setting.single_submit, setting.overlap_events};
    return key < AIO_SINGLE_SUBMIT ? path_format(buffer, "%u", values[key])
                                   : bool_text(values[key]);
}

const Key *keys_find(const Key *keys, const char *name) {
    for (const Key *key = keys; key->name; key++)
        if (streq(key->name, name) || (key->alias && streq(key->alias, name)))
            return key;
    return NULL;
}

const char *keys_home(const char *name) {
    if (keys_find(zero_keys, name))
        return zero_section.name;
    for (const Key *key = zero_keys; key->name; key++)
        if (key->keys && keys_find(key->keys, name))
            return key->name;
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

/* SIZE_MAX if it is too far from the name to be a typo of it. `name` may be NULL. */
static size_t typo_distance(const char *typed, const char *name) {
    if (!name || strlen(typed) >= MAX_NAME_LENGTH)
        return SIZE_MAX;
    size_t distance = edit_distance(typed, name);
    return distance <= howmany(strlen(name), LETTERS_PER_TYPO) ? distance : SIZE_MAX;
}

const char *keys_suggest(const Key *keys, const char *typed) {
    const char *closest = NULL;
    for (const Key *key = keys; key->name; key++) {
        if (typo_distance(typed, key->name) < typo_distance(typed, closest))
            closest = key->name;
        if (typo_distance(typed, key->alias) < typo_distance(typed, closest))
            closest = key->alias;
    }
    return closest;
}
