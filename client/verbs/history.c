#include "client/paths.h"
#include "client/table.h"
#include "client/tunectl.h"

static void add_row(Table *table, const Recommendation *found) {
    table_add(table, "%ju", (uintmax_t)found->run);
    table_add(table, "%s", TIME_TEXT(found->measured_at));
    table_add(table, "%s", found->device.name);
    table_add(table, "%s",
              found->read.bytes_per_second ? RATE_TEXT(found->read.bytes_per_second) : "-");
    table_add(table, "%s",
              found->write.bytes_per_second ? RATE_TEXT(found->write.bytes_per_second) : "-");
    table_add(table, "%s", SETTING_TEXT(found->aio));
    table_add(table, "%s", WORKLOAD_TEXT(&found->workload));
}

static int run(Command *command, Error *error) {
    const Arguments *arguments = &command->arguments;
    char path[PATH_MAX];
    HistoryQuery query = {.path = arguments->operands.n ? path : NULL};
    SCOPED(RunsReply) reply = {0};
    int r = page_options_read(arguments, &query.before, &query.limit, error);
    if (r == 0 && query.path)
        r = resolve_target(arguments->operands.items[0], path, &query.device_number, error);
    if (r == 0)
        r = CALL(&command->link, "ListRuns", HistoryQuery, &query, RunsReply, &reply, error);
    if (r < 0 || command->json)
        return r < 0 ? r : print_json(command, &RunsReply_schema, &reply, error);

    Table table = table_start("RUN\tMEASURED\tDEVICE\tREAD\tWRITE\tSETTING\tWORKLOAD");
    FOR_EACH(run, reply.runs)
        add_row(&table, &run->recommendation);
    table_finish(&table, "");
    if (reply.next)
        notice("there are more: add --before %ju", (uintmax_t)reply.next);
    return EXIT_DONE;
}

const Verb history_verb = {
    .name = "history",
    .operands = "[PATH|DEVICE]",
    .summary = "List the runs of one drive or of all, newest first",
    .example = "tunectl history /mnt/nvme",
    .most_operands = 1,
    .options = {page_options},
    .run = run,
};
