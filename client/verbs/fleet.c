#include "client/cli/command.h"
#include "client/cli/table.h"
#include "client/cli/user_file.h"
#include "client/fleet/peers.h"

static void print_group(const PeerGroup *group) {
    printf("%s: %u drive%s, %s\n", PRINTABLE(group->kind), group->drives, PLURAL(group->drives),
           !group->judged  ? "too few to compare"
           : group->slow.n ? "of which these are slow"
                           : "none slow");
    if (group->slow.n == 0)
        return;
    Table table = table_start("HOST\tMOUNT\tDIRECTION\tRATE\tOF THE MEDIAN\tFILE");
    FOR_EACH(drive, group->slow) {
        table_add(&table, "%s", drive->host);
        table_add(&table, "%s", drive->mount);
        table_add(&table, "%s", direction_names[drive->direction]);
        table_add(&table, "%s", RATE_TEXT(drive->rate.bytes_per_second));
        table_add(&table, "%.0f%% of %s",
                  100 * (double)drive->rate.bytes_per_second /
                      (double)drive->median_bytes_per_second,
                  RATE_TEXT(drive->median_bytes_per_second));
        table_add(&table, "%s", drive->file);
    }
    table_finish(&table, "  ");
}

static int run(Command *command, Error *error) {
    CLEANUP(peers_done) Peers peers = {0};
    SCOPED(FleetReport) report = {0};
    /* One host's broken file must not hide what the others show. */
    FOR_EACH(file, command->arguments.operands) {
        SCOPED(Export) export = {0};
        bool readable = user_export_read(*file, &export, error) == 0;
        if (!readable)
            notice("%s", error->message);
        if ((readable ? peers_add(&peers, &export, *file, &report)
                      : string_list_add(&report.unreadable, *file)) < 0)
            return fail_memory(error);
    }
    if (peers_judge(&peers, &report) < 0)
        return fail_memory(error);

    size_t slow = 0;
    FOR_EACH(group, report.groups) {
        slow += group->slow.n;
        if (!command->json)
            print_group(group);
    }
    if (report.imported && !command->json)
        printf("Left out: %u imported result%s, which tell nothing of their hosts.\n",
               report.imported, PLURAL(report.imported));
    int r = command->json ? print_json(command, &FleetReport_schema, &report, error) : 0;
    return r < 0 ? r : slow ? EXIT_PROBLEM : report.unreadable.n ? EXIT_FAILED : EXIT_DONE;
}

const Verb fleet_verb = {
    .name = "fleet",
    .operands = "FILE...",
    .summary = "Name the hosts that are slower than their peers, from their exports",
    .details = "Peers have the same model, capacity, layout and workload. It needs no daemon. It "
               "exits 5 if a\n"
               "host is slow, and otherwise 1 if a file could not be read.",
    .example = "tunectl fleet exports/*.json",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run,
};
