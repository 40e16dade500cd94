/* Lines for postgresql.conf, or for a file that it includes. */
#include "base/text.h"
#include "client/formats/formats.h"
#include "consumers/postgres/client/describe.h"
#include "render/names.h"

void postgresql_print_lines(FILE *out, Setting setting, const char *indent) {
    PostgresLines lines = postgres_lines(setting);
    FOR_EACH(line, lines)
        fprintf(out, "%s%s = %s%s\n", indent, line->name, line->value,
                line->needs_restart ? "  # needs a restart" : "");
    if (lines.n == 0)
        fprintf(out, "%s# No change is proven faster than the defaults.\n", indent);
}

/* A line break in a comment would start a setting, so all that others wrote is escaped. */
static int print(FILE *out, const Mount *mount) {
    const Result *found = &mount->result;
    fprintf(out, "# Measured by aiotune on %s\n", PRINTABLE(KIND_TEXT(&found->device)));
    fprintf(out, "# %-10s%u at once\n", "Clients", found->workload.ranks);
    Lines lines;
    postgres_describe(found, &lines);
    FOR_EACH(line, lines)
        fprintf(out, "# %-10s%s\n", line->label, PRINTABLE(line->text));
    postgresql_print_lines(out, found->setting, "");
    return 0;
}

const Format postgresql_format = {
    .name = "postgresql",
    .consumer = POSTGRES_CONSUMER,
    .pattern = "^# Measured by aiotune on " ANY_LINE
               "(# (Clients|Server|Scans|Commits|Readahead|No change|         ) " ANY_LINE ")+"
               "((io_(method|workers|combine_limit|max_[a-z_]+)|(effective|maintenance)_io_"
               "concurrency|wal_sync_method) = " ANY_LINE ")*$",
    .print = print,
};
