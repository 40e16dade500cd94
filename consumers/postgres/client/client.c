/* What the postgres consumer adds to tunectl. */
#include "base/files.h"
#include "client/cli/consumers.h"
#include "consumers/postgres/client/advice.h"
#include "consumers/postgres/client/check.h"

/* A cluster's result is kept under its canonical path, however that was typed. */
static int translate(Arguments *arguments, Error *error) {
    (void)error;
    static char canonical[PATH_MAX];
    const char *typed = option_text(arguments, "pg-data");
    if (!typed || streq(typed, NO_DATA_DIRECTORY) || !realpath(typed, canonical))
        return 0;
    FOR_EACH(given, arguments->given)
        if (given->value == typed)
            given->value = canonical;
    return 0;
}

static const char *how_to_edit(const char *path, const char *text, char buffer[PATH_MAX]) {
    if (!text_matches(text, "shared_buffers|max_connections|listen_addresses") &&
        !starts_with(path_last_name(path), "postgresql."))
        return NULL;
    return path_format(buffer,
                       "to edit a PostgreSQL configuration, write the advice to a file "
                       "aiotune.conf beside it, and run: echo \"include 'aiotune.conf'\" >>%s",
                       QUOTED(path));
}

const ClientOps postgres_client = {
    .verbs = {&postgres_verb},
    .formats = {&postgresql_format, &sql_format},
    .extensions = {{.verb = "sweep",
                    .details = "With --for postgres it tunes PostgreSQL's reads for up to 85 s, in "
                               "a throwaway cluster with the settings of yours."}},
    .translate = translate,
    .adapt = postgres_adapt,
    .describe = postgres_describe,
    /* Its scans differ so much that their mean rate would tell a reader nothing. */
    .describes_reads = true,
    .describes_gain = true,
    .advise = postgres_advise,
    .how_to_edit = how_to_edit,
};
