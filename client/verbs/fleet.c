#include "client/cli/command.h"
#include "client/cli/user_file.h"
#include "client/document/document.h"
#include "client/document/wrap.h"
#include "client/fleet/hardware.h"
#include "client/fleet/peers.h"

static void print_group(const PeerGroup *group) {
    char verdict[PATH_MAX] = "";
    if (group->judged)
        TEXT_SET(verdict, group->slow.n ? "of which these are slow" : "none slow");
    FOR_EACH(host, group->hosts)
        TEXT_APPEND(verdict, "%s%s", verdict[0] ? " and " : "too few to compare: ", *host);
    Document doc = text_document(stdout);
    doc_heading(&doc, "%s: %u drive%s, %s", group->kind, group->drives, PLURAL(group->drives),
                verdict);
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
    doc_table(&doc, &table);
}

static void print_report(const FleetReport *report) {
    FOR_EACH(group, report->groups)
        print_group(group);
    FOR_EACH(drive, report->failing)
        print_labelled(stdout, "Failing", "%s on %s: %s", drive->mount, drive->host,
                       drive->message);
    FOR_EACH(drive, report->degraded)
        print_labelled(stdout, "Degraded", "%s on %s %s", drive->mount, drive->host,
                       drive->message);
    FOR_EACH(drive, report->odd)
        print_labelled(stdout, "Odd", "%s on %s %s", drive->mount, drive->host, drive->message);
    FOR_EACH(busy, report->busy)
        print_labelled(stdout, "Left out",
                       "%s on %s, which was busy with other programs' I/O; measure it again",
                       busy->mount, busy->host);
    if (report->imported)
        print_labelled(stdout, "Left out",
                       "%u imported result%s; such a host is judged once it has run tunectl check",
                       report->imported, PLURAL(report->imported));
}

/* One host's broken file must not hide what the others show. */
static void add_file(const char *file, Peers *peers, Drives *drives, FleetReport *report) {
    SCOPED(Export) export = {0};
    Error error;
    if (user_export_read(file, &export, &error) < 0) {
        notice("%s", error.message);
        strings_add(&report->unreadable, file);
        return;
    }
    peers_add(peers, &export, file, report);
    drives_add(drives, &export, file);
}

static int run(Command *command, Error *error) {
    (void)error;
    CLEANUP(peers_done) Peers peers = {0};
    CLEANUP(drives_done) Drives drives = {0};
    SCOPED(FleetReport) report = {0};
    FOR_EACH(file, command->arguments.operands)
        add_file(*file, &peers, &drives, &report);
    peers_judge(&peers, &report);
    drives_judge(&drives, &report);

    if (!command->json)
        print_report(&report);
    else
        print_json(command, &FleetReport_schema, &report);
    FOR_EACH(group, report.groups)
        if (group->slow.n > 0)
            return EXIT_PROBLEM;
    if (report.failing.n + report.degraded.n > 0)
        return EXIT_PROBLEM;
    return report.unreadable.n ? EXIT_FAILED : EXIT_DONE;
}

const Verb fleet_verb = {
    .name = "fleet",
    .operands = "FILE...",
    .summary = "Name the slow and the odd hosts, from their exports",
    .details =
        "Peers have the same model, capacity, layout and workload. Each host's latest sweep or "
        "check counts. It needs no daemon. It exits 5 if a drive is slow or failing or an array "
        "lacks a member, and otherwise 1 if a file could not be read.",
    .example = "tunectl fleet exports/*.json",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run,
};
