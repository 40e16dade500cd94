#include "client/calls/answer.h"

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
    const ClientOps *client = client_of(consumer_of(&ret->workload));
    if (r == 0 && client->adapt)
        r = client->adapt(&subject->inputs, ret, error);
    if (r < 0)
        Result_clear(ret);
    return r;
}

static int get_any_answer(Command *command, const char *typed, Result *ret, Error *error) {
    CLEANUP(subject_done) Subject subject = {0};
    int r = subject_read(&command->arguments, &subject, error);
    if (r < 0)
        return r;
    if (!subject.workload.job.digest[0])
        subject.job_scope = JOB_SCOPE_ANY;
    r = answer_get(command, typed, &subject, ret, error);
    if (subject.workload.consumer[0])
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
    if (r == 0)
        r = CALL(&command->link, GetRun, &parameters, ret, error);
    if (r < 0)
        return r;
    /* The run has the answer as it was made; this one says whether it still holds. */
    Result_clear(&ret->run.result);
    ret->run.result = TAKE_STRUCT(answer);
    return 0;
}

ExitStatus answer_remark(const Result *result, bool warnings) {
    const char *remedy =
        result->pinned ? "it is pinned, so see tunectl pin --clear" : "sweep again";
    FOR_EACH(reason, result->stale_reasons)
        notice("the result is stale: %s; %s", *reason,
               starts_with(*reason, FAILING_REASON) ? "see tunectl doctor" : remedy);
    for (size_t i = 0; warnings && i < result->warnings.n; i++)
        notice("warning: %s", result->warnings.items[i].message);
    return result->status == STATUS_STALE ? EXIT_STALE : EXIT_DONE;
}
