#include "client/cli/command.h"
#include "client/cli/table.h"
#include "render/names.h"

static void add_row(Table *table, const Job *job) {
    char paths[PATH_MAX] = "", runs[512] = "";
    FOR_EACH(path, job->paths)
        TEXT_APPEND(paths, "%s%s", paths[0] ? " " : "", *path);
    FOR_EACH(run, job->runs)
        TEXT_APPEND(runs, "%s %ju", runs[0] ? "," : "run", (uintmax_t)*run);
    table_add(table, "%ju", (uintmax_t)job->id);
    table_add(table, "%s", job->kind);
    table_add(table, "%s", job_state_names[job->state]);
    table_add(table, "%s", TIME_TEXT(job->created_at));
    if (job->unattended)
        table_add(table, "auto");
    else
        table_add(table, "%u", job->uid);
    table_add(table, "%s", paths[0] ? paths : "-");
    if (job->progress.phase)
        table_add(table, "%s", TIME_LEFT_TEXT(&job->progress));
    else
        table_add(table, "%s", job->message ? job->message : runs);
}

static int run(Command *command, Error *error) {
    Page page = {0};
    SCOPED(JobsReply) reply = {0};
    int r = page_options_read(&command->arguments, &page.before, &page.limit, error);
    if (r == 0)
        r = CALL(&command->link, "ListJobs", Page, &page, JobsReply, &reply, error);
    if (r < 0)
        return r;
    if (command->json)
        return print_json(command, &JobsReply_schema, &reply, error);

    Table table = table_start("JOB\tKIND\tSTATE\tQUEUED\tUID\tPATH\tNOTE");
    FOR_EACH(job, reply.jobs)
        add_row(&table, job);
    table_finish(&table, "");
    if (reply.next)
        notice("there are more: add --before %ju", (uintmax_t)reply.next);
    return EXIT_DONE;
}

const Verb jobs_verb = {
    .name = "jobs",
    .summary = "List jobs, newest first",
    .example = "tunectl jobs --limit 10",
    .options = {page_options},
    .run = run,
};
