#include "client/calls/bench.h"

#include "client/calls/follow.h"
#include "client/calls/label.h"
#include "client/cli/mount_name.h"
#include "client/print/study.h"

static int read_request(Command *command, BenchRequest *request, const char *const *directories,
                        size_t n, Error *error) {
    const Arguments *arguments = &command->arguments;
    int r = budget_options_read(arguments, &request->time_usec, &request->max_write_bytes, error);
    if (r == 0)
        r = label_read(arguments, request->label, error);
    request->dry_run = option_text(arguments, "dry-run");
    /* Wrong usage is told of before a wrong path. Only the number of paths matters to it. */
    BenchRequest unresolved = *request;
    unresolved.paths.n = n;
    if (r == 0)
        r = bench_request_workload(&unresolved, &(Workload){0}, error);
    for (size_t i = 0; r == 0 && i < n; i++) {
        char path[PATH_MAX];
        r = resolve_directory_or_mount(&command->link, directories[i], "measure", path, NULL,
                                       error);
        if (r == 0)
            strings_add(&request->paths, path);
    }
    return r;
}

static int follow_and_print(Command *command, const BenchReply *reply, Document *doc,
                            Error *error) {
    SCOPED(RunsReply) found = {0};
    int r = follow_to_runs(command, reply->job.id, !reply->joined, &found.runs, error);
    if (r < 0)
        return r;
    if (command->json)
        print_runs(command, &found.runs, false);
    else
        FOR_EACH(run, found.runs)
            study_describe(doc, &run->study);
    return EXIT_DONE;
}

int bench_run(Command *command, BenchRequest *request, const char *const *directories, size_t n,
              Error *error) {
    SCOPED(BenchReply) reply = {0};
    Document doc;
    int r = style_options_read(command, &doc, error);
    if (r == 0)
        r = read_request(command, request, directories, n, error);
    follow_catch_interrupt();
    if (r == 0)
        r = CALL(&command->link, Bench, request, &reply, error);
    if (r < 0)
        return r;

    if (request->dry_run) {
        if (command->json) {
            print_json(command, &Plan_schema, &reply.plan);
            return EXIT_DONE;
        }
        doc = text_document(stdout);
        plan_describe(&doc, &request->paths, &reply.plan);
        return EXIT_DONE;
    }
    if (!option_text(&command->arguments, "no-wait"))
        return follow_and_print(command, &reply, &doc, error);
    if (command->json) {
        print_json(command, &Job_schema, &reply.job);
        return EXIT_DONE;
    }
    printf("%ju\n", (uintmax_t)reply.job.id);
    notice("queued job %ju; see tunectl watch %ju", (uintmax_t)reply.job.id,
           (uintmax_t)reply.job.id);
    return EXIT_DONE;
}
