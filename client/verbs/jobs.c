#include "client/cli/command.h"
#include "client/document/document.h"
#include "model/names.h"

static const Option options[] = {
    {"before", "JOB", "list the jobs before the one with this number"},
    {0},
};

static void describe(const Job *job, char details[PATH_MAX]) {
    FOR_EACH(path, job->paths)
        text_append(details, PATH_MAX, "%s%s", details[0] ? " " : "", *path);
    const char *joint = details[0] ? ": " : "";
    if (job->progress.phase)
        text_append(details, PATH_MAX, "%s%s", joint, TIME_LEFT_TEXT(&job->progress));
    else if (job->message)
        text_append(details, PATH_MAX, "%s%s", joint, job->message);
}

static void add_row(Table *table, const Job *job) {
    char runs[512] = "";
    FOR_EACH(run, job->runs)
        TEXT_APPEND(runs, "%s%ju", runs[0] ? "," : "", (uintmax_t)*run);
    char details[PATH_MAX] = "";
    describe(job, details);

    table_add(table, "%ju", (uintmax_t)job->id);
    table_add(table, "%s", job->kind);
    table_add(table, "%s", job_state_names[job->state]);
    table_add(table, "%s", TIME_TEXT(job->created_at));
    if (job->unattended)
        table_add(table, "auto");
    else
        table_add(table, "%u", job->uid);
    table_add(table, "%s", runs[0] ? runs : "-");
    table_add(table, "%s", details);
}

static int run(Command *command, Error *error) {
    Page page = {0};
    SCOPED(JobsReply) reply = {0};
    int r = page_options_read(&command->arguments, &page.before, &page.limit, error);
    if (r == 0)
        r = CALL(&command->link, ListJobs, &page, &reply, error);
    if (r < 0)
        return r;
    if (command->json) {
        print_json(command, &JobsReply_schema, &reply);
        return EXIT_DONE;
    }

    Table table = table_start("JOB\tKIND\tSTATE\tSUBMITTED\tUID\tRUN\tDIRECTORY");
    FOR_EACH(job, reply.jobs)
        add_row(&table, job);
    table_print(&table);
    if (reply.next)
        notice("there are more: add --before %ju", (uintmax_t)reply.next);
    return EXIT_DONE;
}

const Verb jobs_verb = {
    .name = "jobs",
    .summary = "List jobs, newest first",
    .details = "RUN is the number of the result that a job stored, for tunectl show. The UID "
               "\"auto\" is a job of autotune or of the daily check.",
    .example = "tunectl jobs --limit 10",
    .options = {options, page_options},
    .run = run,
};
