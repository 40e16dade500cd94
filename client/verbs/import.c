#include "client/calls/exports.h"
#include "client/calls/label.h"
#include "client/cli/mount_name.h"
#include "client/cli/user_file.h"
#include "client/document/document.h"
#include "model/names.h"

static const Option options[] = {
    {"to", "DIR", "import to this directory or mount alone, and register it"},
    {0},
};

static void print_table(const ImportReply *reply) {
    Table table = table_start("PATH\tWORKLOAD\tOUTCOME\tNOTE");
    FOR_EACH(arrival, reply->results) {
        table_add(&table, "%s", arrival->path ? arrival->path : "-");
        table_add(&table, "%s", WORKLOAD_TEXT(&arrival->workload));
        table_add(&table, "%s", import_outcome_names[arrival->outcome]);
        table_add(&table, "%s", arrival->message);
    }
    table_print(&table);
}

static int run(Command *command, Error *error) {
    const char *file = command->arguments.operands.items[0];
    const char *to = option_text(&command->arguments, "to");
    char path[PATH_MAX];
    SCOPED(Export) export = {0};
    SCOPED(ImportReply) reply = {0};
    ImportRequest request = {.path = to ? path : NULL};
    int r = label_read(&command->arguments, request.label, error);
    if (r == 0)
        r = user_export_read(file, &export, error);
    request.export = export;
    if (r == 0 && to)
        r = resolve_directory_or_mount(&command->link, to, "import to", path, NULL, error);
    if (r == 0)
        r = export_import(command, &request, &reply, error);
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
    if (command->json)
        print_json(command, &ImportReply_schema, &reply);
    else
        print_table(&reply);
    return EXIT_DONE;
}

const Verb import_verb = {
    .name = "import",
    .operands = "FILE",
    .summary = "Take another host's results for the same kind of drive",
    .details =
        "Each result goes to the registered mounts with its model, capacity and layout, unless "
        "they\n"
        "have a fresh measurement. It exits 1 if every result is refused. FILE may be - for stdin.",
    .example = "tunectl import node01.json --to /mnt/nvme",
    .least_operands = 1,
    .most_operands = 1,
    .options = {options, label_options},
    .run = run,
};
