#include "consumers/deepspeed/client/job/offload.h"

#include <math.h>

#include "base/files.h"
#include "consumers/deepspeed/client/config/values.h"

/* DeepSpeed's defaults. */
#define SUB_GROUP_SIZE 1e9
#define OPTIMIZER_BUFFERS 4
#define PARAMETER_BUFFERS 5
#define PARAMETER_BUFFER_SIZE 1e8
#define MAX_IN_CPU 1e9
#define PREFETCH_BUCKET_SIZE 5e7
#define MAX_REUSE_DISTANCE 1e9
#define PERSISTENCE_THRESHOLD 1e5
#define CHECKPOINT_BUFFER_BYTES (64.0 * MIB)

/* What Hugging Face puts for "auto", as multiples of the hidden size and of its square. */
#define AUTO_PERSISTENCE_FACTOR 10
#define AUTO_PREFETCH_FACTOR 0.9

/* Keeps the first failure, so that the keys can be read without a check after each. */
typedef struct Reader {
    const DsConfig *config;
    const Hjson *document;
    JobContext context;
    StringList *assumptions;
    Error *error;
    int result;
} Reader;

static const Member *find(const Reader *reader, const Member *section, const char *key) {
    return hjson_find(reader->document, section, key);
}

static bool is_auto(const Reader *reader, const Member *section, const char *key) {
    return value_is_auto(reader->document, find(reader, section, key));
}

static bool is_unsaid(const Reader *reader, const Member *member) {
    return !member || member->kind == HJSON_NULL || value_is_auto(reader->document, member);
}

static void refuse(Reader *reader, const Member *member, const char *wanted) {
    if (reader->result == 0)
        reader->result = fail(reader->error, EBADMSG, "line %zu: %s is %s, which is not %s",
                              hjson_line(reader->document, member), member->key,
                              RAW_TEXT(reader->document, member), wanted);
}

static void assume(Reader *reader, const char *sentence) {
    if (reader->result == 0 && string_list_add(reader->assumptions, sentence) < 0)
        reader->result = fail_memory(reader->error);
}

/* A value above `most` is the same in effect, such as a max_in_cpu that any model fits in. */
static uint64_t count(Reader *reader, const Member *section, const char *key, double fallback,
                      uint64_t most) {
    const Member *member = find(reader, section, key);
    double value = fallback;
    if (!is_unsaid(reader, member) &&
        (!value_integer(reader->document, member, &value) || value < 0))
        refuse(reader, member, "a whole number");
    return (uint64_t)fmin(fmax(value, 0), (double)most);
}

static uint64_t elements(Reader *reader, const Member *section, const char *key, double fallback) {
    return count(reader, section, key, fallback, MAX_PARAMETERS);
}

static bool flag(Reader *reader, const Member *section, const char *key, bool fallback) {
    const Member *member = find(reader, section, key);
    bool value = fallback;
    if (!is_unsaid(reader, member) && !value_boolean(reader->document, member, &value))
        refuse(reader, member, "true or false");
    return value;
}

/* The master weights, and each tensor that the optimizer keeps beside them. */
static uint32_t state_files(const Reader *reader) {
    const Member *optimizer = find(reader, reader->config->root, "optimizer");
    char type[PATH_MAX] = "";
    hjson_string(reader->document, find(reader, optimizer, "type"), type);
    if (strcasecmp(type, "SGD") == 0) {
        const Member *momentum = find(reader, find(reader, optimizer, "params"), "momentum");
        return value_is_truthy(reader->document, momentum) ? 2 : 1;
    }
    if (strcasecmp(type, "Adagrad") == 0 || strcasecmp(type, "Lion") == 0)
        return 2;
    return 3;
}

static OptimizerOffload read_optimizer(Reader *reader) {
    const DsConfig *config = reader->config;
    const Member *section = config->optimizer.section;
    bool halved =
        flag(reader, ds_config_bf16(config), "bf16_master_weights_and_grads", false) ||
        flag(reader, find(reader, config->root, "fp16"), "fp16_master_weights_and_grads", false);
    OptimizerOffload offload = {.state_files = state_files(reader),
                                .element_bytes = halved ? 2 : 4};
    offload.buffer_count =
        (uint32_t)count(reader, section, "buffer_count", OPTIMIZER_BUFFERS, MAX_SWAP_BUFFERS);
    offload.pipeline_read = flag(reader, section, "pipeline_read", false);
    offload.pipeline_write = flag(reader, section, "pipeline_write", false);
    return offload;
}

static uint32_t parameter_bytes(Reader *reader) {
    const Member *bf16 = ds_config_bf16(reader->config);
    const Member *fp16 = find(reader, reader->config->root, "fp16");
    if (flag(reader, bf16, "enabled", false) || flag(reader, fp16, "enabled", false))
        return 2;
    if (!is_auto(reader, bf16, "enabled") && !is_auto(reader, fp16, "enabled"))
        return 4;
    assume(reader, "bf16 or fp16 is \"auto\", so the parameters are taken to have 16 bits");
    return 2;
}

static uint32_t micro_batches(Reader *reader) {
    const Member *root = reader->config->root;
    uint64_t steps = count(reader, root, "gradient_accumulation_steps", 0, MAX_MICRO_BATCHES);
    if (steps > 0)
        return (uint32_t)steps;
    uint64_t batch = count(reader, root, "train_batch_size", 0, UINT32_MAX);
    uint64_t micro_batch = count(reader, root, "train_micro_batch_size_per_gpu", 0, UINT32_MAX);
    if (batch > 0 && micro_batch > 0) {
        steps = howmany(batch, micro_batch * reader->context.world_size);
        return (uint32_t)MIN(steps, MAX_MICRO_BATCHES);
    }
    if (is_auto(reader, root, "gradient_accumulation_steps"))
        assume(reader, "gradient_accumulation_steps is \"auto\", so it is taken to be 1, as in "
                       "Hugging Face's trainer; each further one reads the parameters again");
    return 1;
}

/* A key of zero_optimization that has two names, with and without "stage3_". */
static uint64_t stage3_elements(Reader *reader, const char *name, double fallback, double if_auto) {
    const Member *zero = reader->config->zero;
    const char *long_name = PATH("stage3_%s", name);
    const char *key = find(reader, zero, long_name) ? long_name : name;
    return elements(reader, zero, key, is_auto(reader, zero, key) ? if_auto : fallback);
}

static ParameterOffload read_parameters(Reader *reader) {
    const Member *section = reader->config->parameters.section;
    double hidden = (double)reader->context.hidden_size;
    ParameterOffload offload = {0};
    offload.element_bytes = parameter_bytes(reader);
    offload.micro_batches = micro_batches(reader);
    offload.buffer_count =
        (uint32_t)count(reader, section, "buffer_count", PARAMETER_BUFFERS, MAX_SWAP_BUFFERS);
    offload.buffer_size = elements(reader, section, "buffer_size", PARAMETER_BUFFER_SIZE);
    offload.max_in_cpu = elements(reader, section, "max_in_cpu", MAX_IN_CPU);
    offload.prefetch_bucket_size =
        stage3_elements(reader, "prefetch_bucket_size", PREFETCH_BUCKET_SIZE,
                        AUTO_PREFETCH_FACTOR * hidden * hidden);
    offload.max_reuse_distance =
        stage3_elements(reader, "max_reuse_distance", MAX_REUSE_DISTANCE, MAX_REUSE_DISTANCE);
    offload.persistence_threshold =
        stage3_elements(reader, "param_persistence_threshold", PERSISTENCE_THRESHOLD,
                        AUTO_PERSISTENCE_FACTOR * hidden);
    return offload;
}

/* The fast writer appends its buffer, or half of it while it fills the other half. */
static uint32_t checkpoint_append_bytes(Reader *reader) {
    const Member *writer = find(reader, find(reader, reader->config->root, "checkpoint"), "writer");
    char type[PATH_MAX] = "fast";
    hjson_string(reader->document, find(reader, writer, "type"), type);
    if (!writer || writer->kind != HJSON_OBJECT || strcasecmp(type, "fast") != 0)
        return 0;
    uint64_t bytes = count(reader, writer, "io_buffer_size", CHECKPOINT_BUFFER_BYTES, UINT32_MAX);
    return (uint32_t)(flag(reader, writer, "io_buffer_double", true) ? bytes / 2 : bytes);
}

static int explain_no_swapping(const DsConfig *config, Error *error) {
    if (config->optimizer.to_nvme || config->parameters.to_nvme)
        return fail(
            error, ENOTSUP,
            "the job swaps nothing: only ZeRO stage 3 offloads to NVMe, and this is stage %d",
            config->stage);
    return fail(error, ENOTSUP,
                "the job swaps nothing: neither offload_optimizer nor offload_param, under "
                "zero_optimization, has \"device\": \"nvme\"");
}

int offload_read(const DsConfig *config, JobContext context, TrainingJob *job,
                 StringList *assumptions, Error *error) {
    if (!ds_config_swaps(config))
        return explain_no_swapping(config, error);
    Reader reader = {.config = config,
                     .document = &config->document,
                     .context = context,
                     .assumptions = assumptions,
                     .error = error};
    if (config->stage == STAGE_UNKNOWN) {
        count(&reader, config->zero, "stage", STAGE_SWAPPING, STAGE_SWAPPING);
        assume(&reader, "the config does not settle the ZeRO stage, so it is taken to be 3");
    }
    job->sub_group_size = elements(&reader, config->zero, "sub_group_size", SUB_GROUP_SIZE);
    if (config->optimizer.swaps)
        job->optimizer = read_optimizer(&reader);
    if (config->parameters.swaps)
        job->parameters = read_parameters(&reader);
    job->checkpoint_append_bytes = checkpoint_append_bytes(&reader);
    return reader.result;
}
