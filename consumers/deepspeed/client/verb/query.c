/* Finds the drive of a config, its answer, and the setting to write. */
#include <sys/stat.h>
#include <sys/utsname.h>

#include "client/calls/answer.h"
#include "client/calls/exports.h"
#include "client/cli/paths.h"
#include "consumers/deepspeed/client/client.h"
#include "consumers/deepspeed/client/job/job.h"
#include "consumers/deepspeed/client/verb/ranking.h"
#include "consumers/deepspeed/client/verb/verb.h"
#include "consumers/deepspeed/step/calls.h"
#include "consumers/deepspeed/survey/table.h"
#include "model/names.h"

/* More would not fit in a message. */
enum { MAX_RESULTS_LISTED = 8 };

static void append_option(char *command, const ConfigQuery *query, const char *name) {
    FOR_EACH(given, query->command->arguments.given)
        if (streq(given->option->name, name))
            text_append(command, PATH_MAX, " --%s%s", name,
                        given->value[0] ? PATH(" %s", QUOTED(given->value)) : "");
}

/* A path that starts with a dash would be taken for an option. */
static void append_path(char *command, const char *path) {
    text_append(command, PATH_MAX, " %s", QUOTED(path[0] == '-' ? PATH("./%s", path) : path));
}

static const char *append_shared_options(char *command, const ConfigQuery *query) {
    for (const Option *option = workload_options; option->name; option++)
        append_option(command, query, option->name);
    for (const Option *option = MODEL_OPTIONS; option->name; option++)
        append_option(command, query, option->name);
    append_option(command, query, "socket");
    return command;
}

const char *merge_command(const ConfigQuery *query, char buffer[PATH_MAX]) {
    text_copy(buffer, PATH_MAX, "tunectl deepspeed merge");
    append_path(buffer, query->path);
    append_option(buffer, query, "from");
    append_option(buffer, query, "mount");
    append_option(buffer, query, "keep-layout");
    append_option(buffer, query, "allow-block-change");
    return append_shared_options(buffer, query);
}

const char *sweep_command(const ConfigQuery *query, char buffer[PATH_MAX]) {
    text_copy(buffer, PATH_MAX, "tunectl sweep");
    FOR_EACH(place, query->places)
        append_path(buffer, *place);
    if (model_options_given(&query->command->arguments))
        text_append(buffer, PATH_MAX, " --ds-config %s", QUOTED(query->path));
    return append_shared_options(buffer, query);
}

int query_read_job(ConfigQuery *query, Error *error) {
    const Arguments *arguments = &query->command->arguments;
    if (!model_options_given(arguments))
        return 0;
    /* A job's files depend on its ranks, so a result for other ranks is for another job. */
    WorkloadOptions *wanted = &query->question.workload;
    int r = training_from_config(arguments, &query->config, query->path, &wanted->ranks,
                                 &query->job, error);
    if (r < 0)
        return r;
    TEXT_SET(wanted->consumer, TRAINING_CONSUMER);
    consumer_identify(&(Inputs){.training = query->job}, wanted);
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
    struct stat root;
    bool on_root = stat("/", &root) == 0 && root.st_dev == path->device;
    if (!on_root && !path_is_within(path->directory, nearest->path))
        return 0;
    return fail(error, ENOMEDIUM, "the drive of %s is not mounted; %s: %s", path->whole,
                nearest->path, nearest->message ? nearest->message : "missing");
}

static int find_places(ConfigQuery *query, Error *error) {
    if (query->config.nvme_paths.n == 0)
        return fail(error, ENOENT,
                    "the file names no nvme_path under zero_optimization; name the mount with "
                    "--from");
    FOR_EACH(nvme_path, query->config.nvme_paths) {
        SwapPath path;
        int r = swap_path_resolve(*nvme_path, &path, error);
        if (r == 0)
            r = check_registered(query->command, &path, error);
        if (r == 0)
            r = swap_path_check_mounted(&path, error);
        if (r < 0)
            return r;
        if (!string_list_has(&query->places, path.directory))
            strings_add(&query->places, path.directory);
    }
    return 0;
}

const char *answer_format(const Result *answer, char buffer[PATH_MAX]) {
    /* A workload's text names its ranks only if there are several. */
    return path_format(buffer, "%srun %ju (%s%s)",
                       answer->details.from_survey.ranks ? "the survey of " : "",
                       (uintmax_t)answer->run, WORKLOAD_TEXT(&answer->workload),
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

/* Whether the config may have been tuned for a job, which the options do not name. */
static bool may_be_tuned(const ConfigQuery *query, const Result *answer) {
    const DsConfig *in_use = query_config_in_use(query);
    if (training_is_set(&query->job) || query->question.workload.consumer[0] || !in_use->aio ||
        !query->config.swaps)
        return false;
    Aio present = ds_config_setting(in_use);
    return !aio_equal(present, AIO_DEFAULTS) &&
           !aio_equal(present, aio_from_setting(answer->setting));
}

/* On the job itself, the best setting for one long transfer is often the slower. */
static int keep_job_tuning(const Export *export, Aio present, Error *error) {
    FOR_EACH(result, export->results)
        if (survey_find(&result->result.details.survey, present, 1).more)
            return fail(
                error, EALREADY,
                "the config's setting may have been chosen for a job, from the survey. Give "
                "the job's --model and --ranks, or --for deepspeed to use the setting for "
                "any job");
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

/* Also fetches the drive's other results, where they will be needed. */
static int ask_daemon(const ConfigQuery *query, const Subject *subject, const char *place,
                      Export *stored, Result *answer, Error *error) {
    int r = answer_get(query->command, place, subject, answer, error);
    if (r == 0 ? !may_be_tuned(query, answer) : r != -ENODATA)
        return r;
    char path[PATH_MAX];
    DeviceQuery drive = {.path = path};
    int fetched = resolve_target(place, path, &drive.device_number, error);
    if (fetched == 0)
        fetched = export_fetch(query->command, drive, stored, error);
    return fetched < 0 && fetched != -ENODATA ? fetched : r;
}

static int ask_files(ConfigQuery *query, const Subject *subject, Export *stored, Result *answer,
                     Error *error) {
    int r = answer_files_read(&query->command->arguments, NULL, stored, error);
    struct utsname here;
    query->is_from_afar =
        stored->host[0] && uname(&here) == 0 && !streq(stored->host, here.nodename);
    return r < 0 ? r : answer_get_exported(query->command, stored, subject, answer, error);
}

static bool has_survey(const Export *export) {
    FOR_EACH(result, export->results)
        if (result->result.details.survey.rows.n > 0)
            return true;
    return false;
}

/* `source` is the file that --from names, or one of the places. */
static int ask(ConfigQuery *query, const char *source, Result *answer, Error *error) {
    SCOPED(Export) stored = {0};
    const Subject subject = {.workload = query->question.workload,
                             .inputs.training = query->job,
                             .job_scope = query->question.job_scope};
    int r = query->from_file ? ask_files(query, &subject, &stored, answer, error)
                             : ask_daemon(query, &subject, source, &stored, answer, error);
    /* A survey that cannot answer has said why. */
    if (r == -ENODATA && !has_survey(&stored))
        return fail_listing(query, source, &stored, error);
    if (r < 0 || !may_be_tuned(query, answer))
        return r;
    return keep_job_tuning(&stored, ds_config_setting(query_config_in_use(query)), error);
}

static int find_answer(ConfigQuery *query, Error *error) {
    if (training_refuse_gds(&query->config, error) < 0)
        return -ENOTSUP;
    char **places = query->places.items;
    SCOPED(Result) first = {0};
    SCOPED(Result) second = {0};
    int r = ask(query, query->from ?: places[0], &first, error);
    if (r == 0 && query->places.n > 1)
        r = ask(query, places[1], &second, error);
    if (r < 0)
        return r;
    /* One aio section serves both offloads. */
    if (query->places.n > 1 && !setting_equal(first.setting, second.setting))
        return fail(error, ENOTSUP,
                    "%s and %s have different recommendations; choose one with --from, or sweep "
                    "them with --together and give that option here too",
                    places[0], places[1]);
    query->answer = TAKE_STRUCT(first);
    return 0;
}

/* The fastest measured setting with the layout of the config that the job has been running with. */
static int keep_layout(ConfigQuery *query, Error *error) {
    Aio present = layout_of(query_config_in_use(query));
    if (!present.threads)
        return fail(error, EBADMSG,
                    "--keep-layout cannot tell the layout from this aio section; set block_size, "
                    "thread_count and intra_op_parallelism to what wrote the checkpoint");
    query->target = ranking_best_with_layout(&query->answer, &query->measured, present);
    if (query->target.threads)
        return 0;
    if (query->from_file && query->answer.details.from_survey.ranks)
        return fail(error, ENODATA,
                    "the survey in %s has no setting with %s; sweep for the job on its node",
                    query->from, LAYOUT_TEXT(present));
    if (query->from_file)
        return fail(error, ENODATA,
                    "%s holds only its recommendation, which does not have %s; merge where the "
                    "drive was swept",
                    query->from, LAYOUT_TEXT(present));
    const char *blocks = present.block_size <= LEAST_SWAPPED_BYTES ? "[\"128K\", \"256K\", \"1M\"]"
                                                                   : PATH("%u", present.block_size);
    return fail(error, ENODATA,
                "run %ju measured no setting with %s. To measure some, run the following, and then "
                "merge with --sweep-config - too: echo '{\"block_size\": %s, \"io_parallel\": %u, "
                "\"queue_depth\": [4, 8, 32, 128], \"single_submit\": [false, true]}' | %s "
                "--sweep-config -",
                (uintmax_t)query->answer.run, LAYOUT_TEXT(present), blocks, present.threads,
                SWEEP_COMMAND(query));
}

int query_resolve(ConfigQuery *query, Error *error) {
    if (query->from && !query->from_file)
        strings_add(&query->places, query->from);
    int r = query->from ? 0 : find_places(query, error);
    if (r == 0)
        r = find_answer(query, error);
    if (r < 0)
        return r;
    RunParameters parameters = {.run = query->answer.run, .trials = query->keep_layout};
    FOR_EACH(leader, query->answer.details.from_survey.settings)
        *LIST_ADD(query->measured.run.explanation.leaders) = *leader;
    if (!query->from_file && !query->answer.details.from_survey.ranks)
        CALL(&query->command->link, GetRun, &parameters, &query->measured, &(Error){0});
    if (query->keep_layout)
        return keep_layout(query, error);
    query->target = aio_from_setting(query->answer.setting);
    return 0;
}
