#include "client/cli/command.h"
#include "client/cli/paths.h"
#include "client/document/wrap.h"

static int run(Command *command, Error *error) {
    char path[PATH_MAX];
    PathParameter parameter = {path};
    int r = resolve_target(command->arguments.operands.items[0], path, &(uint64_t){0}, error);
    if (r == 0)
        r = CALL(&command->link, Unregister, &parameter, &(Nothing){0}, error);
    if (r < 0)
        return r;
    if (command->json)
        print_json(command, &PathParameter_schema, &parameter);
    else
        print_paragraph(stdout, "Unregistered %s. Its drive's results are kept.", path);
    return EXIT_DONE;
}

const Verb unregister_verb = {
    .name = "unregister",
    .operands = "DIR",
    .summary = "Stop tracking a directory, and keep its drive's results",
    .example = "tunectl unregister /mnt/nvme",
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
