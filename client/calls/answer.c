#include "client/calls/answer.h"

#include "client/cli/paths.h"

int answer_get(Command *command, const char *typed, Engine engine, Recommendation *ret,
               Error *error) {
    char path[PATH_MAX];
    Query query = {.path = path};
    int r = workload_options_read(&command->arguments, &query.workload, error);
    if (r == 0 && engine && query.workload.engine && query.workload.engine != engine)
        r = fail(error, EINVAL, "that draws on %s results alone", engine_names[engine]);
    if (r == 0)
        r = resolve_target(typed, path, &query.device_number, error);
    if (engine)
        query.workload.engine = engine;
    RecommendationReply reply = {0};
    Workload workload = workload_from_options(&query.workload);
    const char *method = workload_has_aio(&workload) ? "GetRecommendation" : "GetAnswer";
    if (r == 0)
        r = CALL(&command->link, method, Query, &query, RecommendationReply, &reply, error);
    if (r == 0)
        *ret = reply.recommendation;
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

ExitStatus answer_remark(const Recommendation *recommendation, bool warnings) {
    FOR_EACH(reason, recommendation->stale_reasons)
        notice("the result is stale: %s; sweep again", *reason);
    for (size_t i = 0; warnings && i < recommendation->warnings.n; i++)
        notice("warning: %s", recommendation->warnings.items[i].message);
    return recommendation->status == STATUS_STALE ? EXIT_STALE : EXIT_DONE;
}
