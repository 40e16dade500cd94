/* Methods that keep jobs from running, and let them run again. */
#include "daemon/server/methods.h"

static int hold(Call *call, const void *in, void *out, Error *error) {
    const HoldRequest *request = in;
    Queue *jobs = call->service->jobs;
    if (!request->name[0])
        return fail(error, EINVAL, "a hold needs a name");
    call_begin_urgent_change(call);
    int r = jobs_hold(jobs, request, error);
    if (r < 0)
        return r;
    return holds_describe(&jobs->holds, out, error);
}

static int release(Call *call, const void *in, void *out, Error *error) {
    const ReleaseRequest *request = in;
    HoldsReply *reply = out;
    Queue *jobs = call->service->jobs;
    if (request->all == (request->name[0] != '\0'))
        return fail(error, EINVAL, "a release needs either a name or all");
    call_begin_urgent_change(call);
    int r =
        holds_release(&jobs->holds, request->all ? NULL : request->name, &reply->released, error);
    if (r < 0)
        return r;
    queue_schedule_soon(jobs);
    return holds_describe(&jobs->holds, reply, error);
}

const Method hold_methods[] = {
    METHOD(Hold, .access = ACCESS_OPERATOR, .run = hold),
    METHOD(Release, .access = ACCESS_OPERATOR, .run = release),
    {0},
};
