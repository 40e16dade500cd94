/* Registered directories, their generation, the jobs of their sections, and holds. */
#include "daemon/store/sql.h"

void store_put_registration(Store *store, const Registration *registration) {
    Value owner =
        registration->has_owner ? DOCUMENT(Credentials, &registration->owner) : STRING(NULL);
    sql_run(store, "DELETE FROM registrations WHERE path = ?", VALUES(STRING(registration->path)));
    if (registration->mount_point[0])
        sql_run(store, "INSERT INTO registrations VALUES (?, ?, ?)",
                VALUES(STRING(registration->path), STRING(registration->mount_point), owner));
}

bool store_next_registration(Store *store, Registration *registration) {
    Registration next = {0};
    Row row = sql_query(
        store,
        "SELECT path, mount_point, owner FROM registrations WHERE path > ? ORDER BY path LIMIT 1",
        VALUES(STRING(registration->path)));
    while (sql_next(row)) {
        TEXT_SET(next.path, row_text(row, 0));
        TEXT_SET(next.mount_point, row_text(row, 1));
        next.has_owner = row_text(row, 2)[0];
        if (next.has_owner)
            row_document(row, 2, &Credentials_schema, &next.owner);
    }
    *registration = next;
    return next.path[0];
}

#define IN_FORCE "(boot_id = ?1 AND (until_usec = 0 OR until_usec > ?2))"

void store_put_hold(Store *store, const char *boot_id, const StoredHold *hold) {
    sql_run(store, "DELETE FROM holds WHERE NOT " IN_FORCE,
            VALUES(STRING(boot_id), NUMBER(clock_usec(CLOCK_BOOTTIME))));
    sql_run(store, "INSERT OR REPLACE INTO holds VALUES (?, ?, ?, ?, ?)",
            VALUES(STRING(hold->name), STRING(boot_id), NUMBER(hold->since_at),
                   NUMBER(hold->since_usec), NUMBER(hold->until_usec)));
}

void store_delete_hold(Store *store, const char *name) {
    sql_run(store, "DELETE FROM holds WHERE ? IN (name, '')", VALUES(STRING(name)));
}

void store_list_holds(Store *store, const char *boot_id, StoredHoldList *ret) {
    Row row = sql_query(store,
                        "SELECT name, since_at, since_usec, until_usec FROM holds WHERE " IN_FORCE
                        " ORDER BY name",
                        VALUES(STRING(boot_id), NUMBER(clock_usec(CLOCK_BOOTTIME))));
    while (sql_next(row)) {
        StoredHold hold = {.since_at = row_number(row, 1),
                           .since_usec = row_number(row, 2),
                           .until_usec = row_number(row, 3)};
        TEXT_SET(hold.name, row_text(row, 0));
        store_check_memory(store, LIST_PUSH(*ret, hold));
    }
}

Generation store_get_generation(Store *store) {
    return (Generation){.number = sql_number(store, "SELECT number FROM generation", NULL),
                        .digest = sql_number(store, "SELECT digest FROM generation", NULL)};
}

void store_put_generation(Store *store, Generation generation) {
    sql_run(store, "UPDATE generation SET number = ?, digest = ?",
            VALUES(NUMBER(generation.number), NUMBER(generation.digest)));
}

void store_put_section_job(Store *store, const SectionJob *job) {
    sql_run(store, "INSERT OR REPLACE INTO section_jobs VALUES (?, ?)",
            VALUES(NUMBER(job->options_hash), DOCUMENT(WorkloadJob, &job->job)));
}

void store_list_section_jobs(Store *store, SectionJobList *ret) {
    Row row = sql_query(store, "SELECT options, document FROM section_jobs", NULL);
    while (sql_next(row)) {
        SectionJob job = {.options_hash = row_number(row, 0)};
        row_document(row, 1, &WorkloadJob_schema, &job.job);
        store_check_memory(store, LIST_PUSH(*ret, job));
    }
}
