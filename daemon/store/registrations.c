/* Registered directories, their generation, the jobs of their sections, and holds. */
#include "base/text.h"
#include "daemon/store/sql.h"

int store_put_registration(Store *store, const Registration *registration, Error *error) {
    return sql_run(store, "INSERT OR REPLACE INTO registrations VALUES (?, ?, ?)",
                   VALUES(STRING(registration->path), STRING(registration->mount_point),
                          STRING(registration->owner)),
                   error);
}

int store_delete_registration(Store *store, const char *path, Error *error) {
    return sql_run(store, "DELETE FROM registrations WHERE path = ?", VALUES(STRING(path)), error);
}

typedef struct Visit {
    int (*visit)(void *, const Registration *, Error *);
    void *userdata;
} Visit;

static int visit_registration(Row row, void *userdata, Error *error) {
    const Visit *visit = userdata;
    const char *owner = row_text(row, 2);
    Registration registration = {.path = row_text(row, 0),
                                 .mount_point = row_text(row, 1),
                                 .owner = owner[0] ? owner : NULL};
    return visit->visit(visit->userdata, &registration, error);
}

int store_each_registration(Store *store, int (*visit)(void *, const Registration *, Error *),
                            void *userdata, Error *error) {
    int r =
        sql_query(store, "SELECT path, mount_point, owner FROM registrations ORDER BY path", NULL,
                  visit_registration, &(Visit){.visit = visit, .userdata = userdata}, error);
    return MIN(r, 0);
}

#define IN_FORCE "(boot_id = ?1 AND (until_usec = 0 OR until_usec > ?2))"

int store_put_hold(Store *store, const char *boot_id, const StoredHold *hold, Error *error) {
    int r = sql_begin(store, error);
    if (r >= 0)
        r = sql_run(store, "DELETE FROM holds WHERE NOT " IN_FORCE,
                    VALUES(STRING(boot_id), NUMBER(clock_usec(CLOCK_BOOTTIME))), error);
    if (r >= 0)
        r = sql_run(store, "INSERT OR REPLACE INTO holds VALUES (?, ?, ?, ?, ?)",
                    VALUES(STRING(hold->name), STRING(boot_id), NUMBER(hold->since_at),
                           NUMBER(hold->since_usec), NUMBER(hold->until_usec)),
                    error);
    return sql_end(store, r, error);
}

int store_delete_hold(Store *store, const char *name, Error *error) {
    return sql_run(store, "DELETE FROM holds WHERE name = ifnull(?, name)", VALUES(STRING(name)),
                   error);
}

static int collect_hold(Row row, void *list, Error *error) {
    StoredHold *hold = LIST_APPEND(*(StoredHoldList *)list);
    if (!hold)
        return fail_memory(error);
    *hold = (StoredHold){.since_at = row_number(row, 1),
                         .since_usec = row_number(row, 2),
                         .until_usec = row_number(row, 3)};
    TEXT_SET(hold->name, row_text(row, 0));
    return 0;
}

int store_list_holds(Store *store, const char *boot_id, StoredHoldList *ret, Error *error) {
    StoredHoldList holds = {0};
    int r = sql_query(
        store,
        "SELECT name, since_at, since_usec, until_usec FROM holds WHERE " IN_FORCE " ORDER BY name",
        VALUES(STRING(boot_id), NUMBER(clock_usec(CLOCK_BOOTTIME))), collect_hold, &holds, error);
    if (r < 0) {
        free(holds.items);
        return r;
    }
    *ret = holds;
    return 0;
}

static int read_generation(Row row, void *ret, Error *error) {
    (void)error;
    *(Generation *)ret = (Generation){.number = row_number(row, 0), .digest = row_number(row, 1)};
    return 0;
}

int store_get_generation(Store *store, Generation *ret, Error *error) {
    int r = sql_query(store, "SELECT number, digest FROM generation", NULL, read_generation, ret,
                      error);
    return MIN(r, 0);
}

int store_put_generation(Store *store, Generation generation, Error *error) {
    return sql_run(store, "UPDATE generation SET number = ?, digest = ?",
                   VALUES(NUMBER(generation.number), NUMBER(generation.digest)), error);
}

int store_put_section_job(Store *store, const SectionJob *job, Error *error) {
    return sql_run(store, "INSERT OR REPLACE INTO section_jobs VALUES (?, ?)",
                   VALUES(NUMBER(job->options_hash), DOCUMENT(WorkloadJob, &job->job)), error);
}

static int collect_section_job(Row row, void *list, Error *error) {
    SectionJob *job = LIST_APPEND(*(SectionJobList *)list);
    if (!job)
        return fail_memory(error);
    job->options_hash = row_number(row, 0);
    return row_document(row, 1, &WorkloadJob_schema, &job->job, error);
}

int store_list_section_jobs(Store *store, SectionJobList *list, Error *error) {
    int r = sql_query(store, "SELECT options, document FROM section_jobs", NULL,
                      collect_section_job, list, error);
    return MIN(r, 0);
}
