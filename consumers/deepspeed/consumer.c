/* A DeepSpeed training job, or with none a survey. It has a transfer's knobs, and the same settings
 * are the simplest. */
#include "base/units.h"
#include "consumers/deepspeed/survey/table.h"
#include "consumers/deepspeed/sustained.h"

const Option training_options[] = {
    {"ds-config", "FILE", "tune for the DeepSpeed job with this config",
     "use the result for the training job with this DeepSpeed config", .is_path = true},
    {"max-block", "SIZE", "allow a job blocks up to this size, which costs memory (1M)",
     "refuse a training job's result if its block is larger", .keeps_job = true},
    {"endurance", "SIZE", "what the drive is rated to write, in powers of 1000, such as 3500T",
     "work out the wear from this rating, in powers of 1000, such as 3500T", .keeps_job = true},
    [FIRST_MODEL_OPTION] = {"model", "PATH",
                            "the job's model: its folder, safetensors, config.json, or its name in "
                            "the Hugging Face cache",
                            .is_path = true},
    {"parameters", "COUNT", "instead of --model, assume a usual shape of this size, such as 7B",
     .rival = "model"},
    {"job", "FILE", "instead of --model, the job as tunectl record saw it", .is_path = true,
     .rival = "model"},
    {"adapter", "PATH", "the job trains this LoRA adapter: its folder or adapter_config.json",
     .is_path = true},
    {"freeze", "GLOB", "the job does not train the tensors that match; may be repeated",
     .repeats = true},
    {"inference", NULL, "the job only runs forward passes, and a step is one pass"},
    {"training", NULL, "the job trains, though its config shows no sign of that"},
    {"gradient-checkpointing", NULL, "the job runs each layer again in its backward pass"},
    {"nodes", "N", "machines in the job, each with --ranks ranks (1)"},
    {0},
};

/* Pairs of options that contradict each other, and why. */
static const char *const conflicts[][3] = {
    {"model", "parameters", "both give the model; choose one"},
    {"inference", "training", "contradict each other"},
    {"inference", "freeze", "do not go together, since inference trains nothing"},
    {"inference", "gradient-checkpointing", "do not go together, since inference trains nothing"},
};

int model_options_check(const Arguments *arguments, Error *error) {
    for (size_t i = 0; i < LENGTH(conflicts); i++)
        if (option_text(arguments, conflicts[i][0]) && option_text(arguments, conflicts[i][1]))
            return fail(error, EINVAL, "--%s and --%s %s", conflicts[i][0], conflicts[i][1],
                        conflicts[i][2]);
    bool is_recorded = option_text(arguments, "job");
    for (const Option *option = MODEL_OPTIONS; is_recorded && option->name; option++)
        if (!text_matches(option->name, "^(job|nodes)$") && option_text(arguments, option->name))
            return fail(error, EINVAL, "--job describes the whole job, so it takes no --%s",
                        option->name);
    if (!is_recorded && !option_text(arguments, "model") && !option_text(arguments, "parameters") &&
        !option_text(arguments, "adapter"))
        return fail(error, EINVAL,
                    "name the job's model with --model PATH or --parameters 7B, or its recording "
                    "with --job FILE");
    return 0;
}

static int read_options(const Arguments *arguments, WorkloadOptions *workload, Inputs *inputs,
                        Error *error) {
    (void)inputs;
    if (!option_text(arguments, "ds-config") && !option_text(arguments, "job"))
        return fail(error, EINVAL, "--%s needs --ds-config FILE",
                    option_first_given(arguments, training_options)->name);
    if (workload->io_size)
        return fail(error, EINVAL, "--io-size does not go with a job, which has its own sizes");
    return model_options_check(arguments, error);
}

static void label_count(WorkloadJob *job, const char *before, uint64_t parameters) {
    double millions = (double)parameters / 1e6;
    TEXT_APPEND(job->label, "%s%.4g%s", before, millions < 1000 ? millions : millions / 1000,
                millions < 1000 ? "M" : "B");
}

static bool is_recomputed(const TrainingJob *job) {
    FOR_EACH(block, job->tensors)
        FOR_EACH(run, block->runs)
            if (run->recomputed)
                return true;
    return false;
}

static void label_derived(const TrainingJob *job, WorkloadJob *ret) {
    uint64_t all = training_parameters(job);
    uint64_t trained = training_trained_parameters(job);
    if (trained == 0 || trained == all) {
        label_count(ret, trained ? "full training of " : "inference with ", all);
    } else {
        label_count(ret, job->adapter ? "LoRA training of " : "training of ", trained);
        label_count(ret, " in ", all);
    }
    const char *offloaded = job->optimizer.element_bytes ? "optimizer and parameter" : "parameter";
    TEXT_APPEND(ret->label, " parameters, %s offload",
                job->parameters.element_bytes ? offloaded : "optimizer");
    if (is_recomputed(job))
        TEXT_APPEND(ret->label, ", gradient checkpointing");
    if (training_is_pipelined(job))
        TEXT_APPEND(ret->label, ", pipelined");
    if (job->nodes > 1)
        TEXT_APPEND(ret->label, ", %u nodes", job->nodes);
}

static void label_recorded(const TrainingJob *job, WorkloadJob *ret) {
    double bytes[DIRECTION_END] = {0};
    FOR_EACH(files, job->recorded.files)
        bytes[files->direction] += (double)files->bytes * files->count;
    TEXT_APPEND(ret->label, "a recorded step in which a rank reads %s and writes %s",
                SIZE_TEXT(bytes[DIRECTION_READ]), SIZE_TEXT(bytes[DIRECTION_WRITE]));
}

/* The label says which kind of job it is, and is the same for the same digest. */
static bool identify(const Inputs *inputs, WorkloadJob *ret) {
    const TrainingJob *job = &inputs->training;
    if (!training_is_set(job))
        return false;
    *ret = (WorkloadJob){0};
    training_digest(job, ret->digest);
    if (training_is_recorded(job))
        label_recorded(job, ret);
    else
        label_derived(job, ret);
    return true;
}

static int check_inputs(const Workload *workload, const Inputs *inputs, Error *error) {
    const TrainingJob *job = &inputs->training;
    if (!streq(workload->consumer, TRAINING_CONSUMER))
        return training_is_set(job)
                   ? fail(error, EINVAL,
                          "only the profile " TRAINING_CONSUMER " takes a training job")
                   : 0;
    if (workload->engine != ENGINE_LIBAIO)
        return fail(error, EINVAL, "DeepSpeed uses libaio, so a job takes no other --engine");
    if (!workload->read || !workload->write)
        return fail(error, EINVAL,
                    "a job reads and writes, so it takes no --no-read or --no-write");
    if (workload->mode == MODE_TOGETHER)
        return fail(error, EINVAL, "a job swaps to one directory, so it takes no --together");
    if (!training_is_set(job) && workload->mode == MODE_SUSTAINED)
        return fail(error, EINVAL,
                    "a survey looks for the cliff by itself, so it takes no --sustained; to look "
                    "further, raise --max-write and --time");
    if (!streq(workload->job.digest, training_is_set(job) ? TRAINING_DIGEST(job) : ""))
        return fail(error, EINVAL, "the workload's digest is not that of its training job");
    return training_is_set(job) ? training_check(job, error) : 0;
}

static const char *find_fault(const Result *result) {
    if (check_inputs(&result->workload, &result->inputs, &(Error){0}) < 0)
        return "training";
    bool has_job = training_is_set(&result->inputs.training);
    const Survey *survey = &result->details.survey;
    if (!has_job && streq(result->workload.consumer, TRAINING_CONSUMER) ? !survey_is_sane(survey)
                                                                        : survey->rows.n > 0)
        return "survey";
    const Step *step = &result->details.step;
    if (!has_job)
        return step->seconds == 0 ? NULL : "step";
    bool is_sane = step->seconds > 0 && step->low >= 0 && step->low <= step->seconds &&
                   (step->high == 0 || step->seconds <= step->high) && step->read_bytes > 0;
    return is_sane ? NULL : "step";
}

static bool is_outdated(const Result *result, const Inputs *inputs) {
    return inputs->training.max_block_size != result->inputs.training.max_block_size;
}

const Consumer deepspeed_consumer = {
    .name = TRAINING_CONSUMER,
    .program = "DeepSpeed",
    .has_ranks = true,
    .knobs = &aio_knobs,
    .compare = transfer_compare,
    .jobless_name = "survey",
    .job_noun = "training job",
    .job_options = "--ds-config, --model and --ranks",
    .options = training_options,
    .read_options = read_options,
    .reads_files = true,
    .identify = identify,
    .check_inputs = check_inputs,
    .find_fault = find_fault,
    .aio_events = transfer_aio_events,
    .use_sustained = step_complete,
    .is_outdated = is_outdated,
};
