#include "client/calls/mount_jobs.h"

#include "client/calls/subject.h"
#include "client/deepspeed/job/options.h"

static int describe(const Mount *mount, TrainingJob *ret, Error *error) {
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

int mount_jobs_describe(Command *command, AutotuneRequest *request, Error *error) {
    SCOPED(MountList) list = {0};
    int r = CALL(&command->link, "ListMounts", Nothing, NULL, MountList, &list, error);
    if (r < 0)
        return r;
    FOR_EACH(mount, list.mounts) {
        bool wanted = request->names.n == 0 || string_list_has(&request->names, mount->name);
        if (!wanted || mount->job_options.n == 0)
            continue;
        SCOPED(TrainingJob) training = {0};
        if (describe(mount, &training, error) < 0) {
            notice("[mount %s]: %s", mount->name, error->message);
            continue;
        }
        MountJob *job = LIST_APPEND(request->jobs);
        if (!job)
            return fail_memory(error);
        TEXT_SET(job->name, mount->name);
        job->training = training;
        training = (TrainingJob){0};
    }
    return 0;
}
