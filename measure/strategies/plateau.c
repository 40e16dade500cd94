#include "measure/strategies/search.h"

/* A guess that leads by this much, in logs, may lie on the way to a larger gain. */
#define SLOPE_GAIN 0.02

/* A deeper queue that is this much slower than the defaults shows a drive that can be
 * overloaded. Its best setting may then lie between the guesses. */
#define OVERLOAD_LOSS 0.04

static bool shows_slope(const Candidates *candidates, const Candidate *guess) {
    const Candidate *defaults = candidates->pick;
    double lead = guess->score - defaults->score;
    if (lead > SLOPE_GAIN)
        return true;
    /* A loss shows nothing where threads or too shallow a queue explain it. */
    double (*window_bytes)(Setting) = candidates->sweep->workload->window_bytes;
    bool is_deeper = window_bytes(guess->setting) > window_bytes(defaults->setting);
    return is_deeper && !setting_is_costly(guess->setting) && lead < -OVERLOAD_LOSS;
}

bool plateau_holds(const Candidates *candidates) {
    if (!candidates->may_plateau || !setting_is_default(candidates->pick->setting))
        return false;
    /* Under noise, a few trials show neither a tie nor the best rate, which checks rest on. */
    if (sweep_is_unsteady(candidates->sweep, candidates->primary))
        return false;
    FOR_EACH(guess, *candidates)
        if (guess->guess > 0 &&
            (!candidate_is_known(candidates, guess) || shows_slope(candidates, guess)))
            return false;
    return true;
}
