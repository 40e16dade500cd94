#include "daemon/registry/installations.h"

#include "base/text.h"

static Installation *find(const Registry *registry, const PostgresServer *server) {
    FOR_EACH(item, registry->installations)
        if (streq((*item)->bindir, postgres_named_bindir(server) ?: ""))
            return *item;
    return NULL;
}

const Installation *installations_find(const Registry *registry, const PostgresServer *server) {
    return find(registry, server);
}

static Installation *add(Registry *registry, const PostgresServer *server) {
    AUTO_FREE Installation *installation = calloc(1, sizeof *installation);
    Installation **slot = installation ? LIST_APPEND(registry->installations) : NULL;
    if (!slot)
        return NULL;
    installation->registry = registry;
    TEXT_SET(installation->bindir, postgres_named_bindir(server) ?: "");
    *slot = TAKE(installation);
    return *slot;
}

static void on_looked(void *userdata, int result, Report *report, const Error *error) {
    (void)error;
    Installation *installation = userdata;
    installation->lookup = NULL;
    installation->major = result == 0 ? report->location.postgres.major : 0;
    installation->gone = result == -ENOENT;
    installation->hung = result == -ETIMEDOUT;
    installation->looked_usec = now_usec();
    registry_announce_change(installation->registry);
}

static bool is_due(const Installation *installation, uint64_t not_before_usec) {
    uint64_t pause_usec = installation->hung ? HUNG_RETRY_USEC : 0;
    return !installation->lookup && (installation->looked_usec == 0 ||
                                     installation->looked_usec + pause_usec < not_before_usec);
}

/* A look that cannot start leaves what is known as it is. */
static void start_look(Installation *installation) {
    char *root = (char[]){"/"};
    WorkerRequest request = {
        .task = TASK_LOOK_UP,
        .job = {.paths = {.items = &root, .n = 1},
                .workload =
                    workload_from_options(&(WorkloadOptions){.consumer = POSTGRES_CONSUMER}),
                .pg_bindir = installation->bindir[0] ? installation->bindir : NULL},
    };
    lookup_start(installation->registry->lookups, &request, on_looked, installation,
                 &installation->lookup, &(Error){0});
}

bool installations_refresh(Registry *registry, uint64_t not_before_usec) {
    bool looking = false;
    FOR_EACH_DEVICE(device, &registry->store->snapshot) {
        FOR_EACH_ANSWER(answer, device) {
            const PostgresServer *server = &answer->result.postgres.server;
            if (server->major == 0)
                continue;
            Installation *installation = find(registry, server) ?: add(registry, server);
            if (!installation)
                continue;
            if (is_due(installation, not_before_usec))
                start_look(installation);
            looking |= installation->lookup != NULL;
        }
    }
    return looking;
}

void installations_clear(Registry *registry) {
    FOR_EACH(item, registry->installations) {
        lookup_cancel((*item)->lookup);
        free(*item);
    }
    free(registry->installations.items);
}
