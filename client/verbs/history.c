#include "client/cli/paths.h"
#include "client/print/print.h"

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
    TABLE_ADD(table, NUMBER_TEXT(RUN_FIELD(run, run)), UTC_TEXT(RUN_FIELD(run, measured_at)),
              run_kind(run), source_names[found->source ?: SOURCE_MEASURED], device->name,
              device->id, device->model, has_setting ? WORKLOAD_TEXT(run_workload(run)) : "");
    Setting setting = run_setting(run);
    table_add_setting(table, &aio_knobs, setting);
    FOR_EACH_DIRECTION(d) {
        Rate rate = run_rate(run, d);
        TABLE_ADD(table, NONZERO_TEXT(rate.bytes_per_second), NONZERO_TEXT(rate.low),
                  NONZERO_TEXT(rate.high));
    }
    double gain = found->gain_over_default.ratio;
    char codes[PATH_MAX] = "";
    FOR_EACH(warning, RUN_FIELD(run, warnings))
        TEXT_APPEND(codes, "%s%s", codes[0] ? " " : "", warning->code);
    TABLE_ADD(table, gain > 0 ? PATH("%.3f", gain) : "", codes, run->study.advice,
              setting.knobs ? SETTING_TEXT(setting) : "", RUN_FIELD(run, label),
              bool_text(found->pinned));
}

static int run(Command *command, Error *error) {
    const char *typed = command_operand(command, 0);
    char path[PATH_MAX];
    HistoryQuery query = {.path = typed ? path : NULL};
    SCOPED(RunsReply) reply = {0};
    unsigned kind = 0;
    int r = page_options_read(&command->arguments, &query.before, &query.limit, error);
    if (r == 0)
        r = option_choice(&command->arguments, "kind", kinds, &kind, error);
    TEXT_SET(query.kind, kinds[kind]);
    if (r == 0 && typed)
        r = resolve_target(typed, path, &query.device_number, error);
    if (r == 0)
        r = CALL(&command->link, ListRuns, &query, &reply, error);
    if (r < 0)
        return r;

    print_json(command, &RunsReply_schema, &reply);
    if (command->doc.renderer == &csv_renderer) {
        Table table = table_start(PATH(CSV_HEADINGS, KNOB_HEADINGS(&aio_knobs)));
        FOR_EACH(run, reply.runs)
            add_csv_row(&table, run);
        doc_table(&command->doc, &table);
    } else {
        runs_list(&command->doc, &reply.runs);
    }
    if (reply.next && !command->json)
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
