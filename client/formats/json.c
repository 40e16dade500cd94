/* The Recommendation object of the Varlink interface. */
#include "proto/json.h"
#include "client/formats/formats.h"

static int print(FILE *out, const Mount *mount) {
    AUTO_JSON json_object *object = schema_encode(&Result_schema, &mount->result);
    const char *text = object ? json_pretty(object) : NULL;
    if (!text)
        return -ENOMEM;
    fprintf(out, "%s\n", text);
    return 0;
}

const Format json_format = {
    .name = "json",
    .pattern = "^[{]\n  \"status\": \"(fresh|stale)\",\n  \"stale_reasons\": .*\n[}]\n$",
    .is_json = true,
    .shows_warnings = true,
    .print = print,
};
