#include "client/calls/bench.h"

#include "client/calls/follow.h"
#include "client/cli/paths.h"
#include "client/print/study.h"

static int read_request(const Command *command, BenchRequest *request,
                        const char *const *directories, size_t n, Error *error) {
    const Arguments *arguments = &command->arguments;
    int r = workload_options_read(arguments, &request->workload, error);
    if (r == 0)
        r = budget_options_read(arguments, &request->time_usec, &request->max_write_bytes, error);
    request->dry_run = option_text(arguments, "dry-run");
    for (size_t i = 0; r == 0 && i < n; i++)
        r = string_list_add(&request->paths, directories[i]) < 0 ? fail_memory(error) : 0;
    if (r == 0)
        r = bench_request_check(request, error);
    for (size_t i = 0; r == 0 && i < n; i++) {
        char path[PATH_MAX];
        r = resolve_directory(directories[i], "measure", path, error);
        free(request->paths.items[i]);
        if (!(request->paths.items[i] = strdup(r == 0 ? path : "")))
            r = fail_memory(error);
    }
    return r;
}

int bench_run(Command *command, BenchRequest *request, const char *const *directories, size_t n,
              Error *error) {
    SCOPED(BenchReply) reply = {0};
    SCOPED(RunsReply) found = {0};
    TableStyle style = STYLE_TEXT;
    bool wait = !option_text(&command->arguments, "no-wait");
    int r = style_options_read(command, &style, error);
    if (r == 0)
        r = read_request(command, request, directories, n, error);
    follow_catch_interrupt();
    if (r == 0)
        r = CALL(&command->link, "Bench", BenchRequest, request, BenchReply, &reply, error);
    if (r < 0)
        return r;
    if (request->dry_run && !command->json)
        print_plan(&request->paths, &reply.plan);
    else if (!wait && !command->json)
        printf("%ju\n", (uintmax_t)reply.job.id);
    else if (request->dry_run || !wait)
        return request->dry_run ? print_json(command, &Plan_schema, &reply.plan, error)
                                : print_json(command, &Job_schema, &reply.job, error);
    if (request->dry_run || !wait)
        return EXIT_DONE;

    r = follow_to_runs(command, reply.job.id, !reply.joined, &found.runs, error);
    if (r < 0 || command->json)
        return r < 0 ? r : print_runs(command, &found.runs, false, error);
    FOR_EACH(run, found.runs)
        study_print(&run->study, style);
    return EXIT_DONE;
}
