#include "base/files.h"
#include "client/calls/answer.h"
#include "client/cli/difference.h"
#include "client/cli/user_file.h"
#include "client/deepspeed/config.h"
#include "client/print/findings.h"

static const Option options[] = {
    {"from", "PATH", "use this mount's recommendation, not that of the file's nvme_path"},
    {"dry-run", NULL, "merge: show the difference, and change nothing"},
    {0},
};

typedef struct Merged {
    const char *file;
    bool changed;
    Aio aio;
    char *difference;
} Merged;

/* clang-format off */
static DEFINE_SCHEMA(Merged,
    FIELD(Merged, file, AS_STRING),
    FIELD(Merged, changed, AS_BOOL),
    FIELD(Merged, aio, OF(Aio)),
    FIELD(Merged, difference, AS_STRING, OPTIONAL));
/* clang-format on */

/* DeepSpeed has one section for both offloads, so their drives must agree. */
static int find_answer(Command *command, const Hjson *config, Recommendation *ret, Error *error) {
    const char *from = option_text(&command->arguments, "from");
    CLEANUP(string_list_clear) StringList paths = {0};
    if ((from ? string_list_add(&paths, from) : config_nvme_paths(config, &paths)) < 0)
        return fail_memory(error);
    if (paths.n == 0)
        return fail(
            error, ENOENT,
            "the file has no nvme_path under zero_optimization; name the mount with --from");
    SCOPED(Recommendation) other = {0};
    int r = answer_get(command, paths.items[0], ENGINE_LIBAIO, ret, error);
    if (r == 0 && paths.n > 1 &&
        (r = answer_get(command, paths.items[1], ENGINE_LIBAIO, &other, error)) == 0 &&
        !aio_equal(aio_from_setting(ret->setting), aio_from_setting(other.setting)))
        return fail(error, ENOTSUP,
                    "%s and %s have different recommendations; choose one with --from, or sweep "
                    "them with --together and give that option here too",
                    paths.items[0], paths.items[1]);
    return r;
}

/* What the run's trials say of this setting, as a share of the recommended one. 0: nothing. */
static double estimate_share(const Run *run, Aio setting, bool *ret_tied) {
    const Recommendation *found = &run->recommendation;
    Aio drawn = aio_from_setting(explanation_pick(&run->explanation, found->setting));
    double pick = 1, own = 0;
    FOR_EACH(cell, run->explanation.heat_map)
        if (cell->trials &&
            aio_equal(setting, (Aio){cell->block_size, cell->queue_depth, drawn.threads,
                                     drawn.single_submit, drawn.overlap_events}))
            own = cell->of_best.ratio;
    FOR_EACH(leader, run->explanation.leaders) {
        pick = aio_equal(aio_from_setting(leader->setting), aio_from_setting(found->setting))
                   ? leader->of_best.ratio
                   : pick;
        own = aio_equal(aio_from_setting(leader->setting), setting) ? leader->of_best.ratio : own;
        *ret_tied |= leader->tied && aio_equal(aio_from_setting(leader->setting), setting);
    }
    return aio_equal(setting, DEEPSPEED_DEFAULTS) && found->gain_over_default.ratio > 0
               ? 1 / found->gain_over_default.ratio
               : own / pick;
}

static void check_distance(Command *command, Aio setting, const Recommendation *found,
                           const char *fix, Findings *findings) {
    FOR_EACH(reason, found->stale_reasons)
        findings_add(findings, SEVERITY_NOTE, "stale", NULL, "the recommendation is stale: %s",
                     *reason);
    if (aio_equal(setting, aio_from_setting(found->setting)))
        return;
    SCOPED(RunReply) reply = {0};
    bool tied = false;
    double share = CALL(&command->link, "GetRun", RunParameters,
                        &(RunParameters){.run = found->run}, RunReply, &reply, &(Error){0}) < 0
                       ? 0
                       : estimate_share(&reply.run, setting, &tied);
    findings_add(findings, tied ? SEVERITY_NOTE : SEVERITY_PROBLEM, "not_recommended", fix,
                 "the recommendation is %s; %s", AIO_TEXT(aio_from_setting(found->setting)),
                 tied        ? "this setting ties with it"
                 : share > 0 ? PATH("this setting reached about %.0f%% of its speed", 100 * share)
                             : "this setting was not among those measured");
}

static int check(Command *command, const char *file, const Hjson *config, Error *error) {
    const char *from = option_text(&command->arguments, "from");
    const char *fix = PATH("tunectl deepspeed merge %s%s%s", QUOTED(file), from ? " --from " : "",
                           from ? QUOTED(from) : "");
    SCOPED(Findings) findings = {0};
    SCOPED(Recommendation) found = {0};
    WorkloadOptions asked = {0};
    int r = workload_options_read(&command->arguments, &asked, error);
    if (r < 0)
        return r;

    Aio setting = config_check(config, fix, &findings);
    if (setting.threads)
        findings_add(&findings, SEVERITY_NOTE, "effective", NULL, "DeepSpeed will use %s",
                     AIO_TEXT(setting));
    if (find_answer(command, config, &found, error) < 0)
        findings_add(&findings, SEVERITY_NOTE, "no_recommendation", NULL,
                     "it was not held against a recommendation: %s", error->message);
    else if (setting.threads)
        check_distance(command, setting, &found, fix, &findings);
    check_aio_limit(&findings, setting, asked.ranks ? asked.ranks : MAX(found.workload.ranks, 1),
                    false);
    return print_findings(command, &findings, "No problem was found.", error);
}

/* In a pipe the bytes stay as they are, for patch(1). */
static void print_difference(char *text) {
    if (!isatty(STDOUT_FILENO)) {
        fputs(text, stdout);
        return;
    }
    for (char *tab = text; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    for (char *rest, *line = strtok_r(text, "\r\n", &rest); line;
         line = strtok_r(NULL, "\r\n", &rest))
        puts(PRINTABLE(line));
}

static int merge(Command *command, const char *file, const Hjson *config, Error *error) {
    bool dry = option_text(&command->arguments, "dry-run");
    SCOPED(Recommendation) found = {0};
    AUTO_FREE char *text = NULL, *difference = NULL;
    if (streq(file, "-") && !dry)
        return fail(error, EINVAL, "merge replaces a file, so it cannot take stdin");
    int r = find_answer(command, config, &found, error);
    if (r < 0)
        return r;
    r = config_merge(config->text, aio_from_setting(found.setting), &text, error);
    if (r < 0)
        return fail(error, r, "cannot merge into %s: %s", file, error->message);
    r = dry ? difference_make(file, config->text, text, &difference, error)
            : user_file_replace(file, text, error);
    if (r < 0)
        return r;

    Merged merged = {file, !streq(text, config->text), aio_from_setting(found.setting), difference};
    if (dry)
        notice("%s would %s", file, merged.changed ? "change" : "not change");
    if (command->json)
        r = print_json(command, &Merged_schema, &merged, error);
    else if (dry)
        print_difference(difference);
    return r < 0 ? r : (int)answer_remark(&found, true);
}

static int run(Command *command, Error *error) {
    const char *action = command->arguments.operands.items[0],
               *file = command->arguments.operands.items[1];
    if (!streq(action, "check") && !streq(action, "merge"))
        return fail(error, EINVAL, "\"%s\" is neither check nor merge", action);
    AUTO_FREE char *text = NULL;
    CLEANUP(hjson_done) Hjson config = {0};
    int r = user_file_read(file, "the config", &text, error);
    if (r < 0)
        return r;
    r = hjson_parse(text, &config, error);
    if (r < 0)
        return fail(error, r, "cannot read the config %s: %s", file, error->message);
    return (streq(action, "check") ? check : merge)(command, file, &config, error);
}

const Verb deepspeed_verb = {
    .name = "deepspeed",
    .operands = "check|merge FILE",
    .summary = "Check a DeepSpeed config, or write the recommendation into it",
    .details =
        "check says what DeepSpeed will really do with the file, and exits 5 if that is a "
        "problem.\n"
        "merge replaces the aio settings in one step, and leaves every other byte as it was.",
    .example = "tunectl deepspeed merge ds_config.json --dry-run",
    .least_operands = 2,
    .most_operands = 2,
    .options = {options, workload_options},
    .run = run,
};
