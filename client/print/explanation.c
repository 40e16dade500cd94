/* How a sweep chose its setting: its leaders, its heat map, and the effect of each knob. */
#include "client/print/print.h"

static const char *explanation_summary(const Explanation *explanation) {
    /* For the runs that bring no sentence of their own. */
    static const char *const reasons[] = {
        [REASON_FASTEST] = "No simpler setting was shown to be as fast.",
        [REASON_TIE] = "It is the simplest setting within 2% of the fastest.",
        [REASON_STANDING] = "It was recommended before, and no setting was shown to be 2% faster.",
        [REASON_DEFAULTS] =
            "The search's pick lost to the defaults in fresh trials, so they stand.",
        [REASON_KNOWN] =
            "It is the result of another drive of the same model, and gave the same rates here.",
        [REASON_IMPORTED] = "It was imported from another host, and nothing was measured here.",
    };
    return explanation->summary[0] ? explanation->summary : reasons[explanation->reason];
}

static void describe_leaders(Document *doc, const Explanation *explanation, Setting recommended) {
    doc_heading(doc, "Leaders, with their speed in %% of the fastest");
    Table table = table_start("SPEED\t95% INTERVAL\tTRIALS\tSETTING");
    FOR_EACH(leader, explanation->leaders) {
        char notes[64] = "";
        if (setting_equal(leader->setting, recommended))
            TEXT_SET(notes, "recommended");
        else if (leader->tied)
            TEXT_SET(notes, "tied for fastest");
        /* A setting with other knobs says so in its own text. */
        if (setting_is_aio(leader->setting) && setting_is_default(leader->setting))
            TEXT_APPEND(notes, "%sdefaults", notes[0] ? ", " : "");

        Ratio share = leader->of_best;
        const char *interval = PATH("%.0f%% to %.0f%%", 100 * share.low, 100 * share.high);
        const char *setting = SETTING_TEXT(leader->setting);
        TABLE_ADD(&table, PATH("%5.1f%%", 100 * share.ratio),
                  share.low < share.high ? interval : "", NUMBER_TEXT(leader->trials),
                  notes[0] ? PATH("%s (%s)", setting, notes) : setting);
    }
    doc_table(doc, &table);
}

typedef struct Axis {
    size_t index; /* Of the knob. */
    const Knob *knob;
    uint32_t values[MAX_GRID_VALUES]; /* In rising order. */
    size_t n;
} Axis;

/* It is drawn over two knobs, with the others at the pick's values. */
typedef struct HeatMap {
    const CellList *cells;
    Setting pick;
    Axis rows, columns;
} HeatMap;

static Axis make_axis(const CellList *cells, Setting pick, size_t index) {
    Axis axis = {.index = index, .knob = &pick.knobs->items[index]};
    FOR_EACH(cell, *cells) {
        uint32_t value = cell_setting(cell, pick).values[index];
        size_t at = 0;
        while (at < axis.n && axis.values[at] < value)
            at++;
        if (!cell->trials || axis.n == MAX_GRID_VALUES || (at < axis.n && axis.values[at] == value))
            continue;
        memmove(&axis.values[at + 1], &axis.values[at], (axis.n - at) * sizeof value);
        axis.values[at] = value;
        axis.n++;
    }
    return axis;
}

#define AXIS_TEXT(axis, i) KNOB_TEXT((axis).knob, (axis).values[i])

/* NULL if that setting was not measured. Old runs also have cells that no trial is behind. */
static const Cell *find_cell(const HeatMap *map, size_t row, size_t column) {
    Setting wanted = map->pick;
    wanted.values[map->rows.index] = map->rows.values[row];
    wanted.values[map->columns.index] = map->columns.values[column];
    FOR_EACH(cell, *map->cells)
        if (cell->trials > 0 && setting_equal(cell_setting(cell, map->pick), wanted))
            return cell;
    return NULL;
}

static bool is_pick(const HeatMap *map, const Cell *cell) {
    return setting_equal(cell_setting(cell, map->pick), map->pick);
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

static void print_text_cell(FILE *out, const HeatMap *map, const Cell *cell, int width) {
    if (!cell) {
        fprintf(out, "%*s ", width, ".");
        return;
    }
    bool coloured = isatty(fileno(out)) && !getenv("NO_COLOR");
    if (coloured)
        fprintf(out, "\033[30;48;5;%dm", colour_of(cell->of_best.ratio));
    fprintf(out, "%*.0f%c%s", width, 100 * cell->of_best.ratio, is_pick(map, cell) ? '*' : ' ',
            coloured ? "\033[m" : "");
}

static int axis_width(const Axis *axis) {
    size_t width = strlen(" 100");
    for (size_t i = 0; i < axis->n; i++)
        width = MAX(width, strlen(AXIS_TEXT(*axis, i)));
    return (int)width + 2;
}

static void print_text_map(FILE *out, const HeatMap *map) {
    int label_width = axis_width(&map->rows);
    int width = axis_width(&map->columns);
    fprintf(out, "%*s ", label_width, "");
    for (size_t column = 0; column < map->columns.n; column++)
        fprintf(out, "%*s ", width, AXIS_TEXT(map->columns, column));
    for (size_t row = 0; row < map->rows.n; row++) {
        fprintf(out, "\n%*s ", label_width, AXIS_TEXT(map->rows, row));
        for (size_t column = 0; column < map->columns.n; column++)
            print_text_cell(out, map, find_cell(map, row, column), width);
    }
    fputs("\n  * the search's pick   . not measured\n", out);
}

static void print_html_cell(FILE *out, const HeatMap *map, const Cell *cell) {
    if (!cell) {
        fputs("<td>", out);
        return;
    }
    /* The cube spreads out the shades near the top, where the differences matter. */
    double share = cell->of_best.ratio;
    double opacity = 0.5 * MIN(share * share * share, 1);
    fprintf(out,
            "<td class='%s' style='background:rgba(var(--heat),%.2f)' title='%.0f%% to %.0f%%, %u "
            "trials'>%.0f",
            is_pick(map, cell) ? "pick" : "", opacity, 100 * cell->of_best.low,
            100 * cell->of_best.high, cell->trials, 100 * share);
}

static void print_html_map(FILE *out, const HeatMap *map) {
    fputs("<figure class=scroll><table class=heat><tr><th>", out);
    for (size_t column = 0; column < map->columns.n; column++)
        fprintf(out, "<th>%s", HTML(AXIS_TEXT(map->columns, column)));
    for (size_t row = 0; row < map->rows.n; row++) {
        fprintf(out, "\n<tr><th>%s", HTML(AXIS_TEXT(map->rows, row)));
        for (size_t column = 0; column < map->columns.n; column++)
            print_html_cell(out, map, find_cell(map, row, column));
    }
    fputs("</table><figcaption>Outlined: the search's pick. Empty: not measured.</figcaption>"
          "</figure>\n",
          out);
}

static void draw_heat_map(Document *doc, const CellList *cells, Setting pick) {
    const KnobSet *knobs = pick.knobs;
    if (!knobs || knobs->map_rows == knobs->map_columns)
        return;
    HeatMap map = {.cells = cells,
                   .pick = pick,
                   .rows = make_axis(cells, pick, knobs->map_rows),
                   .columns = make_axis(cells, pick, knobs->map_columns)};
    if (map.rows.n == 0)
        return;

    char others[SETTING_TEXT_SIZE] = "";
    for (size_t k = 0; k < knobs->n; k++) {
        const Knob *knob = &knobs->items[k];
        if (k != map.rows.index && k != map.columns.index && pick.values[k] != knob->default_value)
            TEXT_APPEND(others, ", %s%s %s", others[0] ? "" : "with ", knob->name,
                        KNOB_TEXT(knob, pick.values[k]));
    }
    doc_heading(doc, "Speed in %% of the fastest, by %s (down) and %s (across)%s",
                map.rows.knob->name, map.columns.knob->name, others);
    if (doc->renderer == &html_renderer)
        print_html_map(doc_draw(doc), &map);
    else if (doc->renderer == &text_renderer)
        print_text_map(doc_draw(doc), &map);
    doc->last = BLOCK_TABLE;
}

static void describe_effects(Document *doc, const Explanation *explanation) {
    Table table = table_start("CHANGE\tTO\tSPEED\t95% INTERVAL\tEFFECT");
    FOR_EACH(effect, explanation->effects) {
        const KnobSet *knobs = effect->changed_to.knobs;
        int k = knobs ? knobs_find(knobs, effect->knob) : -ENOENT;
        if (effect->verdict == VERDICT_UNTESTED || k < 0)
            continue;
        Ratio speed = effect->of_pick;
        TABLE_ADD(&table, effect->knob, KNOB_TEXT(&knobs->items[k], effect->changed_to.values[k]),
                  PATH("%+.1f%%", 100 * (speed.ratio - 1)),
                  PATH("%+.0f%% to %+.0f%%", 100 * (speed.low - 1), 100 * (speed.high - 1)),
                  effect->verdict == VERDICT_MATTERS ? "proven" : "none measurable");
    }
    if (table.cells.n == table.columns) {
        string_list_clear(&table.cells);
        return;
    }
    doc_heading(doc, "The effect of changing one value of the search's pick");
    doc_table(doc, &table);
}

void explanation_describe(Document *doc, const Explanation *explanation, Setting recommended) {
    doc_paragraph(doc, "%s", explanation_summary(explanation));
    if (explanation->leaders.n == 0)
        return;
    doc_paragraph(doc, "The search tried %u of %u settings, and ended when %s.", explanation->tried,
                  explanation->candidates,
                  explanation->ending == ENDING_DECIDED ? "the answer was clear"
                                                        : "its time or its writes were used up");
    describe_leaders(doc, explanation, recommended);
    draw_heat_map(doc, &explanation->heat_map, explanation_pick(explanation, recommended));
    describe_effects(doc, explanation);
}
