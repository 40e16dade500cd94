#include "client/report/history.h"

#include "client/cli/command.h"
#include "client/report/chart.h"
#include "client/report/html.h"
#include "render/names.h"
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
static int print_charts(FILE *out, const RunList *runs) {
    size_t n_charts = 0;
    FOR_EACH(run, *runs) {
        if (n_charts == CHARTED_WORKLOADS || !is_newest_of_its_workload(runs, run))
            continue;
        SCOPED(Study) study = {0};
        Builder builder = {.study = &study};
        size_t n_runs = tabulate(runs, run_workload(run), &builder);
        if (builder.result < 0)
            return builder.result;
        const ResultTable *table = study.tables.items;
        if (n_runs < 2 || table->rows.n == 0)
            continue;
        chart_lines(out, table, table->rows.items[0].figures.items, true);
        n_charts++;
    }
    return 0;
}

static void print_row(FILE *out, const Run *run) {
    fprintf(out, "\n<tr><td>%ju<td>%s<td>%s%s%s%s<td class=wrap>%s", (uintmax_t)RUN_FIELD(run, run),
            TIME_TEXT(RUN_FIELD(run, measured_at)), HTML(RUN_KIND_TEXT(run)),
            run->study.check.verdict ? ": " : "", check_verdict_names[run->study.check.verdict],
            run->result.pinned ? ", pinned" : "",
            run_workload(run)->mode ? HTML(WORKLOAD_TEXT(run_workload(run))) : "");
    FOR_EACH_DIRECTION(d) {
        uint64_t rate = run_rate(run, d).bytes_per_second;
        fprintf(out, "<td>%s", rate ? RATE_TEXT(rate) : "");
    }
    fprintf(out, "<td class=wrap>%s", HTML(RUN_FIELD(run, label)));
}

int history_print(FILE *out, const RunList *runs) {
    fputs("<section><h2>History</h2>\n", out);
    FOR_EACH(run, *runs) {
        if (run->study.check.verdict) {
            fprintf(out, "<p%s>The last check: %s</p>\n",
                    check_verdict_is_bad(run->study.check.verdict) ? " class=warning" : "",
                    HTML(run->study.advice));
            break;
        }
    }
    fputs("<div class=charts>", out);
    int r = print_charts(out, runs);
    if (r < 0)
        return r;
    fputs("</div><div "
          "class=scroll><table><tr><th>Run<th>Time<th>Kind<th>Workload<th>Read<th>Write<th>Label",
          out);
    for (size_t i = 0; i < MIN(runs->n, LISTED_RUNS); i++)
        print_row(out, &runs->items[i]);
    fputs("</table></div></section>\n", out);
    return 0;
}
