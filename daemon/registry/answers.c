/* A device's stored results, held against its present facts. */
#include "daemon/registry/registry.h"
#include "model/names.h"
#include "model/stale.h"

const DeviceResults *registry_results(const Registry *registry, const Facts *facts) {
    return snapshot_recognise(&registry->store->snapshot, &facts->device);
}

const char *registry_fault(const Registry *registry, const Facts *facts) {
    if (facts->read_only)
        return "its filesystem is read-only";
    const DeviceResults *results = registry_results(registry, facts);
    const Study *study = device_find_study(results, KIND_CHECK);
    return study && study->check.verdict == CHECK_FAILED && !results->recovered
               ? study->check.failure
               : NULL;
}

void registry_choose(const Registry *registry, const Facts *facts, Choice *choice) {
    FOR_EACH_LINKED(answer, &registry_results(registry, facts)->answers)
        choice_offer(choice, &answer->result);
}

int registry_judge(const Registry *registry, const Facts *facts, Result *result) {
    /* Kernel names move from boot to boot, and so does the id of an array that is made again. */
    TEXT_SET(result->device.id, facts->device.id);
    if (facts->device.name[0])
        TEXT_SET(result->device.name, facts->device.name);
    Present present = {.device = &facts->device,
                       .kernel = registry->kernel,
                       .fault = registry_fault(registry, facts),
                       .aio_max_nr = facts->aio_max_nr,
                       .time = unix_time(),
                       .max_age_usec = registry->config->max_age_usec};
    const Installation *installation = installations_find(registry, result);
    if (installation) {
        present.program_major = installation->program.major;
        present.program = installation->known ? &installation->program : NULL;
        present.program_gone = installation->gone;
    }
    return stale_check(result, &present);
}

int registry_recall(const Registry *registry, const Facts *facts, const Result *stored, Result *ret,
                    Error *error) {
    if (schema_copy(&Result_schema, stored, ret) < 0 || registry_judge(registry, facts, ret) < 0)
        return fail_memory(error);
    result_use_sustained(ret, &registry_results(registry, facts)->sustained);
    return 0;
}

static int fail_no_answer(const Registry *registry, const Facts *facts, Choice choice,
                          Error *error) {
    const char *path = choice.query.path;
    const Consumer *asked = consumer_find(choice.query.workload.consumer);
    bool runs_in_client = asked && asked->runs_in_client;
    if (!runs_in_client && TAILQ_EMPTY(&registry_results(registry, facts)->answers))
        return fail(error, ENODATA, "no result for %s yet; run tunectl sweep on a directory there",
                    path);
    choice.query.job_scope = JOB_SCOPE_ANY;
    registry_choose(registry, facts, &choice);
    if (choice.best) {
        const Consumer *consumer = consumer_of(&choice.best->workload);
        return fail(error, ENODATA,
                    "%s has results for %ss, such as run %ju (%s), and each is right for its own "
                    "job alone; give that job's %s",
                    path, consumer_job_noun(consumer), (uintmax_t)choice.best->run,
                    WORKLOAD_TEXT(&choice.best->workload), consumer->job_options ?: "options");
    }
    if (runs_in_client)
        return fail(error, ENODATA, "no such %s on %s yet; see tunectl tune and tunectl history",
                    consumer_job_noun(asked), path);
    return fail(error, ENODATA,
                "no result for %s with this workload yet; run tunectl sweep on a directory "
                "there, with the same options",
                path);
}

int registry_answer(const Registry *registry, const Facts *facts, Choice choice, Result *ret,
                    Error *error) {
    registry_choose(registry, facts, &choice);
    if (!choice.best)
        return fail_no_answer(registry, facts, choice, error);
    int r = registry_recall(registry, facts, choice.best, ret, error);
    if (r < 0)
        return r;
    return choice_add_warning(&choice, ret) < 0 ? fail_memory(error) : 0;
}
