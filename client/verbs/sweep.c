#include "client/calls/follow.h"
#include "client/calls/label.h"
#include "client/calls/sweep_requests.h"

static const Option options[] = {
    {"time", "TIME", "take at most this long in all (20s for a transfer)"},
    {"max-write", "SIZE", "write at most this much in all (4G for each rank)"},
    {"unless-held", NULL, "under a hold, exit 6 and queue nothing, instead of waiting"},
    {0},
};

typedef struct Work {
    SweepRequests requests;
    LIST(SweepReply) submitted;
} Work;

static void work_done(Work *work) {
    sweep_requests_done(&work->requests);
    FOR_EACH(reply, work->submitted)
        SweepReply_clear(reply);
    free(work->submitted.items);
}

static int plan_all(Command *command, const Work *work, bool print, Error *error) {
    Document doc = text_document(stdout);
    AUTO_JSON json_object *plans = json_object_new_array();
    FOR_EACH(request, work->requests.list) {
        SCOPED(PlanReply) reply = {0};
        int r = CALL(&command->link, PlanSweep, request, &reply, error);
        if (r < 0)
            return r;
        json_append(plans, &Plan_schema, &reply.plan);
        if (print && !command->json) {
            doc_draw(&doc);
            plan_describe(&doc, &request->paths, &reply.plan);
        }
    }
    if (print && command->json)
        print_list(command, plans, "plans", false);
    return 0;
}

static int submit_all(Command *command, Work *work, Error *error) {
    FOR_EACH(request, work->requests.list) {
        SweepReply *reply = LIST_ADD(work->submitted);
        int r = CALL(&command->link, Sweep, request, reply, error);
        if (r < 0)
            return r;
        if (reply->joined)
            notice("joining job %ju, which is the same sweep", (uintmax_t)reply->job.id);
        FOR_EACH(note, reply->notes)
            notice("%s", *note);
    }
    return 0;
}

static int print_submitted(Command *command, const Work *work) {
    AUTO_JSON json_object *jobs = json_object_new_array();
    FOR_EACH(reply, work->submitted) {
        if (!command->json)
            printf("%ju\n", (uintmax_t)reply->job.id);
        json_append(jobs, &Job_schema, &reply->job);
    }
    if (command->json)
        print_list(command, jobs, "jobs", false);
    return 0;
}

/* Cancels what this command started, from the last, so that none begins as another stops. */
static int give_up(Command *command, const Work *work, size_t first, Error *error) {
    for (size_t i = work->submitted.n; i-- > first;) {
        const SweepReply *submitted = &work->submitted.items[i];
        if (submitted->joined)
            continue;
        int r = follow_cancel(command, submitted->job.id, error);
        if (r != -EINTR)
            return r;
    }
    return -EINTR;
}

/* One directory's failure does not cost the others their results. */
static int wait_for_all(Command *command, const Work *work, Error *error) {
    SCOPED(RunsReply) found = {0};
    int result = 0;
    for (size_t i = 0; i < work->submitted.n; i++) {
        SCOPED(Job) job = {0};
        if (result < 0)
            notice("%s", error->message);
        int r = follow_job(command, work->submitted.items[i].job.id, &job, error);
        if (r == -EINTR)
            return give_up(command, work, i, error);
        if (r < 0)
            return r;
        r = collect_runs(command, &job, &found.runs, error);
        if (r == 0 && result < 0)
            error_format(error, "not every sweep succeeded");
        result = MIN(result, r);
    }
    if (found.runs.n > 0)
        print_runs(command, &found.runs, work->submitted.n > 1);
    return result;
}

static int run(Command *command, Error *error) {
    CLEANUP(work_done) Work work = {0};
    bool dry = option_text(&command->arguments, "dry-run");
    bool wait = !option_text(&command->arguments, "no-wait");
    int r = sweep_requests_read(command, &work.requests, error);
    /* Nothing is queued unless all of it can be. */
    if (r == 0 && (dry || work.requests.list.n > 1))
        r = plan_all(command, &work, dry, error);
    if (r < 0 || dry)
        return r;
    if (wait)
        follow_catch_interrupt();
    r = submit_all(command, &work, error);
    if (r < 0)
        return r;
    return wait ? wait_for_all(command, &work, error) : print_submitted(command, &work);
}

const Verb sweep_verb = {
    .name = "sweep",
    .operands = "[DIR...]",
    .summary = "Measure a drive, and recommend its I/O settings",
    .details =
        "It uses unnamed scratch files in DIR, and touches nothing else there. For a mount's name "
        "in place of DIR, it takes the options that you leave out from that mount's configuration. "
        "Sizes such as 128K and 1.5G are powers of 1024. Grids and --sustained have larger "
        "budgets, which --dry-run shows. Ctrl-C cancels a job that this command started.",
    .example = "tunectl sweep /mnt/nvme --ranks 8",
    .most_operands = MAX_PATHS,
    .options = {options, job_options, label_options, workload_options},
    .takes_consumers = true,
    .run = run,
};
