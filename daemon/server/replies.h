/* The texts of replies. Each function allocates its result, and gives NULL without memory. */
#pragma once

#include "proto/schema.h"
#include "proto/varlink.h"

/* A method's result. `continues` marks a reply of a stream that is not its last. This empties the
 * value's list of objects, if it has one. */
char *reply_result(const Schema *schema, void *value, bool continues);

/* A long result in steps: reply_take_items() moves the items of the value's list of objects to the
 * end of `items`, and reply_result_with_items() does so once more and puts them all in its place.
 */
typedef struct EncodedItems {
    char *text; /* A JSON array, or NULL. */
    size_t length;
} EncodedItems;

int reply_take_items(const Schema *schema, void *value, EncodedItems *items);
char *reply_result_with_items(const Schema *schema, void *value, EncodedItems *items,
                              bool continues);

/* One of our own errors, by its errno. */
char *reply_error(int code, const char *message);

/* An error of org.varlink.service, with one parameter unless `key` is NULL. */
char *reply_service_error(const char *name, const char *key, const char *value);
