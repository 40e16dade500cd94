/* json-c, with its leniencies closed off. */
#pragma once

#include <json.h>

#include "base/error.h"

DEFINE_CLEANUP(json_object *, json_object_put)
#define AUTO_JSON CLEANUP(json_object_putp)

enum { JSON_DEFAULT_DEPTH = 32 };

/* Parses one whole object, in UTF-8, with nothing after it. text[length] must be NUL.
 * -EBADMSG names the line and column; -ELOOP means nested deeper than `max_depth`. */
int json_parse(const char *text, size_t length, int max_depth, json_object **ret, Error *error);

/* -EBADMSG, with the line and column of the offset. */
int fail_at(Error *error, const char *text, size_t offset, const char *what);

/* Adds `value` and takes it over, even on failure. NULL stands for a failed allocation. */
int json_add(json_object *object, const char *key, json_object *value);

/* The text lives as long as the object. NULL without memory. */
const char *json_compact(json_object *object);
const char *json_pretty(json_object *object);
