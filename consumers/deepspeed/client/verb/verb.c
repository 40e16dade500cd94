/* The command line of `tunectl deepspeed`. */
#include "consumers/deepspeed/client/verb/verb.h"

#include "consumers/deepspeed/client/client.h"
#include "consumers/deepspeed/training.h"

static const Option options[] = {
    {.name = "from",
     .value = "PATH",
     .help = "use this mount, or with no daemon these published answers or exports"},
    {.name = "keep-layout", .help = "use the best setting with which checkpoints still resume"},
    {.name = "allow-block-change",
     .help = "change the block even if a run that resumes would lose its weights"},
    {.name = "output", .value = "FILE", .help = "merge: write to this file, or with - to stdout"},
    {.name = "dry-run", .help = "merge: show the difference, and change nothing"},
    {0},
};

static void query_done(ConfigQuery *query) {
    ds_config_done(&query->config);
    ds_config_done(&query->earlier);
    TrainingJob_clear(&query->job);
    string_list_clear(&query->places);
    Result_clear(&query->answer);
    RunReply_clear(&query->measured);
}

static int read_options(const Arguments *arguments, ConfigQuery *query, Error *error) {
    query->from = option_text(arguments, "from");
    query->from_file = query->from && answer_file_is(query->from);
    query->keep_layout = option_text(arguments, "keep-layout");
    query->allow_block_change = option_text(arguments, "allow-block-change");
    if (query->keep_layout && query->allow_block_change)
        return fail(error, EINVAL, "--keep-layout does not go with --allow-block-change");
    if (query->from && streq(query->from, "-") && streq(query->path, "-"))
        return fail(error, EINVAL, "the config and --from cannot both be standard input");
    if (option_text(arguments, "mount") && !query->from_file)
        return fail(error, EINVAL, "--mount goes with --from EXPORT.json");
    /* The config may be any job's, so not even the job of the mount's section is taken for it. */
    query->question.job_scope = JOB_SCOPE_ASKED;
    WorkloadOptions *wanted = &query->question.workload;
    int r = workload_options_read(arguments, wanted, error);
    if (r < 0)
        return r;
    if (wanted->engine && wanted->engine != ENGINE_LIBAIO)
        return fail(error, EINVAL, "DeepSpeed uses libaio, so other engines' results do not apply");
    wanted->engine = ENGINE_LIBAIO;
    Workload workload = workload_from_options(wanted);
    if (!workload_has_aio(&workload))
        return fail(error, EINVAL, "--for %s gives no setting for DeepSpeed", workload.consumer);
    return 0;
}

static int run(Command *command, Error *error) {
    const Arguments *arguments = &command->arguments;
    const char *action = arguments->operands.items[0];
    bool is_check = streq(action, "check");
    if (!is_check && !streq(action, "merge"))
        return fail(error, EINVAL, "\"%s\" is neither check nor merge", action);
    if (is_check && option_text(arguments, "output"))
        return fail(error, EINVAL, "--output goes with merge; check writes nothing");

    CLEANUP(query_done)
    ConfigQuery query = {.command = command, .path = arguments->operands.items[1]};
    int r = read_options(arguments, &query, error);
    if (r == 0)
        r = ds_config_read(query.path, &query.config, error);
    if (r < 0)
        return r;
    return is_check ? deepspeed_check(&query, error) : deepspeed_merge(&query, error);
}

const Verb deepspeed_verb = {
    .name = "deepspeed",
    .operands = "check|merge FILE",
    .summary = "Check a DeepSpeed config, or write the recommendation into it",
    .details =
        "check says whether DeepSpeed refuses the file, the job will crash, a key does nothing or\n"
        "the setting is slow, and exits 5 for a problem. merge replaces the aio settings in one\n"
        "step, and leaves every other byte as it was. Both find the drive from the file's\n"
        "nvme_path, and take - for standard input. With --model, --parameters or --job they\n"
        "use that job's own result, or else predict one from the drive's survey.",
    .example = "tunectl deepspeed merge ds_config.json --ranks 8 --dry-run",
    .least_operands = 2,
    .most_operands = 2,
    .options = {options, answer_file_options, MODEL_OPTIONS, workload_options},
    .chooses_result = true,
    .run = run,
};
