#include "measure/strategies/candidates.h"

/* A workload with no shortlist and no more candidates than this has them all on it. */
enum { MOST_UNSORTED = 64 };

/* In the search for a knob's next step, a change in another knob counts this many times. */
#define SIDESTEP_WEIGHT 3.0

/* A stretch of the history ends at this many trials. */
enum { STRETCH_TRIALS = 6 };

Candidates *candidates_new(Sweep *sweep, bool all, Setting standing) {
    const SettingList *settings = &sweep->runner->plan->candidates;
    bool (*shortlisted)(Setting) = sweep->workload->shortlisted;
    Candidates *candidates = must(calloc(1, sizeof *candidates));
    candidates->items = must(calloc(settings->n, sizeof(Candidate)));
    candidates->sweep = sweep;
    candidates->primary = sweep_main_stream(sweep, DIRECTION_READ);
    prior_init(&candidates->surface.prior, sweep->workload, settings->items[0].knobs);

    size_t most_unsorted = sweep->workload->run_usec ? FIT_MAX_SETTINGS : MOST_UNSORTED;
    FOR_EACH(setting, *settings) {
        bool listed = settings->n <= most_unsorted || (shortlisted && shortlisted(*setting));
        bool stands = setting_equal(*setting, standing);
        if (!all && !listed && shortlisted && !stands)
            continue;
        Candidate *candidate = &candidates->items[candidates->n++];
        candidate->setting = *setting;
        if (listed || stands)
            candidates_add_to_view(candidates, candidate);
    }
    candidates->standing = candidates_find(candidates, standing);
    return candidates;
}

void candidates_free(Candidates *candidates) {
    if (!candidates)
        return;
    FOR_EACH_STREAM(s, candidates->sweep)
        free(candidates->fits[s].observations.items);
    free(candidates->surface.prior.terms.items);
    free(candidates->surface.points.items);
    free(candidates->items);
    free(candidates);
}

Candidate *candidates_find(const Candidates *candidates, Setting setting) {
    FOR_EACH(candidate, *candidates)
        if (setting_equal(candidate->setting, setting))
            return candidate;
    return NULL;
}

Candidate *candidates_find_nearest(const Candidates *candidates, Setting setting) {
    if (!setting.knobs)
        return NULL;
    Candidate *nearest = NULL;
    double least = INFINITY;
    FOR_EACH(candidate, *candidates) {
        double distance = 0;
        for (size_t k = 0; k < setting.knobs->n; k++)
            distance += fabs(knob_distance(&setting.knobs->items[k], setting.values[k],
                                           candidate->setting.values[k]));
        if (distance < least) {
            least = distance;
            nearest = candidate;
        }
    }
    return nearest;
}

void candidates_add_to_view(Candidates *candidates, Candidate *candidate) {
    if (!candidate || candidate->in_view ||
        candidates->surface.prior.n_settings == FIT_MAX_SETTINGS)
        return;
    candidate->in_view = true;
    candidate->number = surface_add(&candidates->surface, candidate->setting);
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
        candidates->n_tried++;
        find_steps(candidates, candidate);
    }
    *LIST_ADD(candidates->fits[stream].observations) =
        (Observation){.setting = candidate->number,
                      .start_usec = sample->start_usec,
                      .usec = sample->usec,
                      .log_speed = log(sample->speed)};
}

static void write_history(const Fit *fit, History *history) {
    double level = fit_level(fit, fit->effects);
    history->n = 0;
    for (size_t i = 0; i < fit->observations.n; i++) {
        const Observation *observation = &fit->observations.items[i];
        double speed = level * exp(fit->effects[observation->setting]);
        if (i % STRETCH_TRIALS == 0)
            LIST_ADD(*history)->start_usec = observation->start_usec;
        Stretch *stretch = &history->items[history->n - 1];
        stretch->usec += (double)observation->usec;
        stretch->expected_usec += (double)observation->usec * exp(observation->log_speed) / speed;
    }
}

static int fail_to_fit(const Candidates *candidates, int code) {
    return fail(candidates->sweep->error, code, "cannot fit the trials: %s", strerror(-code));
}

static int fit_stream(Candidates *candidates, size_t stream) {
    Noise expected =
        stream == candidates->primary ? usual_noise : candidates->fits[candidates->primary].noise;
    int r = fit_update(&candidates->fits[stream], expected);
    return r < 0 ? fail_to_fit(candidates, r) : 0;
}

/* Ties the surface to the speeds that a stream's trials had, or else to the first guess. */
static double find_level(const Candidates *candidates, size_t stream) {
    const Fit *fit = &candidates->fits[stream];
    const Surface *surface = &candidates->surface;
    if (fit->observations.n > 0)
        return fit_level(fit, surface->means[stream]);
    double highest = -INFINITY;
    for (size_t setting = 0; setting < surface->prior.n_settings; setting++)
        highest = fmax(highest, surface->means[stream][setting]);
    return candidates->sweep->workload->streams[stream].first_speed / exp(highest);
}

static double stream_usec(const Candidates *candidates, const Candidate *candidate, size_t stream) {
    return (double)candidates->sweep->workload->streams[stream].bytes /
           candidate_speed(candidates, candidate, stream);
}

static void find_scores(Candidates *candidates) {
    FOR_EACH_STREAM(s, candidates->sweep)
        candidates->levels[s] = find_level(candidates, s);
    double least_usec = INFINITY;
    FOR_EACH(candidate, *candidates) {
        if (!candidate->in_view)
            continue;
        double usec = 0;
        FOR_EACH_STREAM(s, candidates->sweep)
            usec += stream_usec(candidates, candidate, s);
        candidate->score = -log(usec);
        if (usec >= least_usec)
            continue;
        least_usec = usec;
        FOR_EACH_STREAM(s, candidates->sweep)
            candidates->shares[s] = stream_usec(candidates, candidate, s) / usec;
    }
}

int candidates_predict(Candidates *candidates) {
    int r = surface_update(&candidates->surface, candidates->fits);
    if (r < 0)
        return fail_to_fit(candidates, r);
    find_scores(candidates);
    return 0;
}

int candidates_learn(Candidates *candidates, size_t stream) {
    Fit *fit = &candidates->fits[stream];
    int r = fit_stream(candidates, stream);
    if (r < 0)
        return r;
    write_history(fit, &candidates->sweep->histories[stream]);

    size_t before_collapse = fit_find_collapse(fit);
    /* One long run outlasts a stall by itself, so runs cannot tell the two apart. */
    if (before_collapse < fit->observations.n && !candidates->sweep->workload->run_usec) {
        candidates->closed[stream] = true;
        fit->observations.n = before_collapse;
        r = fit_stream(candidates, stream);
    }
    return r < 0 ? r : candidates_predict(candidates);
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
           candidate_trials(candidates, candidate, candidates->primary) > 0;
}

double candidate_speed(const Candidates *candidates, const Candidate *candidate, size_t stream) {
    if (!candidate->in_view)
        return candidates->sweep->speeds[stream];
    return candidates->levels[stream] * exp(candidates->surface.means[stream][candidate->number]);
}

void candidates_follow(const Candidates *candidates) {
    FOR_EACH_STREAM(s, candidates->sweep)
        candidates->sweep->speeds[s] = candidate_speed(candidates, candidates->pick, s);
    sweep_set_best(candidates->sweep, candidates->pick->setting);
}

double candidates_link(const Candidates *candidates, const Candidate *a, const Candidate *b,
                       const Candidate *other, size_t stream) {
    const Surface *surface = &candidates->surface;
    size_t point = surface_index(surface, other->number, stream);
    double link = 0;
    FOR_EACH_STREAM(s, candidates->sweep)
        link += candidates->shares[s] *
                (surface_covariance(surface, surface_index(surface, a->number, s), point) -
                 surface_covariance(surface, surface_index(surface, b->number, s), point));
    return link;
}

Estimate candidates_compare(const Candidates *candidates, const Candidate *a, const Candidate *b) {
    double variance = 0;
    FOR_EACH_STREAM(s, candidates->sweep)
        variance += candidates->shares[s] * (candidates_link(candidates, a, b, a, s) -
                                             candidates_link(candidates, a, b, b, s));
    return (Estimate){.mean = a->score - b->score, .sd = sqrt(fmax(variance, 0))};
}

double candidates_variance(const Candidates *candidates, const Candidate *a, const Candidate *b,
                           size_t stream) {
    const Surface *surface = &candidates->surface;
    size_t i = surface_index(surface, a->number, stream);
    size_t j = surface_index(surface, b->number, stream);
    return surface_covariance(surface, i, i) + surface_covariance(surface, j, j) -
           2 * surface_covariance(surface, i, j);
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
