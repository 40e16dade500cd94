#include "consumers/deepspeed/client/actions.h"
#include "consumers/deepspeed/client/job/options.h"

static const Option options[] = {
    {.name = "from",
     .value = "PATH",
     .help = "use this mount, or with no daemon this published answer or export"},
    {.name = "mount", .value = "NAME", .help = "the mount to use, in an export that has several"},
    {.name = "keep-layout", .help = "use the best setting with which checkpoints still resume"},
    {.name = "allow-block-change",
     .help = "change the block even if a run that resumes would lose its weights"},
    {.name = "output", .value = "FILE", .help = "merge: write to this file, or with - to stdout"},
    {.name = "dry-run", .help = "merge: show the difference, and change nothing"},
    {0},
};

static int run(Command *command, Error *error) {
    const char *action = command->arguments.operands.items[0];
    const char *path = command->arguments.operands.items[1];
    bool is_check = streq(action, "check");
    if (!is_check && !streq(action, "merge"))
        return fail(error, EINVAL, "\"%s\" is neither check nor merge", action);
    if (is_check && option_text(&command->arguments, "output"))
        return fail(error, EINVAL, "--output goes with merge; check writes nothing");

    if (option_text(&command->arguments, "keep-layout") &&
        option_text(&command->arguments, "allow-block-change"))
        return fail(error, EINVAL, "--keep-layout does not go with --allow-block-change");

    CLEANUP(config_query_done) ConfigQuery query = {0};
    int r = config_query_open(command, path, &query, error);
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
        "nvme_path, and take - for standard input. With --model or --parameters they use the\n"
        "answer that was measured for that job.",
    .example = "tunectl deepspeed merge ds_config.json --ranks 8 --dry-run",
    .least_operands = 2,
    .most_operands = 2,
    .options = {options, MODEL_OPTIONS, workload_options},
    .chooses_result = true,
    .run = run,
};
