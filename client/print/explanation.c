#include "client/print/explanation.h"

#include "base/files.h"
#include "client/document/document.h"
#include "client/document/wrap.h"
#include "client/print/heat_map.h"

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

static const char *leader_text(const Leader *leader, Setting recommended, char buffer[PATH_MAX]) {
    char notes[64] = "";
    if (setting_equal(leader->setting, recommended))
        TEXT_APPEND(notes, ", recommended");
    else if (leader->tied)
        TEXT_APPEND(notes, ", tied for fastest");
    /* A setting with other knobs says so in its own text. */
    if (setting_is_aio(leader->setting) && setting_is_default(leader->setting))
        TEXT_APPEND(notes, ", defaults");
    return path_format(buffer, "%s%s", SETTING_TEXT(leader->setting),
                       notes[0] ? PATH(" (%s)", notes + strlen(", ")) : "");
}

static void describe_leaders(Document *doc, const Explanation *explanation, Setting recommended) {
    doc_heading(doc, "Leaders, with their speed in %% of the fastest");
    Table table = table_start("SPEED\t95% INTERVAL\tTRIALS\tSETTING");
    FOR_EACH(leader, explanation->leaders) {
        Ratio share = leader->of_best;
        table_add(&table, "%5.1f%%", 100 * share.ratio);
        table_add(&table, "%s",
                  share.low < share.high
                      ? PATH("%.0f%% to %.0f%%", 100 * share.low, 100 * share.high)
                      : "");
        table_add(&table, "%u", leader->trials);
        TABLE_ADD(&table, leader_text(leader, recommended, (char[PATH_MAX]){0}));
    }
    doc_table(doc, &table);
}

static void describe_effects(Document *doc, const Explanation *explanation) {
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
    heat_map_draw(doc, explanation, recommended);
    describe_effects(doc, explanation);
}
