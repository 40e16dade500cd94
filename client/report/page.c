#include "client/report/page.h"

#include "base/files.h"
#include "client/document/html.h"
#include "client/print/explanation.h"
#include "client/print/study.h"
#include "client/print/summary.h"
#include "client/report/chart.h"
#include "client/report/history.h"
#include "model/export.h"
#include "model/names.h"
#include "render/tables.h"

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

/* The first figure, and the last that is of another unit. */
static void draw_sheet(FILE *out, const ResultTable *sheet) {
    const ResultRow *fullest = fullest_row(sheet);
    const Figure *columns[2] = {fullest ? fullest->figures.items : NULL};
    size_t with_x = 0;
    if (!columns[0])
        return;
    FOR_EACH(line, sheet->rows)
        with_x += line->x > 0;
    FOR_EACH(figure, fullest->figures)
        if (figure->unit != columns[0]->unit && figure->unit != UNIT_RATIO &&
            (!columns[1] || streq(figure->name, "p99")))
            columns[1] = figure;
    for (size_t i = 0; i < 2 && columns[i]; i++) {
        if (with_x == sheet->rows.n)
            chart_lines(out, sheet, columns[i], false);
        else
            chart_bars(out, sheet, columns[i]);
    }
}

static void print_study(Document *doc, const Study *study) {
    fprintf(doc_draw(doc), "<section><h2>%s%s <small>run %ju, %s</small></h2>\n",
            study->comparison.verdict ? "" : "bench ", HTML(study->kind), (uintmax_t)study->run,
            TIME_TEXT(study->measured_at));
    doc_paragraph(doc, "%s", study->advice);
    warnings_describe(doc, &study->warnings);
    fputs("<div class=charts>", doc_draw(doc));
    FOR_EACH(sheet, study->tables)
        draw_sheet(doc->out, sheet);
    fputs("</div><details><summary>The figures</summary>", doc->out);
    study_describe_figures(doc, study);
    fputs("</details></section>\n", doc_draw(doc));
}

const char page_pattern[] = "^<!doctype html>\n([^\n]*\n){2}<title>[^\n]*: aiotune</title>\n.*>\n$";

void page_print(FILE *out, const PageData *data) {
    const Run *latest = data->recent.runs.items;
    const Device *device = &RUN_FIELD(latest, device);
    fprintf(out,
            "<!doctype html>\n<html lang=en><meta charset=utf-8><meta name=viewport "
            "content='width=device-width, initial-scale=1'>\n"
            "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src "
            "'unsafe-inline'\">\n"
            "<title>%s: aiotune</title>\n<style>\n%s</style>\n<h1>%s</h1>\n",
            HTML(data->path), report_style, HTML(data->path));
    fprintf(out, "<p class=soft>%s. Ranges, bands and whiskers are 95%% intervals.</p>\n",
            HTML(PATH("%s (%s, %s) on %s, Linux %s", device->name, KIND_TEXT(device),
                      device->filesystem, latest->host.name, latest->host.kernel)));
    Document doc = {.out = out, .renderer = &html_renderer};
    if (data->sweep.result.run)
        print_sweep(&doc, &data->sweep);
    FOR_EACH(study, data->studies)
        print_study(&doc, study);
    history_print(&doc, &data->recent.runs);
}
