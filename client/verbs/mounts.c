#include "client/verbs/mounts.h"

#include "client/cli/table.h"

static const Option options[] = {
    {"after", "GENERATION", "wait until the answers are no longer those of this generation"},
    {0},
};

void print_mounts(const Mount *mounts, size_t n) {
    if (n == 0)
        return;
    Table table = table_start("NAME\tPATH\tDEVICE\tSTATE\tSETTING");
    for (const Mount *mount = mounts; mount < mounts + n; mount++) {
        table_add(&table, "%s", mount->name);
        table_add(&table, "%s", mount->path);
        table_add(&table, "%s", mount->device.name[0] ? mount->device.name : "-");
        table_add(&table, "%s", mount->fault ? "failing" : mount_state_names[mount->state]);
        if (mount->job)
            table_add(&table, "(job %ju is measuring it)", (uintmax_t)mount->job);
        else if (mount->fault)
            table_add(&table, "%s", mount->fault);
        else if (mount->recommendation.run)
            table_add(&table, "%s", SETTING_TEXT(mount->recommendation.setting));
        else
            table_add(&table, "%s", mount->message ? mount->message : "-");
    }
    table_finish(&table, "");
}

static int wait_for_change(Link *link, uint64_t generation, MountList *ret, Error *error) {
    int r = link_send(link, "WatchMounts", &Nothing_schema, NULL, true, error);
    while (r >= 0) {
        r = link_receive(link, &MountList_schema, ret, error);
        if (r < 0 || ret->generation != generation)
            break;
        MountList_clear(ret);
    }
    return MIN(r, 0);
}

static int run(Command *command, Error *error) {
    SCOPED(MountList) list = {0};
    uint64_t after = 0;
    int r = option_count(&command->arguments, "after", 0, INT64_MAX, &after, error);
    if (r == 0 && after)
        r = wait_for_change(&command->link, after, &list, error);
    else if (r == 0)
        r = CALL(&command->link, "ListMounts", Nothing, NULL, MountList, &list, error);
    if (r < 0)
        return r;
    if (command->json)
        return print_json(command, &MountList_schema, &list, error);
    if (list.mounts.n == 0)
        notice("no directory is registered yet; try tunectl sweep DIR");
    print_mounts(list.mounts.items, list.mounts.n);
    return EXIT_DONE;
}

const Verb mounts_verb = {
    .name = "mounts",
    .summary = "List the registered and configured directories",
    .example = "tunectl mounts",
    .options = {options},
    .run = run,
};
