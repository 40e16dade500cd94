/* Reads the options that describe a job. */
#include "base/units.h"
#include "client/cli/notice.h"
#include "consumers/deepspeed/client/job/job.h"
#include "consumers/deepspeed/client/model/model.h"
#include "consumers/deepspeed/client/record/recording.h"
#include "consumers/deepspeed/step/load.h"

#define LEAST_PARAMETERS 1e6
#define LEAST_MAX_BLOCK (32 * KIB)
#define MOST_MAX_BLOCK (16 * MIB)

/* No drive is rated for less, so a smaller figure has lost its unit. */
#define LEAST_ENDURANCE_BYTES 1e9
#define MOST_ENDURANCE_BYTES 9e18

typedef struct Suffix {
    const char *text;
    double factor;
} Suffix;

/* Data sheets count in powers of 1000, and write terabytes written as TBW. */
static const Suffix endurance_suffixes[] = {
    {"", 1},     {"G", 1e9},   {"GB", 1e9},   {"T", 1e12},     {"TB", 1e12},    {"TBW", 1e12},
    {"P", 1e15}, {"PB", 1e15}, {"PBW", 1e15}, {"TiB", 0x1p40}, {"PiB", 0x1p50}, {0}};
static const Suffix count_suffixes[] = {{"", 1},    {"M", 1e6},  {"B", 1e9},
                                        {"G", 1e9}, {"T", 1e12}, {0}};

/* NAN for a text that is no number with one of these suffixes. */
static double parse_with_suffix(const char *text, const Suffix *suffixes) {
    double value = 0;
    if (scan_real(&text, &value) < 0)
        return NAN;
    text += strspn(text, " ");
    for (const Suffix *suffix = suffixes; suffix->text; suffix++)
        if (strcasecmp(text, suffix->text) == 0)
            return round(value * suffix->factor);
    return NAN;
}

static int read_limits(const Arguments *arguments, TrainingJob *job, Error *error) {
    uint64_t nodes = 1, max_block = 0;
    int r = option_count(arguments, "nodes", 1, MAX_NODES, &nodes, error);
    if (r == 0)
        r = option_size(arguments, "max-block", LEAST_MAX_BLOCK, MOST_MAX_BLOCK, &max_block, error);
    if (r < 0)
        return r;
    job->nodes = (uint32_t)nodes;
    job->max_block_size = (uint32_t)max_block;

    const char *text = option_text(arguments, "endurance");
    if (!text)
        return 0;
    double bytes = parse_with_suffix(text, endurance_suffixes);
    if (!(bytes >= LEAST_ENDURANCE_BYTES && bytes <= MOST_ENDURANCE_BYTES))
        return fail(error, EINVAL, "--endurance: \"%s\" is not a rating such as 3500T or 7P", text);
    job->endurance_bytes = (uint64_t)bytes;
    return 0;
}

static int assume_model(const char *text, Model *model, TrainingJob *job, Error *error) {
    double count = parse_with_suffix(text, count_suffixes);
    if (!(count >= LEAST_PARAMETERS && count <= (double)MAX_PARAMETERS / 2))
        return fail(error, EINVAL,
                    "--parameters: \"%s\" is not a count from 1M to 5T, such as 350M or 7B", text);
    int r = decoder_from_count((uint64_t)count, model, error);
    if (r < 0)
        return r;
    job->assumed_shape = true;
    notice("assuming a usual shape, like Llama's with a hidden size of %ju; --model gives the real "
           "one",
           (uintmax_t)model->hidden_size);
    return 0;
}

/* An answer may be exported, so it gets the model's name and not its path. */
static void set_name(TrainingJob *job, const char *typed) {
    char whole[PATH_MAX];
    TEXT_SET(job->model, realpath(typed, whole) ? path_last_name(whole) : typed);
}

static int read_model(const Arguments *arguments, Model *model, TrainingJob *job, Error *error) {
    const char *typed = option_text(arguments, "model");
    const char *count = option_text(arguments, "parameters");
    char path[PATH_MAX] = "", adapter_path[PATH_MAX] = "";
    int r = typed ? model_locate(typed, "the model", path, error) : 0;
    if (r == 0 && option_text(arguments, "adapter"))
        r = model_locate(option_text(arguments, "adapter"), "the adapter", adapter_path, error);
    if (r < 0)
        return r;
    if (typed && adapter_is_at(path)) {
        if (adapter_path[0])
            return fail(error, EINVAL, "--model %s is an adapter; give it the base model", typed);
        notice("%s is an adapter, so it is taken for --adapter", typed);
        TEXT_SET(adapter_path, path);
        typed = NULL;
    }

    CLEANUP(adapter_done) Adapter adapter = {0};
    r = adapter_path[0] ? adapter_open(adapter_path, &adapter, error) : 0;
    if (r == 0 && !typed && !count)
        r = adapter_find_base(&adapter, path, error);
    if (r == 0)
        r = count ? assume_model(count, model, job, error) : model_files_read(path, model, error);
    if (r == 0 && adapter.config)
        r = adapter_apply(&adapter, model, error);
    if (!count)
        set_name(job, typed ?: path);
    job->adapter = adapter.config;
    return r;
}

/* A glob may name a tensor, or a module that holds some. */
static int freeze(const char *glob, Model *model, Error *error) {
    bool has_matched = false;
    FOR_EACH(tensor, model->tensors) {
        bool matches =
            name_matches(tensor->name, glob) || name_matches(tensor->name, PATH("%s.*", glob));
        tensor->is_frozen |= matches;
        has_matched |= matches;
    }
    if (has_matched)
        return 0;
    return fail(error, EINVAL, "--freeze: \"%s\" matches no tensor; their names are like %.200s",
                glob, model->tensors.items[model->tensors.n / 2].name);
}

/* With neither an optimizer nor a place for one, a config is that of inference. */
static bool shows_training(const Arguments *arguments, const DsConfig *config,
                           const TrainingJob *job) {
    static const char *const keys[] = {"optimizer", "scheduler", "gradient_clipping"};
    bool trains = job->adapter || option_text(arguments, "training") ||
                  option_text(arguments, "freeze") ||
                  option_text(arguments, "gradient-checkpointing");
    for (size_t i = 0; i < LENGTH(keys); i++)
        trains |= value_is_set(hjson_find(config->root, keys[i]));
    return trains ||
           !streq(value_text(hjson_find(config->optimizer.section, "device"), "none"), "none");
}

/* No optimizer is made, so nothing of the config's optimizer or batches counts. */
static int make_inference(Model *model, TrainingJob *job, Error *error) {
    FOR_EACH(tensor, model->tensors)
        tensor->is_frozen = true;
    job->adapter = false;
    job->optimizer = (OptimizerOffload){0};
    job->sub_group_size = 0;
    if (!job->parameters.element_bytes)
        return fail(error, ENOTSUP,
                    "the job swaps nothing: inference has no optimizer, and offload_param does not "
                    "have \"device\": \"nvme\"");
    job->parameters.micro_batches = 1;
    job->parameters.max_in_cpu = 0;
    return 0;
}

static int read_offloads(const DsConfig *config, const char *path, JobContext context,
                         bool tells_assumptions, TrainingJob *job, Error *error) {
    CLEANUP(string_list_clear) StringList assumptions = {0};
    int r = offload_read(config, context, job, &assumptions, error);
    if (r < 0)
        return fail(error, r, "%s: %s", path, error->message);
    for (size_t i = 0; tells_assumptions && i < assumptions.n; i++)
        notice("%s", assumptions.items[i]);
    return 0;
}

static int derive(const Arguments *arguments, const DsConfig *config, const char *path,
                  uint32_t ranks, TrainingJob *job, Error *error) {
    CLEANUP(model_done) Model model = {0};
    int r = read_model(arguments, &model, job, error);
    FOR_EACH(given, arguments->given)
        if (r == 0 && streq(given->option->name, "freeze"))
            r = freeze(given->value, &model, error);
    JobContext context = {.hidden_size = model.hidden_size,
                          .world_size = (uint64_t)ranks * job->nodes};
    if (r == 0)
        r = read_offloads(config, path, context, true, job, error);
    if (r < 0)
        return r;

    bool is_inference = option_text(arguments, "inference");
    if (!is_inference && !shows_training(arguments, config, job)) {
        notice("the config has no optimizer, so the job is taken for inference; if it trains, add "
               "--training");
        is_inference = true;
    }
    if (is_inference && make_inference(&model, job, error) < 0)
        return fail(error, ENOTSUP, "%s: %s", path, error->message);
    /* Without an optimizer section, Hugging Face's Trainer makes the optimizer and its groups. */
    ModelUse use = {.groups_by_decay = !value_is_set(hjson_find(config->root, "optimizer")),
                    .recomputes = option_text(arguments, "gradient-checkpointing"),
                    .swaps_parameters = job->parameters.element_bytes};
    r = model_describe(&model, use, &job->tensors, error);
    if (r == 0 && !is_inference && training_trained_parameters(job) == 0)
        return fail(error, EINVAL, "--freeze leaves nothing to train; for that, give --inference");
    if (r == 0 && training_check_swaps(job, ranks, error) < 0)
        return fail(error, ENOTSUP, "%s: %s", path, error->message);
    return r;
}

static int take_recording(const char *file, const DsConfig *config, const char *path,
                          uint32_t *ranks, TrainingJob *job, Error *error) {
    uint32_t recorded_ranks = 0;
    int r = recording_read(file, &job->recorded, &recorded_ranks, error);
    if (r < 0)
        return r;
    if (*ranks && *ranks != recorded_ranks)
        return fail(error, EINVAL,
                    "%s was recorded with %u rank%s on the node, and not %u, and a job's files "
                    "depend on that number",
                    file, recorded_ranks, PLURAL(recorded_ranks), *ranks);
    *ranks = recorded_ranks;
    job->nodes = 1;
    if (!config) {
        notice(
            "with no --ds-config, the job is taken to have run with DeepSpeed's default setting");
        return 0;
    }
    if (job->present.block_size > LEAST_SWAPPED_BYTES)
        notice("if the job was recorded with the config's block of %s, it kept smaller tensors in "
               "memory, and a smaller block will move more than is predicted",
               SIZE_TEXT(job->present.block_size));
    return read_offloads(config, path, (JobContext){.world_size = *ranks}, false, job, error);
}

static Aio present_setting(const DsConfig *config) {
    Aio setting = ds_config_setting(config);
    bool in_range = setting.block_size >= MIN_BLOCK_SIZE && setting.block_size <= MAX_BLOCK_SIZE &&
                    setting.queue_depth <= MAX_QUEUE_DEPTH && setting.threads <= MAX_THREADS;
    return in_range ? setting : (Aio){0};
}

int training_from_config(const Arguments *arguments, const DsConfig *config, const char *path,
                         uint32_t *ranks, TrainingJob *ret, Error *error) {
    SCOPED(TrainingJob) job = {.present = config ? present_setting(config) : AIO_DEFAULTS};
    const char *recording = option_text(arguments, "job");
    int r = model_options_check(arguments, error);
    if (r == 0)
        r = read_limits(arguments, &job, error);
    if (r < 0)
        return r;
    if (recording) {
        r = take_recording(recording, config, path, ranks, &job, error);
    } else if (config) {
        *ranks = MAX(*ranks, 1U);
        r = derive(arguments, config, path, *ranks, &job, error);
    }
    if (r == 0)
        *ret = TAKE_STRUCT(job);
    return r;
}
