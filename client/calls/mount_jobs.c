#include "client/calls/mount_jobs.h"

#include "client/calls/exports.h"
#include "client/calls/subject.h"
#include "client/cli/user_file.h"
#include "model/peer_result.h"

static void add_job(const Mount *mount, AutotuneRequest *request) {
    const Option *tables[MAX_OPTION_TABLES] = {workload_options};
    consumer_add_option_tables(tables);
    CLEANUP(arguments_done) Arguments arguments = {0};
    CLEANUP(subject_done) Subject subject = {0};
    Error error;
    if (arguments_add_words(&arguments, &mount->job_options, tables, &error) < 0 ||
        subject_read(&arguments, &subject, &error) < 0) {
        notice("[mount %s]: %s", mount->name, error.message);
        return;
    }
    MountJob *job = LIST_ADD(request->jobs);
    TEXT_SET(job->name, mount->name);
    must_succeed(schema_copy(&Inputs_schema, &subject.inputs, &job->inputs));
}

static void add_seed(const Mount *mount, AutotuneRequest *request) {
    MountSeed seed = {.name = ""};
    Error error;
    if (user_export_read(mount->seed, &seed.export, &error) < 0) {
        notice("[mount %s]: its seed is not used: %s", mount->name, error.message);
        return;
    }
    Section section = mount_section(mount);
    FOR_EACH(job, request->jobs)
        if (streq(job->name, mount->name))
            consumer_identify(&job->inputs, &section.workload);
    Workload wanted = workload_from_options(&section.workload);
    Choice choice = {.query = query_for_workload(&wanted), .section = section};
    must_succeed(peer_results_narrow(&seed.export, &choice, 1));
    TEXT_SET(seed.name, mount->name);
    *LIST_ADD(request->seeds) = seed;
}

int mount_jobs_describe(Command *command, AutotuneRequest *request, Error *error) {
    SCOPED(MountListing) list = {0};
    int r = CALL(&command->link, ListMounts, NULL, &list, error);
    if (r < 0)
        return r;
    FOR_EACH(mount, list.mounts) {
        if (request->names.n > 0 && !string_list_has(&request->names, mount->name))
            continue;
        if (mount_reads_files(mount))
            add_job(mount, request);
        if (mount->seed)
            add_seed(mount, request);
    }
    return 0;
}
