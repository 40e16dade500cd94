/* Devices, and the ids that an array gets each time that it is made again. */
#include "base/text.h"
#include "daemon/store/sql.h"

typedef struct Search {
    const Device *wanted;
    char found[sizeof((Device *)0)->id];
} Search;

static int match_array(Row row, void *userdata, Error *error) {
    Search *search = userdata;
    Device stored = {0};
    int r = row_document(row, 1, &Device_schema, &stored, error);
    if (r == 0 && !search->found[0] && device_is_same_array(&stored, search->wanted))
        TEXT_SET(search->found, row_text(row, 0));
    return r;
}

int store_recognise_device(Store *store, const Device *device, Error *error) {
    if (!device->members[0])
        return 0;
    int64_t known = 0;
    int r = sql_number(store, "SELECT count(*) FROM devices WHERE id = " FIRST_ID("?1"),
                       VALUES(STRING(device->id)), &known, error);
    if (r < 0 || known)
        return MIN(r, 0);

    Search search = {.wanted = device};
    /* An array that was made again continues the one that was measured last. */
    r = sql_query(store, SELECT_DEVICES "ORDER BY last_run DESC", NULL, match_array, &search,
                  error);
    if (r < 0 || !search.found[0])
        return MIN(r, 0);
    return sql_run(store, "INSERT INTO later_ids VALUES (?, ?)",
                   VALUES(STRING(device->id), STRING(search.found)), error);
}

int store_put_device(Store *store, const Device *device, Error *error) {
    int r = store_recognise_device(store, device, error);
    if (r < 0)
        return r;
    return sql_run(store,
                   "INSERT INTO devices VALUES (" FIRST_ID(
                       "?1") ", ?2) "
                             "ON CONFLICT (id) DO UPDATE SET document = ?2",
                   VALUES(STRING(device->id), DOCUMENT(Device, device)), error);
}
