#include "client/cli/command.h"
#include "client/cli/paths.h"

static int run(Command *command, Error *error) {
    char path[PATH_MAX];
    PathParameter parameter = {path};
    int r = resolve_target(command->arguments.operands.items[0], path, &(uint64_t){0}, error);
    if (r == 0)
        r = CALL(&command->link, "Unregister", PathParameter, &parameter, Nothing, &(char){0},
                 error);
    if (r < 0)
        return r;
    if (command->json)
        return print_json(command, &PathParameter_schema, &parameter, error);
    printf("Unregistered %s. Its device's results are kept.\n", PRINTABLE(path));
    return EXIT_DONE;
}

const Verb unregister_verb = {
    .name = "unregister",
    .operands = "DIR",
    .summary = "Forget a directory, and keep its device's results",
    .example = "tunectl unregister /mnt/nvme",
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
