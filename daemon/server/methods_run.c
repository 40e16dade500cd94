/* Methods that change stored results. */
#include "base/text.h"
#include "daemon/registry/answers.h"
#include "daemon/server/methods.h"
#include "daemon/server/target.h"

typedef struct Edit {
    StoreTask task;
    uint64_t run;
    char device_id[sizeof((Device *)0)->id];
} Edit;

/* The call hears of a failure by itself. */
static void on_edited(StoreTask *task, int result, const Error *error) {
    (void)result, (void)error;
    free(task);
}

static int begin_edit(Call *call, const Edit *wanted, Error *error) {
    int r = call_begin_change(call);
    if (r < 0)
        return r;
    Edit *edit = malloc(sizeof *edit);
    if (!edit)
        return fail_memory(error);
    *edit = *wanted;
    edit->task.access = STORE_WRITE_RESULTS;
    edit->task.done = on_edited;
    store_thread_add(call->service->store, &edit->task);
    return 0;
}

static int write_pin(StoreTask *task, Store *store, Error *error) {
    return store_pin(store, ((Edit *)task)->run, error);
}

static int write_unpin(StoreTask *task, Store *store, Error *error) {
    return store_unpin(store, ((Edit *)task)->device_id, error);
}

static int write_forget(StoreTask *task, Store *store, Error *error) {
    return store_forget(store, ((Edit *)task)->run, error);
}

static int pin(Call *call, const void *in, void *out, Error *error) {
    (void)out;
    const RunParameter *parameter = in;
    return begin_edit(call, &(Edit){.task.run = write_pin, .run = parameter->run}, error);
}

static int forget(Call *call, const void *in, void *out, Error *error) {
    (void)out;
    const RunParameter *parameter = in;
    return begin_edit(call, &(Edit){.task.run = write_forget, .run = parameter->run}, error);
}

static int unpin(Call *call, const void *in, void *out, Error *error) {
    const UnpinRequest *request = in;
    UnpinReply *reply = out;
    Target target;
    int r = call_find_target(call, request->path, request->device_number, &target, error);
    if (r == 0)
        r = call_begin_change(call);
    if (r < 0)
        return r;

    const DeviceResults *results = registry_results(call->service->registry, &target.facts);
    FOR_EACH_ANSWER(answer, results) {
        if (!answer->result.pinned)
            continue;
        uint64_t *run = LIST_APPEND(reply->runs);
        if (!run)
            return fail_memory(error);
        *run = answer->result.run;
    }
    if (reply->runs.n == 0)
        return 0;
    Edit edit = {.task.run = write_unpin};
    TEXT_SET(edit.device_id, results->id);
    return begin_edit(call, &edit, error);
}

const Method run_methods[] = {
    METHOD(Pin, .access = ACCESS_OWNER, .after_files = true, .run = pin),
    METHOD(Unpin, .access = ACCESS_OWNER, .after_files = true, .run = unpin),
    METHOD(Forget, .access = ACCESS_OWNER, .after_files = true, .run = forget),
    {0},
};
