#include "consumers/deepspeed/client/config_query.h"

#include <sys/stat.h>

#include "base/files.h"
#include "base/memory.h"
#include "client/calls/exports.h"
#include "client/cli/paths.h"
#include "consumers/deepspeed/client/config/answer_file.h"
#include "consumers/deepspeed/client/config/check.h"
#include "consumers/deepspeed/client/config/commands.h"
#include "consumers/deepspeed/client/config/layout.h"
#include "consumers/deepspeed/client/config/ranking.h"
#include "consumers/deepspeed/client/config/swap_path.h"
#include "consumers/deepspeed/client/job/options.h"
#include "model/names.h"

/* More would not fit in a message. */
enum { MAX_RESULTS_LISTED = 8 };

int config_query_open(Command *command, const char *path, ConfigQuery *query, Error *error) {
    const Arguments *arguments = &command->arguments;
    query->command = command;
    query->path = path;
    query->from = option_text(arguments, "from");
    query->from_file = query->from && answer_file_is(query->from);
    if (query->from && streq(query->from, "-") && streq(path, "-"))
        return fail(error, EINVAL, "the config and --from cannot both be standard input");
    if (option_text(arguments, "mount") && !query->from_file)
        return fail(error, EINVAL, "--mount goes with --from EXPORT.json");
    if (option_text(arguments, "nodes") && !model_options_given(arguments))
        return fail(error, EINVAL, "--nodes needs --model or --parameters");

    int r = workload_options_read(arguments, &query->wanted, error);
    if (r < 0)
        return r;
    if (query->wanted.engine && query->wanted.engine != ENGINE_LIBAIO)
        return fail(error, EINVAL, "DeepSpeed uses libaio, so other engines' results do not apply");
    query->wanted.engine = ENGINE_LIBAIO;
    Workload workload = workload_from_options(&query->wanted);
    if (!workload_has_aio(&workload))
        return fail(error, EINVAL, "--for %s gives no setting for DeepSpeed", workload.consumer);
    return ds_config_read(path, &query->config, error);
}

void config_query_done(ConfigQuery *query) {
    ds_config_done(&query->config);
    TrainingJob_clear(&query->job);
    string_list_clear(&query->places);
}

int config_query_read_job(ConfigQuery *query, Error *error) {
    const Arguments *arguments = &query->command->arguments;
    if (!model_options_given(arguments))
        return 0;
    /* A job's files depend on its ranks, so a result for other ranks is for another job. */
    query->wanted.ranks = MAX(query->wanted.ranks, 1U);
    int r = training_from_config(arguments, &query->config, query->path, query->wanted.ranks,
                                 &query->job, error);
    if (r < 0)
        return r;
    TEXT_SET(query->wanted.consumer, TRAINING_CONSUMER);
    consumer_identify(&(Inputs){.training = query->job}, &query->wanted);
    return 0;
}

/* The daemon remembers where a registered directory's drive was mounted. */
static int check_registered(Command *command, const SwapPath *path, Error *error) {
    SCOPED(MountListing) list = {0};
    if (CALL(&command->link, ListMounts, NULL, &list, &(Error){0}) < 0)
        return 0;
    const Mount *nearest = NULL;
    FOR_EACH(mount, list.mounts)
        if (path_is_within(path->whole, mount->path) &&
            (!nearest || strlen(mount->path) > strlen(nearest->path)))
            nearest = mount;
    /* A registered directory that was merely deleted is missing too, but its drive is there. */
    if (!nearest || nearest->state != MOUNT_MISSING)
        return 0;
    struct stat here;
    struct stat root;
    bool on_root =
        stat(path->directory, &here) == 0 && stat("/", &root) == 0 && here.st_dev == root.st_dev;
    if (!on_root && !path_is_within(path->directory, nearest->path))
        return 0;
    return fail(error, ENOMEDIUM, "the drive of %s is not mounted; %s: %s", path->whole,
                nearest->path, nearest->message ? nearest->message : "missing");
}

static int add_place(ConfigQuery *query, const char *nvme_path, Error *error) {
    SwapPath path;
    int r = swap_path_resolve(nvme_path, &path, error);
    if (r == 0)
        r = check_registered(query->command, &path, error);
    if (r == 0)
        r = swap_path_check_mounted(&path, error);
    if (r < 0 || string_list_has(&query->places, path.directory))
        return r;
    strings_add(&query->places, path.directory);
    return 0;
}

int config_query_locate(ConfigQuery *query, Error *error) {
    if (query->from_file)
        return 0;
    if (query->from)
        return string_list_add(&query->places, query->from) < 0 ? fail_memory(error) : 0;

    CLEANUP(string_list_clear) StringList paths = {0};
    must_succeed(ds_config_nvme_paths(&query->config, &paths));
    if (paths.n == 0)
        return fail(error, ENOENT,
                    "the file names no nvme_path under zero_optimization; name the mount with "
                    "--from");
    FOR_EACH(path, paths) {
        int r = add_place(query, *path, error);
        if (r < 0)
            return r;
    }
    return 0;
}

const char *answer_format(const Result *answer, char buffer[PATH_MAX]) {
    /* A workload's text names its ranks only if there are several. */
    return path_format(buffer, "run %ju (%s%s)", (uintmax_t)answer->run,
                       WORKLOAD_TEXT(&answer->workload),
                       answer->workload.ranks == 1 ? ", 1 rank" : "");
}

static int fail_listing(const ConfigQuery *query, const char *source, const Export *export,
                        Error *error) {
    char others[sizeof error->message] = "";
    size_t listed = 0;
    bool has_jobs = false;
    for (size_t i = export->results.n; i > 0; i--) {
        const Exported *result = &export->results.items[i - 1];
        const Result *found = &result->result;
        if (!workload_has_aio(&found->workload) || found->workload.engine != ENGINE_LIBAIO)
            continue;
        has_jobs |= training_is_set(&found->inputs.training);
        listed++;
        if (listed > MAX_RESULTS_LISTED) {
            TEXT_APPEND(others, "; and more");
            break;
        }
        TEXT_APPEND(others, "%s%s", listed > 1 ? "; " : "", ANSWER_TEXT(found));
        if (query->from_file && result->mount[0])
            TEXT_APPEND(others, " of the mount %s", result->mount);
    }
    if (listed == 0)
        return fail(error, ENODATA, "%s has no result for DeepSpeed yet", source);
    if (training_is_set(&query->job))
        return fail(error, ENODATA, "%s has no result for this job and these ranks. It has %s",
                    source, others);
    return fail(error, ENODATA, "%s has no result for these options. It has %s%s", source, others,
                has_jobs ? ". A job's result is right for that job alone, so it takes the job's "
                           "--model and --ranks"
                         : "");
}

/* The config may be any job's, so not even the job of the mount's section is taken for it. */
static Query make_question(const ConfigQuery *query) {
    return (Query){.workload = query->wanted, .job_scope = JOB_SCOPE_ASKED};
}

/* Whether the config may have been tuned for a job, which the options do not name. */
static bool may_be_tuned(const ConfigQuery *query, const Result *answer) {
    const DsConfig *in_use = query->in_use ?: &query->config;
    if (training_is_set(&query->job) || query->wanted.consumer[0] || !in_use->aio ||
        !ds_config_swaps(&query->config))
        return false;
    Aio present = ds_config_setting(in_use);
    return !aio_equal(present, AIO_DEFAULTS) &&
           !aio_equal(present, aio_from_setting(answer->setting));
}

/* On the job itself, the best setting for one long transfer is often the slower. */
static int keep_job_tuning(const Export *export, Error *error) {
    FOR_EACH(result, export->results)
        if (training_is_set(&result->result.inputs.training))
            return fail(
                error, EALREADY,
                "the config's setting may have been tuned for a job, such as that of %s. Give the "
                "job's --model and --ranks, or --for transfer to use the result for one long "
                "transfer",
                ANSWER_TEXT(&result->result));
    return 0;
}

static int answer_from_file(const ConfigQuery *query, Result *answer, Error *error) {
    SCOPED(Export) export = {0};
    int r = answer_file_read(query->from, &export, error);
    if (r < 0)
        return r;
    Query question = make_question(query);
    const char *mount = option_text(&query->command->arguments, "mount");
    r = answer_file_choose(&export, &question, mount, answer, error);
    if (r == -ENODATA)
        return fail_listing(query, query->from, &export, error);
    if (r < 0)
        return fail(error, r, "%s: %s", query->from, error->message);
    return may_be_tuned(query, answer) ? keep_job_tuning(&export, error) : 0;
}

static int answer_from_daemon(const ConfigQuery *query, const char *place, Result *answer,
                              Error *error) {
    char path[PATH_MAX];
    Query question = make_question(query);
    question.path = path;
    int r = resolve_target(place, path, &question.device_number, error);
    if (r < 0)
        return r;
    ResultReply reply = {0};
    r = CALL(&query->command->link, GetRecommendation, &question, &reply, error);
    *answer = reply.result;
    bool has_answer = r == 0;
    if (has_answer ? !may_be_tuned(query, answer) : r != -ENODATA)
        return r;

    SCOPED(Export) stored = {0};
    r = export_fetch(query->command,
                     (DeviceQuery){.path = path, .device_number = question.device_number}, &stored,
                     error);
    if (r < 0 && r != -ENODATA)
        return r;
    return has_answer ? keep_job_tuning(&stored, error)
                      : fail_listing(query, place, &stored, error);
}

int config_query_answer(ConfigQuery *query, Result *ret, Error *error) {
    if (ds_config_uses_gds(&query->config))
        return fail(error, ENOTSUP,
                    "the file sets use_gds, and the results were measured for host memory, so they "
                    "say nothing of GPUDirect Storage; set use_gds to false to use them");
    char **places = query->places.items;
    SCOPED(Result) first = {0};
    SCOPED(Result) second = {0};
    int r = query->from_file ? answer_from_file(query, &first, error)
                             : answer_from_daemon(query, places[0], &first, error);
    if (r == 0 && query->places.n > 1)
        r = answer_from_daemon(query, places[1], &second, error);
    if (r < 0)
        return r;
    /* One aio section serves both offloads. */
    if (query->places.n > 1 && !setting_equal(first.setting, second.setting))
        return fail(error, ENOTSUP,
                    "%s and %s have different recommendations; choose one with --from, or sweep "
                    "them with --together and give that option here too",
                    places[0], places[1]);
    *ret = first;
    first = (Result){0};
    return 0;
}

void config_query_run(ConfigQuery *query, const Result *answer, RunReply *ret) {
    if (query->from_file)
        return;
    RunParameters parameters = {.run = answer->run,
                                .trials = option_text(&query->command->arguments, "keep-layout")};
    CALL(&query->command->link, GetRun, &parameters, ret, &(Error){0});
}

int config_query_target(const ConfigQuery *query, const Result *answer, const RunReply *measured,
                        const DsConfig *in_use, Aio *ret, Error *error) {
    if (!option_text(&query->command->arguments, "keep-layout")) {
        *ret = aio_from_setting(answer->setting);
        return 0;
    }
    Aio present = layout_of(in_use);
    if (!present.threads)
        return fail(error, EBADMSG,
                    "--keep-layout cannot tell the layout from this aio section; set block_size, "
                    "thread_count and intra_op_parallelism to what wrote the checkpoint");
    Aio best = ranking_best_with_layout(answer, measured, present);
    if (best.threads) {
        *ret = best;
        return 0;
    }
    const char *layout = LAYOUT_TEXT(present);
    if (query->from_file)
        return fail(error, ENODATA,
                    "%s holds only its recommendation, which does not have %s; merge where the "
                    "drive was swept",
                    query->from, layout);
    return fail(
        error, ENODATA,
        "run %ju measured no setting with %s. To measure some, run the following, and then "
        "merge with --sweep-config - too: %s",
        (uintmax_t)answer->run, layout,
        LAYOUT_SWEEP_COMMAND(&query->command->arguments, query->path, &query->places, present));
}
