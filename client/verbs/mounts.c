#include "client/verbs/mounts.h"

#include "client/table.h"

int print_mounts(Command *command, const MountsReply *reply, Error *error) {
    if (command->json)
        return print_json(command, &MountsReply_schema, reply, error);
    if (reply->mounts.n == 0)
        return 0;
    Table table = table_start("NAME\tPATH\tDEVICE\tSTATE\tSETTING");
    FOR_EACH(mount, reply->mounts) {
        table_add(&table, "%s", mount->name);
        table_add(&table, "%s", mount->path);
        table_add(&table, "%s", mount->device.name[0] ? mount->device.name : "-");
        table_add(&table, "%s", mount_state_names[mount->state]);
        if (mount->job)
            table_add(&table, "(job %ju is measuring it)", (uintmax_t)mount->job);
        else if (mount->recommendation.run)
            table_add(&table, "%s", SETTING_TEXT(mount->recommendation.aio));
        else
            table_add(&table, "%s", mount->message ? mount->message : "-");
    }
    table_finish(&table, "");
    return 0;
}

static int run(Command *command, Error *error) {
    SCOPED(MountsReply) reply = {0};
    int r = CALL(&command->link, "ListMounts", Nothing, NULL, MountsReply, &reply, error);
    if (r == 0 && reply.mounts.n == 0 && !command->json)
        notice("no directory is registered yet; try tunectl sweep DIR");
    return r < 0 ? r : print_mounts(command, &reply, error);
}

const Verb mounts_verb = {
    .name = "mounts",
    .summary = "List the registered and configured directories",
    .example = "tunectl mounts",
    .run = run,
};
