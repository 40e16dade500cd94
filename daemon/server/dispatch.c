/* From a request's text to the method that answers it. */
#include "base/files.h"
#include "base/units.h"
#include "daemon/server/methods.h"
#include "daemon/server/replies.h"

/* About what json-c allocates for each, so a megabyte of "{}," takes 300 MiB to parse. */
enum { OBJECT_BYTES = 800, ARRAY_BYTES = 200, VALUE_BYTES = 100 };

/* A request may take this many times request_size to parse. An export takes about half of that. */
enum { MAX_PARSE_FACTOR = 24 };

/* A poller's request is short. This bounds the memory that others can make the memos hold. */
#define LONGEST_MEMO_REQUEST KIB

static const char *interface_text(const char *name) {
    if (streq(name, TUNER_INTERFACE))
        return tuner_interface_text;
    if (streq(name, SERVICE_INTERFACE))
        return service_interface_text;
    return NULL;
}

static char *get_info(json_object *parameters) {
    Error error;
    if (schema_decode(&Nothing_schema, parameters, REFUSE_UNKNOWN, &(Nothing){0}, &error) < 0)
        return reply_service_error("InvalidParameter", "parameter", error.message);
    char *interfaces[] = {SERVICE_INTERFACE, TUNER_INTERFACE};
    ServiceInfo info = {.vendor = "aiotune",
                        .product = "aiotuned",
                        .version = AIOTUNE_VERSION,
                        .url = "man:aiotuned(8)",
                        .interfaces = {.items = interfaces, .n = LENGTH(interfaces)}};
    return reply_result(&ServiceInfo_schema, &info, false);
}

static char *get_description(json_object *parameters) {
    Interface named = {0};
    Error error;
    if (schema_decode(&Interface_schema, parameters, REFUSE_UNKNOWN, &named, &error) < 0)
        return reply_service_error("InvalidParameter", "parameter", error.message);
    AUTO_FREE char *name = named.interface;
    Description found = {.description = (char *)interface_text(name)};
    if (!found.description)
        return reply_service_error("InterfaceNotFound", "interface", name);
    return reply_result(&Description_schema, &found, false);
}

/* org.varlink.service, and the errors for calls that name nothing of ours. */
static char *introspect(const char *method, json_object *parameters) {
    if (streq(method, SERVICE_INTERFACE ".GetInfo"))
        return get_info(parameters);
    if (streq(method, SERVICE_INTERFACE ".GetInterfaceDescription"))
        return get_description(parameters);
    const char *dot = strrchr(method, '.');
    if (!dot)
        return reply_service_error("InvalidParameter", "parameter", "method");
    const char *interface = PATH("%.*s", (int)(dot - method), method);
    if (!interface_text(interface))
        return reply_service_error("InterfaceNotFound", "interface", interface);
    return reply_service_error("MethodNotFound", "method", method);
}

static const Method *find_method(const char *full_name) {
    static const char prefix[] = TUNER_INTERFACE ".";
    const Method *const tables[] = {query_methods, job_methods, mount_methods,   fleet_methods,
                                    study_methods, run_methods, autotune_methods};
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
    return service->registry.revision + service->store.writes_ended;
}

static Memo *memo_for(Service *service, const char *request) {
    return &service->memos[text_hash(request) % LENGTH(service->memos)];
}

static void remember(Service *service, const char *request, char *reply) {
    Memo *memo = memo_for(service, request);
    text_replace(&memo->request, request);
    free(memo->reply);
    memo->reply = reply;
    memo->revision = revision_of(service);
    memo->made_usec = now_usec();
}

static void call_method(Connection *connection, const char *request, const Envelope *envelope) {
    const Method *method = find_method(envelope->method);
    if (method) {
        AUTO_FREE char *shared_reply = call_begin(connection, method, envelope);
        if (shared_reply && strlen(request) <= LONGEST_MEMO_REQUEST)
            remember(connection->connections->service, request, TAKE(shared_reply));
    } else if (!envelope->oneway) {
        AUTO_FREE char *reply = introspect(envelope->method, envelope->parameters);
        connection_send(connection, reply);
    }
}

void dispatch_request(Connection *connection, const char *request, size_t length) {
    Service *service = connection->connections->service;
    const Limits *limits = &service->config.limits;
    const Memo *memo = memo_for(service, request);
    if (memo->request && streq(memo->request, request) && memo->revision == revision_of(service) &&
        memo->made_usec >= connection_not_before_usec(connection)) {
        connection_send(connection, memo->reply);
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
        call_method(connection, request, &envelope);
}
