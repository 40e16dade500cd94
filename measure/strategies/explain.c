#include "measure/strategies/search.h"

#include <ctype.h>

#include "base/text.h"
#include "stats/series.h"

#define TIE_MARGIN 0.02

enum { MOST_LEADERS = 10 };

/* With fewer trials, a setting that seems the fastest has more likely been lucky. */
enum { TRIALS_TO_BE_FASTEST = 3 };

typedef struct Explainer {
    const Candidates *candidates;
    const Candidate *fastest;
    Explanation *explanation;
} Explainer;

static bool is_always_listed(const Explainer *explainer, Setting setting) {
    const Candidate *candidate = candidates_find(explainer->candidates, setting);
    return candidate == explainer->candidates->pick ||
           candidate == explainer->candidates->standing || setting_is_default(setting) ||
           setting_equal(setting, explainer->explanation->displaced);
}

static const Candidate *find_fastest(const Explainer *explainer, unsigned least_trials) {
    const Candidates *candidates = explainer->candidates;
    const Candidate *fastest = explainer->candidates->pick;
    FOR_EACH(candidate, *candidates) {
        if (!candidate_is_known(candidates, candidate))
            continue;
        bool counts = candidate_all_trials(candidates, candidate) >= least_trials ||
                      is_always_listed(explainer, candidate->setting);
        if (counts && candidate->score > fastest->score)
            fastest = candidate;
    }
    return fastest;
}

static bool is_shown(const Explainer *explainer, const Candidate *candidate) {
    return candidate_is_known(explainer->candidates, candidate) &&
           candidate->score <= explainer->fastest->score;
}

/* The ratio of a's speed to b's, with its 95% interval. */
static Ratio ratio_of(const Explainer *explainer, const Candidate *a, const Candidate *b) {
    Estimate lead = candidates_compare(explainer->candidates, a, b);
    return ratio_with_margin(lead.mean,
                             a == b ? 0 : hypot(NORMAL_95 * lead.sd, SHORT_TRIAL_MARGIN));
}

static Ratio of_fastest(const Explainer *explainer, const Candidate *candidate) {
    return ratio_of(explainer, candidate, explainer->fastest);
}

static bool is_measured_throughout(const Candidates *candidates, const Candidate *candidate) {
    FOR_EACH_STREAM(s, candidates->sweep)
        if (candidate_trials(candidates, candidate, s) == 0)
            return false;
    return true;
}

/* It takes trials in every stream to tie, and a loss that is known to be small. */
static bool ties(const Explainer *explainer, const Candidate *candidate) {
    if (candidate == explainer->fastest)
        return true;
    return is_measured_throughout(explainer->candidates, candidate) &&
           log(of_fastest(explainer, candidate).ratio) > -TIE_MARGIN &&
           !choice_is_beaten(explainer->candidates, candidate, CONTEST_OF_ALL);
}

static int compare_leaders(const void *a, const void *b) {
    return compare_doubles(&((const Leader *)b)->of_best.ratio,
                           &((const Leader *)a)->of_best.ratio);
}

static void list_leaders(const Explainer *explainer) {
    const Candidates *candidates = explainer->candidates;
    Explanation *explanation = explainer->explanation;
    FOR_EACH(candidate, *candidates)
        if (is_shown(explainer, candidate))
            *LIST_ADD(explanation->leaders) =
                (Leader){.setting = candidate->setting,
                         .of_best = of_fastest(explainer, candidate),
                         .trials = candidate_all_trials(candidates, candidate),
                         .tied = ties(explainer, candidate)};
    if (explanation->leaders.n > 1)
        qsort(explanation->leaders.items, explanation->leaders.n, sizeof(Leader), compare_leaders);

    size_t kept = 0;
    FOR_EACH(leader, explanation->leaders)
        if (kept < MOST_LEADERS || is_always_listed(explainer, leader->setting))
            explanation->leaders.items[kept++] = *leader;
    explanation->leaders.n = kept;
}

static bool differs_only_in(Setting a, Setting b, size_t knob, size_t other_knob) {
    for (size_t k = 0; k < a.knobs->n; k++)
        if (a.values[k] != b.values[k] && k != knob && k != other_knob)
            return false;
    return true;
}

static void draw_heat_map(const Explainer *explainer, const Candidate *centre) {
    const Candidates *candidates = explainer->candidates;
    const KnobSet *knobs = centre->setting.knobs;
    FOR_EACH(candidate, *candidates)
        if (is_shown(explainer, candidate) && differs_only_in(candidate->setting, centre->setting,
                                                              knobs->map_rows, knobs->map_columns))
            *LIST_ADD(explainer->explanation->heat_map) =
                cell_of(candidate->setting, of_fastest(explainer, candidate),
                        candidate_all_trials(candidates, candidate));
}

/* Adds the step of this knob alone whose effect is clearest, if one was tried. */
static void add_effect(const Explainer *explainer, const Candidate *centre, size_t knob) {
    Effect effect = {0};
    double clearest = -1;
    for (size_t step = 2 * knob; step < 2 * knob + 2; step++) {
        const Candidate *next = centre->steps[step];
        if (!candidate_is_known(explainer->candidates, next) ||
            !differs_only_in(next->setting, centre->setting, knob, knob))
            continue;
        Ratio change = ratio_of(explainer, next, centre);
        double clarity = fabs(log(change.ratio)) / log(change.high / change.ratio);
        if (clarity > clearest) {
            clearest = clarity;
            effect = (Effect){.verdict = clarity > 1 ? VERDICT_MATTERS : VERDICT_NO_DIFFERENCE,
                              .changed_to = next->setting,
                              .of_pick = change};
        }
    }
    TEXT_SET(effect.knob, centre->setting.knobs->items[knob].name);
    if (effect.verdict)
        *LIST_ADD(explainer->explanation->effects) = effect;
}

static Reason find_reason(const Explainer *explainer, const Candidate *unproven) {
    const Candidates *candidates = explainer->candidates;
    if (explainer->explanation->displaced.knobs)
        return REASON_DEFAULTS;
    if (candidates->pick == find_fastest(explainer, 1) && !unproven)
        return REASON_FASTEST;
    return candidates->pick == candidates->standing ? REASON_STANDING : REASON_TIE;
}

static void write_summary(const Explainer *explainer, const Candidate *unproven) {
    Explanation *explanation = explainer->explanation;
    Setting pick = explainer->candidates->pick->setting;
    const char *consumer = knobs_program(pick.knobs);
    size_t others = explainer->candidates->n_tried - 1;
    const char *rivals = explanation->tried > others + 1 ? "finalist" : "setting";

    if (unproven && setting_is_default(pick))
        TEXT_APPEND(explanation->summary,
                    "%s's defaults stay, because the search's pick (%s) was not proven faster than "
                    "they are in fresh trials.",
                    consumer, SETTING_TEXT(unproven->setting));
    else if (unproven && explanation->reason == REASON_STANDING)
        TEXT_APPEND(explanation->summary,
                    "The earlier answer stays, because the search's pick (%s) did not hold up in "
                    "fresh trials.",
                    SETTING_TEXT(unproven->setting));
    else if (unproven)
        TEXT_APPEND(explanation->summary,
                    "It is the best setting that costs no more than %s's defaults, because the "
                    "search's pick (%s) was not proven faster than they are in fresh trials.",
                    consumer, SETTING_TEXT(unproven->setting));
    else if (others == 0)
        TEXT_APPEND(explanation->summary, "It was the only %s that was measured.", rivals);
    else if (explanation->reason == REASON_FASTEST)
        TEXT_APPEND(explanation->summary, "It was the fastest of the %zu %ss measured.", others + 1,
                    rivals);
    else if (explanation->reason == REASON_STANDING)
        TEXT_APPEND(explanation->summary,
                    "The earlier answer stays, because no other of the %zu %ss measured was "
                    "clearly faster.",
                    others + 1, rivals);
    else if (setting_is_default(pick))
        TEXT_APPEND(
            explanation->summary,
            "%s's defaults stay, because no other of the %zu %ss measured was clearly faster.",
            consumer, others + 1, rivals);
    else
        TEXT_APPEND(explanation->summary,
                    "Of the %zu %ss measured, it is the simplest that no other clearly beat.",
                    others + 1, rivals);
}

void explain_choice(const Candidates *candidates, const Candidate *unproven,
                    Explanation *explanation) {
    Explainer explainer = {.candidates = candidates, .explanation = explanation};
    explainer.fastest = find_fastest(&explainer, TRIALS_TO_BE_FASTEST);
    explanation->candidates = (uint32_t)candidates->n;
    explanation->reason = find_reason(&explainer, unproven);
    write_summary(&explainer, unproven);
    explanation->summary[0] = (char)toupper((unsigned char)explanation->summary[0]);

    const Candidate *centre = explanation->displaced.knobs ? unproven : candidates->pick;
    list_leaders(&explainer);
    draw_heat_map(&explainer, centre);
    for (size_t knob = 0; knob < centre->setting.knobs->n; knob++)
        add_effect(&explainer, centre, knob);
}
