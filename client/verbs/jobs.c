/* jobs, watch and cancel. */
#include "client/calls/follow.h"

static const Option options[] = {
    {"before", "JOB", "list the jobs before the one with this number"},
    {"limit", "N", "list at most this many (50)"},
    {0},
};

static void add_row(Table *table, const Job *job) {
    char runs[512] = "";
    FOR_EACH(run, job->runs)
        TEXT_APPEND(runs, "%s%ju", runs[0] ? "," : "", (uintmax_t)*run);
    char details[PATH_MAX] = "";
    FOR_EACH(path, job->paths)
        TEXT_APPEND(details, "%s%s", details[0] ? " " : "", *path);
    const char *news = job->progress.phase ? TIME_LEFT_TEXT(&job->progress) : job->message;
    if (news)
        TEXT_APPEND(details, "%s%s", details[0] ? ": " : "", news);
    TABLE_ADD(table, NUMBER_TEXT(job->id), job->kind, job_state_names[job->state],
              TIME_TEXT(job->created_at), job->unattended ? "auto" : NUMBER_TEXT(job->uid),
              runs[0] ? runs : "-", details);
}

static int list(Command *command, Error *error) {
    Page page = {0};
    SCOPED(JobsReply) reply = {0};
    int r = page_options_read(&command->arguments, &page.before, &page.limit, error);
    if (r == 0)
        r = CALL(&command->link, ListJobs, &page, &reply, error);
    if (r < 0)
        return r;
    print_json(command, &JobsReply_schema, &reply);
    Table table = table_start("JOB\tKIND\tSTATE\tSUBMITTED\tUID\tRUN\tDIRECTORY");
    FOR_EACH(job, reply.jobs)
        add_row(&table, job);
    doc_table(&command->doc, &table);
    if (reply.next && !command->json)
        notice("there are more: add --before %ju", (uintmax_t)reply.next);
    return EXIT_DONE;
}

const Verb jobs_verb = {
    .name = "jobs",
    .summary = "List jobs, newest first",
    .details = "RUN is the number of the result that a job stored, for tunectl show. The UID "
               "\"auto\" is a job of autotune or of the daily check.",
    .example = "tunectl jobs --limit 10",
    .options = {options},
    .run = list,
};

static int watch(Command *command, Error *error) {
    uint64_t id = 0;
    follow_catch_interrupt();
    int r = command_operand_id(command, 0, "job", &id, error);
    return r < 0 ? r : follow_and_print(command, id, false, error);
}

const Verb watch_verb = {
    .name = "watch",
    .operands = "JOB",
    .summary = "Follow a job, and print its result",
    .details = "JOB is a job's number, as in tunectl jobs, and not a run's. Ctrl-C leaves the job "
               "running.",
    .example = "tunectl watch 12",
    .least_operands = 1,
    .most_operands = 1,
    .run = watch,
};

static int cancel(Command *command, Error *error) {
    JobParameter parameter = {0};
    SCOPED(JobReply) reply = {0};
    int r = command_operand_id(command, 0, "job", &parameter.job, error);
    if (r == 0)
        r = CALL(&command->link, CancelJob, &parameter, &reply, error);
    if (r < 0)
        return r;
    print_json(command, &Job_schema, &reply.job);
    if (reply.job.state == JOB_CANCELLED)
        doc_paragraph(&command->doc, "Job %ju is cancelled.", (uintmax_t)reply.job.id);
    else
        doc_paragraph(&command->doc, "Job %ju had already ended: %s.", (uintmax_t)reply.job.id,
                      job_state_names[reply.job.state]);
    return EXIT_DONE;
}

const Verb cancel_verb = {
    .name = "cancel",
    .operands = "JOB",
    .summary = "Cancel a queued or running job",
    .details = "JOB is a job's number, as in tunectl jobs, and not a run's.",
    .example = "tunectl cancel 12",
    .least_operands = 1,
    .most_operands = 1,
    .run = cancel,
};
