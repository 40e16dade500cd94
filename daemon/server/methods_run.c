/* Methods that change stored results. */
#include "daemon/server/methods.h"

static int begin_edit(Call *call, void (*run)(Store *, void *), const void *data, size_t size,
                      Error *error) {
    int r = call_begin_change(call);
    if (r < 0)
        return r;
    StoreTask task = {.access = STORE_WRITE_RESULTS, .run = run};
    return store_thread_add(&call->service->store, task, data, size, error);
}

static void write_pin(Store *store, void *parameter) {
    store_pin(store, ((RunParameter *)parameter)->run);
}

static void write_unpin(Store *store, void *device_id) {
    store_unpin(store, device_id);
}

static void write_forget(Store *store, void *parameter) {
    store_forget(store, ((RunParameter *)parameter)->run);
}

static int pin(Call *call, Error *error) {
    return begin_edit(call, write_pin, call->in, sizeof(RunParameter), error);
}

static int forget(Call *call, Error *error) {
    return begin_edit(call, write_forget, call->in, sizeof(RunParameter), error);
}

static int unpin(Call *call, Error *error) {
    const UnpinRequest *request = call->in;
    UnpinReply *reply = call->out;
    Target target;
    int r = call_find_target(call, request->path, request->device_number, &target, error);
    if (r == 0)
        r = call_begin_change(call);
    if (r < 0)
        return r;

    const DeviceResults *results = registry_results(&call->service->registry, &target.facts);
    FOR_EACH_LINKED(answer, &results->answers)
        if (answer->result.pinned && LIST_PUSH(reply->runs, answer->result.run) < 0)
            return fail_memory(error);
    if (reply->runs.n == 0)
        return 0;
    return begin_edit(call, write_unpin, results->id, strlen(results->id) + 1, error);
}

const Method run_methods[] = {
    METHOD(Pin, .access = ACCESS_OWNER, .after_files = true, .run = pin),
    METHOD(Unpin, .access = ACCESS_OWNER, .after_files = true, .run = unpin),
    METHOD(Forget, .access = ACCESS_OWNER, .after_files = true, .run = forget),
    {0},
};
