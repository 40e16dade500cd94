#include "client/calls/answer.h"

#include "client/calls/answer_file.h"
#include "client/calls/exports.h"
#include "client/cli/paths.h"
#include "model/stale.h"

int answer_ask(Command *command, const Query *query, Result *ret, Error *error) {
    Workload workload = workload_from_options(&query->workload);
    ResultReply reply = {0};
    int r = workload_has_aio(&workload)
                ? CALL(&command->link, GetRecommendation, query, &reply, error)
                : CALL(&command->link, GetAnswer, query, &reply, error);
    if (r == 0)
        *ret = reply.result;
    return r;
}

/* NULL if no consumer that the options allow can forecast. */
static const ClientOps *find_forecaster(const WorkloadOptions *asked) {
    FOR_EACH_CONSUMER(consumer)
        if (client_of(consumer)->forecast &&
            (!asked->consumer[0] || streq(asked->consumer, consumer->name)))
            return client_of(consumer);
    return NULL;
}

/* `own` is the outcome of asking for a stored result, and `answer` holds that if it is 0. A
 * forecast takes its place if there is none, if it is stale and the forecast is not, or if the
 * forecast is for several kinds of drive. */
static int improve(const Export *export, const Subject *subject, int own, Result *answer,
                   Error *error) {
    const ClientOps *client = find_forecaster(&subject->workload);
    if (!client || (own < 0 && own != -ENODATA && own != -ENOTSUP))
        return own;
    SCOPED(Result) forecast = {0};
    Error why;
    int r = client->forecast(export, subject, &forecast, &why);
    if (r == -ENOENT || (r < 0 && own == 0))
        return own;
    if (r < 0)
        return fail(error, r, "%s", why.message);
    bool is_fresher =
        answer->status == STATUS_STALE && forecast.status == STATUS_FRESH && !answer->pinned;
    if (own < 0 || is_fresher || forecast.details.from_survey.kinds.n > 0) {
        Result_clear(answer);
        *answer = TAKE_STRUCT(forecast);
    }
    return 0;
}

static int adapt(const char *path, const Subject *subject, int found, Result *answer,
                 Error *error) {
    const ClientOps *client = client_of(consumer_of(&answer->workload));
    int r =
        found == 0 && client->adapt ? client->adapt(path, &subject->inputs, answer, error) : found;
    if (r < 0)
        Result_clear(answer);
    return r;
}

int answer_get(Command *command, const char *typed, const Subject *subject, Result *ret,
               Error *error) {
    char path[PATH_MAX];
    Query query = {.path = path,
                   .workload = subject->workload,
                   .job_scope = subject->job_scope,
                   .inputs = subject->inputs};
    int r = resolve_target(typed, path, &query.device_number, error);
    if (r == 0)
        r = answer_ask(command, &query, ret, error);
    bool is_narrowed = subject->workload.job.digest[0] || subject->workload.ranks;
    bool is_wanting =
        r == -ENODATA || (subject->workload.job.digest[0] && ret->status == STATUS_STALE);
    if (is_narrowed && is_wanting && find_forecaster(&subject->workload)) {
        SCOPED(Export) stored = {0};
        DeviceQuery drive = {.path = path, .device_number = query.device_number};
        if (export_fetch(command, drive, &stored, &(Error){0}) == 0)
            r = improve(&stored, subject, r, ret, error);
    }
    return adapt(path, subject, r, ret, error);
}

int answer_get_exported(const Command *command, const Export *export, const Subject *subject,
                        Result *ret, Error *error) {
    int r =
        answer_files_choose(export, option_text(&command->arguments, "from"), subject, ret, error);
    return adapt("", subject, improve(export, subject, r, ret, error), ret, error);
}

int answer_get_from(Command *command, const char *typed, const Subject *subject, Result *ret,
                    Error *error) {
    const Arguments *arguments = &command->arguments;
    if (!option_text(arguments, "from"))
        return option_text(arguments, "mount")
                   ? fail(error, EINVAL, "--mount goes with --from EXPORT.json")
                   : answer_get(command, typed, subject, ret, error);
    SCOPED(Export) export = {0};
    int r = answer_files_read(arguments, typed, &export, error);
    return r < 0 ? r : answer_get_exported(command, &export, subject, ret, error);
}

static int get_any_answer(Command *command, const char *typed, Result *ret, Error *error) {
    CLEANUP(subject_done) Subject subject = {0};
    int r = subject_read(&command->arguments, &subject, error);
    if (r < 0)
        return r;
    if (!subject.workload.job.digest[0])
        subject.job_scope = JOB_SCOPE_ANY;
    r = answer_get_from(command, typed, &subject, ret, error);
    if (subject.workload.consumer[0] || option_text(&command->arguments, "from"))
        return r;
    FOR_EACH_CONSUMER(consumer) {
        TEXT_SET(subject.workload.consumer, consumer->name);
        if (r == -ENODATA && answer_get(command, typed, &subject, ret, &(Error){0}) == 0)
            return 0;
    }
    return r;
}

int answer_get_run(Command *command, const char *typed, bool trials, RunReply *ret, Error *error) {
    SCOPED(Result) answer = {0};
    int r = get_any_answer(command, typed, &answer, error);
    RunParameters parameters = {.run = answer.run, .trials = trials};
    if (r == 0 && !option_text(&command->arguments, "from"))
        r = CALL(&command->link, GetRun, &parameters, ret, error);
    if (r < 0)
        return r;
    /* The run has the answer as it was made; this one says whether it still holds. */
    Result_clear(&ret->run.result);
    ret->run.result = TAKE_STRUCT(answer);
    return 0;
}

ExitStatus answer_remark(const Result *result, bool warnings) {
    const char *again = workload_runs_in_client(&result->workload) ? "tune again" : "sweep again";
    const char *remedy = result->pinned ? "it is pinned, so see tunectl pin --clear" : again;
    FOR_EACH(reason, result->stale_reasons)
        notice("the result is stale: %s; %s", *reason,
               starts_with(*reason, FAILING_REASON) ? "see tunectl doctor" : remedy);
    for (size_t i = 0; warnings && i < result->warnings.n; i++)
        notice("warning: %s", result->warnings.items[i].message);
    return result->status == STATUS_STALE ? EXIT_STALE : EXIT_DONE;
}
