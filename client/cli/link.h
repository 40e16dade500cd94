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

#define CALL(link, method, In, in, Out, out, error) \
    link_call((link), (method), &In##_schema, (in), &Out##_schema, (out), (error))

/* The two halves of a streaming call. link_receive() returns 1 if more will follow. */
int link_send(Link *link, const char *method, const Schema *schema, const void *in, bool more,
              Error *error);
int link_receive(Link *link, const Schema *schema, void *out, Error *error);

void link_close(Link *link);
