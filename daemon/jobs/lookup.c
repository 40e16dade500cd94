#include "daemon/jobs/lookup.h"

/* It lasts as long as its process, so a hung one goes on counting against its user's cap. */
struct Lookup {
    Lookups *lookups;
    TAILQ_ENTRY(Lookup) link;
    uid_t uid;
    Process *process;
    LookupHandler handler;
    void *userdata;
};

static void on_lost(void *userdata, int code, const char *why) {
    Lookup *lookup = userdata;
    Error error;
    int r = fail(&error, code, "%s", why);
    lookup->handler(lookup->userdata, r, NULL, &error);
}

static int code_of(Failure failure) {
    if (failure == FAILURE_NO_PATH)
        return ENOENT;
    return failure == FAILURE_INVALID ? EINVAL : ENOTSUP;
}

static void on_report(void *userdata, Report *report) {
    Lookup *lookup = userdata;
    if (report->location.path)
        lookup->handler(lookup->userdata, 0, report, NULL);
    else if (report_is_last(report))
        on_lost(lookup, code_of(report->failure), report->message ?: "it failed");
}

static void on_gone(void *userdata) {
    Lookup *lookup = userdata;
    TAILQ_REMOVE(&lookup->lookups->all, lookup, link);
    free(lookup);
}

int lookup_start(Lookups *lookups, const WorkerRequest *request, LookupHandler handler,
                 void *userdata, Lookup **ret, Error *error) {
    static const ProcessHandlers handlers = {.report = on_report, .lost = on_lost, .gone = on_gone};
    const Limits *limits = &lookups->config->limits;
    const Credentials *caller = &request->job.caller;
    uint64_t running = 0;
    Lookup *other;
    TAILQ_FOREACH(other, &lookups->all, link)
        running += other->uid == caller->uid;
    if (running >= limits->lookups_per_user)
        return fail(error, EDQUOT,
                    "uid %u has %ju look-ups under way, which is the limit (lookups_per_user)",
                    caller->uid, (uintmax_t)running);

    AUTO_FREE Lookup *lookup = calloc(1, sizeof *lookup);
    if (!lookup)
        return fail_memory(error);
    *lookup =
        (Lookup){.lookups = lookups, .uid = caller->uid, .handler = handler, .userdata = userdata};
    int r = process_start(lookups->base, request, limits->lookup_timeout_usec, &handlers, lookup,
                          &lookup->process, error);
    if (r < 0)
        return r;
    TAILQ_INSERT_TAIL(&lookups->all, lookup, link);
    *ret = TAKE(lookup);
    return 0;
}

void lookup_cancel(Lookup *lookup) {
    if (lookup)
        process_kill(lookup->process);
}

void lookups_cancel_all(Lookups *lookups) {
    Lookup *lookup;
    TAILQ_FOREACH(lookup, &lookups->all, link)
        lookup_cancel(lookup);
}
