#include "client/calls/exports.h"
#include "client/cli/paths.h"

static int run(Command *command, Error *error) {
    const Arguments *arguments = &command->arguments;
    char path[PATH_MAX];
    DeviceQuery query = {.path = arguments->operands.n ? path : NULL};
    SCOPED(Export) export = {0};
    int r = 0;
    if (query.path)
        r = resolve_target(arguments->operands.items[0], path, &query.device_number, error);
    if (r == 0)
        r = export_fetch(command, query, &export, error);
    if (r < 0)
        return r;
    AUTO_JSON json_object *object = schema_encode(&Export_schema, &export);
    const char *text = object ? json_pretty(object) : NULL;
    if (text && strlen(text) >= MAX_EXPORT_BYTES)
        return fail(error, EFBIG,
                    "the export would be larger than the limit of %s; export one mount at a time",
                    SIZE_TEXT(MAX_EXPORT_BYTES));
    print_object(command, TAKE(object));
    return EXIT_DONE;
}

const Verb export_verb = {
    .name = "export",
    .operands = "[PATH|NAME|DEVICE]",
    .summary = "Print results and the latest check, for other hosts to use",
    .details = "With no argument, it covers every mount. The file serves import, fleet, check "
               "--against and a mount's seed.",
    .example = "tunectl export /mnt/nvme >\"$(hostname).json\"",
    .most_operands = 1,
    .run = run,
};
