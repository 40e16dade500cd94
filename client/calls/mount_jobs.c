#include "client/calls/mount_jobs.h"

#include "client/calls/exports.h"
#include "client/calls/subject.h"
#include "client/cli/user_file.h"
#include "consumers/deepspeed/client/job/options.h"
#include "model/peer_result.h"

int mount_job_describe(const Mount *mount, TrainingJob *ret, Error *error) {
    static const Option *const tables[] = {workload_options, training_options, model_options, NULL};
    AUTO_FREE char **words = calloc(mount->job_options.n + 1, sizeof *words);
    if (!words)
        return fail_memory(error);
    memcpy(words, mount->job_options.items, mount->job_options.n * sizeof *words);

    CLEANUP(arguments_done) Arguments arguments = {0};
    int r = arguments_parse(&arguments, words, tables, false, error);
    if (r < 0)
        return r;
    CLEANUP(subject_done) Subject subject = {0};
    r = subject_read(&arguments, &subject, error);
    if (r < 0)
        return r;
    *ret = subject.job;
    subject.job = (TrainingJob){0};
    return 0;
}

static int add_job(const Mount *mount, AutotuneRequest *request, Error *error) {
    SCOPED(TrainingJob) training = {0};
    if (mount_job_describe(mount, &training, error) < 0) {
        notice("[mount %s]: %s", mount->name, error->message);
        return 0;
    }
    MountJob *job = LIST_APPEND(request->jobs);
    if (!job)
        return fail_memory(error);
    TEXT_SET(job->name, mount->name);
    job->training = training;
    training = (TrainingJob){0};
    return 0;
}

static int add_seed(const Mount *mount, AutotuneRequest *request, Error *error) {
    SCOPED(Export) export = {0};
    if (user_export_read(mount->seed, &export, error) < 0) {
        notice("[mount %s]: its seed is not used: %s", mount->name, error->message);
        return 0;
    }
    Section section = mount_section(mount);
    FOR_EACH(job, request->jobs)
        if (streq(job->name, mount->name))
            training_select(&job->training, &section.workload);
    Workload wanted = workload_from_options(&section.workload);
    if (peer_results_narrow(
            &export, &(Choice){.query = query_for_workload(&wanted), .section = section}, 1) < 0)
        return fail_memory(error);
    MountSeed *seed = LIST_APPEND(request->seeds);
    if (!seed)
        return fail_memory(error);
    TEXT_SET(seed->name, mount->name);
    seed->export = export;
    export = (Export){0};
    return 0;
}

int mount_jobs_describe(Command *command, AutotuneRequest *request, Error *error) {
    SCOPED(MountList) list = {0};
    int r = CALL(&command->link, "ListMounts", Nothing, NULL, MountList, &list, error);
    if (r < 0)
        return r;
    FOR_EACH(mount, list.mounts) {
        if (request->names.n > 0 && !string_list_has(&request->names, mount->name))
            continue;
        if (mount->job_options.n > 0)
            r = add_job(mount, request, error);
        if (r == 0 && mount->seed)
            r = add_seed(mount, request, error);
        if (r < 0)
            return r;
    }
    return 0;
}
