/* From the model's belief to the leader, its ties, and the pick. */
#include "daemon/worker/strategies/search.h"

/* Standard deviations by which a challenger must be ahead: more, the less it has been tried. */
#define LEADER_CAUTION 0.3
#define ONE_TRIAL_CAUTION 1.0
#define ONE_WAY_CAUTION 2.0

#define TIE_CAUTION 1.65
/* A 95% interval that holds for dozens of rivals at once, looked at after every round. */
#define STANDING_CAUTION 3.5
#define SCANT_MARGIN 0.1 /* The gain that it takes while either side has had few trials. */
#define HOPELESS 0.6     /* So far behind that the exact doubt is not worth computing. */

/* One trial may be luck, whatever the model thinks of it. */
static bool has_evidence(const Search *search, size_t candidate, unsigned each) {
    unsigned directions = 0;
    FOR_EACH_DIRECTION(d) {
        bool open = search->session->spec->measures[d] && search->until_usec[d] == UINT64_MAX;
        if (open && model_trials(search->model, candidate, d) == 0)
            return false;
        directions += search->session->spec->measures[d];
    }
    return !search->failed[candidate] && search_trials(search, candidate) >= each * directions;
}

bool search_ties(const Search *search, size_t candidate) {
    Estimate gap = search->to_leader[candidate];
    return candidate == search->leader ||
           (has_evidence(search, candidate, 2) && gap.mean - TIE_CAUTION * gap.sd >= -TIE_MARGIN);
}

bool search_displaces_standing(const Search *search) {
    Estimate gap = search->to_leader[search->standing];
    bool known =
        has_evidence(search, search->standing, 2) && has_evidence(search, search->leader, 2);
    return search->failed[search->standing] ||
           -gap.mean - STANDING_CAUTION * gap.sd > (known ? TIE_MARGIN : SCANT_MARGIN);
}

static size_t find_leader(const Search *search) {
    size_t n = search->session->space.n, holder = search->leader;
    for (size_t i = 0; i < n && (holder == NOWHERE || search->failed[holder]); i++)
        holder = search->tried[i] ? i : NOWHERE;
    if (holder == NOWHERE || search->failed[holder])
        return NOWHERE;

    size_t leader = holder;
    double widest = 0;
    for (size_t i = 0; i < n; i++) {
        if (!has_evidence(search, i, 1) && (search->failed[i] || search_trials(search, i) < 2))
            continue;
        Estimate gain = model_compare(search->model, i, holder);
        double caution = has_evidence(search, i, 2)   ? LEADER_CAUTION
                         : has_evidence(search, i, 1) ? ONE_TRIAL_CAUTION
                                                      : ONE_WAY_CAUTION;
        if (gain.mean - caution * gain.sd > widest) {
            widest = gain.mean - caution * gain.sd;
            leader = i;
        }
    }
    return leader;
}

int search_decide(Search *search) {
    /* Every setting failed, and the session's error says how the last one did. */
    if ((search->leader = find_leader(search)) == NOWHERE)
        return -EIO;

    double top = model_score(search->model, search->leader);
    for (size_t i = 0; i < search->session->space.n; i++) {
        double gap = model_score(search->model, i) - top;
        search->to_leader[i] = gap < -HOPELESS && !search->tried[i]
                                   ? (Estimate){gap, HOPELESS / 3}
                                   : model_compare(search->model, i, search->leader);
    }

    /* The candidates are in order of preference. */
    for (search->pick = 0; !search_ties(search, search->pick);)
        search->pick++;
    search->reason = search->pick == search->leader ? REASON_FASTEST : REASON_TIE;
    if (search->standing != NOWHERE && search->standing != search->pick &&
        !search_displaces_standing(search)) {
        search->pick = search->standing;
        search->reason = REASON_STANDING;
    }
    return 0;
}
