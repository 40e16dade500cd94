/* What `tunectl show` tells of a search: the leaders, the heat map, and which knobs matter. */
#include "base/text.h"
#include "daemon/worker/strategies/search.h"

#define SDS_95 1.96
enum { LEADERS = 10 };

static Ratio of_best(const Search *search, size_t candidate) {
    return estimate_ratio(model_compare(search->model, candidate, search->leader), SDS_95);
}

static int compare_leaders(const void *a, const void *b) {
    const Leader *left = a, *right = b;
    if (left->tied != right->tied)
        return right->tied - left->tied;
    return (left->of_best.ratio < right->of_best.ratio) -
           (left->of_best.ratio > right->of_best.ratio);
}

/* Every tie, then the next best; and wherever they came, the pick, the defaults and the standing
 * one. */
static int list_leaders(const Search *search, Explanation *explanation) {
    const Session *session = search->session;
    for (size_t i = 0; i < session->space.n; i++) {
        if (!search->tried[i] || search->failed[i])
            continue;
        Leader *leader = LIST_APPEND(explanation->leaders);
        if (!leader)
            return -ENOMEM;
        *leader = (Leader){setting_from_aio(session->space.items[i]), of_best(search, i),
                           search_trials(search, i), search_ties(search, i)};
    }
    if (explanation->leaders.n > 1)
        qsort(explanation->leaders.items, explanation->leaders.n, sizeof(Leader), compare_leaders);

    size_t kept = 0;
    FOR_EACH(leader, explanation->leaders)
        if (leader->tied || (kept < LEADERS && leader->trials > 2) ||
            aio_equal(aio_from_setting(leader->setting), session->best) ||
            aio_equal(aio_from_setting(leader->setting), DEEPSPEED_DEFAULTS) ||
            aio_equal(aio_from_setting(leader->setting), session->spec->standing))
            explanation->leaders.items[kept++] = *leader;
    explanation->leaders.n = kept;
    return 0;
}

static int draw_heat_map(const Search *search, Explanation *explanation) {
    const Space *space = &search->session->space;
    Aio pick = space->items[search->pick];
    for (size_t i = 0; i < space->n; i++) {
        Aio s = space->items[i];
        bool same_flags =
            s.single_submit == pick.single_submit && s.overlap_events == pick.overlap_events;
        if (s.threads != pick.threads || !same_flags || search->failed[i])
            continue;
        Cell *cell = LIST_APPEND(explanation->heat_map);
        if (!cell)
            return -ENOMEM;
        *cell = cell_of(setting_from_aio(s), of_best(search, i), search_trials(search, i));
    }
    return 0;
}

/* The tried step of this knob whose effect is clearest. */
static Effect weigh_knob(const Search *search, AioKnob knob) {
    static const char *const names[] = {"block_size", "queue_depth", "threads", "single_submit",
                                        "overlap_events"};
    Effect effect = {.verdict = VERDICT_UNTESTED};
    TEXT_SET(effect.knob, names[knob]);
    double clearest = -1;
    for (int up = 0; up < 2; up++) {
        size_t next = space_step(&search->session->space, search->pick, knob, up);
        if (next == NOWHERE || !search->tried[next])
            continue;
        Estimate change = model_compare(search->model, next, search->pick);
        double clarity = fabs(change.mean) / fmax(SDS_95 * change.sd, TIE_MARGIN);
        if (clarity > clearest) {
            clearest = clarity;
            effect.verdict = clarity > 1 ? VERDICT_MATTERS : VERDICT_NO_DIFFERENCE;
            effect.changed_to = setting_from_aio(search->session->space.items[next]);
            effect.of_pick = estimate_ratio(change, SDS_95);
        }
    }
    return effect;
}

int search_explain(const Search *search, Explanation *ret) {
    SCOPED(Explanation) explanation = {.reason = search->reason,
                                       .ending = search->ending,
                                       .candidates = (uint32_t)search->session->space.n,
                                       .tried = (uint32_t)search->n_tried};
    if (list_leaders(search, &explanation) < 0 || draw_heat_map(search, &explanation) < 0)
        return -ENOMEM;
    for (AioKnob knob = 0; knob < STEP_END; knob++) {
        Effect *effect = LIST_APPEND(explanation.effects);
        if (!effect)
            return -ENOMEM;
        *effect = weigh_knob(search, knob);
    }
    *ret = explanation;
    explanation = (Explanation){0};
    return 0;
}
