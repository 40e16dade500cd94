#include "client/report/chart.h"

#include "base/numbers.h"

/* In pixels. */
enum { WIDTH = 480, HEIGHT = 230, CHARACTER_WIDTH = 6, LABEL_GAP = 10 };
enum { LEFT = 70, RIGHT = 26, TOP = 10, BOTTOM = 26 };
enum { BAR_LEFT = 168, BAR_RIGHT = 104, BAR_STEP = 22 };

enum { MAX_SERIES = 4, MAX_GRID_LINES = 16 };

#define WIDEST_BAND 1.3      /* One wide interval may stretch an axis by no more than this. */
#define LOGARITHMIC_RANGE 30 /* Values further apart are hard to read on an even scale. */
#define SMALLEST_VALUE 1e-9  /* Keeps an axis of zeros from having no length. */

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
    double base = 1;
    if (unit == UNIT_BYTES_PER_SECOND)
        base = pow(1024, floor(log(fmax(2 * rough, 1)) / log(1024)));
    double power = base * pow(10, floor(log10(rough / base)));
    static const double leads[] = {1, 2, 5};
    for (size_t i = 0; i < LENGTH(leads); i++)
        if (rough <= leads[i] * power)
            return leads[i] * power;
    return 10 * power;
}

/* An axis from the least of the column's values to the top of its intervals. */
static Axis find_range(const ResultTable *table, const Figure *column) {
    Axis range = {.least = INFINITY, .most = SMALLEST_VALUE};
    FOR_EACH(row, table->rows) {
        const Figure *figure = row_figure(row, column->name);
        if (figure && figure->value > 0) {
            range.least = fmin(range.least, figure->value);
            range.most = fmax(range.most, fmin(figure->high, WIDEST_BAND * figure->value));
        }
    }
    return range;
}

static Axis draw_values(FILE *out, const ResultTable *table, const Figure *column) {
    Axis range = find_range(table, column);
    bool logarithmic =
        range.most > LOGARITHMIC_RANGE * range.least && column->unit != UNIT_BYTES_PER_SECOND;
    double step = round_step(column->unit, range.most / 5);
    Axis axis = {.most = step * ceil(range.most / step),
                 .from = HEIGHT - BOTTOM,
                 .to = TOP,
                 .logarithmic = logarithmic};
    if (logarithmic) {
        axis.least = pow(10, floor(log10(range.least)));
        axis.most = pow(10, ceil(log10(range.most)));
    }
    for (int i = 0; i < MAX_GRID_LINES; i++) {
        double value = logarithmic ? axis.least * pow(10, i) : i * step;
        double y = place(&axis, value);
        if (value <= 1.001 * axis.most)
            fprintf(out,
                    "<path class=grid d='M%d %.1fH%d'/><text x=%d y=%.1f text-anchor=end>%s</text>",
                    LEFT, y, WIDTH - RIGHT, LEFT - 6, y + 4,
                    value > 0 ? FIGURE_TEXT(column->unit, value) : "0");
    }
    return axis;
}

static double half_width(const ResultRow *row) {
    return CHARACTER_WIDTH * (double)strlen(row->label) / 2;
}

static Axis draw_positions(FILE *out, const ResultTable *table, bool is_time) {
    Axis axis = {
        .least = INFINITY, .from = LEFT + 8, .to = WIDTH - RIGHT - 8, .logarithmic = !is_time};
    FOR_EACH(row, table->rows) {
        axis.least = row->x ? fmin(axis.least, (double)row->x) : axis.least;
        axis.most = fmax(axis.most, (double)row->x);
    }
    /* From the left, each label that has room. */
    for (double free_from = 0;;) {
        const ResultRow *next = NULL;
        FOR_EACH(row, table->rows)
            if (row->x && place(&axis, (double)row->x) - half_width(row) >= free_from &&
                (!next || row->x < next->x))
                next = row;
        if (!next)
            return axis;
        fprintf(out, "<text x=%.1f y=%d text-anchor=middle>%s</text>",
                place(&axis, (double)next->x), HEIGHT - 8, HTML(next->label));
        free_from = place(&axis, (double)next->x) + half_width(next) + LABEL_GAP;
    }
}

static size_t list_series(const ResultTable *table, bool with_x, const char *ret[MAX_SERIES]) {
    size_t n = 0;
    FOR_EACH(row, table->rows) {
        bool known = with_x && !row->x;
        for (size_t i = 0; i < n; i++)
            known |= streq(ret[i], row->series);
        if (!known && n < MAX_SERIES)
            ret[n++] = row->series;
    }
    return n;
}

static const Figure *plotted(const ResultRow *row, const char *series, const Figure *column) {
    return row->x && streq(row->series, series) ? row_figure(row, column->name) : NULL;
}

static void draw_series(FILE *out, const ResultTable *table, const char *series,
                        const Figure *column, const Axis *x, const Axis *y) {
    /* The band goes out along the intervals' tops, and comes back along their bottoms. */
    fputs("<polygon class=band points='", out);
    for (size_t i = 0, n = table->rows.n; i < 2 * n; i++) {
        const ResultRow *row = &table->rows.items[i < n ? i : 2 * n - 1 - i];
        const Figure *figure = plotted(row, series, column);
        if (figure)
            fprintf(out, "%.1f,%.1f ", place(x, (double)row->x),
                    place(y, i < n ? figure->high : figure->low));
    }
    fputs("'/><polyline class=line points='", out);
    FOR_EACH(row, table->rows) {
        const Figure *figure = plotted(row, series, column);
        if (figure)
            fprintf(out, "%.1f,%.1f ", place(x, (double)row->x), place(y, figure->value));
    }
    fputs("'/>", out);
    FOR_EACH(row, table->rows) {
        const Figure *figure = plotted(row, series, column);
        if (figure)
            fprintf(out,
                    "<circle class=mark r=3 cx=%.1f cy=%.1f><title>%s, %s: %s</title></circle>",
                    place(x, (double)row->x), place(y, figure->value), HTML(series),
                    HTML(row->label), MARGIN_TEXT(figure));
    }
}

static size_t begin(FILE *out, const ResultTable *table, const Figure *column, bool lines,
                    size_t height, const char *series[MAX_SERIES]) {
    size_t n = list_series(table, lines, series);
    fprintf(out, "<figure><figcaption>%s: %s", HTML(table->title),
            HTML(column_title(column->name)));
    if (lines)
        fprintf(out, ", by %s", HTML(column_title(table->label_name)));
    fprintf(out, "<br>%s: ", HTML(column_title(table->series_name)));
    for (size_t i = 0; i < n; i++)
        fprintf(out, "<span class=s%zu>&#9632; %s</span> &nbsp;", i, HTML(series[i]));
    fprintf(out, "</figcaption><svg role=img aria-label='%s' viewBox='0 0 %d %zu'>",
            HTML(column_title(column->name)), WIDTH, height);
    return n;
}

void chart_lines(FILE *out, const ResultTable *table, const Figure *column, bool is_time) {
    const char *series[MAX_SERIES];
    size_t n = begin(out, table, column, true, HEIGHT, series);
    Axis y = draw_values(out, table, column);
    Axis x = draw_positions(out, table, is_time);
    for (size_t i = 0; i < n; i++) {
        fprintf(out, "<g class=s%zu>", i);
        draw_series(out, table, series[i], column, &x, &y);
        fputs("</g>", out);
    }
    fputs("</svg></figure>\n", out);
}

static void chart_bars(FILE *out, const ResultTable *table, const Figure *column) {
    const char *series[MAX_SERIES];
    size_t n = begin(out, table, column, false, BAR_STEP * table->rows.n + TOP, series);
    size_t top = TOP;
    Axis x = {.most = find_range(table, column).most, .from = BAR_LEFT, .to = WIDTH - BAR_RIGHT};
    FOR_EACH(row, table->rows) {
        const Figure *figure = row_figure(row, column->name);
        size_t colour = 0;
        while (colour + 1 < n && !streq(series[colour], row->series))
            colour++;
        /* Of "A: libaio, block 1 MiB, ...", the letter has to do. */
        const char *label = row->label[0] ? row->label : row->series;
        fprintf(out, "<text x=%d y=%zu text-anchor=end>%s</text>", BAR_LEFT - 6, top + 11,
                HTML(PATH("%.*s", (int)strcspn(label, ":"), label)));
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

void chart_table(FILE *out, const ResultTable *table) {
    const ResultRow *fullest = fullest_row(table);
    const Figure *columns[2] = {fullest ? fullest->figures.items : NULL};
    size_t with_x = 0;
    if (!columns[0])
        return;
    FOR_EACH(row, table->rows)
        with_x += row->x > 0;
    FOR_EACH(figure, fullest->figures)
        if (figure->unit != columns[0]->unit && figure->unit != UNIT_RATIO &&
            (!columns[1] || streq(figure->name, "p99")))
            columns[1] = figure;
    for (size_t i = 0; i < 2 && columns[i]; i++) {
        if (with_x == table->rows.n)
            chart_lines(out, table, columns[i], false);
        else
            chart_bars(out, table, columns[i]);
    }
}
