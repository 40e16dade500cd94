#include "client/cli/link.h"

#include "base/files.h"

/* A package in a container with no systemd is no service. */
static bool service_is_installed(void) {
    static const char *const prefixes[] = {"/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib"};
    bool booted = access("/run/systemd/system", F_OK) == 0;
    bool installed = access(SYSTEM_SOCKET, F_OK) == 0;
    for (size_t i = 0; booted && i < LENGTH(prefixes); i++)
        installed |= access(PATH("%s/systemd/system/aiotuned.socket", prefixes[i]), F_OK) == 0;
    return installed;
}

static int connect_to_daemon(const char *socket, Error *error) {
    int fd = varlink_connect(socket ?: SYSTEM_SOCKET);
    if (fd >= 0)
        return fd;
    if (socket)
        return fail(error, ECONNREFUSED, "cannot connect to %s: %s; is aiotuned listening there?",
                    socket, strerror(-fd));
    if (service_is_installed())
        return fail(error, ECONNREFUSED,
                    "the aiotune service is installed but down (" SYSTEM_SOCKET
                    ": %s); try: systemctl start aiotuned.socket",
                    strerror(-fd));
    return private_connect(error);
}

int link_send(Link *link, const char *method, const Schema *schema, const void *in, bool more,
              Error *error) {
    if (link->fd < 0)
        link->fd = connect_to_daemon(link->socket, error);
    if (link->fd < 0)
        return link->fd;
    AUTO_JSON json_object *call =
        varlink_call(PATH(TUNER_INTERFACE ".%s", method), schema_encode(schema, in), more);
    /* A daemon that hangs up on us has left its reason to be read. */
    int r = varlink_send(link->fd, call);
    if (r < 0 && r != -EPIPE)
        return fail(error, ECONNRESET, "cannot write to the daemon: %s", strerror(-r));
    return 0;
}

static int explain_error(const char *name, json_object *parameters, Error *error) {
    SCOPED(ErrorMessage) said = {0};
    int code = varlink_error_code(name);
    if (code == -EPERM)
        return fail(error, code, "permission denied");
    if (schema_decode(&ErrorMessage_schema, parameters, IGNORE_UNKNOWN, &said, error) == 0)
        return fail(error, code, "%s", said.message);
    return fail(error, EIO, "the daemon refused the call: %s %s", name,
                parameters ? json_compact(parameters) : "");
}

int link_receive(Link *link, const Schema *schema, void *out, Error *error) {
    AUTO_JSON json_object *reply = NULL;
    int r = reader_next(&link->reader, link->fd, &reply, error);
    if (r < 0)
        return r;
    json_object *parameters = json_object_object_get(reply, "parameters");
    const char *name = json_object_get_string(json_object_object_get(reply, "error"));
    if (name)
        return explain_error(name, parameters, error);
    if (schema_decode(schema, parameters, IGNORE_UNKNOWN, out, error) < 0)
        return fail(
            error, EPROTO,
            "cannot read the daemon's reply (%s); are tunectl and aiotuned of the same release?",
            error->message);
    return json_object_get_boolean(json_object_object_get(reply, "continues"));
}

static int exchange(Link *link, const char *method, const Schema *in_schema, const void *in,
                    const Schema *out_schema, void *out, Error *error) {
    int r = link_send(link, method, in_schema, in, false, error);
    if (r < 0)
        return r;
    do
        r = link_receive(link, out_schema, out, error);
    while (r == -EINTR);
    return MIN(r, 0);
}

int link_call(Link *link, const char *method, const Schema *in_schema, const void *in,
              const Schema *out_schema, void *out, Error *error) {
    int r = exchange(link, method, in_schema, in, out_schema, out, error);
    if (r != -EPERM)
        return r;
    /* Varlink's PermissionDenied has no parameters, so the group's name takes a call of its own. */
    SCOPED(StatusReply) reply = {0};
    exchange(link, "GetStatus", &Nothing_schema, NULL, &StatusReply_schema, &reply, error);
    return fail(error, EPERM,
                "permission denied: changes need root or the %s, and only root may change another "
                "user's job or directory",
                reply.status.group ? PATH("group %s", reply.status.group) : "service's group");
}

void link_close(Link *link) {
    close_indirect(&link->fd);
    reader_done(&link->reader);
}
