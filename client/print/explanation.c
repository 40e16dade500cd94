#include "client/print/explanation.h"

#include "base/files.h"
#include "client/cli/table.h"
#include "client/cli/wrap.h"
#include "client/print/heat_map.h"

const char *explanation_summary(const Explanation *explanation) {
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

const char *leader_notes(const Leader *leader, Setting recommended,
                         char buffer[LEADER_NOTES_SIZE]) {
    buffer[0] = '\0';
    if (setting_equal(leader->setting, recommended))
        text_append(buffer, LEADER_NOTES_SIZE, ", recommended");
    else if (leader->tied)
        text_append(buffer, LEADER_NOTES_SIZE, ", tied for fastest");
    /* A setting with other knobs says so in its own text. */
    if (setting_is_aio(leader->setting) && setting_is_default(leader->setting))
        text_append(buffer, LEADER_NOTES_SIZE, ", defaults");
    return buffer[0] ? buffer + strlen(", ") : buffer;
}

static void print_leaders(const Explanation *explanation, Setting recommended) {
    puts("\nLeaders, with their speed in % of the fastest");
    Table table = table_start("SPEED\t95% INTERVAL\tTRIALS\tSETTING");
    FOR_EACH(leader, explanation->leaders) {
        Ratio share = leader->of_best;
        const char *notes = LEADER_NOTES(leader, recommended);
        table_add(&table, "%5.1f%%", 100 * share.ratio);
        table_add(&table, "%s",
                  share.low < share.high
                      ? PATH("%.0f%% to %.0f%%", 100 * share.low, 100 * share.high)
                      : "");
        table_add(&table, "%u", leader->trials);
        table_add(&table, "%s%s", SETTING_TEXT(leader->setting),
                  notes[0] ? PATH(" (%s)", notes) : "");
    }
    table_finish(&table, "  ");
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

static void print_cell(const HeatMap *map, const Cell *cell, int width) {
    if (!cell) {
        printf("%*s ", width, ".");
        return;
    }
    bool coloured = isatty(STDOUT_FILENO) && !getenv("NO_COLOR");
    if (coloured)
        printf("\033[30;48;5;%dm", colour_of(cell_share(cell)));
    printf("%*s%c", width, PATH("%s%.0f", cell->trials ? "" : "~", 100 * cell_share(cell)),
           heat_map_is_pick(map, cell) ? '*' : ' ');
    if (coloured)
        fputs("\033[m", stdout);
}

static int axis_width(const Axis *axis) {
    size_t width = strlen("~100");
    for (size_t i = 0; i < axis->n; i++)
        width = MAX(width, strlen(KNOB_TEXT(axis->knob, axis->values[i])));
    return (int)width + 2;
}

static void print_heat_map(const HeatMap *map) {
    int label_width = axis_width(&map->rows);
    int width = axis_width(&map->columns);
    putchar('\n');
    print_paragraph(stdout, "%s", map->caption);
    printf("%*s ", label_width, "");
    for (size_t column = 0; column < map->columns.n; column++)
        printf("%*s ", width, KNOB_TEXT(map->columns.knob, map->columns.values[column]));
    putchar('\n');
    for (size_t row = 0; row < map->rows.n; row++) {
        printf("%*s ", label_width, KNOB_TEXT(map->rows.knob, map->rows.values[row]));
        for (size_t column = 0; column < map->columns.n; column++)
            print_cell(map, heat_map_cell(map, row, column), width);
        putchar('\n');
    }
    printf("  * the search's pick   . not measured%s\n",
           map->has_inferred ? "   ~ inferred from its neighbours" : "");
}

static void print_effects(const Explanation *explanation) {
    Table table = table_start("CHANGE\tTO\tSPEED\t95% INTERVAL\tEFFECT");
    size_t measured = 0;
    FOR_EACH(effect, explanation->effects) {
        const KnobSet *knobs = effect->changed_to.knobs;
        int k = knobs ? knobs_find(knobs, effect->knob) : -ENOENT;
        if (effect->verdict == VERDICT_UNTESTED || k < 0)
            continue;
        Ratio speed = effect->of_pick;
        table_add(&table, "%s", effect->knob);
        table_add(&table, "%s", KNOB_TEXT(&knobs->items[k], effect->changed_to.values[k]));
        table_add(&table, "%+.1f%%", 100 * (speed.ratio - 1));
        table_add(&table, "%+.0f%% to %+.0f%%", 100 * (speed.low - 1), 100 * (speed.high - 1));
        table_add(&table, "%s", effect->verdict == VERDICT_MATTERS ? "proven" : "none measurable");
        measured++;
    }
    if (measured == 0) {
        string_list_clear(&table.cells);
        return;
    }
    puts("\nThe effect of changing one value of the search's pick");
    table_finish(&table, "  ");
}

void explanation_print(const Explanation *explanation, Setting recommended) {
    putchar('\n');
    print_paragraph(stdout, "%s", explanation_summary(explanation));
    if (explanation->leaders.n == 0)
        return;
    print_paragraph(stdout, "The search tried %u of %u settings, and ended when %s.",
                    explanation->tried, explanation->candidates,
                    explanation->ending == ENDING_DECIDED ? "the answer was clear"
                                                          : "its time or its writes were used up");
    print_leaders(explanation, recommended);
    HeatMap map;
    if (heat_map_make(explanation, recommended, &map))
        print_heat_map(&map);
    print_effects(explanation);
}
