/* Registered directories, their generation, and holds. */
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

int store_set_hold(Store *store, const char *boot_id, const char *name, bool held, Error *error) {
    int r = sql_begin(store, error);
    if (r >= 0)
        r = sql_run(store, "DELETE FROM holds WHERE name = ? OR boot_id != ?",
                    VALUES(STRING(name), STRING(boot_id)), error);
    if (r >= 0 && held)
        r = sql_run(store, "INSERT INTO holds VALUES (?, ?)", VALUES(STRING(name), STRING(boot_id)),
                    error);
    return sql_end(store, r, error);
}

static int collect_name(Row row, void *list, Error *error) {
    return string_list_add(list, row_text(row, 0)) < 0 ? fail_memory(error) : 0;
}

int store_list_holds(Store *store, const char *boot_id, StringList *ret, Error *error) {
    int r = sql_query(store, "SELECT name FROM holds WHERE boot_id = ? ORDER BY name",
                      VALUES(STRING(boot_id)), collect_name, ret, error);
    if (r < 0)
        string_list_clear(ret);
    return MIN(r, 0);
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
