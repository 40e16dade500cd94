#include "client/calls/answer.h"

#include "client/cli/paths.h"

/* A stored answer serves any endurance, and any limit that its block is within. */
static int apply_job_limits(const TrainingJob *job, Result *found, Error *error) {
    uint32_t block_size = aio_from_setting(found->setting).block_size;
    if (job->max_block_size && block_size > job->max_block_size)
        return fail(error, ENODATA,
                    "the result for this job has blocks of %s, above --max-block; sweep again with "
                    "that option",
                    SIZE_TEXT(block_size));
    if (job->endurance_bytes)
        found->training.endurance_bytes = job->endurance_bytes;
    return 0;
}

int answer_for_subject(Command *command, const char *typed, const Subject *subject, Engine engine,
                       Result *ret, Error *error) {
    char path[PATH_MAX];
    Query query = {.path = path, .workload = subject->workload, .job_scope = subject->job_scope};
    TEXT_SET(query.pg_bindir, subject->pg_bindir);
    if (engine && query.workload.engine && query.workload.engine != engine)
        return fail(error, EINVAL, "that draws on %s results alone", engine_names[engine]);
    if (engine)
        query.workload.engine = engine;
    int r = resolve_target(typed, path, &query.device_number, error);
    if (r < 0)
        return r;

    SCOPED(ResultReply) reply = {0};
    Workload workload = workload_from_options(&query.workload);
    const char *method = workload_has_aio(&workload) ? "GetRecommendation" : "GetAnswer";
    r = CALL(&command->link, method, Query, &query, ResultReply, &reply, error);
    if (r < 0)
        return r;
    r = apply_job_limits(&subject->job, &reply.result, error);
    if (r < 0)
        return r;
    *ret = reply.result;
    reply.result = (Result){0};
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
    if (!training_is_set(&subject.job))
        subject.job_scope = JOB_SCOPE_ANY;
    r = answer_for_subject(command, typed, &subject, 0, ret, error);
    if (subject.workload.consumer[0])
        return r;
    for (const Consumer *const *consumer = consumers; r == -ENODATA && *consumer; consumer++) {
        TEXT_SET(subject.workload.consumer, (*consumer)->name);
        if (answer_for_subject(command, typed, &subject, 0, ret, &(Error){0}) == 0)
            return 0;
    }
    return r;
}

int answer_find_mount(Command *command, const char *typed, const Device *device, Mount *ret,
                      Error *error) {
    char path[PATH_MAX];
    SCOPED(MountList) list = {0};
    int r = resolve_target(typed, path, &(uint64_t){0}, error);
    if (r == 0)
        r = CALL(&command->link, "ListMounts", Nothing, NULL, MountList, &list, error);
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
    FOR_EACH(reason, result->stale_reasons)
        notice("the result is stale: %s; %s", *reason,
               result->pinned ? "it is pinned, so see tunectl pin --clear" : "sweep again");
    for (size_t i = 0; warnings && i < result->warnings.n; i++)
        notice("warning: %s", result->warnings.items[i].message);
    return result->status == STATUS_STALE ? EXIT_STALE : EXIT_DONE;
}
