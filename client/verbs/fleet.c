#include "client/cli/command.h"
#include "client/cli/table.h"
#include "client/cli/user_file.h"
#include "client/fleet/peers.h"

static const char *group_verdict(const PeerGroup *group) {
    if (!group->judged)
        return "too few to compare";
    return group->slow.n ? "of which these are slow" : "none slow";
}

static void print_group(const PeerGroup *group) {
    printf("%s: %u drive%s, %s\n", PRINTABLE(group->kind), group->drives, PLURAL(group->drives),
           group_verdict(group));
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

static void print_report(const FleetReport *report) {
    FOR_EACH(group, report->groups)
        print_group(group);
    FOR_EACH(busy, report->busy)
        printf("Left out: %s on %s, which was busy with other programs' I/O; sweep it again.\n",
               PRINTABLE(busy->mount), PRINTABLE(busy->host));
    if (report->imported)
        printf("Left out: %u imported result%s, which tell nothing of their hosts.\n",
               report->imported, PLURAL(report->imported));
}

/* One host's broken file must not hide what the others show. */
static int add_file(const char *file, Peers *peers, FleetReport *report) {
    SCOPED(Export) export = {0};
    Error error;
    if (user_export_read(file, &export, &error) == 0)
        return peers_add(peers, &export, file, report);
    notice("%s", error.message);
    return string_list_add(&report->unreadable, file);
}

static int run(Command *command, Error *error) {
    CLEANUP(peers_done) Peers peers = {0};
    SCOPED(FleetReport) report = {0};
    FOR_EACH(file, command->arguments.operands)
        if (add_file(*file, &peers, &report) < 0)
            return fail_memory(error);
    if (peers_judge(&peers, &report) < 0)
        return fail_memory(error);

    if (!command->json)
        print_report(&report);
    else if (print_json(command, &FleetReport_schema, &report, error) < 0)
        return -ENOMEM;
    FOR_EACH(group, report.groups)
        if (group->slow.n > 0)
            return EXIT_PROBLEM;
    return report.unreadable.n ? EXIT_FAILED : EXIT_DONE;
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
