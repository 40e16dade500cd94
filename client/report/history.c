#include "client/report/history.h"

#include "client/cli/command.h"
#include "client/print/results.h"
#include "client/report/chart.h"
#include "model/names.h"
#include "render/tables.h"

enum { LISTED_RUNS = 10, CHARTED_WORKLOADS = 4 };

/* The sweeps and checks of one workload on a quiet drive, oldest first. Returns their number. */
static size_t tabulate(const RunList *runs, const Workload *workload, Builder *builder) {
    size_t n_runs = 0;
    build_table(builder, WORKLOAD_TEXT(workload), "direction", "time");
    for (size_t i = runs->n; i-- > 0;) {
        const Run *run = &runs->items[i];
        if (!workload_equal(run_workload(run), workload) || was_busy(&RUN_FIELD(run, warnings)) ||
            run->study.check.failure[0])
            continue;
        n_runs++;
        FOR_EACH_DIRECTION(d) {
            if (run_rate(run, d).bytes_per_second == 0)
                continue;
            build_row(builder, direction_names[d], TIME_TEXT(RUN_FIELD(run, measured_at)),
                      RUN_FIELD(run, measured_at), "");
            build_figure(builder, "bandwidth", figure_of_rate(run_rate(run, d)));
        }
    }
    return n_runs;
}

static bool is_newest_of_its_workload(const RunList *runs, const Run *run) {
    for (const Run *newer = runs->items; newer < run; newer++)
        if (workload_equal(run_workload(newer), run_workload(run)))
            return false;
    return run_workload(run)->mode;
}

/* The rates of two workloads say nothing of each other, so each gets a chart of its own. */
static void print_charts(FILE *out, const RunList *runs) {
    size_t n_charts = 0;
    FOR_EACH(run, *runs) {
        if (n_charts == CHARTED_WORKLOADS || !is_newest_of_its_workload(runs, run))
            continue;
        SCOPED(Study) study = {0};
        Builder builder = {.study = &study};
        size_t n_runs = tabulate(runs, run_workload(run), &builder);
        must_succeed(builder.result);
        const ResultTable *table = study.tables.items;
        if (n_runs < 2 || table->rows.n == 0)
            continue;
        chart_lines(out, table, table->rows.items[0].figures.items, true);
        n_charts++;
    }
}

void history_print(Document *doc, const RunList *runs) {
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
    print_charts(doc->out, runs);
    fputs("</div>", doc->out);
    runs_list(doc, &(RunList){.items = runs->items, .n = MIN(runs->n, LISTED_RUNS)});
    fputs("</section>\n", doc_draw(doc));
}
