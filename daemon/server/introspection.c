/* org.varlink.service, and the errors for calls that name nothing of ours. */
#include "base/files.h"
#include "base/text.h"
#include "daemon/server/call.h"

typedef struct Info {
    const char *vendor, *product, *version, *url;
    LIST(const char *) interfaces;
} Info;

typedef struct Named {
    char *interface;
} Named;

/* clang-format off */
static DEFINE_SCHEMA(Info,
    FIELD(Info, vendor, AS_STRING),
    FIELD(Info, product, AS_STRING),
    FIELD(Info, version, AS_STRING),
    FIELD(Info, url, AS_STRING),
    LIST_FIELD(Info, interfaces, 2, AS_STRING));

static DEFINE_SCHEMA(Named, FIELD(Named, interface, AS_STRING));
/* clang-format on */

static json_object *one_string(const char *key, const char *value) {
    AUTO_JSON json_object *object = json_object_new_object();
    AUTO_FREE char *wire = key ? text_to_wire(value) : NULL;
    if (key && (!wire || json_add(object, key, json_object_new_string(wire)) < 0))
        return NULL;
    return TAKE(object);
}

json_object *service_error(const char *name, const char *key, const char *value) {
    return varlink_reply(PATH(SERVICE_INTERFACE ".%s", name), one_string(key, value), false);
}

static const char *interface_text(const char *name) {
    return streq(name, TUNER_INTERFACE)     ? tuner_interface_text
           : streq(name, SERVICE_INTERFACE) ? service_interface_text
                                            : NULL;
}

static json_object *get_info(json_object *parameters) {
    Error error;
    if (schema_decode(&Nothing_schema, parameters, REFUSE_UNKNOWN, &(char){0}, &error) < 0)
        return service_error("InvalidParameter", "parameter", error.message);
    Info info = {"aiotune",
                 "aiotuned",
                 AIOTUNE_VERSION,
                 "man:aiotuned(8)",
                 {(const char *[]){SERVICE_INTERFACE, TUNER_INTERFACE}, 2}};
    return varlink_reply(NULL, schema_encode(&Info_schema, &info), false);
}

static json_object *get_description(json_object *parameters) {
    Named named = {0};
    Error error;
    if (schema_decode(&Named_schema, parameters, REFUSE_UNKNOWN, &named, &error) < 0)
        return service_error("InvalidParameter", "parameter", error.message);
    AUTO_FREE char *name = named.interface;
    const char *text = interface_text(name);
    return text ? varlink_reply(NULL, one_string("description", text), false)
                : service_error("InterfaceNotFound", "interface", name);
}

json_object *introspection_reply(const char *method, json_object *parameters) {
    if (streq(method, SERVICE_INTERFACE ".GetInfo"))
        return get_info(parameters);
    if (streq(method, SERVICE_INTERFACE ".GetInterfaceDescription"))
        return get_description(parameters);
    const char *dot = strrchr(method, '.');
    if (!dot)
        return service_error("InvalidParameter", "parameter", "method");
    const char *interface = PATH("%.*s", (int)(dot - method), method);
    return interface_text(interface) ? service_error("MethodNotFound", "method", method)
                                     : service_error("InterfaceNotFound", "interface", interface);
}
