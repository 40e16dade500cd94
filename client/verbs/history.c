#include "base/files.h"
#include "client/cli/command.h"
#include "client/cli/paths.h"
#include "client/document/document.h"
#include "client/print/results.h"
#include "model/names.h"

static const Option options[] = {
    {"kind", "NAME",
     "list only runs of this kind: sweep, import, check, compare, or a kind of bench"},
    {"limit", "N", "list at most this many runs (50)"},
    {"before", "RUN", "list the runs that are older than this one"},
    {0},
};

#define BENCH(name, ...) #name,
static const char *const kinds[] = {"",  KIND_SWEEP, KIND_IMPORT, KIND_CHECK, KIND_COMPARE,
#include "model/benches.def"
                                    NULL};
#undef BENCH

#define CSV_HEADINGS                                                                          \
    "run\tmeasured_at\tkind\tsource\tdevice\tdevice_id\tmodel\tworkload\t%s"                  \
    "\tread_bytes_per_second\tread_low\tread_high\twrite_bytes_per_second\twrite_low\twrite_" \
    "high\tgain\twarnings\tadvice\tsetting\tlabel\tpinned"

static void add_csv_row(Table *table, const Run *run) {
    const Result *found = &run->result;
    const Device *device = &RUN_FIELD(run, device);
    bool has_setting = run_workload(run)->mode;
    TABLE_ADD(table, PATH("%ju", (uintmax_t)RUN_FIELD(run, run)),
              UTC_TEXT(RUN_FIELD(run, measured_at)), run_kind(run),
              source_names[found->source ?: SOURCE_MEASURED], device->name, device->id,
              device->model, has_setting ? WORKLOAD_TEXT(run_workload(run)) : "");
    Setting setting = run_setting(run);
    table_add_setting(table, &aio_knobs, setting);
    FOR_EACH_DIRECTION(d) {
        table_add_number(table, run_rate(run, d).bytes_per_second);
        table_add_number(table, run_rate(run, d).low);
        table_add_number(table, run_rate(run, d).high);
    }
    table_add(table, "%s",
              found->gain_over_default.ratio > 0 ? PATH("%.3f", found->gain_over_default.ratio)
                                                 : "");
    char codes[PATH_MAX] = "";
    FOR_EACH(warning, RUN_FIELD(run, warnings))
        TEXT_APPEND(codes, "%s%s", codes[0] ? " " : "", warning->code);
    table_add(table, "%s", codes);
    table_add(table, "%s", run->study.advice);
    table_add(table, "%s", setting.knobs ? SETTING_TEXT(setting) : "");
    table_add(table, "%s", RUN_FIELD(run, label));
    table_add(table, "%s", bool_text(found->pinned));
}

static int run(Command *command, Error *error) {
    const Arguments *arguments = &command->arguments;
    char path[PATH_MAX];
    HistoryQuery query = {.path = arguments->operands.n ? path : NULL};
    SCOPED(RunsReply) reply = {0};
    Document doc;
    int r = page_options_read(arguments, &query.before, &query.limit, error);
    if (r == 0)
        r = style_options_read(command, &doc, error);
    unsigned kind = 0;
    if (r == 0)
        r = option_choice(arguments, "kind", kinds, &kind, error);
    TEXT_SET(query.kind, kinds[kind]);
    if (r == 0 && query.path)
        r = resolve_target(arguments->operands.items[0], path, &query.device_number, error);
    if (r == 0)
        r = CALL(&command->link, ListRuns, &query, &reply, error);
    if (r < 0)
        return r;
    if (command->json) {
        print_json(command, &RunsReply_schema, &reply);
        return EXIT_DONE;
    }

    if (doc.renderer == &csv_renderer) {
        Table table = table_start(PATH(CSV_HEADINGS, KNOB_HEADINGS(&aio_knobs)));
        FOR_EACH(run, reply.runs)
            add_csv_row(&table, run);
        doc_table(&doc, &table);
    } else {
        runs_list(&doc, &reply.runs);
    }
    if (reply.next)
        notice("there are more: add --before %ju", (uintmax_t)reply.next);
    return EXIT_DONE;
}

const Verb history_verb = {
    .name = "history",
    .operands = "[PATH|NAME|DEVICE]",
    .summary = "List the runs of one drive or of all, newest first",
    .example = "tunectl history /mnt/nvme",
    .most_operands = 1,
    .options = {options, style_options},
    .run = run,
};
