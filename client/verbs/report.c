#include "client/calls/answer.h"
#include "client/cli/output.h"
#include "client/cli/paths.h"
#include "client/report/page.h"

enum { HISTORY_RUNS = 120 };

static const Option options[] = {
    {"output", "FILE", "write this file, which must be new or an earlier report"},
    {0},
};

static void page_data_done(PageData *data) {
    Run_clear(&data->sweep);
    RunsReply_clear(&data->recent);
    FOR_EACH(study, data->studies)
        Study_clear(study);
    free(data->studies.items);
}

static int gather_sweep(Command *command, const char *typed, Run *ret, Error *error) {
    SCOPED(Result) found = {0};
    RunReply reply = {0};
    int r = answer_to_explain(command, typed, &found, error);
    if (r == 0)
        r = CALL(&command->link, GetRun, &(RunParameters){.run = found.run}, &reply, error);
    if (r < 0)
        return r == -ENODATA ? 0 : r;
    /* The run has it as it was made; this one says whether it still holds. */
    Result_clear(&reply.run.result);
    reply.run.result = found;
    found = (Result){0};
    *ret = reply.run;
    return 0;
}

static int gather_studies(Command *command, StudyQuery *query, PageData *data, Error *error) {
#define BENCH(name, ...) #name,
    static const char *const kinds[] = {
#include "model/benches.def"
        KIND_COMPARE};
    for (size_t i = 0; i < LENGTH(kinds); i++) {
        SCOPED(StudyReply) reply = {0};
        TEXT_SET(query->kind, kinds[i]);
        int r = CALL(&command->link, GetStudy, query, &reply, error);
        if (r == -ENODATA)
            continue;
        if (r < 0)
            return r;
        Study *study = LIST_ADD(data->studies);
        *study = reply.study;
        reply.study = (Study){0};
    }
    return 0;
}

static int run(Command *command, Error *error) {
    const char *typed = command->arguments.operands.items[0];
    const char *output = output_path(&command->arguments);
    char path[PATH_MAX];
    HistoryQuery query = {.path = path, .limit = HISTORY_RUNS};
    CLEANUP(page_data_done) PageData data = {.path = path};
    if (command->json && !output)
        return fail(error, EINVAL, "--json needs --output, since the page is HTML");
    int r = resolve_target(typed, path, &query.device_number, error);
    if (r == 0)
        r = CALL(&command->link, ListRuns, &query, &data.recent, error);
    if (r == 0 && data.recent.runs.n == 0)
        r = fail(error, ENODATA, "no result for %s yet; run tunectl sweep on a directory there",
                 path);
    if (r == 0)
        r = gather_sweep(command, typed, &data.sweep, error);
    if (r == 0)
        r = gather_studies(command,
                           &(StudyQuery){.path = path, .device_number = query.device_number}, &data,
                           error);
    if (r < 0)
        return r;

    CLEANUP(draft_done) Draft draft = {0};
    page_print(draft_open(&draft), &data);
    r = draft_deliver(&draft, output,
                      (OutputKind){.noun = "a page of tunectl report", .pattern = page_pattern},
                      error);
    if (r < 0 || !command->json)
        return r;
    print_json(command, &PathParameter_schema, &(PathParameter){(char *)output});
    return EXIT_DONE;
}

const Verb report_verb = {
    .name = "report",
    .operands = "PATH|NAME|DEVICE",
    .summary = "Write one HTML page with all that is known of a drive",
    .details = "It has the recommendation, the sweep's heat map, the latest of each benchmark and "
               "the history.\n"
               "It works offline.",
    .example = "tunectl report /mnt/nvme --output nvme.html",
    .least_operands = 1,
    .most_operands = 1,
    .options = {options, workload_options},
    .takes_consumers = true,
    .chooses_result = true,
    .run = run,
};
