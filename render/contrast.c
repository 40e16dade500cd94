#include "render/contrast.h"

#include <math.h>
#include <stdio.h>

#include "base/files.h"
#include "proto/json.h"

void contrast_describe(Comparison comparison, const char *a, const char *b, char *ret,
                       size_t size) {
    Ratio r = comparison.ratio;
    if (comparison.verdict == CONTRAST_NO_DIFFERENCE)
        snprintf(ret, size,
                 "There is no difference between %s and %s: one of more than %.1f%% is ruled out.",
                 a, b, 100 * fmax(r.high - 1, 1 - r.low));
    else if (comparison.verdict == CONTRAST_TOO_NOISY)
        snprintf(ret, size,
                 "It is too noisy to tell: %s may have from %.2fx to %.2fx the speed of %s.", b,
                 r.low, r.high, a);
    else
        snprintf(ret, size, "%s is %s than %s, at %.2fx its speed (95%% interval: %.2fx to %.2fx).",
                 b, contrast_names[comparison.verdict], a, r.ratio, r.low, r.high);
}

static int compare_fields(const Schema *schema, const void *a, const void *b, const char *prefix,
                          StringList *list) {
    /* These move from moment to moment, or follow from others. */
    static const char *const volatile_names[] = {"granted_memory_bytes", "aio_nr", "wwid",
                                                 "serial"};
    AUTO_JSON json_object *left = schema_encode(schema, a);
    AUTO_JSON json_object *right = schema_encode(schema, b);
    if (!left || !right)
        return -ENOMEM;
    json_object_object_foreach(left, key, before) {
        json_object *after = json_object_object_get(right, key);
        bool same = json_object_equal(before, after);
        for (size_t i = 0; i < LENGTH(volatile_names); i++)
            same |= streq(key, volatile_names[i]);
        if (!same && string_list_add(list, PATH("%s %s: %s -> %s", prefix, key,
                                                json_object_get_string(before) ?: "none",
                                                json_object_get_string(after) ?: "none")) < 0)
            return -ENOMEM;
    }
    return 0;
}

int list_differences(const Device *a, const Host *a_host, const Device *b, const Host *b_host,
                     StringList *list) {
    int r = compare_fields(&Device_schema, a, b, "device", list);
    if (r < 0 || !a_host)
        return r;
    return compare_fields(&Host_schema, a_host, b_host, "host", list);
}
