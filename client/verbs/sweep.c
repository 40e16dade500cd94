#include "client/compat.h"
#include "client/follow.h"
#include "client/paths.h"
#include "client/sweep_file.h"

static const Option options[] = {
    {"time", "TIME", "take at most this long, filling included (20s)"},
    {"max-write", "SIZE", "write at most this much, filling included (4G for each rank)"},
    {"dry-run", NULL, "print the time, space, memory and writes it would take, and do no I/O"},
    {"no-wait", NULL, "queue the job, print its number, and return"},
    {0},
};

/* What the command line comes to: a request for each directory and each number of ranks. */
typedef struct Work {
    StringList paths;
    SweepFile file;
    LIST(SweepRequest) requests; /* They borrow from the above. */
    LIST(SweepReply) submitted;
} Work;

static void work_done(Work *work) {
    string_list_clear(&work->paths);
    sweep_file_clear(&work->file);
    free(work->requests.items);
    FOR_EACH(reply, work->submitted)
        SweepReply_clear(reply);
    free(work->submitted.items);
}

static int read_request(const Arguments *arguments, Work *work, SweepRequest *ret, Error *error) {
    const char *file = option_text(arguments, "sweep-config");
    int r = workload_options_read(arguments, &ret->workload, error);
    if (r == 0)
        r = option_duration(arguments, "time", MIN_TIME_USEC, MAX_TIME_USEC, &ret->time_usec,
                            error);
    if (r == 0)
        r = option_size(arguments, "max-write", MIN_WRITE_BYTES, GIB * GIB, &ret->max_write_bytes,
                        error);
    if (r == 0 && file)
        r = sweep_file_read(file, &work->file, error);
    ret->exhaustive = option_text(arguments, "exhaustive");
    ret->grid = work->file.grid;
    return r;
}

static int gather(const Arguments *arguments, Work *work, Error *error) {
    SweepRequest request = {0};
    int r = read_request(arguments, work, &request, error);
    if (r < 0)
        return r;
    size_t n = arguments->operands.n, each = request.workload.mode == MODE_TOGETHER ? n : 1;
    request.paths.n = each;
    r = sweep_request_workload(&request, &(Workload){0}, error);
    for (size_t i = 0; r == 0 && i < n; i++) {
        char path[PATH_MAX];
        r = resolve_directory(arguments->operands.items[i], "sweep", path, error);
        if (r == 0 && string_list_add(&work->paths, path) < 0)
            r = fail_memory(error);
    }

    NumberList ranks = request.workload.ranks || !work->file.ranks.n
                           ? (NumberList){&request.workload.ranks, 1}
                           : work->file.ranks;
    for (size_t i = 0; r == 0 && i < n; i += each) {
        FOR_EACH(count, ranks) {
            SweepRequest *added = LIST_APPEND(work->requests);
            if (!added)
                return fail_memory(error);
            *added = request;
            added->paths.items = work->paths.items + i;
            added->workload.ranks = *count;
        }
    }
    return r;
}

static void print_plan(const SweepRequest *request, const Plan *plan) {
    FOR_EACH(path, request->paths)
        printf("Directory %s\n", PRINTABLE(*path));
    printf("Workload  %s\n", WORKLOAD_TEXT(&plan->workload));
    printf("Settings  %u to choose from\n", plan->candidates);
    printf("Time      at most %s\n", DURATION_TEXT(plan->time_usec));
    printf("Space     %s of scratch files%s\n", SIZE_TEXT(plan->space_bytes),
           request->paths.n > 1 ? " in each directory" : "");
    printf("Memory    at most %s\n", SIZE_TEXT(plan->memory_bytes));
    printf("Writes    at most %s", SIZE_TEXT(plan->max_write_bytes));
    if (plan->write_usec)
        printf(", or what the device writes in %s if that is more",
               DURATION_TEXT(plan->write_usec));
    putchar('\n');
    FOR_EACH(warning, plan->warnings)
        printf("Warning   %s: %s\n", PRINTABLE(warning->code), PRINTABLE(warning->message));
}

/* One object as it is, or several under `key`. */
static int print_one_or_several(Command *command, json_object *array, const char *key,
                                Error *error) {
    if (json_object_array_length(array) == 1)
        return print_object(command, json_object_get(json_object_array_get_idx(array, 0)), error);
    AUTO_JSON json_object *object = json_object_new_object();
    return json_add(object, key, json_object_get(array)) < 0
               ? fail_memory(error)
               : print_object(command, TAKE(object), error);
}

static int append(json_object *array, const Schema *schema, const void *value, Error *error) {
    AUTO_JSON json_object *item = schema_encode(schema, value);
    if (!array || !item || json_object_array_add(array, item) < 0)
        return fail_memory(error);
    TAKE(item);
    return 0;
}

static int plan_all(Command *command, const Work *work, bool print, Error *error) {
    AUTO_JSON json_object *plans = json_object_new_array();
    FOR_EACH(request, work->requests) {
        SCOPED(PlanReply) reply = {0};
        int r = CALL(&command->link, "PlanSweep", SweepRequest, request, PlanReply, &reply, error);
        if (r < 0 || (r = append(plans, &Plan_schema, &reply.plan, error)) < 0)
            return r;
        if (print && !command->json) {
            if (request > work->requests.items)
                putchar('\n');
            print_plan(request, &reply.plan);
        }
    }
    return print && command->json ? print_one_or_several(command, plans, "plans", error) : 0;
}

static int submit_all(Command *command, Work *work, Error *error) {
    FOR_EACH(request, work->requests) {
        SweepReply *reply = LIST_APPEND(work->submitted);
        int r = reply
                    ? CALL(&command->link, "Sweep", SweepRequest, request, SweepReply, reply, error)
                    : fail_memory(error);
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
        if (append(jobs, &Job_schema, &reply->job, error) < 0)
            return -ENOMEM;
    }
    return command->json ? print_one_or_several(command, jobs, "jobs", error) : 0;
}

/* Cancels what this command started, from the last, so that none begins as another stops. */
static int give_up(Command *command, const Work *work, size_t first, Error *error) {
    for (size_t i = work->submitted.n; i-- > first;) {
        const SweepReply *submitted = &work->submitted.items[i];
        if (submitted->joined)
            continue;
        SCOPED(JobReply) reply = {0};
        int r = CALL(&command->link, "CancelJob", JobParameter, &(JobParameter){submitted->job.id},
                     JobReply, &reply, error);
        if (r < 0)
            return r;
        error_format(error, "interrupted; job %ju is %s", (uintmax_t)reply.job.id,
                     job_state_names[reply.job.state]);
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
        if (r < 0)
            return r == -EINTR ? give_up(command, work, i, error) : r;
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
    bool dry = option_text(&command->arguments, "dry-run"),
         wait = !option_text(&command->arguments, "no-wait");
    int r = gather(&command->arguments, &work, error);
    /* Nothing is queued unless all of it can be. */
    if (r == 0 && (dry || work.requests.n > 1))
        r = plan_all(command, &work, dry, error);
    if (r < 0 || dry)
        return r;
    if (wait)
        follow_catch_interrupt();
    r = submit_all(command, &work, error);
    return r < 0  ? r
           : wait ? wait_for_all(command, &work, error)
                  : print_submitted(command, &work, error);
}

const Verb sweep_verb = {
    .name = "sweep",
    .operands = "DIR...",
    .summary = "Measure a drive and recommend its aio settings",
    .details = "It uses unnamed scratch files in DIR, and touches nothing else there. Sizes such "
               "as 128K and\n"
               "1.5G are powers of 1024. Grids and --sustained have larger budgets, which "
               "--dry-run shows.\n"
               "Ctrl-C cancels a job that this command started. ds_nvme_tune's options work too.",
    .example = "tunectl sweep /mnt/nvme --ranks 8",
    .least_operands = 1,
    .most_operands = MAX_PATHS,
    .options = {options, workload_options, compat_options},
    .run = run,
};
