#include "client/print/heat_map.h"

#include "base/files.h"
#include "base/text.h"
#include "client/document/html.h"

/* Older sweeps inferred cells from their neighbours. One is too vague to show if the ends of its
 * interval are further apart than this; it takes less to know that a setting is poor. */
#define VAGUE_RATIO 1.5
#define VAGUE_RATIO_IF_POOR 2.1
#define POOR_SHARE 0.9

enum { MAX_AXIS_VALUES = MAX_GRID_VALUES };

typedef struct Axis {
    size_t index; /* Of the knob. */
    const Knob *knob;
    uint32_t values[MAX_AXIS_VALUES]; /* In rising order. */
    size_t n;
} Axis;

typedef struct HeatMap {
    const Explanation *explanation;
    Setting pick;
    Axis rows, columns;
    bool has_inferred; /* Some cells had no trial. */
    char caption[2 * SETTING_TEXT_SIZE];
} HeatMap;

static bool is_vague(const Cell *cell) {
    double widest = cell->of_best.high > POOR_SHARE ? VAGUE_RATIO : VAGUE_RATIO_IF_POOR;
    return cell->trials == 0 && cell->of_best.high > widest * cell->of_best.low;
}

static void axis_add(Axis *axis, Setting setting) {
    uint32_t value = setting.values[axis->index];
    size_t at = 0;
    while (at < axis->n && axis->values[at] < value)
        at++;
    if (axis->n == MAX_AXIS_VALUES || (at < axis->n && axis->values[at] == value))
        return;
    memmove(&axis->values[at + 1], &axis->values[at], (axis->n - at) * sizeof value);
    axis->values[at] = value;
    axis->n++;
}

static void write_caption(HeatMap *map) {
    const KnobSet *knobs = map->pick.knobs;
    const char *joint = ", with ";
    TEXT_APPEND(map->caption, "Speed in %% of the fastest, by %s (down) and %s (across)",
                map->rows.knob->name, map->columns.knob->name);
    for (size_t k = 0; k < knobs->n; k++) {
        const Knob *knob = &knobs->items[k];
        if (k == map->rows.index || k == map->columns.index ||
            map->pick.values[k] == knob->default_value)
            continue;
        TEXT_APPEND(map->caption, "%s%s %s", joint, knob->name,
                    KNOB_TEXT(knob, map->pick.values[k]));
        joint = ", ";
    }
}

static bool heat_map_make(const Explanation *explanation, Setting recommended, HeatMap *ret) {
    Setting pick = explanation_pick(explanation, recommended);
    const KnobSet *knobs = pick.knobs;
    if (!knobs || knobs->map_rows == knobs->map_columns)
        return false;
    HeatMap map = {
        .explanation = explanation,
        .pick = pick,
        .rows = {.index = knobs->map_rows, .knob = &knobs->items[knobs->map_rows]},
        .columns = {.index = knobs->map_columns, .knob = &knobs->items[knobs->map_columns]},
    };
    FOR_EACH(cell, explanation->heat_map) {
        if (is_vague(cell))
            continue;
        axis_add(&map.rows, cell_setting(cell, pick));
        axis_add(&map.columns, cell_setting(cell, pick));
        map.has_inferred |= cell->trials == 0;
    }
    write_caption(&map);
    *ret = map;
    return map.rows.n > 0;
}

/* NULL if nothing is known of that setting. */
static const Cell *heat_map_cell(const HeatMap *map, size_t row, size_t column) {
    Setting wanted = map->pick;
    wanted.values[map->rows.index] = map->rows.values[row];
    wanted.values[map->columns.index] = map->columns.values[column];
    FOR_EACH(cell, map->explanation->heat_map)
        if (setting_equal(cell_setting(cell, map->pick), wanted))
            return is_vague(cell) ? NULL : cell;
    return NULL;
}

static bool heat_map_is_pick(const HeatMap *map, const Cell *cell) {
    return setting_equal(cell_setting(cell, map->pick), map->pick);
}

/* Of the fastest. What was only inferred is never shown as beating it. */
static double cell_share(const Cell *cell) {
    return cell->trials > 0 ? cell->of_best.ratio : MIN(cell->of_best.ratio, 1);
}

/* From green to red, in the terminal's 256 colours. */
static int colour_of(double share) {
    static const struct {
        double from_share;
        int colour;
    } scale[] = {{0.98, 71}, {0.93, 149}, {0.8, 228}, {0.5, 215}, {0, 167}};
    size_t i = 0;
    while (i + 1 < LENGTH(scale) && share < scale[i].from_share)
        i++;
    return scale[i].colour;
}

static void print_cell(FILE *out, const HeatMap *map, const Cell *cell, int width) {
    if (!cell) {
        fprintf(out, "%*s ", width, ".");
        return;
    }
    bool coloured = isatty(fileno(out)) && !getenv("NO_COLOR");
    if (coloured)
        fprintf(out, "\033[30;48;5;%dm", colour_of(cell_share(cell)));
    fprintf(out, "%*s%c", width, PATH("%s%.0f", cell->trials ? "" : "~", 100 * cell_share(cell)),
            heat_map_is_pick(map, cell) ? '*' : ' ');
    if (coloured)
        fputs("\033[m", out);
}

static int axis_width(const Axis *axis) {
    size_t width = strlen("~100");
    for (size_t i = 0; i < axis->n; i++)
        width = MAX(width, strlen(KNOB_TEXT(axis->knob, axis->values[i])));
    return (int)width + 2;
}

static void print_text(FILE *out, const HeatMap *map) {
    int label_width = axis_width(&map->rows);
    int width = axis_width(&map->columns);
    fprintf(out, "%*s ", label_width, "");
    for (size_t column = 0; column < map->columns.n; column++)
        fprintf(out, "%*s ", width, KNOB_TEXT(map->columns.knob, map->columns.values[column]));
    fputc('\n', out);
    for (size_t row = 0; row < map->rows.n; row++) {
        fprintf(out, "%*s ", label_width, KNOB_TEXT(map->rows.knob, map->rows.values[row]));
        for (size_t column = 0; column < map->columns.n; column++)
            print_cell(out, map, heat_map_cell(map, row, column), width);
        fputc('\n', out);
    }
    fprintf(out, "  * the search's pick   . not measured%s\n",
            map->has_inferred ? "   ~ inferred from its neighbours" : "");
}

static const char *cell_class(const HeatMap *map, const Cell *cell) {
    if (heat_map_is_pick(map, cell))
        return "pick";
    return cell->trials ? "" : "guess";
}

static void print_html_cell(FILE *out, const HeatMap *map, const Cell *cell) {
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

static void print_html(FILE *out, const HeatMap *map) {
    fputs("<figure class=scroll><table class=heat><tr><th>", out);
    for (size_t column = 0; column < map->columns.n; column++)
        fprintf(out, "<th>%s", HTML(KNOB_TEXT(map->columns.knob, map->columns.values[column])));
    for (size_t row = 0; row < map->rows.n; row++) {
        fprintf(out, "\n<tr><th>%s", HTML(KNOB_TEXT(map->rows.knob, map->rows.values[row])));
        for (size_t column = 0; column < map->columns.n; column++)
            print_html_cell(out, map, heat_map_cell(map, row, column));
    }
    fprintf(out,
            "</table><figcaption>Outlined: the search's pick. Empty: not "
            "measured.%s</figcaption></figure>\n",
            map->has_inferred ? " Italic: inferred from its neighbours." : "");
}

void heat_map_draw(Document *doc, const Explanation *explanation, Setting recommended) {
    HeatMap map;
    if (!heat_map_make(explanation, recommended, &map))
        return;
    doc_heading(doc, "%s", map.caption);
    if (doc->renderer == &html_renderer)
        print_html(doc_draw(doc), &map);
    else
        print_text(doc_draw(doc), &map);
    doc->last = BLOCK_TABLE;
}
