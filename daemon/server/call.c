/* From a Varlink call to its method and back. */
#include "daemon/server/call.h"

#include "base/text.h"
#include "daemon/server/replies.h"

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

void call_free(Call *call) {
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

static void finish(Call *call, const char *reply) {
    if (!call->oneway)
        connection_send(call->connection, reply);
    call_free(call);
}

static void finish_with_error(Call *call, int code, const char *message) {
    /* On the wire, ETIMEDOUT stands for StoreNotAnswering. */
    AUTO_FREE char *reply = reply_error(code == -ETIMEDOUT ? -EIO : code, message);
    finish(call, reply);
}

static void stream(Call *call, const char *reply) {
    uint64_t hash = reply ? text_hash(reply) : 0;
    if (reply && hash == call->last_reply_hash)
        return;
    call->last_reply_hash = hash;
    if (!connection_send(call->connection, reply))
        call_free(call);
}

/* Returns the reply if it may be shared. */
static char *run_method(Call *call) {
    const Method *method = call->method;
    if (!method->polled && publisher_is_behind(call->service->publisher))
        return NULL;
    AUTO_FREE void *out = calloc(1, method->out->size + 1);
    if (!out) {
        finish_with_error(call, -ENOMEM, "out of memory");
        return NULL;
    }
    Error error;
    int r = method->run(call, call->in, out, &error);
    AUTO_FREE char *reply = r >= 0 ? reply_result(method->out, out, r == CALL_CONTINUES) : NULL;
    schema_clear(method->out, out);

    /* A look-up is made with the caller's rights, so its reply is not for others. */
    bool shared = r == 0 && method->polled && call->locations.n == 0 && !call->oneway;
    if (r == CALL_CONTINUES)
        stream(call, reply);
    else if (r == 0)
        finish(call, reply);
    else if (r != CALL_WAIT)
        finish_with_error(call, r, error.message);
    return shared ? TAKE(reply) : NULL;
}

void call_resume(Call *call) {
    /* A stream that nobody hears is over. Any other call still takes effect. */
    if (call->connection->gone && call->method->streams)
        call_free(call);
    else
        free(run_method(call));
}

static Call *call_new(Connection *connection, const Method *method, bool oneway) {
    AUTO_FREE Call *call = malloc(sizeof *call);
    AUTO_FREE void *in = calloc(1, method->in->size + 1);
    if (!call || !in)
        return NULL;
    *call = (Call){.connection = connection,
                   .service = connection->connections->service,
                   .caller = &connection->peer,
                   .method = method,
                   .in = TAKE(in),
                   .oneway = oneway,
                   .begun_usec = now_usec()};
    connection->call = call;
    return TAKE(call);
}

static void finish_with_service_error(Call *call, const char *name, const char *key,
                                      const char *value) {
    AUTO_FREE char *reply = reply_service_error(name, key, value);
    finish(call, reply);
}

char *call_begin(Connection *connection, const Method *method, const Envelope *envelope) {
    if (connection->gone && method->streams)
        return NULL;
    Call *call = call_new(connection, method, envelope->oneway);
    if (!call) {
        AUTO_FREE char *reply = reply_error(-ENOMEM, "out of memory");
        if (!envelope->oneway)
            connection_send(connection, reply);
        return NULL;
    }
    if (!is_allowed(call)) {
        finish_with_error(call, -EPERM, NULL);
        return NULL;
    }

    Error error;
    int r = schema_decode(method->in, envelope->parameters, REFUSE_UNKNOWN, call->in, &error);
    if (r == -EINVAL)
        finish_with_service_error(call, "InvalidParameter", "parameter", error.message);
    else if (r < 0)
        finish_with_error(call, r, error.message);
    else if (envelope->upgrade)
        finish_with_service_error(call, "MethodNotImplemented", "method", envelope->method);
    else if (method->streams && !envelope->more)
        finish_with_service_error(call, "ExpectedMore", NULL, NULL);
    else
        return run_method(call);
    return NULL;
}
