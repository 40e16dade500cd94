#include "base/files.h"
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

#define CSV_HEADINGS                                                                          \
    "run\tmeasured_at\tsource\tdevice\tdevice_id\tmodel\tworkload\t" SETTING_HEADINGS         \
    "\tread_bytes_per_second\tread_low\tread_high\twrite_bytes_per_second\twrite_low\twrite_" \
    "high\tgain\twarnings"

static void add_csv_row(Table *table, const Recommendation *found) {
    table_add(table, "%ju", (uintmax_t)found->run);
    table_add(table, "%s", UTC_TEXT(found->measured_at));
    const char *texts[] = {source_names[found->source], found->device.name, found->device.id,
                           found->device.model, WORKLOAD_TEXT(&found->workload)};
    for (size_t i = 0; i < LENGTH(texts); i++)
        table_add(table, "%s", texts[i]);
    table_add_setting(table, found->aio);
    /* With a precision of 0, a zero prints as nothing. */
    uint64_t rates[] = {found->read.bytes_per_second,  found->read.low,  found->read.high,
                        found->write.bytes_per_second, found->write.low, found->write.high};
    for (size_t i = 0; i < LENGTH(rates); i++)
        table_add(table, "%.0ju", (uintmax_t)rates[i]);
    table_add(table, "%s",
              found->gain_over_default.ratio > 0 ? PATH("%.3f", found->gain_over_default.ratio)
                                                 : "");
    char codes[PATH_MAX] = "";
    FOR_EACH(warning, found->warnings)
        TEXT_APPEND(codes, "%s%s", codes[0] ? " " : "", warning->code);
    table_add(table, "%s", codes);
}

static int run(Command *command, Error *error) {
    const Arguments *arguments = &command->arguments;
    char path[PATH_MAX];
    HistoryQuery query = {.path = arguments->operands.n ? path : NULL};
    SCOPED(RunsReply) reply = {0};
    TableStyle style = STYLE_TEXT;
    int r = page_options_read(arguments, &query.before, &query.limit, error);
    if (r == 0)
        r = style_options_read(command, &style, error);
    if (r == 0 && query.path)
        r = resolve_target(arguments->operands.items[0], path, &query.device_number, error);
    if (r == 0)
        r = CALL(&command->link, "ListRuns", HistoryQuery, &query, RunsReply, &reply, error);
    if (r < 0 || command->json)
        return r < 0 ? r : print_json(command, &RunsReply_schema, &reply, error);

    Table table =
        table_start(style == STYLE_CSV ? CSV_HEADINGS
                                       : "RUN\tMEASURED\tDEVICE\tREAD\tWRITE\tSETTING\tWORKLOAD");
    FOR_EACH(run, reply.runs)
        (style == STYLE_CSV ? add_csv_row : add_row)(&table, &run->recommendation);
    table_finish_as(&table, style);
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
    .options = {page_options, style_options},
    .run = run,
};
