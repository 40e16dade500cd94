#include "daemon/server/introspection.h"

#include "base/files.h"
#include "daemon/server/replies.h"
#include "model/mount.h"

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

char *introspection_reply(const char *method, json_object *parameters) {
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
