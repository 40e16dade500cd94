#include "daemon/worker/strategies/candidates.h"

/* A workload with no shortlist and no more candidates than this has them all on it. */
enum { MOST_UNSORTED = 48 };

/* In the search for a knob's next step, a change in another knob counts this many times. */
#define SIDESTEP_WEIGHT 3.0

/* What the guide says of another stream. Mostly a setting's lead is the same in both, to within
 * these bounds, of which the second is a share of the lead itself. Now and then it is not. */
#define ALIKE_SD 0.015
#define ALIKE_SHARE 0.5
#define LARGEST_TELLING_LEAD 0.4
#define UNLIKE_SD 0.3
#define UNLIKE_CHANCE 0.25

/* A setting with less than this share of the best speed would not feel a cliff. */
#define FEELS_CLIFF_SHARE 0.6
#define STEEP_CLIFF_RATIO 0.6 /* A gentler one leaves the settings their order. */

/* Once burst credits are spent, every setting is as slow as the throttle, and ratios then flatter
 * the slow ones. So a contender must have reached this share of the device's peak at least once.
 * The peak is the speed of the trial with the given rank, since the very fastest may be flukes. */
#define LEAST_PEAK_SHARE 0.4
enum { PEAK_RANK = 3 };

/* A stretch of the history ends at this many trials, or at a pause that is longer than it. */
enum { STRETCH_TRIALS = 6 };

int candidates_new(Sweep *sweep, bool all, Setting standing, Candidates **ret) {
    const SettingList *settings = &sweep->runner->plan->candidates;
    bool (*shortlisted)(Setting) = sweep->workload->shortlisted;
    CLEANUP(candidates_freep) Candidates *candidates = calloc(1, sizeof *candidates);
    if (!candidates)
        return -ENOMEM;
    candidates->items = calloc(settings->n, sizeof(Candidate));
    if (!candidates->items)
        return -ENOMEM;
    candidates->sweep = sweep;
    candidates->guide = sweep_main_stream(sweep, DIRECTION_READ);

    FOR_EACH(setting, *settings) {
        bool listed = settings->n <= MOST_UNSORTED || (shortlisted && shortlisted(*setting));
        if (all || listed || !shortlisted || setting_equal(*setting, standing))
            candidates->items[candidates->n++] = (Candidate){.setting = *setting, .listed = listed};
    }
    *ret = TAKE(candidates);
    return 0;
}

void candidates_free(Candidates *candidates) {
    if (candidates)
        free(candidates->items);
    free(candidates);
}

Candidate *candidates_find(const Candidates *candidates, Setting setting) {
    FOR_EACH(candidate, *candidates)
        if (setting_equal(candidate->setting, setting))
            return candidate;
    return NULL;
}

/* For a size or a count, in doublings. For a flag or a choice, in places. */
static double knob_distance(const Knob *knob, uint32_t from, uint32_t to) {
    if (knob->kind == KNOB_FLAG || knob->kind == KNOB_CHOICE)
        return (double)to - from;
    return log2(fmax(to, 0.5) / fmax(from, 0.5));
}

/* The candidates need not form a grid, so a step in one knob may have to move others too. */
static void find_steps(const Candidates *candidates, Candidate *from) {
    const KnobSet *knobs = from->setting.knobs;
    double nearest[STEPS] = {0};
    FOR_EACH(to, *candidates) {
        double distances[MAX_KNOBS];
        double sum = 0;
        for (size_t k = 0; k < knobs->n; k++) {
            distances[k] =
                knob_distance(&knobs->items[k], from->setting.values[k], to->setting.values[k]);
            sum += fabs(distances[k]);
        }
        for (size_t k = 0; k < knobs->n; k++) {
            size_t step = 2 * k + (distances[k] > 0);
            double distance = fabs(distances[k]) + SIDESTEP_WEIGHT * (sum - fabs(distances[k]));
            if (distances[k] != 0 && (!from->steps[step] || distance < nearest[step])) {
                from->steps[step] = to;
                nearest[step] = distance;
            }
        }
    }
}

void candidates_observe(Candidates *candidates, Candidate *candidate, size_t stream,
                        const Sample *sample) {
    if (!candidate->tried) {
        candidate->tried = true;
        candidate->number = candidates->n_tried++;
        find_steps(candidates, candidate);
    }
    Fit *fit = &candidates->fits[stream];
    fit->observations[fit->n_observations++] = (Observation){.setting = candidate->number,
                                                             .start_usec = sample->start_usec,
                                                             .usec = sample->usec,
                                                             .log_speed = log(sample->speed)};
}

static int write_history(const Fit *fit, double best_speed, History *history) {
    Stretch *stretch = NULL;
    unsigned trials = 0;
    history->n = 0;
    for (size_t i = 0; i < fit->n_observations; i++) {
        const Observation *observation = &fit->observations[i];
        double speed = fit_speed(fit, observation->setting);
        if (speed < FEELS_CLIFF_SHARE * best_speed)
            continue;
        if (!stretch || trials == STRETCH_TRIALS ||
            (double)(observation->start_usec - stretch->start_usec) > 4 * stretch->usec) {
            stretch = LIST_APPEND(*history);
            if (!stretch)
                return -ENOMEM;
            stretch->start_usec = observation->start_usec;
            trials = 0;
        }
        trials++;
        stretch->usec += (double)observation->usec;
        stretch->expected_usec += (double)observation->usec * exp(observation->log_speed) / speed;
    }
    return 0;
}

static int fit_stream(Candidates *candidates, size_t stream) {
    Noise expected =
        stream == candidates->guide ? usual_noise : candidates->fits[candidates->guide].noise;
    return fit_update(&candidates->fits[stream], expected);
}

/* Puts a speed into its place in a list that runs from the fastest. The slowest drops out. */
static void rank_speed(double fastest[PEAK_RANK], double speed) {
    for (size_t rank = 0; rank < PEAK_RANK; rank++) {
        double slower = fmin(fastest[rank], speed);
        fastest[rank] = fmax(fastest[rank], speed);
        speed = slower;
    }
}

static void find_peaks(Candidates *candidates) {
    const Fit *fit = &candidates->fits[candidates->guide];
    double fastest[PEAK_RANK] = {0};
    double fastest_without_cost[PEAK_RANK] = {0};
    FOR_EACH(candidate, *candidates) {
        if (!candidate_is_known(candidates, candidate))
            continue;
        for (size_t i = 0; i < fit->n_observations; i++) {
            if (fit->observations[i].setting != candidate->number)
                continue;
            double speed = exp(fit->observations[i].log_speed);
            candidate->peak_speed = fmax(candidate->peak_speed, speed);
            rank_speed(fastest, speed);
            if (!setting_is_costly(candidate->setting))
                rank_speed(fastest_without_cost, speed);
        }
    }
    candidates->peak_speed = fastest[PEAK_RANK - 1];
    candidates->peak_speed_without_cost = fastest_without_cost[PEAK_RANK - 1];
}

int candidates_learn(Candidates *candidates, size_t stream) {
    Sweep *sweep = candidates->sweep;
    Fit *fit = &candidates->fits[stream];
    int r = fit_stream(candidates, stream);
    if (r == 0)
        r = write_history(fit, sweep->speeds[stream], &sweep->histories[stream]);
    if (r < 0)
        return r;
    find_peaks(candidates);

    Cliff cliff = history_find_cliff(&sweep->histories[stream], 0);
    candidates->closed[stream] =
        cliff.at_usec && cliff.ratio < STEEP_CLIFF_RATIO && stream != candidates->guide;
    if (!candidates->closed[stream])
        return 0;
    while (fit->observations[fit->n_observations - 1].start_usec >= cliff.at_usec)
        fit->n_observations--;
    return fit_stream(candidates, stream);
}

unsigned candidate_trials(const Candidates *candidates, const Candidate *candidate, size_t stream) {
    return candidate->tried ? candidates->fits[stream].trials[candidate->number] : 0;
}

unsigned candidate_all_trials(const Candidates *candidates, const Candidate *candidate) {
    unsigned trials = 0;
    FOR_EACH_STREAM(s, candidates->sweep)
        trials += candidate_trials(candidates, candidate, s);
    return trials;
}

bool candidate_is_known(const Candidates *candidates, const Candidate *candidate) {
    return candidate && !candidate->failed &&
           candidate_trials(candidates, candidate, candidates->guide) > 0;
}

bool candidate_is_contender(const Candidates *candidates, const Candidate *candidate,
                            Contest contest) {
    if (!candidate_is_known(candidates, candidate))
        return false;
    if (contest == CONTEST_OF_ALL)
        return candidate->peak_speed >= LEAST_PEAK_SHARE * candidates->peak_speed;
    return !setting_is_costly(candidate->setting) &&
           candidate->peak_speed >= LEAST_PEAK_SHARE * candidates->peak_speed_without_cost;
}

double candidate_speed(const Candidates *candidates, const Candidate *candidate, size_t stream) {
    if (candidate_trials(candidates, candidate, stream) == 0)
        return candidates->sweep->speeds[stream];
    return fit_speed(&candidates->fits[stream], candidate->number);
}

/* A lead in one stream, from its own trials and from the guide's. */
typedef struct Blend {
    double mean;
    double guide_weight; /* How far the mean moves with the guide's. */
    double own_variance; /* Beside what it has from the guide. */
} Blend;

static Blend blend_with_guide(const Fit *fit, size_t a, size_t b, Estimate guide) {
    double guide_variance = square(guide.sd);
    double telling_lead = fmin(fabs(guide.mean), LARGEST_TELLING_LEAD);
    double alike = square(ALIKE_SD) + square(ALIKE_SHARE * telling_lead) + guide_variance;
    double unlike = alike + square(UNLIKE_SD);
    if (fit->trials[a] == 0 || fit->trials[b] == 0)
        return (Blend){.mean = guide.mean,
                       .guide_weight = 1,
                       .own_variance = alike - guide_variance + UNLIKE_CHANCE * square(UNLIKE_SD)};

    /* Bayes' rule, for a prior that is a mix of two normal distributions. */
    Estimate own = fit_compare(fit, a, b);
    double noise = square(own.sd);
    double surprise = own.mean - guide.mean;
    double chance = chance_of_wide(UNLIKE_CHANCE, surprise, alike + noise, unlike + noise);
    double trust_if_alike = alike / (alike + noise);
    double trust_if_unlike = unlike / (unlike + noise);
    double trust = trust_if_alike + chance * (trust_if_unlike - trust_if_alike);
    double variance = trust * noise +
                      chance * (1 - chance) * square((trust_if_unlike - trust_if_alike) * surprise);
    return (Blend){.mean = guide.mean + trust * surprise,
                   .guide_weight = 1 - trust,
                   .own_variance = fmax(variance - square(1 - trust) * guide_variance, 0)};
}

Lead candidates_compare(const Candidates *candidates, const Candidate *a, const Candidate *b) {
    if (a == b)
        return (Lead){0};
    const Sweep *sweep = candidates->sweep;
    Estimate guide = fit_compare(&candidates->fits[candidates->guide], a->number, b->number);
    double work_usec = sweep_work_usec(sweep);
    double relative_time = 0;
    double guide_weight = 0;
    double variances[MAX_STREAMS] = {0};
    FOR_EACH_STREAM(s, sweep) {
        Blend blend = {.mean = guide.mean, .guide_weight = 1};
        if (s != candidates->guide)
            blend = blend_with_guide(&candidates->fits[s], a->number, b->number, guide);
        double share = (double)sweep->workload->streams[s].bytes / sweep->speeds[s] / work_usec;
        relative_time += share * exp(-blend.mean);
        guide_weight += share * blend.guide_weight;
        variances[s] = square(share) * blend.own_variance;
    }
    variances[candidates->guide] = square(guide_weight * guide.sd);

    double variance = 0;
    FOR_EACH_STREAM(s, sweep)
        variance += variances[s];
    Lead lead = {.mean = -log(relative_time), .sd = sqrt(variance)};
    FOR_EACH_STREAM(s, sweep)
        lead.doubt_shares[s] = variances[s] / variance;
    return lead;
}

bool setting_costs_more(Setting a, Setting b) {
    for (size_t k = 0; k < a.knobs->n; k++) {
        const Knob *knob = &a.knobs->items[k];
        if (knob->cost && a.values[k] > MAX(b.values[k], knob->default_value))
            return true;
    }
    return false;
}

bool setting_is_costly(Setting setting) {
    return setting_costs_more(setting, knobs_defaults(setting.knobs));
}
