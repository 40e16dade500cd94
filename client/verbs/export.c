#include "proto/export.h"
#include "client/cli/command.h"
#include "client/cli/paths.h"

static int run(Command *command, Error *error) {
    const Arguments *arguments = &command->arguments;
    char path[PATH_MAX];
    DeviceQuery query = {.path = arguments->operands.n ? path : NULL, .jobs = true};
    SCOPED(ExportReply) reply = {0};
    int r = 0;
    if (query.path)
        r = resolve_target(arguments->operands.items[0], path, &query.device_number, error);
    if (r == 0)
        r = CALL(&command->link, "Export", DeviceQuery, &query, ExportReply, &reply, error);
    return r < 0 ? r : print_json(command, &Export_schema, &reply.export, error);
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
