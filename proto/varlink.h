/* Varlink's framing: a message is one JSON object and a NUL byte. */
#pragma once

#include <sys/un.h>

#include "proto/json.h"

#define TUNER_INTERFACE "org.aiotune.tuner"
#define SERVICE_INTERFACE "org.varlink.service"
#define SYSTEM_SOCKET "/run/aiotune/aiotune.sock"

/* The texts of the interface files, compiled in. */
extern const char tuner_interface_text[], service_interface_text[];

/* A call. Its pointers borrow from the message. */
typedef struct Envelope {
    const char *method;
    json_object *parameters;
    bool oneway, more, upgrade;
} Envelope;

/* -EBADMSG for what the specification answers by closing the connection. */
int varlink_read_call(json_object *message, Envelope *ret);

/* These take over `parameters`, and give NULL without memory. */
json_object *varlink_call(const char *method, json_object *parameters, bool more);
json_object *varlink_reply(const char *error_name, json_object *parameters, bool continues);

/* Each error of our interface stands for one errno, on both sides of the socket. */
const char *varlink_error_name(int code);
int varlink_error_code(const char *name);

int varlink_address(const char *path, struct sockaddr_un *ret);

/* Returns a connected, blocking socket. */
int varlink_connect(const char *path);

/* Blocking reads of whole messages from a stream. */
typedef struct Reader {
    char *data;
    size_t size, room;
} Reader;

bool reader_has_message(const Reader *reader);

/* -ECONNRESET at the end of the stream, and -EINTR after a signal. */
int reader_next(Reader *reader, int fd, json_object **ret, Error *error);
void reader_done(Reader *reader);

int varlink_send(int fd, json_object *message);
