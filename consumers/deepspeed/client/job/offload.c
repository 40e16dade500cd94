/* What a DeepSpeed config says of a job's I/O. */
#include "base/memory.h"
#include "consumers/deepspeed/client/job/job.h"

/* What Hugging Face puts for "auto", as multiples of the hidden size and of its square. */
#define AUTO_PERSISTENCE_FACTOR 10
#define AUTO_PREFETCH_FACTOR 0.9

/* Keeps the first failure, so that the keys can be read without a check after each. */
typedef struct Reader {
    const DsConfig *config;
    JobContext context;
    StringList *assumptions;
    Error *error;
    int result;
} Reader;

/* For a key that gave no value. That is a fault, unless it leaves the value open. */
static void require_unset(Reader *reader, const Member *member, const char *wanted) {
    if (reader->result == 0 && value_is_set(member) && !value_is_auto(member))
        reader->result = fail(reader->error, EBADMSG, "line %zu: %s is %s, which is not %s",
                              hjson_line(member), member->key, RAW_TEXT(member), wanted);
}

/* Each `fallback` is DeepSpeed's default. A value above `most` is the same in effect, such as a
 * max_in_cpu that any model fits in. */
static uint64_t count(Reader *reader, const Member *section, const char *key, double fallback,
                      uint64_t most) {
    const Member *member = hjson_find(section, key);
    double value = value_integer(member);
    if (!(value >= 0)) {
        require_unset(reader, member, "a whole number");
        value = fallback;
    }
    return (uint64_t)fmin(value, (double)most);
}

static bool flag(Reader *reader, const Member *section, const char *key, bool fallback) {
    const Member *member = hjson_find(section, key);
    if (value_boolean(member) != TRISTATE_UNSET)
        return value_boolean(member) == TRISTATE_YES;
    require_unset(reader, member, "true or false");
    return fallback;
}

/* The master weights, and each tensor that the optimizer keeps beside them. */
static uint32_t state_files(const DsConfig *config) {
    const char *type = config->optimizer_type;
    const Member *params = hjson_find(hjson_find(config->root, "optimizer"), "params");
    if (strcasecmp(type, "SGD") == 0)
        return value_is_truthy(hjson_find(params, "momentum")) ? 2 : 1;
    return strcasecmp(type, "Adagrad") == 0 || strcasecmp(type, "Lion") == 0 ? 2 : 3;
}

static void read_optimizer(Reader *reader, const Member *section, OptimizerOffload *ret) {
    bool halved = flag(reader, reader->config->bf16, "bf16_master_weights_and_grads", false) ||
                  flag(reader, reader->config->fp16, "fp16_master_weights_and_grads", false);
    ret->state_files = state_files(reader->config);
    ret->element_bytes = halved ? 2 : 4;
    ret->buffer_count = (uint32_t)count(reader, section, "buffer_count", DEFAULT_OPTIMIZER_BUFFERS,
                                        MAX_SWAP_BUFFERS);
    ret->pipeline_read = flag(reader, section, "pipeline_read", false);
    ret->pipeline_write = flag(reader, section, "pipeline_write", false);
    ret->fast_init = flag(reader, section, "fast_init", false);
}

static uint32_t parameter_bytes(Reader *reader, const Member *bf16, const Member *fp16) {
    if (flag(reader, bf16, "enabled", false) || flag(reader, fp16, "enabled", false))
        return 2;
    if (!value_is_auto(hjson_find(bf16, "enabled")) && !value_is_auto(hjson_find(fp16, "enabled")))
        return 4;
    strings_add(reader->assumptions,
                "bf16 or fp16 is \"auto\", so the parameters are taken to have 16 bits");
    return 2;
}

static uint32_t micro_batches(Reader *reader, const Member *root) {
    uint64_t steps = count(reader, root, "gradient_accumulation_steps", 0, MAX_MICRO_BATCHES);
    if (steps > 0)
        return (uint32_t)steps;
    uint64_t batch = count(reader, root, "train_batch_size", 0, UINT32_MAX);
    uint64_t micro_batch = count(reader, root, "train_micro_batch_size_per_gpu", 0, UINT32_MAX);
    if (batch > 0 && micro_batch > 0) {
        steps = howmany(batch, micro_batch * reader->context.world_size);
        return (uint32_t)MIN(steps, MAX_MICRO_BATCHES);
    }
    if (value_is_auto(hjson_find(root, "gradient_accumulation_steps")))
        strings_add(reader->assumptions,
                    "gradient_accumulation_steps is \"auto\", so it is taken to be 1, as in "
                    "Hugging Face's trainer; each further one reads the parameters again");
    return 1;
}

/* A key of zero_optimization that has two names, with and without "stage3_". */
static uint64_t stage3_elements(Reader *reader, const char *name, double fallback, double if_auto) {
    const Member *zero = reader->config->zero;
    const char *long_name = PATH("stage3_%s", name);
    const char *key = hjson_find(zero, long_name) ? long_name : name;
    bool is_auto = value_is_auto(hjson_find(zero, key));
    return count(reader, zero, key, is_auto ? if_auto : fallback, MAX_PARAMETERS);
}

static void read_parameters(Reader *reader, const Member *section, ParameterOffload *ret) {
    double hidden = (double)reader->context.hidden_size;
    ret->element_bytes = parameter_bytes(reader, reader->config->bf16, reader->config->fp16);
    ret->micro_batches = micro_batches(reader, reader->config->root);
    ret->buffer_count = (uint32_t)count(reader, section, "buffer_count", 5, MAX_SWAP_BUFFERS);
    ret->buffer_size = count(reader, section, "buffer_size", 1e8, MAX_PARAMETERS);
    ret->max_in_cpu = count(reader, section, "max_in_cpu", 1e9, MAX_PARAMETERS);
    ret->prefetch_bucket_size = stage3_elements(reader, "prefetch_bucket_size", 5e7,
                                                AUTO_PREFETCH_FACTOR * hidden * hidden);
    ret->max_reuse_distance = stage3_elements(reader, "max_reuse_distance", 1e9, 1e9);
    ret->persistence_threshold = stage3_elements(reader, "param_persistence_threshold", 1e5,
                                                 AUTO_PERSISTENCE_FACTOR * hidden);
}

int offload_read(const DsConfig *config, JobContext context, TrainingJob *job,
                 StringList *assumptions, Error *error) {
    if (!config->optimizer.to_nvme && !config->parameters.to_nvme)
        return fail(error, ENOTSUP,
                    "the job swaps nothing: neither offload_optimizer nor offload_param, under "
                    "zero_optimization, has \"device\": \"nvme\"");
    if (!config->swaps)
        return fail(
            error, ENOTSUP,
            "the job swaps nothing: only ZeRO stage 3 offloads to NVMe, and this is stage %d",
            config->stage);

    Reader reader = {
        .config = config, .context = context, .assumptions = assumptions, .error = error};
    if (config->stage == STAGE_UNKNOWN) {
        count(&reader, config->zero, "stage", STAGE_SWAPPING, STAGE_SWAPPING);
        strings_add(assumptions,
                    "the config does not settle the ZeRO stage, so it is taken to be 3");
    }
    job->sub_group_size =
        count(&reader, config->zero, "sub_group_size", DEFAULT_SUB_GROUP_SIZE, MAX_PARAMETERS);
    if (config->optimizer.swaps)
        read_optimizer(&reader, config->optimizer.section, &job->optimizer);
    if (config->parameters.swaps)
        read_parameters(&reader, config->parameters.section, &job->parameters);
    return reader.result;
}

int training_refuse_gds(const DsConfig *config, Error *error) {
    if (!config->uses_gds)
        return 0;
    return fail(error, ENOTSUP,
                "the file sets use_gds, and only host memory is measured, which says nothing of "
                "GPUDirect Storage; set use_gds to false to get an answer");
}
