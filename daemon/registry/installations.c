/* Which version of a consumer's program is installed now, in each place that an answer took it
 * from. Finding out reads files, so a worker does it. */
#include "daemon/registry/registry.h"

Installation *installations_find(const Registry *registry, const Result *result) {
    Inputs place = {0};
    result_name_program(result, &place);
    FOR_EACH(item, registry->installations)
        if ((*item)->consumer == consumer_of(&result->workload) &&
            streq((*item)->place.program_folder, place.program_folder) &&
            streq((*item)->place.data_directory, place.data_directory))
            return *item;
    return NULL;
}

static Installation *add(Registry *registry, const Result *result) {
    AUTO_FREE Installation *installation = calloc(1, sizeof *installation);
    if (!installation || LIST_PUSH(registry->installations, installation) < 0)
        return NULL;
    installation->registry = registry;
    installation->consumer = consumer_of(&result->workload);
    result_name_program(result, &installation->place);
    return TAKE(installation);
}

static void on_looked(void *userdata, int result, Report *report, const Error *error) {
    (void)error;
    Installation *installation = userdata;
    installation->lookup = NULL;
    installation->known = result == 0;
    installation->program = result == 0 ? report->location.program : (Program){0};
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
    WorkerRequest request = {.task = TASK_LOOK_UP,
                             .job = {.paths = {.items = &root, .n = 1},
                                     .workload = workload_from_options(&(WorkloadOptions){0})}};
    TEXT_SET(request.job.workload.consumer, installation->consumer->name);
    request.job.inputs = installation->place;
    lookup_start(installation->registry->processes, &request, on_looked, installation,
                 &installation->lookup, &(Error){0});
}

bool installations_refresh(Registry *registry, uint64_t not_before_usec) {
    bool looking = false;
    FOR_EACH_LINKED(device, &registry->store->snapshot.devices) {
        FOR_EACH_LINKED(answer, &device->answers) {
            const Result *result = &answer->result;
            if (result_program(result)->major == 0)
                continue;
            Installation *installation =
                installations_find(registry, result) ?: add(registry, result);
            if (!installation)
                continue;
            if (is_due(installation, not_before_usec))
                start_look(installation);
            looking |= installation->lookup != NULL;
        }
    }
    return looking;
}
