#include "daemon/server/dispatch.h"

#include "base/files.h"
#include "base/units.h"
#include "daemon/server/introspection.h"
#include "daemon/server/methods.h"
#include "daemon/server/replies.h"

/* About what json-c allocates for each, so a megabyte of "{}," takes 300 MiB to parse. */
enum { OBJECT_BYTES = 800, ARRAY_BYTES = 200, VALUE_BYTES = 100 };

/* A request may take this many times request_size to parse. An export takes about half of that. */
enum { MAX_PARSE_FACTOR = 24 };

static const Method *find_method(const char *full_name) {
    static const char prefix[] = TUNER_INTERFACE ".";
    const Method *const tables[] = {query_methods, job_methods,  mount_methods, fleet_methods,
                                    study_methods, hold_methods, run_methods,   autotune_methods};
    if (!starts_with(full_name, prefix))
        return NULL;
    for (size_t i = 0; i < LENGTH(tables); i++)
        for (const Method *method = tables[i]; method->name; method++)
            if (streq(method->name, full_name + strlen(prefix)))
                return method;
    return NULL;
}

/* Brackets in strings count too, which errs on the safe side. */
static bool is_too_costly_to_parse(const char *request, const Limits *limits) {
    uint64_t bytes = 0;
    for (const char *c = strpbrk(request, "{[,"); c; c = strpbrk(c + 1, "{[,")) {
        if (*c == '{')
            bytes += OBJECT_BYTES;
        else if (*c == '[')
            bytes += ARRAY_BYTES;
        else
            bytes += VALUE_BYTES;
    }
    return bytes > MAX_PARSE_FACTOR * MAX(limits->request_size, MIB);
}

static uint64_t revision_of(const Service *service) {
    return service->registry->revision + service->store->writes_ended;
}

static void call_method(Memo *memo, Connection *connection, const char *request,
                        const Envelope *envelope) {
    const Method *method = find_method(envelope->method);
    if (method) {
        AUTO_FREE char *shared_reply = call_begin(connection, method, envelope);
        if (shared_reply)
            memo_keep(memo, request, shared_reply, revision_of(connection->connections->service));
    } else if (!envelope->oneway) {
        AUTO_FREE char *reply = introspection_reply(envelope->method, envelope->parameters);
        connection_send(connection, reply);
    }
}

static void on_request(void *userdata, Connection *connection, const char *request, size_t length) {
    Memo *memo = userdata;
    const Service *service = connection->connections->service;
    const Limits *limits = &service->config.limits;
    const char *known_reply =
        memo_find(memo, request, revision_of(service), connection_not_before_usec(connection));
    if (known_reply) {
        connection_send(connection, known_reply);
        return;
    }
    if (is_too_costly_to_parse(request, limits)) {
        connection_refuse(connection, PATH("the request holds too many values for the limit of %s "
                                           "(request_size)",
                                           SIZE_TEXT(limits->request_size)));
        return;
    }

    AUTO_JSON json_object *message = NULL;
    Envelope envelope;
    Error error;
    int r = json_parse(request, length, (int)limits->request_depth, &message, &error);
    if (r == -ELOOP)
        connection_refuse(connection, PATH("the request is %s (request_depth)", error.message));
    else if (r < 0 || varlink_read_call(message, &envelope) < 0)
        connection_end(connection);
    else
        call_method(memo, connection, request, &envelope);
}

CallHandlers dispatch_handlers(Memo *memo) {
    return (CallHandlers){
        .begin = on_request, .resume = call_resume, .free = call_free, .userdata = memo};
}
