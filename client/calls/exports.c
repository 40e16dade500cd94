#include "client/calls/exports.h"

#include "model/choice.h"

/* A page or a batch keeps other clients waiting for a few tens of milliseconds. */
enum { PAGE_RESULTS = 200 };
#define BATCH_BYTES (256 * KIB)

int export_fetch(Command *command, DeviceQuery query, Export *ret, Error *error) {
    SCOPED(Export) whole = {0};
    query.limit = PAGE_RESULTS;
    do {
        SCOPED(ExportReply) page = {0};
        int r = CALL(&command->link, Export, &query, &page, error);
        if (r < 0)
            return r;
        if (!query.after) {
            whole = page.export;
            page.export = (Export){0};
        }
        must_succeed(LIST_MOVE(whole.results, page.export.results));
        if (whole.results.n > MAX_EXPORT_RESULTS)
            return fail(error, EFBIG,
                        "there are more results than the %d that an export holds; export one mount "
                        "at a time, or see tunectl forget",
                        MAX_EXPORT_RESULTS);
        query.after = page.next;
    } while (query.after);
    *ret = whole;
    whole = (Export){0};
    return 0;
}

/* At least one result, from `first` on. */
static ExportedList take_batch(const ExportedList *all, size_t first) {
    ExportedList batch = {.items = all->items + first};
    for (size_t bytes = 0; bytes < BATCH_BYTES && first + batch.n < all->n; batch.n++) {
        AUTO_FREE char *text = schema_to_text(&Exported_schema, &batch.items[batch.n]);
        bytes += text ? strlen(text) : BATCH_BYTES;
    }
    return batch;
}

int export_import(Command *command, const ImportRequest *request, ImportReply *reply,
                  Error *error) {
    const ExportedList *all = &request->export.results;
    ImportRequest part = *request;
    part.export.checks.n = 0;
    part.export.sections.n = 0;
    for (size_t sent = 0; sent < all->n; sent += part.export.results.n) {
        part.export.results = take_batch(all, sent);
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
