/* A result for PostgreSQL in words, as SQL, and as lines of postgresql.conf. */
#pragma once

#include "client/cli/command.h"
#include "client/formats/formats.h"
#include "consumers/postgres/knobs.h"

extern const Format postgresql_format, sql_format;

void postgres_describe(Document *doc, const Result *result);
void postgres_advise(Document *doc, const Result *result);

/* The ALTER SYSTEM statement that gives the setting this value, of a cluster that would have
 * `inherited` without any. */
const char *alter_statement(PgName name, int64_t value, const PgSettings *inherited,
                            char buffer[PATH_MAX]);
#define ALTER_STATEMENT(name, value, inherited) \
    alter_statement((name), (value), (inherited), (char[PATH_MAX]){0})

/* Makes the result's alternative its answer, if the options prefer that. */
int postgres_adapt(const char *path, const Inputs *inputs, Result *result, Error *error);
