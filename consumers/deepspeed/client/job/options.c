/* Reads the options that describe a job. */
#include "base/units.h"
#include "client/cli/notice.h"
#include "consumers/deepspeed/client/job/job.h"
#include "consumers/deepspeed/client/job/model.h"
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

static int assume_model(const char *text, ModelSizes *model, TrainingJob *job, Error *error) {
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

static int read_model(const Arguments *arguments, ModelSizes *model, TrainingJob *job,
                      Error *error) {
    const char *path = option_text(arguments, "model");
    const char *count = option_text(arguments, "parameters");
    int r = model_options_check(arguments, error);
    if (r < 0)
        return r;
    if (count)
        return assume_model(count, model, job, error);
    /* An answer may be exported, so it gets the model's name and not its path. */
    char whole[PATH_MAX];
    TEXT_SET(job->model, path_last_name(realpath(path, whole) ? whole : path));
    return model_files_read(path, model, error);
}

static Aio present_setting(const DsConfig *config) {
    Aio setting = ds_config_setting(config);
    bool in_range = setting.block_size >= MIN_BLOCK_SIZE && setting.block_size <= MAX_BLOCK_SIZE &&
                    setting.queue_depth <= MAX_QUEUE_DEPTH && setting.threads <= MAX_THREADS;
    return in_range ? setting : (Aio){0};
}

int training_from_config(const Arguments *arguments, const DsConfig *config, const char *path,
                         uint32_t ranks, TrainingJob *ret, Error *error) {
    SCOPED(TrainingJob) job = {.present = present_setting(config)};
    CLEANUP(model_sizes_done) ModelSizes model = {0};
    CLEANUP(string_list_clear) StringList assumptions = {0};
    ranks = MAX(ranks, 1U);
    int r = read_limits(arguments, &job, error);
    if (r == 0)
        r = read_model(arguments, &model, &job, error);
    if (r == 0)
        r = model_sizes_pack(&model, &job.tensors, error);
    if (r < 0)
        return r;

    JobContext context = {.hidden_size = model.hidden_size,
                          .world_size = (uint64_t)ranks * job.nodes};
    r = offload_read(config, context, &job, &assumptions, error);
    if (r < 0)
        return fail(error, r, "%s: %s", path, error->message);
    if (training_check_swaps(&job, ranks, error) < 0)
        return fail(error, ENOTSUP, "%s: %s", path, error->message);
    FOR_EACH(sentence, assumptions)
        notice("%s", *sentence);
    *ret = TAKE_STRUCT(job);
    return 0;
}
