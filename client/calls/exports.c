#include "client/calls/exports.h"

#include "client/cli/user_file.h"

/* A page keeps other clients waiting for a few tens of milliseconds. */
enum { PAGE_RESULTS = 200 };

int export_fetch(Command *command, DeviceQuery query, Export *ret, Error *error) {
    SCOPED(Export) whole = {0};
    query.limit = PAGE_RESULTS;
    do {
        SCOPED(ExportReply) page = {0};
        int r = CALL(&command->link, Export, &query, &page, error);
        if (r < 0)
            return r;
        if (!query.after)
            whole = TAKE_STRUCT(page.export);
        must_succeed(LIST_MOVE(whole.results, page.export.results));
        if (whole.results.n > MAX_EXPORT_RESULTS)
            return fail(error, EFBIG,
                        "there are more results than the %d that an export holds; export one mount "
                        "at a time, or see tunectl forget",
                        MAX_EXPORT_RESULTS);
        query.after = page.next;
    } while (query.after);
    *ret = TAKE_STRUCT(whole);
    return 0;
}

static bool has_kind(const ExportedList *list, const Device *device) {
    FOR_EACH(exported, *list)
        if (!device_kind_differs(&exported->result.device, device))
            return true;
    return false;
}

static void keep_once(const Export *whole, const Result *chosen, ExportedList *kept) {
    FOR_EACH(known, *kept)
        if (schema_equal(&Result_schema, &known->result, chosen))
            return;
    FOR_EACH(exported, whole->results)
        if (&exported->result == chosen)
            must_succeed(schema_copy(&Exported_schema, exported, LIST_ADD(*kept)));
}

int export_read_narrowed(const char *file, const Choice *choices, size_t n_choices, Export *ret,
                         Error *error) {
    SCOPED(Export) whole = {0};
    int r = user_export_read(file, &whole, error);
    if (r < 0)
        return r;
    *ret = (Export){.version = whole.version, .format = EXPORT_FORMAT};
    TEXT_SET(ret->host, whole.host);
    FOR_EACH(first, whole.results) {
        if (has_kind(&ret->results, &first->result.device))
            continue;
        for (size_t i = 0; i < n_choices; i++) {
            Choice choice = choices[i];
            peer_result_choose(&whole, &first->result.device, PEER_FOR_SEED, &choice, &(Error){0});
            /* One result stays of each kind, so that a refusal can name what the export has. */
            keep_once(&whole, choice.best ?: &first->result, &ret->results);
        }
    }
    return 0;
}
