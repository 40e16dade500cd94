#include "client/calls/follow.h"
#include "client/calls/subject.h"
#include "client/cli/compat.h"
#include "client/cli/paths.h"
#include "client/deepspeed/job/options.h"
#include "client/deepspeed/sweep_file.h"

/* What the command line comes to: a request for each directory and each number of ranks. */
typedef struct Work {
    Subject subject;
    StringList paths;
    SweepFile file;
    LIST(SweepRequest) requests; /* They borrow from the above. */
    LIST(SweepReply) submitted;
} Work;

static void work_done(Work *work) {
    subject_done(&work->subject);
    string_list_clear(&work->paths);
    sweep_file_clear(&work->file);
    free(work->requests.items);
    FOR_EACH(reply, work->submitted)
        SweepReply_clear(reply);
    free(work->submitted.items);
}

static int read_request(const Arguments *arguments, Work *work, SweepRequest *ret, Error *error) {
    int r = subject_read(arguments, &work->subject, error);
    if (r < 0)
        return r;
    r = budget_options_read(arguments, &ret->time_usec, &ret->max_write_bytes, error);
    if (r < 0)
        return r;
    const char *file = option_text(arguments, "sweep-config");
    r = file ? sweep_file_read(file, &work->file, error) : 0;
    if (r < 0)
        return r;
    ret->workload = work->subject.workload;
    ret->training = work->subject.job;
    ret->exhaustive = option_text(arguments, "exhaustive");
    ret->grid = work->file.grid;
    ret->pg_bindir = work->subject.pg_bindir[0] ? work->subject.pg_bindir : NULL;
    return 0;
}

static int add_directory(Work *work, const char *typed, Error *error) {
    char path[PATH_MAX];
    int r = resolve_directory(typed, "sweep", path, error);
    if (r < 0)
        return r;
    return string_list_add(&work->paths, path) < 0 ? fail_memory(error) : 0;
}

static int find_directories(const Arguments *arguments, Work *work, Error *error) {
    FOR_EACH(operand, arguments->operands) {
        int r = add_directory(work, *operand, error);
        if (r < 0)
            return r;
    }
    if (work->paths.n > 0)
        return 0;
    char path[PATH_MAX];
    int r = subject_directory(&work->subject, "sweep needs DIR, as in \"tunectl sweep /mnt/nvme\"",
                              path, error);
    if (r < 0)
        return r;
    return add_directory(work, path, error);
}

static int gather(const Arguments *arguments, Work *work, Error *error) {
    SweepRequest request = {0};
    int r = read_request(arguments, work, &request, error);
    if (r < 0)
        return r;
    /* Options that contradict each other are reported before a directory that is missing. */
    request.paths.n = request.workload.mode == MODE_TOGETHER ? MAX(arguments->operands.n, 1U) : 1;
    r = sweep_request_workload(&request, &(Workload){0}, error);
    if (r < 0)
        return r;
    r = find_directories(arguments, work, error);
    if (r < 0)
        return r;

    /* --ranks overrides the sweep file's numbers of ranks. */
    NumberList ranks = work->file.ranks;
    if (request.workload.ranks || ranks.n == 0)
        ranks = (NumberList){.items = &request.workload.ranks, .n = 1};
    for (size_t i = 0; i < work->paths.n; i += request.paths.n) {
        FOR_EACH(count, ranks) {
            SweepRequest *added = LIST_APPEND(work->requests);
            if (!added)
                return fail_memory(error);
            *added = request;
            added->paths.items = work->paths.items + i;
            added->workload.ranks = *count;
        }
    }
    return 0;
}

static int plan_all(Command *command, const Work *work, bool print, Error *error) {
    AUTO_JSON json_object *plans = json_object_new_array();
    FOR_EACH(request, work->requests) {
        SCOPED(PlanReply) reply = {0};
        int r = CALL(&command->link, "PlanSweep", SweepRequest, request, PlanReply, &reply, error);
        if (r < 0)
            return r;
        if (json_append(plans, &Plan_schema, &reply.plan) < 0)
            return fail_memory(error);
        if (print && !command->json) {
            if (request > work->requests.items)
                putchar('\n');
            print_plan(&request->paths, &reply.plan);
        }
    }
    return print && command->json ? print_list(command, plans, "plans", false, error) : 0;
}

static int submit_all(Command *command, Work *work, Error *error) {
    FOR_EACH(request, work->requests) {
        SweepReply *reply = LIST_APPEND(work->submitted);
        if (!reply)
            return fail_memory(error);
        int r = CALL(&command->link, "Sweep", SweepRequest, request, SweepReply, reply, error);
        if (r < 0)
            return r;
        if (reply->joined)
            notice("joining job %ju, which is the same sweep", (uintmax_t)reply->job.id);
    }
    return 0;
}

static int print_submitted(Command *command, const Work *work, Error *error) {
    AUTO_JSON json_object *jobs = json_object_new_array();
    FOR_EACH(reply, work->submitted) {
        if (!command->json)
            printf("%ju\n", (uintmax_t)reply->job.id);
        if (json_append(jobs, &Job_schema, &reply->job) < 0)
            return fail_memory(error);
    }
    return command->json ? print_list(command, jobs, "jobs", false, error) : 0;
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
    int r = found.runs.n > 0 ? print_runs(command, &found.runs, work->submitted.n > 1, error) : 0;
    return r < 0 ? r : result;
}

static int run(Command *command, Error *error) {
    CLEANUP(work_done) Work work = {0};
    bool dry = option_text(&command->arguments, "dry-run");
    bool wait = !option_text(&command->arguments, "no-wait");
    int r = gather(&command->arguments, &work, error);
    /* Nothing is queued unless all of it can be. */
    if (r == 0 && (dry || work.requests.n > 1))
        r = plan_all(command, &work, dry, error);
    if (r < 0 || dry)
        return r;
    if (wait)
        follow_catch_interrupt();
    r = submit_all(command, &work, error);
    if (r < 0)
        return r;
    return wait ? wait_for_all(command, &work, error) : print_submitted(command, &work, error);
}

const Verb sweep_verb = {
    .name = "sweep",
    .operands = "[DIR...]",
    .summary = "Measure a drive and recommend its aio settings",
    .details =
        "It uses unnamed scratch files in DIR, and touches nothing else there. Sizes such "
        "as 128K and\n"
        "1.5G are powers of 1024. Grids and --sustained have larger budgets, which "
        "--dry-run shows.\n"
        "With --ds-config it tunes for that training job, and DIR defaults to its nvme_path.\n"
        "Ctrl-C cancels a job that this command started. ds_nvme_tune's options work too.",
    .example = "tunectl sweep --ds-config ds_config.json --model /models/llama-7b --ranks 8",
    .most_operands = MAX_PATHS,
    .options = {job_options, workload_options, training_options, model_options, postgres_options,
                compat_options},
    .run = run,
};
