/* The metrics that the daemon publishes, for one mount. */
#include "client/formats/formats.h"
#include "render/metrics.h"

static int print(FILE *out, const Mount *mount) {
    metrics_print(out, mount, 1);
    return 0;
}

const Format prometheus_format = {
    .name = "prometheus",
    .pattern = "^((# HELP |# TYPE )?aiotune_" ANY_LINE ")+$",
    .needs_mount = true,
    .shows_warnings = true,
    .print = print,
};
