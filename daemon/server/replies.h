/* The texts of replies. Each function allocates its result, and gives NULL without memory. */
#pragma once

#include "proto/schema.h"
#include "proto/varlink.h"

/* A method's result. `continues` marks a reply of a stream that is not its last. */
char *reply_result(const Schema *schema, const void *value, bool continues);

/* One of our own errors, by its errno. */
char *reply_error(int code, const char *message);

/* An error of org.varlink.service, with one parameter unless `key` is NULL. */
char *reply_service_error(const char *name, const char *key, const char *value);
