/* org.varlink.service, and the errors for calls that name nothing of ours. */
#pragma once

#include "proto/json.h"

/* The reply's text, allocated. NULL without memory. */
char *introspection_reply(const char *method, json_object *parameters);
