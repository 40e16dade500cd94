/* From a Varlink call to its method and back. */
#include "daemon/server/call.h"

#include "base/text.h"

bool call_is_from_owner(const Call *call) {
    return call->caller->uid == 0 || call->caller->uid == geteuid();
}

bool call_is_from_operator(const Call *call) {
    gid_t group = call->service->config.group_id;
    bool member = call->caller->gid == group;
    FOR_EACH(gid, call->caller->groups)
        member |= *gid == group;
    return call_is_from_owner(call) || member;
}

static bool is_allowed(const Call *call) {
    Access access = call->method->access;
    return access == ACCESS_ANYONE ||
           (access == ACCESS_OWNER ? call_is_from_owner(call) : call_is_from_operator(call));
}

bool call_is_streaming(const Call *call) {
    return call->method->streams;
}

void call_free(Call *call) {
    if (!call)
        return;
    call->connection->call = NULL;
    lookup_cancel(call->lookup);
    FOR_EACH(location, call->locations)
        Location_clear(location);
    free(call->locations.items);
    free(call->lookup_failure);
    schema_clear(call->method->in, call->in);
    free(call->in);
    free(call);
}

static void on_looked_up(void *userdata, int result, Location *location, const Error *error) {
    Call *call = userdata;
    Location *kept = result == 0 ? LIST_APPEND(call->locations) : NULL;
    if (kept) {
        *kept = *location;
        *location = (Location){0};
    }
    call->lookup = NULL;
    call->lookup_result = result == 0 && !kept ? -ENOMEM : result;
    call->lookup_failure = result < 0 ? strdup(error->message) : NULL;
    connection_wake(call->connection);
}

int call_look_up(Call *call, Task task, char *const *paths, size_t n, Error *error) {
    if (call->locations.n == n)
        return 0;
    const char *path = paths[call->locations.n];
    if (call->lookup_result < 0)
        return fail(error, call->lookup_result, "cannot %s %s: %s",
                    task == TASK_INSPECT ? "use" : "look up", path,
                    call->lookup_failure ? call->lookup_failure : "out of memory");
    if (path[0] != '/')
        return fail(error, EINVAL, "\"%s\" is not an absolute path", path);
    int r = call->lookup ? 0
                         : lookup_start(&call->service->lookups, task, call->caller, path,
                                        on_looked_up, call, &call->lookup, error);
    return r < 0 ? r : CALL_WAIT;
}

static void finish(Call *call, json_object *reply) {
    if (!call->oneway)
        connection_send(call->connection, reply);
    json_object_put(reply);
    call_free(call);
}

static void succeed(Call *call, json_object *reply) {
    /* A look-up is made with the caller's rights, so its reply is not for others. */
    if (call->method->polled && call->locations.n == 0 && !call->oneway)
        connection_remember(call->connection, reply);
    finish(call, reply);
}

static void stream(Call *call, const void *out) {
    AUTO_JSON json_object *reply = varlink_reply(NULL, schema_encode(call->method->out, out), true);
    const char *text = reply ? json_compact(reply) : NULL;
    uint64_t hash = text ? text_hash(text) : 0;
    if (!text || hash != call->last_reply_hash)
        connection_send(call->connection, reply);
    call->last_reply_hash = hash;
}

void call_continue(Call *call) {
    const Method *method = call->method;
    AUTO_FREE void *out = calloc(1, method->out->size + 1);
    Error error;
    int r = out ? method->run(call, call->in, out, &error) : fail_memory(&error);
    if (r == CALL_CONTINUES)
        stream(call, out);
    else if (r == 0)
        succeed(call, varlink_reply(NULL, schema_encode(method->out, out), false));
    else if (r != CALL_WAIT)
        finish(call, complaint_reply(r, error.message));
    if (out)
        schema_clear(method->out, out);
}

static const Method *find_method(const char *name) {
    const Method *const tables[] = {query_methods, job_methods, mount_methods, fleet_methods,
                                    study_methods};
    for (size_t i = 0; i < LENGTH(tables) && starts_with(name, TUNER_INTERFACE "."); i++)
        for (const Method *method = tables[i]; method->name; method++)
            if (streq(method->name, name + sizeof TUNER_INTERFACE))
                return method;
    return NULL;
}

static Call *call_new(Connection *connection, const Method *method, bool oneway) {
    AUTO_FREE Call *call = malloc(sizeof *call);
    void *in = call ? calloc(1, method->in->size + 1) : NULL;
    if (!in)
        return NULL;
    *call = (Call){.connection = connection,
                   .service = connection->service,
                   .caller = &connection->peer,
                   .method = method,
                   .in = in,
                   .oneway = oneway,
                   .begun_usec = now_usec()};
    return connection->call = TAKE(call);
}

void call_begin(Connection *connection, const Envelope *envelope) {
    const Method *method = find_method(envelope->method);
    Call *call = method ? call_new(connection, method, envelope->oneway) : NULL;
    if (!call) {
        AUTO_JSON json_object *reply =
            method ? complaint_reply(-ENOMEM, "out of memory")
                   : introspection_reply(envelope->method, envelope->parameters);
        if (!envelope->oneway)
            connection_send(connection, reply);
        return;
    }

    Error error;
    int r = schema_decode(method->in, envelope->parameters, REFUSE_UNKNOWN, call->in, &error);
    if (!is_allowed(call))
        finish(call, complaint_reply(-EPERM, NULL));
    else if (r < 0)
        finish(call, r == -EINVAL ? service_error("InvalidParameter", "parameter", error.message)
                                  : complaint_reply(r, error.message));
    else if (envelope->upgrade)
        finish(call, service_error("MethodNotImplemented", "method", envelope->method));
    else if (method->streams && !envelope->more)
        finish(call, service_error("ExpectedMore", NULL, NULL));
    else
        call_continue(call);
}
