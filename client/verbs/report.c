/* report writes one HTML page, which loads nothing and runs no script. */
#include "client/calls/answer.h"
#include "client/calls/answer_file.h"
#include "client/cli/output.h"
#include "client/cli/paths.h"
#include "client/print/stripe.h"
#include "client/report/chart.h"

enum { FETCHED_RUNS = 120, LISTED_RUNS = 10, CHARTED_WORKLOADS = 4 };

/* A regular expression that every such page matches. */
#define PAGE_PATTERN "^<!doctype html>\n([^\n]*\n){2}<title>[^\n]*: aiotune</title>\n.*>\n$"

extern const char report_style[];

static const Option options[] = {
    {"output", "FILE", "write this file, which must be new or an earlier report"},
    {0},
};

static void print_head(FILE *out, const char *path, const Run *latest) {
    const Device *device = &RUN_FIELD(latest, device);
    fprintf(out,
            "<!doctype html>\n<html lang=en><meta charset=utf-8><meta name=viewport "
            "content='width=device-width, initial-scale=1'>\n"
            "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src "
            "'unsafe-inline'\">\n"
            "<title>%s: aiotune</title>\n<style>\n%s</style>\n<h1>%s</h1>\n",
            HTML(path), report_style, HTML(path));
    fprintf(out, "<p class=soft>%s. Ranges, bands and whiskers are 95%% intervals.</p>\n",
            HTML(PATH("%s (%s, %s) on %s, Linux %s", device->name, KIND_TEXT(device),
                      device->filesystem, latest->host.name, latest->host.kernel)));
}

static void print_headline(FILE *out, const char *name, Figure figure) {
    if (figure.value <= 0)
        return;
    fprintf(out, "<div><span class=soft>%s</span><b>%s</b>", name,
            FIGURE_TEXT(figure.unit, figure.value));
    if (figure.low < figure.high)
        fprintf(out, "<span class=soft>%s to %s</span>", FIGURE_TEXT(figure.unit, figure.low),
                FIGURE_TEXT(figure.unit, figure.high));
    fputs("</div>", out);
}

static void print_sweep(Document *doc, const Run *sweep) {
    const Result *found = &sweep->result;
    FILE *out = doc_draw(doc);
    fputs("<section><h2>Recommendation</h2>\n<div class=figures>", out);
    print_headline(out, "Read", figure_of_rate(found->read));
    print_headline(out, "Write", figure_of_rate(found->write));
    print_headline(out, PATH("Against %s's defaults", knobs_program(found->setting.knobs)),
                   figure_of_ratio(found->gain_over_default));
    fputs("</div>\n", out);
    result_describe(doc, found, sweep);
    result_advise(doc, found);
    if (sweep->explanation.leaders.n > 0) {
        fputs("</section>\n<section><h2>The sweep</h2>\n", doc_draw(doc));
        explanation_describe(doc, &sweep->explanation, found->setting);
    }
    fputs("</section>\n", doc_draw(doc));
}

/* A directory on the device: the one that was typed, or else that of a registered mount. */
static bool find_directory(Command *command, const Device *device, char ret[PATH_MAX]) {
    Error ignored;
    if (resolve_directory(command_operand(command, 0), "examine", ret, &ignored) == 0)
        return true;
    SCOPED(MountListing) list = {0};
    CALL(&command->link, ListMounts, NULL, &list, &ignored);
    FOR_EACH(mount, list.mounts) {
        if (mount->state != MOUNT_MISSING && streq(mount->device.id, device->id)) {
            text_copy(ret, PATH_MAX, mount->path);
            return true;
        }
    }
    return false;
}

/* The rest of what doctor finds is about one directory, or about this moment's free space. */
static bool is_about_the_drives(const Finding *finding) {
    static const char *const codes[] = {
        "pcie_link", "pcie_slot", "scheduler", "narrow_member", "slow_member",
        "resync",    "degraded",  "stripe",    "other_socket",  "split_sockets"};
    for (size_t i = 0; i < LENGTH(codes); i++)
        if (streq(finding->code, codes[i]))
            return true;
    return false;
}

/* The stored results are worth a page even where the drives cannot be examined now. */
static void print_health(Command *command, Document *doc, const Device *device,
                         const Result *answer) {
    SCOPED(Findings) findings = {0};
    char path[PATH_MAX];
    Error error;
    int r = find_directory(command, device, path)
                ? CALL(&command->link, ListFindings, &(PathParameter){path}, &findings, &error)
                : fail(&error, ENOENT, "no directory on them was named or is registered");
    stripe_check(answer, &findings);

    fputs("<section><h2>The drives now</h2>\n", doc_draw(doc));
    bool is_sound = true;
    FOR_EACH(finding, findings.findings) {
        if (!is_about_the_drives(finding))
            continue;
        is_sound = false;
        doc_fact(doc, finding->severity == SEVERITY_PROBLEM ? "Warning" : "Note", "%s",
                 finding->message);
    }
    if (r < 0)
        doc_paragraph(doc, "They were not examined: %s.", error.message);
    else if (is_sound)
        doc_paragraph(doc, "The kernel shows no fault in a link, a scheduler or an array.");
    fputs("</section>\n", doc_draw(doc));
}

static void print_study(Document *doc, const Study *study) {
    fprintf(doc_draw(doc), "<section><h2>%s%s <small>run %ju, %s</small></h2>\n",
            study->comparison.verdict ? "" : "bench ", HTML(study->kind), (uintmax_t)study->run,
            TIME_TEXT(study->measured_at));
    doc_paragraph(doc, "%s", study->advice);
    warnings_describe(doc, &study->warnings);
    fputs("<div class=charts>", doc_draw(doc));
    FOR_EACH(table, study->tables)
        chart_table(doc->out, table);
    fputs("</div><details><summary>The figures</summary>", doc->out);
    study_describe_figures(doc, study);
    fputs("</details></section>\n", doc_draw(doc));
}

static int print_studies(Command *command, Document *doc, StudyQuery query, Error *error) {
#define BENCH(name, ...) #name,
    static const char *const kinds[] = {
#include "model/benches.def"
        KIND_COMPARE};
    for (size_t i = 0; i < LENGTH(kinds); i++) {
        SCOPED(StudyReply) reply = {0};
        TEXT_SET(query.kind, kinds[i]);
        int r = CALL(&command->link, GetStudy, &query, &reply, error);
        if (r == 0)
            print_study(doc, &reply.study);
        else if (r != -ENODATA)
            return r;
    }
    return 0;
}

/* Draws the sweeps and checks of one workload on a quiet drive, if there are at least two. */
static bool chart_workload(FILE *out, const RunList *runs, const Workload *workload) {
    SCOPED(Study) study = {0};
    Builder builder = {.study = &study};
    build_table(&builder, WORKLOAD_TEXT(workload), "direction", "time");
    size_t n_runs = 0;
    for (size_t i = runs->n; i-- > 0;) {
        const Run *run = &runs->items[i];
        if (!workload_equal(run_workload(run), workload) || was_busy(&RUN_FIELD(run, warnings)) ||
            run->study.check.failure[0])
            continue;
        uint64_t measured_at = RUN_FIELD(run, measured_at);
        build_rates(&builder, run, TIME_TEXT(measured_at), measured_at);
        n_runs++;
    }
    const ResultTable *table = study.tables.items;
    if (n_runs < 2 || table->rows.n == 0)
        return false;
    chart_lines(out, table, table->rows.items[0].figures.items, true);
    return true;
}

static bool is_newest_of_its_workload(const RunList *runs, const Run *run) {
    for (const Run *newer = runs->items; newer < run; newer++)
        if (workload_equal(run_workload(newer), run_workload(run)))
            return false;
    return run_workload(run)->mode;
}

/* The runs come newest first. */
static void print_history(Document *doc, const RunList *runs) {
    fputs("<section><h2>History</h2>\n", doc_draw(doc));
    FOR_EACH(run, *runs) {
        CheckVerdict verdict = run->study.check.verdict;
        if (verdict) {
            doc_fact(doc, check_verdict_is_bad(verdict) ? "Warning" : "", "The last check: %s",
                     run->study.advice);
            break;
        }
    }
    fputs("<div class=charts>", doc_draw(doc));
    /* The rates of two workloads say nothing of each other, so each gets a chart of its own. */
    size_t n_charts = 0;
    FOR_EACH(run, *runs)
        if (n_charts < CHARTED_WORKLOADS && is_newest_of_its_workload(runs, run))
            n_charts += chart_workload(doc->out, runs, run_workload(run));
    fputs("</div>", doc->out);
    runs_list(doc, &(RunList){.items = runs->items, .n = MIN(runs->n, LISTED_RUNS)});
    fputs("</section>\n", doc_draw(doc));
}

/* A file has the answer, and neither its sweep nor the drive's history. */
static int print_exported_page(Command *command, FILE *out, Error *error) {
    SCOPED(RunReply) sweep = {0};
    int r = answer_get_run(command, command_operand(command, 0), false, &sweep, error);
    if (r < 0)
        return r;
    const Result *found = &sweep.run.result;
    TEXT_SET(sweep.run.host.name, "the exporting host");
    TEXT_SET(sweep.run.host.kernel, found->kernel);
    print_head(out, found->device.name, &sweep.run);
    print_sweep(&(Document){.out = out, .renderer = &html_renderer}, &sweep.run);
    return 0;
}

static int print_page(Command *command, FILE *out, Error *error) {
    const char *typed = command_operand(command, 0);
    if (option_text(&command->arguments, "from"))
        return print_exported_page(command, out, error);
    if (!typed)
        return fail(error, EINVAL, "report needs PATH or --from FILE, as in \"%s\"",
                    report_verb.example);
    char path[PATH_MAX];
    HistoryQuery query = {.path = path, .limit = FETCHED_RUNS};
    SCOPED(RunsReply) recent = {0};
    int r = resolve_target(typed, path, &query.device_number, error);
    if (r == 0)
        r = CALL(&command->link, ListRuns, &query, &recent, error);
    if (r < 0)
        return r;
    if (recent.runs.n == 0)
        return fail(error, ENODATA, "no result for %s yet; run tunectl sweep on a directory there",
                    path);
    print_head(out, path, recent.runs.items);

    Document doc = {.out = out, .renderer = &html_renderer};
    SCOPED(RunReply) sweep = {0};
    r = answer_get_run(command, typed, false, &sweep, error);
    if (r == 0)
        print_sweep(&doc, &sweep.run);
    else if (r != -ENODATA)
        return r;
    print_health(command, &doc, &RUN_FIELD(recent.runs.items, device), &sweep.run.result);
    r = print_studies(command, &doc,
                      (StudyQuery){.path = path, .device_number = query.device_number}, error);
    if (r == 0)
        print_history(&doc, &recent.runs);
    return r;
}

static int run(Command *command, Error *error) {
    const char *output = output_path(&command->arguments);
    if (command->json && !output)
        return fail(error, EINVAL, "--json needs --output, since the page is HTML");
    CLEANUP(draft_done) Draft draft = {0};
    int r = print_page(command, draft_open(&draft), error);
    if (r == 0)
        r = draft_deliver(&draft, output, "a page of tunectl report", PAGE_PATTERN, error);
    if (r == 0)
        print_json(command, &PathParameter_schema, &(PathParameter){(char *)output});
    return r;
}

const Verb report_verb = {
    .name = "report",
    .operands = "[PATH|NAME|DEVICE]",
    .summary = "Write one HTML page with all that is known of a drive",
    .details = "It has the recommendation, the sweep's heat map, the drives' present faults, the "
               "latest of each benchmark and the history. It works offline.",
    .example = "tunectl report /mnt/nvme --output nvme.html",
    .most_operands = 1,
    .options = {options, answer_file_options, workload_options},
    .takes_consumers = true,
    .chooses_result = true,
    .run = run,
};
