/* Charts as inline SVG, coloured by the page's style so that they follow light and dark. */
#include "base/files.h"
#include "base/numbers.h"
#include "client/print/study.h"
#include "client/report/html.h"
#include "render/tables.h"

enum {
    WIDTH = 480,
    HEIGHT = 230,
    LEFT = 70,
    RIGHT = 26,
    TOP = 10,
    BOTTOM = 26,
    MAX_SERIES = 4,
    BAR_LEFT = 168,
    BAR_RIGHT = 104,
    BAR_STEP = 22
};

/* Maps values to pixels. */
typedef struct Axis {
    double least, most, from, to;
    bool logarithmic;
} Axis;

static double place(const Axis *axis, double value) {
    double at = clamp(value, axis->least, axis->most);
    double share = axis->logarithmic ? log(at / axis->least) / log(axis->most / axis->least)
                                     : (at - axis->least) / (axis->most - axis->least);
    return axis->from + (isfinite(share) ? share : 0.5) * (axis->to - axis->from);
}

/* 1, 2 or 5 times a power of ten of the unit that the labels will show. */
static double round_step(Unit unit, double rough) {
    double base =
        unit == UNIT_BYTES_PER_SECOND ? pow(1024, floor(log(fmax(2 * rough, 1)) / log(1024))) : 1;
    double power = pow(10, floor(log10(rough / base))), lead = rough / base / power;
    return base * power * (lead > 5 ? 10 : lead > 2 ? 5 : lead > 1 ? 2 : 1);
}

static Axis draw_values(FILE *out, const ResultTable *sheet, const Figure *column) {
    double least = INFINITY, most = 1e-9;
    FOR_EACH(line, sheet->rows) {
        const Figure *figure = row_figure(line, column->name);
        if (figure && figure->value > 0) {
            least = fmin(least, figure->value);
            most = fmax(most, fmin(figure->high, 1.3 * figure->value));
        }
    }
    bool logarithmic = most > 30 * least && column->unit != UNIT_BYTES_PER_SECOND;
    double step = round_step(column->unit, most / 5);
    Axis axis = {logarithmic ? pow(10, floor(log10(least))) : 0,
                 logarithmic ? pow(10, ceil(log10(most))) : step * ceil(most / step),
                 HEIGHT - BOTTOM, TOP, logarithmic};
    for (int i = 0; i < 16; i++) {
        double value = logarithmic ? axis.least * pow(10, i) : i * step, y = place(&axis, value);
        if (value <= 1.001 * axis.most)
            fprintf(out,
                    "<path class=grid d='M%d %.1fH%d'/><text x=%d y=%.1f text-anchor=end>%s</text>",
                    LEFT, y, WIDTH - RIGHT, LEFT - 6, y + 4,
                    value > 0 ? FIGURE_TEXT(column->unit, value) : "0");
    }
    return axis;
}

static Axis draw_positions(FILE *out, const ResultTable *sheet, bool is_time) {
    Axis axis = {INFINITY, 0, LEFT + 8, WIDTH - RIGHT - 8, !is_time};
    FOR_EACH(line, sheet->rows) {
        axis.least = line->x ? fmin(axis.least, (double)line->x) : axis.least;
        axis.most = fmax(axis.most, (double)line->x);
    }
    /* From the left, each label that has room. */
    for (double free_from = 0;;) {
        const ResultRow *next = NULL;
        FOR_EACH(line, sheet->rows)
            if (line->x &&
                place(&axis, (double)line->x) - 3.0 * (double)strlen(line->label) >= free_from &&
                (!next || line->x < next->x))
                next = line;
        if (!next)
            return axis;
        fprintf(out, "<text x=%.1f y=%d text-anchor=middle>%s</text>",
                place(&axis, (double)next->x), HEIGHT - 8, HTML(next->label));
        free_from = place(&axis, (double)next->x) + 3.0 * (double)strlen(next->label) + 10;
    }
}

static size_t list_series(const ResultTable *sheet, bool with_x, const char *ret[MAX_SERIES]) {
    size_t n = 0;
    FOR_EACH(line, sheet->rows) {
        bool known = with_x && !line->x;
        for (size_t i = 0; i < n; i++)
            known |= streq(ret[i], line->series);
        if (!known && n < MAX_SERIES)
            ret[n++] = line->series;
    }
    return n;
}

static const Figure *plotted(const ResultRow *line, const char *series, const Figure *column) {
    return line->x && streq(line->series, series) ? row_figure(line, column->name) : NULL;
}

static void draw_series(FILE *out, const ResultTable *sheet, const char *series,
                        const Figure *column, const Axis *x, const Axis *y) {
    const Figure *figure;
    fputs("<polygon class=band points='", out);
    for (size_t i = 0, n = sheet->rows.n; i < 2 * n; i++) {
        const ResultRow *line = &sheet->rows.items[i < n ? i : 2 * n - 1 - i];
        if ((figure = plotted(line, series, column)))
            fprintf(out, "%.1f,%.1f ", place(x, (double)line->x),
                    place(y, i < n ? figure->high : figure->low));
    }
    fputs("'/><polyline class=line points='", out);
    FOR_EACH(line, sheet->rows)
        if ((figure = plotted(line, series, column)))
            fprintf(out, "%.1f,%.1f ", place(x, (double)line->x), place(y, figure->value));
    fputs("'/>", out);
    FOR_EACH(line, sheet->rows)
        if ((figure = plotted(line, series, column)))
            fprintf(out,
                    "<circle class=mark r=3 cx=%.1f cy=%.1f><title>%s, %s: %s</title></circle>",
                    place(x, (double)line->x), place(y, figure->value), HTML(series),
                    HTML(line->label), MARGIN_TEXT(figure));
}

static size_t begin(FILE *out, const ResultTable *sheet, const Figure *column, bool lines,
                    size_t height, const char *series[MAX_SERIES]) {
    size_t n = list_series(sheet, lines, series);
    fprintf(out, "<figure><figcaption>%s: %s", HTML(sheet->title), HTML(column->name));
    if (lines)
        fprintf(out, ", by %s", HTML(sheet->label_name));
    fprintf(out, "<br>%s: ", HTML(sheet->series_name));
    for (size_t i = 0; i < n; i++)
        fprintf(out, "<span class=s%zu>&#9632; %s</span> &nbsp;", i, HTML(series[i]));
    fprintf(out, "</figcaption><svg role=img aria-label='%s' viewBox='0 0 %d %zu'>",
            HTML(column->name), WIDTH, height);
    return n;
}

void chart_lines(FILE *out, const ResultTable *sheet, const Figure *column, bool is_time) {
    const char *series[MAX_SERIES];
    size_t n = begin(out, sheet, column, true, HEIGHT, series);
    Axis y = draw_values(out, sheet, column), x = draw_positions(out, sheet, is_time);
    for (size_t i = 0; i < n; i++) {
        fprintf(out, "<g class=s%zu>", i);
        draw_series(out, sheet, series[i], column, &x, &y);
        fputs("</g>", out);
    }
    fputs("</svg></figure>\n", out);
}

/* Of "A: libaio, block 1 MiB, ...", the letter has to do. */
#define SHORT_LABEL(line)                                                              \
    PATH("%.*s", (int)strcspn((line)->label[0] ? (line)->label : (line)->series, ":"), \
         (line)->label[0] ? (line)->label : (line)->series)

void chart_bars(FILE *out, const ResultTable *sheet, const Figure *column) {
    const char *series[MAX_SERIES];
    size_t n = begin(out, sheet, column, false, BAR_STEP * sheet->rows.n + TOP, series), top = TOP;
    Axis x = {0, 1e-9, BAR_LEFT, WIDTH - BAR_RIGHT};
    FOR_EACH(line, sheet->rows) {
        const Figure *figure = row_figure(line, column->name);
        x.most = figure ? fmax(x.most, fmin(figure->high, 1.3 * figure->value)) : x.most;
    }
    FOR_EACH(line, sheet->rows) {
        const Figure *figure = row_figure(line, column->name);
        size_t colour = 0;
        while (colour + 1 < n && !streq(series[colour], line->series))
            colour++;
        fprintf(out, "<text x=%d y=%zu text-anchor=end>%s</text>", BAR_LEFT - 6, top + 11,
                HTML(SHORT_LABEL(line)));
        if (figure)
            fprintf(out,
                    "<rect class='mark s%zu' x=%d y=%zu width=%.1f height=14 rx=2 /><path "
                    "class=whisker d='M%.1f %zuH%.1f'/>",
                    colour, BAR_LEFT, top, fmax(place(&x, figure->value) - BAR_LEFT, 1),
                    place(&x, figure->low), top + 7, place(&x, figure->high));
        fprintf(out, "<text x=%.1f y=%zu>%s</text>", place(&x, figure ? figure->high : 0) + 6,
                top + 11, figure ? FIGURE_TEXT(figure->unit, figure->value) : "not measured");
        top += BAR_STEP;
    }
    fputs("</svg></figure>\n", out);
}
