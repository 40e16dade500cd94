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

int answer_for_subject(Command *command, const char *typed, const Subject *subject, Engine engine,
                       Result *ret, Error *error) {
    char path[PATH_MAX];
    Query query = {.path = path,
                   .workload = subject->workload,
                   .job_scope = subject->job_scope,
                   .inputs = subject->inputs};
    if (engine && query.workload.engine && query.workload.engine != engine)
        return fail(error, EINVAL, "that draws on %s results alone", engine_names[engine]);
    if (engine)
        query.workload.engine = engine;
    SCOPED(Result) found = {0};
    int r = resolve_target(typed, path, &query.device_number, error);
    if (r == 0)
        r = answer_ask(command, &query, &found, error);
    const ClientOps *client = client_of(consumer_of(&found.workload));
    if (r == 0 && client->adapt)
        r = client->adapt(&subject->inputs, &found, error);
    if (r < 0)
        return r;
    *ret = found;
    found = (Result){0};
    return 0;
}

int answer_get(Command *command, const char *typed, Engine engine, Result *ret, Error *error) {
    CLEANUP(subject_done) Subject subject = {0};
    int r = subject_read(&command->arguments, &subject, error);
    if (r < 0)
        return r;
    return answer_for_subject(command, typed, &subject, engine, ret, error);
}

int answer_to_explain(Command *command, const char *typed, Result *ret, Error *error) {
    CLEANUP(subject_done) Subject subject = {0};
    int r = subject_read(&command->arguments, &subject, error);
    if (r < 0)
        return r;
    if (!subject.workload.job.digest[0])
        subject.job_scope = JOB_SCOPE_ANY;
    r = answer_for_subject(command, typed, &subject, 0, ret, error);
    if (subject.workload.consumer[0])
        return r;
    FOR_EACH_CONSUMER(consumer) {
        TEXT_SET(subject.workload.consumer, consumer->name);
        if (r == -ENODATA && answer_for_subject(command, typed, &subject, 0, ret, &(Error){0}) == 0)
            return 0;
    }
    return r;
}

int answer_find_mount(Command *command, const char *typed, const Device *device, Mount *ret,
                      Error *error) {
    char path[PATH_MAX];
    SCOPED(MountListing) list = {0};
    int r = resolve_target(typed, path, &(uint64_t){0}, error);
    if (r == 0)
        r = CALL(&command->link, ListMounts, NULL, &list, error);
    Mount *found = NULL;
    FOR_EACH(mount, list.mounts)
        if (streq(mount->device.id, device->id) &&
            (!found || streq(mount->path, path) || streq(mount->name, path)))
            found = mount;
    if (found) {
        *ret = *found;
        *found = (Mount){0};
    }
    return r;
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
