/* A DeepSpeed training job. It has a transfer's knobs, and the same settings are the simplest. */
#include "consumers/deepspeed/training.h"

const Option training_options[] = {
    {"ds-config", "FILE", "tune for the DeepSpeed job with this config",
     "use the result for the training job with this DeepSpeed config", .is_path = true},
    {"max-block", "SIZE", "allow a job blocks up to this size, which costs memory (1M)",
     "refuse a training job's result if its block is larger", .keeps_job = true},
    {"endurance", "SIZE", "what the drive is rated to write, in powers of 1000, such as 3500T",
     "work out the wear from this rating, in powers of 1000, such as 3500T", .keeps_job = true},
    [FIRST_MODEL_OPTION] = {"model", "PATH",
                            "the job's model: safetensors, a folder of them, or its config.json",
                            .is_path = true},
    {"parameters", "COUNT", "instead of --model, assume a usual shape of this size, such as 7B",
     .rival = "model"},
    {"nodes", "N", "machines in the job, each with --ranks ranks (1)"},
    {0},
};

int model_options_check(const Arguments *arguments, Error *error) {
    if (option_text(arguments, "model") && option_text(arguments, "parameters"))
        return fail(error, EINVAL, "--model and --parameters both give the model; choose one");
    if (!model_options_given(arguments))
        return fail(error, EINVAL, "name the job's model with --model PATH, or --parameters 7B");
    return 0;
}

static int read_options(const Arguments *arguments, WorkloadOptions *workload, Inputs *inputs,
                        Error *error) {
    (void)inputs;
    if (!option_text(arguments, "ds-config"))
        return fail(error, EINVAL, "--%s needs --ds-config FILE",
                    option_first_given(arguments, training_options)->name);
    if (workload->io_size)
        return fail(error, EINVAL, "--io-size does not go with a job, which has its own sizes");
    return model_options_check(arguments, error);
}

/* The label is like "6.74B parameters, optimizer offload", and the same for the same digest. */
static bool identify(const Inputs *inputs, WorkloadJob *ret) {
    const TrainingJob *job = &inputs->training;
    if (!training_is_set(job))
        return false;
    *ret = (WorkloadJob){0};
    training_digest(job, ret->digest);

    double millions = (double)training_parameters(job) / 1e6;
    const char *offloaded = job->optimizer.element_bytes ? "optimizer and parameter" : "parameter";
    TEXT_APPEND(ret->label, "%.4g%s parameters, %s offload",
                millions < 1000 ? millions : millions / 1000, millions < 1000 ? "M" : "B",
                job->parameters.element_bytes ? offloaded : "optimizer");
    if (training_is_pipelined(job))
        TEXT_APPEND(ret->label, ", pipelined");
    if (job->nodes > 1)
        TEXT_APPEND(ret->label, ", %u nodes", job->nodes);
    return true;
}

static int check_inputs(const Workload *workload, const Inputs *inputs, Error *error) {
    const TrainingJob *job = &inputs->training;
    if (!streq(workload->consumer, TRAINING_CONSUMER))
        return training_is_set(job)
                   ? fail(error, EINVAL,
                          "only the profile " TRAINING_CONSUMER " takes a training job")
                   : 0;
    if (!training_is_set(job))
        return fail(error, EINVAL,
                    "the profile " TRAINING_CONSUMER " needs a job; give --ds-config FILE");
    if (workload->engine != ENGINE_LIBAIO)
        return fail(error, EINVAL, "DeepSpeed uses libaio, so a job takes no other --engine");
    if (!workload->read || !workload->write)
        return fail(error, EINVAL,
                    "a job reads and writes, so it takes no --no-read or --no-write");
    if (workload->mode == MODE_TOGETHER)
        return fail(error, EINVAL, "a job swaps to one directory, so it takes no --together");
    if (!streq(workload->job.digest, TRAINING_DIGEST(job)))
        return fail(error, EINVAL, "the workload's digest is not that of its training job");
    return training_check(job, error);
}

static const char *find_fault(const Result *result) {
    if (check_inputs(&result->workload, &result->inputs, &(Error){0}) < 0)
        return "training";
    const Step *step = &result->details.step;
    if (!training_is_set(&result->inputs.training))
        return step->seconds == 0 ? NULL : "step";
    bool is_sane = step->seconds > 0 && step->low >= 0 && step->low <= step->seconds &&
                   step->seconds <= step->high && step->written_bytes > 0;
    return is_sane ? NULL : "step";
}

static void use_sustained(Result *result, const Sustained *sustained) {
    step_use_sustained(&result->details.step, &result->gain_over_default, sustained);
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
    .job_noun = "training job",
    .job_options = "--ds-config, --model and --ranks",
    .options = training_options,
    .read_options = read_options,
    .reads_files = true,
    .identify = identify,
    .check_inputs = check_inputs,
    .find_fault = find_fault,
    .aio_events = transfer_aio_events,
    .use_sustained = use_sustained,
    .is_outdated = is_outdated,
};
