/* export and import. */
#include "client/calls/exports.h"
#include "client/cli/mount_name.h"
#include "client/cli/paths.h"
#include "client/cli/user_file.h"

/* One call of an import keeps other clients waiting for a few tens of milliseconds. */
#define BATCH_BYTES (256 * KIB)

static int run_export(Command *command, Error *error) {
    const char *typed = command_operand(command, 0);
    char path[PATH_MAX];
    DeviceQuery query = {.path = typed ? path : NULL};
    SCOPED(Export) export = {0};
    int r = typed ? resolve_target(typed, path, &query.device_number, error) : 0;
    if (r == 0)
        r = export_fetch(command, query, &export, error);
    if (r < 0)
        return r;
    AUTO_JSON json_object *object = must(schema_encode(&Export_schema, &export));
    if (strlen(must(json_pretty(object))) >= MAX_EXPORT_BYTES)
        return fail(error, EFBIG,
                    "the export would be larger than the limit of %s; export one mount at a time",
                    SIZE_TEXT(MAX_EXPORT_BYTES));
    print_object(command, TAKE(object));
    return EXIT_DONE;
}

const Verb export_verb = {
    .name = "export",
    .operands = "[PATH|NAME|DEVICE]",
    .summary = "Print results and the latest check, for other hosts to use",
    .details = "With no argument, it covers every mount. The file serves import, fleet, check "
               "--against and a mount's seed.",
    .example = "tunectl export /mnt/nvme >\"$(hostname).json\"",
    .most_operands = 1,
    .run = run_export,
};

static const Option options[] = {
    {"to", "DIR", "import to this directory or mount alone, and register it"},
    {0},
};

/* At least one result, from `first` on. */
static ExportedList take_batch(const ExportedList *all, size_t first) {
    ExportedList batch = {.items = all->items + first};
    for (size_t bytes = 0; bytes < BATCH_BYTES && first + batch.n < all->n; batch.n++) {
        AUTO_FREE char *text = must(schema_to_text(&Exported_schema, &batch.items[batch.n]));
        bytes += strlen(text);
    }
    return batch;
}

/* Sends the results in as many calls as they need. `reply` gains what became of each. */
static int send_results(Command *command, const Export *export, char *path, ImportReply *reply,
                        Error *error) {
    ImportRequest part = {.export = *export};
    part.path = path;
    part.export.checks.n = 0;
    part.export.sections.n = 0;
    TEXT_SET(part.label, command->label);
    for (size_t sent = 0; sent < export->results.n; sent += part.export.results.n) {
        part.export.results = take_batch(&export->results, sent);
        SCOPED(ImportReply) outcomes = {0};
        int r = CALL(&command->link, Import, &part, &outcomes, error);
        if (r < 0 && sent > 0)
            return fail(
                error, r,
                "%s; the first %zu results went through, and the same import again adds the rest",
                error->message, sent);
        if (r < 0)
            return r;
        must_succeed(LIST_MOVE(reply->results, outcomes.results));
    }
    return 0;
}

static int run_import(Command *command, Error *error) {
    const char *file = command_operand(command, 0);
    const char *to = option_text(&command->arguments, "to");
    char path[PATH_MAX];
    SCOPED(Export) export = {0};
    SCOPED(ImportReply) reply = {0};
    int r = user_export_read(file, &export, error);
    if (r == 0 && to)
        r = resolve_directory_or_mount(&command->link, to, "import to", path, NULL, error);
    if (r == 0)
        r = send_results(command, &export, to ? path : NULL, &reply, error);
    if (r == -EPERM)
        return fail(error, r, "permission denied: only root and the daemon's own user may import");
    if (r < 0)
        return r;

    bool any = false;
    FOR_EACH(arrival, reply.results)
        any |= arrival->outcome != IMPORT_REFUSED;
    if (!any)
        return fail(error, ENOTSUP, "cannot import %s: %s", file,
                    reply.results.n ? reply.results.items[0].message : "it holds no result");
    print_json(command, &ImportReply_schema, &reply);
    Table table = table_start("PATH\tWORKLOAD\tOUTCOME\tNOTE");
    FOR_EACH(arrival, reply.results)
        TABLE_ADD(&table, arrival->path ?: "-", WORKLOAD_TEXT(&arrival->workload),
                  import_outcome_names[arrival->outcome], arrival->message);
    doc_table(&command->doc, &table);
    return EXIT_DONE;
}

const Verb import_verb = {
    .name = "import",
    .operands = "FILE",
    .summary = "Take another host's results for the same kind of drive",
    .details = "Each result goes to the registered mounts with its model, capacity and layout, "
               "unless they have a fresh measurement. It exits 1 if every result is refused. FILE "
               "may be - for stdin.",
    .example = "tunectl import node01.json --to /mnt/nvme",
    .least_operands = 1,
    .most_operands = 1,
    .options = {options, label_options},
    .run = run_import,
};
