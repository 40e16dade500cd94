#include "client/cli/command.h"
#include "client/cli/mount_name.h"
#include "client/document/wrap.h"

static int run(Command *command, Error *error) {
    char path[PATH_MAX];
    SCOPED(MountReply) reply = {0};
    int r = resolve_directory_or_mount(&command->link, command->arguments.operands.items[0],
                                       "register", path, NULL, error);
    if (r == 0)
        r = CALL(&command->link, Register, &(PathParameter){path}, &reply, error);
    if (r < 0)
        return r;
    if (command->json)
        print_json(command, &Mount_schema, &reply.mount);
    else
        print_paragraph(stdout, "Registered %s, on %s, with the name %s.", reply.mount.path,
                        reply.mount.device.name, reply.mount.name);
    return EXIT_DONE;
}

const Verb register_verb = {
    .name = "register",
    .operands = "DIR",
    .summary = "Have the daemon keep track of a directory",
    .details = "sweep does this by itself. Every user of the host can see registered paths.",
    .example = "tunectl register /mnt/nvme",
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
