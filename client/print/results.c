#include "client/print/results.h"

#include "base/files.h"
#include "client/document/wrap.h"
#include "client/print/study.h"
#include "client/print/summary.h"
#include "model/names.h"

static void print_text(const RunList *runs) {
    Document doc = text_document(stdout);
    FOR_EACH(run, *runs) {
        doc_draw(&doc);
        if (run_is_study(run)) {
            study_describe(&doc, &run->study);
            continue;
        }
        result_describe(&doc, &run->result, run);
        if (was_busy(&run->result.warnings))
            doc_paragraph(&doc,
                          "The drive was busy, so an earlier result from an idle drive, if there "
                          "is one, remains the answer. Sweep again once the drive is idle.");
        /* Directories that were swept together share one setting. */
        if (run + 1 == runs->items + runs->n || run[1].job != run->job)
            result_advise(&doc, &run->result);
    }
}

void print_runs(Command *command, const RunList *runs, bool as_list) {
    if (!command->json) {
        print_text(runs);
        return;
    }
    AUTO_JSON json_object *array = json_object_new_array();
    bool studies = runs->n == 0 || run_is_study(runs->items);
    FOR_EACH(run, *runs) {
        if (studies)
            json_append(array, &Study_schema, &run->study);
        else
            json_append(array, &Result_schema, &run->result);
    }
    print_list(command, array, studies ? "studies" : "recommendations", as_list);
}

void plan_describe(Document *doc, const StringList *paths, const Plan *plan) {
    FOR_EACH(path, *paths)
        doc_fact(doc, "Directory", "%s", *path);
    if (plan->candidates) {
        doc_fact(doc, "Workload", "%s", WORKLOAD_TEXT(&plan->workload));
        doc_fact(doc, "Settings", "%u to choose from", plan->candidates);
    }
    doc_fact(doc, "Time", "at most %s", DURATION_TEXT(plan->time_usec));
    doc_fact(doc, "Space", "%s of scratch files%s", SIZE_TEXT(plan->space_bytes),
             paths->n > 1 ? " in each directory" : "");
    doc_fact(doc, "Memory", "at most %s", SIZE_TEXT(plan->memory_bytes));
    const char *more =
        PATH(", or what the device writes in %s if that is more", DURATION_TEXT(plan->write_usec));
    doc_fact(doc, "Writes", "at most %s%s", SIZE_TEXT(plan->max_write_bytes),
             plan->write_usec ? more : "");
    warnings_describe(doc, &plan->warnings);
}

static void add_row(Table *table, const Run *run) {
    table_add(table, "%ju", (uintmax_t)RUN_FIELD(run, run));
    table_add(table, "%s", TIME_TEXT(RUN_FIELD(run, measured_at)));
    table_add(table, "%s", RUN_FIELD(run, device).name);
    table_add(table, "%s", RUN_KIND_TEXT(run));
    FOR_EACH_DIRECTION(d)
        table_add_rate(table, run_rate(run, d));

    char text[PATH_MAX] = "";
    if (run->result.pinned)
        TEXT_APPEND(text, "[pinned] ");
    if (RUN_FIELD(run, label)[0])
        TEXT_APPEND(text, "\"%s\": ", RUN_FIELD(run, label));
    if (!run_is_study(run))
        TEXT_APPEND(text, "%s", SETTING_TEXT(run->result.setting));
    else if (run->study.check.verdict)
        TEXT_APPEND(text, "%s", check_verdict_names[run->study.check.verdict]);
    else
        TEXT_APPEND(text, "%s", run->study.advice);
    if (run_workload(run)->mode)
        TEXT_APPEND(text, " (%s)", WORKLOAD_TEXT(run_workload(run)));
    table_add(table, "%s", text);
}

void runs_list(Document *doc, const RunList *runs) {
    Table table = table_start("RUN\tMEASURED\tDEVICE\tKIND\tREAD\tWRITE\tRESULT (WORKLOAD)");
    FOR_EACH(run, *runs)
        add_row(&table, run);
    doc_table(doc, &table);
}
