#include "client/cli/command.h"

static int run(Command *command, Error *error) {
    JobParameter parameter = {0};
    SCOPED(JobReply) reply = {0};
    int r = operand_id(&command->arguments, "job", &parameter.job, error);
    if (r == 0)
        r = CALL(&command->link, CancelJob, &parameter, &reply, error);
    if (r < 0)
        return r;
    if (command->json) {
        print_json(command, &Job_schema, &reply.job);
        return EXIT_DONE;
    }
    if (reply.job.state == JOB_CANCELLED)
        printf("Job %ju is cancelled.\n", (uintmax_t)reply.job.id);
    else
        printf("Job %ju had already ended: %s.\n", (uintmax_t)reply.job.id,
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
    .run = run,
};
