#include "client/report/page.h"

#include "base/files.h"
#include "client/formats/formats.h"
#include "client/print/explanation.h"
#include "client/print/heat_map.h"
#include "client/print/study.h"
#include "client/report/chart.h"
#include "client/report/history.h"
#include "client/report/html.h"
#include "consumers/deepspeed/client/describe.h"
#include "consumers/postgres/client/describe.h"
#include "model/export.h"
#include "render/names.h"
#include "render/tables.h"

enum { LISTED_LEADERS = 8 };

static void print_warnings(FILE *out, const WarningList *warnings) {
    FOR_EACH(warning, *warnings)
        fprintf(out, "<p class=warning><b>%s</b>: %s</p>\n", HTML(warning->code),
                HTML(warning->message));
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

static void print_lines(FILE *out, const char *title, const Lines *lines) {
    if (lines->n == 0)
        return;
    fprintf(out, "<section><h2>%s</h2>\n<table>\n", title);
    FOR_EACH(line, *lines)
        fprintf(out, "<tr><th>%s<td style='text-align:left;white-space:normal'>%s\n", line->label,
                HTML(line->text));
    fputs("</table></section>\n", out);
}

static void print_consumer_details(FILE *out, const Result *found) {
    Lines lines;
    step_describe(&found->training, &found->step, aio_from_setting(found->setting), &lines);
    print_lines(out, "A training step", &lines);
    postgres_describe(found, &lines);
    print_lines(out, "PostgreSQL", &lines);
}

static void print_recommendation(FILE *out, const Result *found) {
    fprintf(out,
            "<section class=row><div><h2>Recommendation <small>run %ju, %s %s%s</small></h2>\n",
            (uintmax_t)found->run, source_names[found->source], TIME_TEXT(found->measured_at),
            found->pinned ? ", pinned" : "");
    if (found->label[0])
        fprintf(out, "<p>%s</p>\n", HTML(found->label));
    fprintf(out, "<p><b>%s</b> <span class=soft>for %s</span></p>\n<div class=figures>",
            SETTING_TEXT(found->setting), HTML(WORKLOAD_TEXT(&found->workload)));
    print_headline(out, "Read", figure_of_rate(found->read));
    print_headline(out,
                   found->write.after_bytes
                       ? PATH("Write, after %s", SIZE_TEXT(found->write.after_bytes))
                       : "Write",
                   figure_of_rate(found->write));
    print_headline(out, PATH("Against %s's defaults", found->setting.knobs->consumer),
                   figure_of_ratio(found->gain_over_default));
    fputs("</div></div>\n", out);
    if (setting_is_aio(found->setting) && found->workload.engine == ENGINE_LIBAIO) {
        fputs("<pre>", out);
        deepspeed_print_section(out, aio_from_setting(found->setting), "");
        fputs("</pre>\n", out);
    }
    if (workload_is_postgres(&found->workload)) {
        fputs("<pre>", out);
        postgresql_print_lines(out, found->setting, "");
        fputs("</pre>\n", out);
    }
    if (found->stale_reasons.n + found->warnings.n > 0) {
        fputs("<div style='width:100%'>", out);
        FOR_EACH(reason, found->stale_reasons)
            fprintf(out, "<p class=warning><b>stale</b>: %s</p>\n", HTML(*reason));
        print_warnings(out, &found->warnings);
        fputs("</div>", out);
    }
    fputs("</section>\n", out);
}

static const char *cell_class(const HeatMap *map, const Cell *cell) {
    if (heat_map_is_pick(map, cell))
        return "pick";
    return cell->trials ? "" : "guess";
}

static void print_cell(FILE *out, const HeatMap *map, const Cell *cell) {
    if (!cell) {
        fputs("<td>", out);
        return;
    }
    /* The cube spreads out the shades near the top, where the differences matter. */
    double share = cell_share(cell);
    double opacity = 0.5 * MIN(share * share * share, 1);
    fprintf(out,
            "<td class='%s' style='background:rgba(var(--heat),%.2f)' title='%.0f%% to %.0f%%, %u "
            "trials'>%.0f",
            cell_class(map, cell), opacity, 100 * cell->of_best.low, 100 * cell->of_best.high,
            cell->trials, 100 * share);
}

static void print_heat_map(FILE *out, const HeatMap *map) {
    fprintf(out, "<figure class=scroll><figcaption>%s</figcaption><table class=heat><tr><th>",
            HTML(map->caption));
    for (size_t column = 0; column < map->columns.n; column++)
        fprintf(out, "<th>%s", HTML(KNOB_TEXT(map->columns.knob, map->columns.values[column])));
    for (size_t row = 0; row < map->rows.n; row++) {
        fprintf(out, "\n<tr><th>%s", HTML(KNOB_TEXT(map->rows.knob, map->rows.values[row])));
        for (size_t column = 0; column < map->columns.n; column++)
            print_cell(out, map, heat_map_cell(map, row, column));
    }
    fprintf(out,
            "</table><figcaption>Outlined: the search's pick. Empty: not "
            "measured.%s</figcaption></figure>\n",
            map->has_inferred ? " Italic: inferred from its neighbours." : "");
}

static void print_search(FILE *out, const Explanation *explanation, Setting recommended) {
    fprintf(out,
            "<section><h2>The sweep <small>%u of %u settings tried</small></h2>\n<p>%s</p><div "
            "class=charts>",
            explanation->tried, explanation->candidates, HTML(explanation_summary(explanation)));
    HeatMap map;
    if (heat_map_make(explanation, recommended, &map))
        print_heat_map(out, &map);
    fputs("<div class=scroll><table><tr><th>Leaders<th>Of the fastest<th>", out);
    FOR_EACH(leader, explanation->leaders) {
        bool notable =
            setting_equal(leader->setting, recommended) || setting_is_default(leader->setting);
        if (leader < explanation->leaders.items + LISTED_LEADERS || notable)
            fprintf(out, "\n<tr><td class=wrap>%s<td>%.1f%%<td class=soft>%s",
                    HTML(SETTING_TEXT(leader->setting)), 100 * leader->of_best.ratio,
                    LEADER_NOTES(leader, recommended));
    }
    fputs("</table></div></div></section>\n", out);
}

static void print_table(FILE *out, const ResultTable *sheet) {
    const ResultRow *fullest = fullest_row(sheet);
    if (!fullest)
        return;
    fprintf(out, "<details class=scroll><summary>%s: the figures</summary><table><tr><th>%s<th>%s",
            HTML(sheet->title), HTML(column_title(sheet->series_name)),
            HTML(column_title(sheet->label_name)));
    FOR_EACH(column, fullest->figures)
        fprintf(out, "<th>%s", HTML(column_title(column->name)));
    FOR_EACH(line, sheet->rows) {
        fprintf(out, "\n<tr><td>%s<td>%s", HTML(line->series), HTML(line->label));
        FOR_EACH(column, fullest->figures)
            fprintf(out, "<td>%s",
                    row_figure(line, column->name) ? MARGIN_TEXT(row_figure(line, column->name))
                                                   : "");
        fprintf(out, "<td class=soft>%s", HTML(line->note));
    }
    fputs("</table></details>\n", out);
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

static void print_study(FILE *out, const Study *study) {
    fprintf(out, "<section><h2>%s%s <small>run %ju, %s</small></h2>\n<p>%s</p>\n",
            study->comparison.verdict ? "" : "bench ", HTML(study->kind), (uintmax_t)study->run,
            TIME_TEXT(study->measured_at), HTML(study->advice));
    print_warnings(out, &study->warnings);
    fputs("<div class=charts>", out);
    FOR_EACH(sheet, study->tables)
        draw_sheet(out, sheet);
    fputs("</div>", out);
    FOR_EACH(sheet, study->tables)
        print_table(out, sheet);
    fputs("</section>\n", out);
}

const char page_pattern[] = "^<!doctype html>\n([^\n]*\n){2}<title>[^\n]*: aiotune</title>\n.*>\n$";

int page_print(FILE *out, const PageData *data) {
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
    if (data->sweep.result.run)
        print_recommendation(out, &data->sweep.result);
    print_consumer_details(out, &data->sweep.result);
    if (data->sweep.explanation.leaders.n > 0)
        print_search(out, &data->sweep.explanation, data->sweep.result.setting);
    FOR_EACH(study, data->studies)
        print_study(out, study);
    return history_print(out, &data->recent.runs);
}
