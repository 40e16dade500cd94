/* The connection to the daemon. It opens at the first call. */
#pragma once

#include "model/mount.h"
#include "proto/varlink.h"

typedef struct Link {
    const char *socket; /* NULL: the system service, or a private daemon where there is none. */
    int fd;
    Reader reader;
} Link;

/* One of the daemon's errors comes back as its errno, with its message. `out` must be zeroed. */
int link_call(Link *link, const char *method, const Schema *in_schema, const void *in,
              const Schema *out_schema, void *out, Error *error);

/* The compiler holds `in` and `out` against the method's own structs. */
#define CALL(link, Name, in, out, error)                                                     \
    link_call((link), #Name, &Name##_in_schema, (const Name##_in *){in}, &Name##_out_schema, \
              (Name##_out *){out}, (error))

/* The two halves of a streaming call. link_receive() returns 1 if more will follow. */
int link_send(Link *link, const char *method, const Schema *schema, const void *in, bool more,
              Error *error);
int link_receive(Link *link, const Schema *schema, void *out, Error *error);

void link_close(Link *link);

/* Connects to the calling user's own daemon, and starts it first if it is not running. Returns the
 * socket. */
int private_connect(Error *error);
