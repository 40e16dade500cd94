#include "proto/varlink.h"

#include <sys/socket.h>

#include "base/text.h"

#define MAX_MESSAGE_BYTES (256 * MIB)

static const struct {
    int code;
    const char *name;
} errors[] = {
    {ENOENT, TUNER_INTERFACE ".NoSuchPath"},
    {ENODATA, TUNER_INTERFACE ".NoResult"},
    {ESRCH, TUNER_INTERFACE ".NoSuchJob"},
    {EIDRM, TUNER_INTERFACE ".NoSuchRun"},
    {EINVAL, TUNER_INTERFACE ".InvalidRequest"},
    {ENOTSUP, TUNER_INTERFACE ".Unsuitable"},
    {EDQUOT, TUNER_INTERFACE ".LimitExceeded"},
    {EBUSY, TUNER_INTERFACE ".NotNow"},
    {EPERM, SERVICE_INTERFACE ".PermissionDenied"},
    {ETIMEDOUT, TUNER_INTERFACE ".StoreNotAnswering"},
};

const char *varlink_error_name(int code) {
    for (size_t i = 0; i < LENGTH(errors); i++)
        if (errors[i].code == abs(code))
            return errors[i].name;
    return TUNER_INTERFACE ".Failed";
}

int varlink_error_code(const char *name) {
    for (size_t i = 0; i < LENGTH(errors); i++)
        if (streq(errors[i].name, name))
            return -errors[i].code;
    return -EIO;
}

static bool *find_flag(Envelope *call, const char *key) {
    if (streq(key, "oneway"))
        return &call->oneway;
    if (streq(key, "more"))
        return &call->more;
    return streq(key, "upgrade") ? &call->upgrade : NULL;
}

int varlink_read_call(json_object *message, Envelope *ret) {
    Envelope call = {0};
    json_object_object_foreach(message, key, value) {
        json_type type = json_object_get_type(value);
        bool *flag = find_flag(&call, key);
        if (flag && (type == json_type_boolean || !value))
            *flag = json_object_get_boolean(value);
        else if (streq(key, "method") && type == json_type_string)
            call.method = json_object_get_string(value);
        else if (streq(key, "parameters") && (type == json_type_object || !value))
            call.parameters = value;
        else if (!strchr(key, '.')) /* A key with a dot is a vendor's extension. */
            return -EBADMSG;
    }
    if (!call.method || call.oneway + call.more + call.upgrade > 1)
        return -EBADMSG;
    *ret = call;
    return 0;
}

static json_object *wrap(const char *key, const char *name, json_object *parameters,
                         const char *flag) {
    AUTO_JSON json_object *message = json_object_new_object();
    if (json_add(message, "parameters", parameters) < 0 ||
        (name && json_add(message, key, json_object_new_string(name)) < 0) ||
        (flag && json_add(message, flag, json_object_new_boolean(true)) < 0))
        return NULL;
    return TAKE(message);
}

json_object *varlink_call(const char *method, json_object *parameters, bool more) {
    return wrap("method", method, parameters, more ? "more" : NULL);
}

json_object *varlink_reply(const char *error_name, json_object *parameters, bool continues) {
    return wrap("error", error_name, parameters, continues ? "continues" : NULL);
}

int varlink_address(const char *path, struct sockaddr_un *ret) {
    if (strlen(path) >= sizeof ret->sun_path)
        return -ENAMETOOLONG;
    *ret = (struct sockaddr_un){.sun_family = AF_UNIX};
    TEXT_SET(ret->sun_path, path);
    return 0;
}

int varlink_connect(const char *path) {
    struct sockaddr_un address;
    int r = varlink_address(path, &address);
    if (r < 0)
        return r;
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        return -errno;
    return take_fd(&fd);
}

bool reader_has_message(const Reader *reader) {
    return reader->size > 0 && memchr(reader->data, '\0', reader->size);
}

int reader_next(Reader *reader, int fd, json_object **ret, Error *error) {
    while (!reader_has_message(reader)) {
        if (reader->size == reader->room) {
            size_t room = MAX(2 * reader->room, 16 * KIB);
            char *grown = room <= MAX_MESSAGE_BYTES ? realloc(reader->data, room) : NULL;
            if (!grown)
                return fail_memory(error);
            reader->data = grown;
            reader->room = room;
        }
        ssize_t got = read(fd, reader->data + reader->size, reader->room - reader->size);
        if (got < 0 && errno == EINTR)
            return fail(error, EINTR, "interrupted");
        if (got <= 0)
            return fail(error, ECONNRESET, "the daemon closed the connection");
        reader->size += (size_t)got;
    }

    size_t length = strlen(reader->data);
    int r = json_parse(reader->data, length, JSON_DEFAULT_DEPTH, ret, error);
    reader->size -= length + 1;
    memmove(reader->data, reader->data + length + 1, reader->size);
    return r < 0 ? fail(error, r, "the daemon sent something malformed: %s", error->message) : 0;
}

void reader_done(Reader *reader) {
    free(reader->data);
    *reader = (Reader){0};
}

int varlink_send(int fd, json_object *message) {
    const char *text = message ? json_compact(message) : NULL;
    if (!text)
        return -ENOMEM;
    for (size_t left = strlen(text) + 1; left > 0;) {
        ssize_t sent = TEMP_FAILURE_RETRY(send(fd, text, left, MSG_NOSIGNAL));
        if (sent < 0)
            return -errno;
        text += sent;
        left -= (size_t)sent;
    }
    return 0;
}
