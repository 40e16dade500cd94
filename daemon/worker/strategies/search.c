#include "daemon/worker/strategies/search.h"

#include "daemon/worker/strategies/phases.h"

#define FIRST_TRIAL_USEC (8.0 * MSEC)
#define TRIAL_GROWTH 1.08 /* Each round, as the questions get finer. */
#define WRITE_TRIALS 130  /* How many the write budget is spread over. */

#define CHEAP_SHARE 0.015 /* Of the budget: a trial that needs no second thought. */

static void search_free(Search *search) {
    model_free(search->model);
    free(search->tried);
    free(search->failed);
    free(search->to_leader);
    free(search);
}
DEFINE_CLEANUP(Search *, search_free)

static double expected_speed(const Search *search, size_t candidate, Direction direction) {
    double speed = model_speed(search->model, candidate, direction);
    return speed > 0 ? speed : search->session->speed[direction];
}

uint64_t search_trial_bytes(const Search *search, size_t candidate, Direction direction) {
    double bytes = search->trial_usec * expected_speed(search, candidate, direction);
    if (direction == DIRECTION_WRITE)
        bytes = fmin(bytes, search->write_trial_bytes);
    return session_short_bytes(search->session, search->session->space.items[candidate], bytes);
}

double search_trial_usec(const Search *search, size_t candidate, Direction direction) {
    uint64_t bytes =
        search_trial_bytes(search, candidate, direction) * search->session->spec->clients;
    return (double)bytes / expected_speed(search, candidate, direction);
}

static uint64_t writes_left(const Search *search) {
    return less_by(session_writes_left(search->session), confirm_write_bytes(search->session));
}

/* Returns 1 if the trial ran, and 0 if the budgets had no room for it. */
static int try_candidate(Search *search, size_t candidate, Direction direction) {
    Session *session = search->session;
    uint64_t bytes = search_trial_bytes(search, candidate, direction), now = session_now(session);
    uint64_t usec = (uint64_t)search_trial_usec(search, candidate, direction);
    /* An answer needs at least one trial. */
    bool room =
        search->n_observations == 0 ||
        (search->n_observations < MODEL_MAX_TRIALS && now + usec / 2 < search->end_usec &&
         (direction == DIRECTION_READ || bytes * session->spec->clients <= writes_left(search)));
    if (search->failed[candidate] || !room)
        return 0;
    if (direction == DIRECTION_WRITE)
        bytes = MIN(bytes, MAX(writes_left(search) / session->spec->clients / MIB, 1) * MIB);

    Trial trial;
    int r = session_run(session, PHASE_SEARCH, direction, session->space.items[candidate], bytes,
                        MIN(now + 4 * usec, search->end_usec), &trial);
    if (r <= 0) {
        search->failed[candidate] = trial.error[0];
        return r < 0 ? r : search->failed[candidate];
    }
    search->n_tried += !search->tried[candidate];
    search->tried[candidate] = true;
    search->observations[search->n_observations++] =
        (Observation){candidate, direction, trial.start_usec, trial.duration_usec,
                      session_foretold_speed(session, &trial)};
    return 1;
}

/* Spreads a scarce write budget over the whole search. Reads fill the rounds between. */
static bool writes_are_due(const Search *search) {
    if (search->until_usec[DIRECTION_WRITE] != UINT64_MAX)
        return false;
    double spent = 1 - (double)writes_left(search) / (double)(search->write_bytes + 1);
    double time = (double)(session_now(search->session) - search->start_usec) /
                  (double)(search->end_usec - search->start_usec);
    return !search->session->spec->measures[DIRECTION_READ] ||
           spent < 0.15 + fmax(time, 1.2 * (double)search->n_observations / MODEL_MAX_TRIALS);
}

/* The share of the search's scarcer budget that one trial takes. */
static double trial_share(const Search *search, size_t candidate, Direction direction) {
    double time = search_trial_usec(search, candidate, direction) /
                  (double)(search->end_usec - search->start_usec);
    double bytes =
        (double)(search_trial_bytes(search, candidate, direction) * search->session->spec->clients);
    return direction == DIRECTION_WRITE ? fmax(time, bytes / (double)(search->write_bytes + 1))
                                        : time;
}

/* A setting that is well known and cheap to run shows the device's pace, and so ties each round to
 * the others. Usually that is the leader. */
static size_t find_anchor(const Search *search, Direction direction) {
    size_t anchor = search->leader;
    double most = 0;
    for (size_t i = 0; anchor != NOWHERE && i < search->session->space.n; i++) {
        unsigned trials = model_trials(search->model, i, direction);
        if (trials == 0 || search->failed[i])
            continue;
        double worth = (i == search->leader ? 2 : 1 - 0.5 / trials) *
                       exp(fmin(search->to_leader[i].mean, 0) / 2) /
                       trial_share(search, i, direction);
        if (worth > most) {
            most = worth;
            anchor = i;
        }
    }
    return anchor;
}

/* The leader joins in while it is no better known than its rivals, or costs little. */
static bool leader_is_due(const Search *search, const size_t *candidates, size_t n,
                          Direction direction) {
    unsigned most = 0;
    for (size_t i = 0; i < n; i++)
        most = MAX(most, model_trials(search->model, candidates[i], direction));
    return trial_share(search, search->leader, direction) < CHEAP_SHARE ||
           model_trials(search->model, search->leader, direction) <= most;
}

/* Writes are dearer than reads, so where they are scarce a setting must first do well in a read. */
static bool earns_trial(const Search *search, size_t candidate, Direction direction) {
    return direction == DIRECTION_READ || !search->session->spec->measures[DIRECTION_READ] ||
           (search->rounds == 0 && candidate == 0) || search_trials(search, candidate) > 0 ||
           trial_share(search, candidate, direction) < CHEAP_SHARE;
}

/* Returns how many trials ran. */
static int run_round(Search *search, const size_t *candidates, size_t n_candidates) {
    int ran = 0;
    FOR_EACH_DIRECTION(d) {
        if (!search->session->spec->measures[d] ||
            (d == DIRECTION_WRITE && !writes_are_due(search)))
            continue;
        size_t order[ROUND_SIZE + 2], n = 0, anchor = find_anchor(search, d);
        for (size_t i = 0; i < n_candidates; i++)
            if (earns_trial(search, candidates[i], d))
                order[n++] = candidates[i];
        if (n == 0)
            continue;
        if (anchor != NOWHERE) {
            order[n++] = anchor;
            if (anchor == search->leader ? n > 4
                                         : leader_is_due(search, candidates, n_candidates, d))
                order[n++] = search->leader;
        }
        random_shuffle(&search->session->random, order, n);
        for (size_t i = 0; i < n; i++) {
            int r = try_candidate(search, order[i], d);
            if (r < 0)
                return r;
            ran += r;
        }
    }
    search->rounds++;
    return ran;
}

/* Rewrites the session's paces by the present model, a stretch for each round and direction. */
static int trace_pace(Search *search) {
    PaceList *paces = &search->session->paces;
    Pace *pace = NULL;
    paces->n = 0;
    for (size_t i = 0, length = 0; i < search->n_observations; i++) {
        const Observation *o = &search->observations[i];
        double speed = model_speed(search->model, o->candidate, o->direction);
        /* A slow setting does not feel a cliff. */
        if (speed < 0.6 * model_speed(search->model, search->leader, o->direction) || speed == 0)
            continue;
        if (!pace || pace->direction != o->direction || ++length == ROUND_SIZE + 2) {
            if (!(pace = LIST_APPEND(*paces)))
                return -ENOMEM;
            *pace = (Pace){.direction = o->direction, .start_usec = o->start_usec};
            length = 0;
        }
        pace->usec += (double)o->duration_usec;
        pace->expected_usec += (double)o->duration_usec * o->speed / speed;
    }
    return 0;
}

static int learn(Search *search) {
    Session *session = search->session;
    int r =
        model_fit(search->model, search->observations, search->n_observations, search->until_usec);
    if (r < 0)
        return fail(session->error, r, "cannot fit the trials: %s", strerror(-r));
    r = search_decide(search);
    if (r < 0)
        return r;
    r = trace_pace(search);
    if (r < 0)
        return fail_memory(session->error);

    session->best = session->space.items[search->pick];
    FOR_EACH_DIRECTION(d) {
        session->speed[d] = expected_speed(search, search->pick, d);
        /* Past a cliff all good settings look alike, which would blur what was learned before it.
         */
        Cliff cliff = session->spec->approach == APPROACH_SUSTAINED
                          ? (Cliff){0}
                          : pace_find_cliff(&session->paces, d, 0);
        search->until_usec[d] = cliff.at_usec && cliff.ratio < 0.6 ? cliff.at_usec : UINT64_MAX;
    }
    return 0;
}

/* Sets the search's share of the budgets, from what the later phases will need. */
static void budget(Search *search, uint64_t most_usec, uint64_t written_before) {
    Session *session = search->session;
    /* What a lucky estimate of the speed added is taken back, unless it is spent or spoken for. */
    if (session->spec->approach == APPROACH_SEARCH)
        session->max_write_bytes =
            MAX(session->max_write_bytes - writes_left(search), session->spec->max_write_bytes);
    if (search->rounds > 0 && session->spec->measures[DIRECTION_WRITE])
        session_saw_write_speed(session, session->speed[DIRECTION_WRITE]);
    search->write_bytes =
        writes_left(search) + session->outcome.cost.written_bytes - written_before;
    search->write_trial_bytes = (double)search->write_bytes / WRITE_TRIALS;
    search->end_usec =
        MIN(less_by(session->end_usec, confirm_usec(session)), search->start_usec + most_usec);
    search->end_usec = MAX(search->end_usec, search->start_usec + 1);

    double even_usec = (double)less_by(search->end_usec, session_now(session)) /
                       (double)(MODEL_MAX_TRIALS + 1 - search->n_observations);
    double usec = (double)(search->end_usec - search->start_usec);
    double first_usec = clamp(FIRST_TRIAL_USEC, usec / 1500, usec / 100);
    search->trial_usec =
        fmax(fmin(first_usec * pow(TRIAL_GROWTH, search->rounds), 2 * even_usec), first_usec);
}

/* The defaults, the standing setting, and then the seeds that the budget can bear. */
static size_t first_round(const Search *search, const size_t *seeds, size_t n_seeds,
                          size_t ret[ROUND_SIZE + 2]) {
    size_t n = 0;
    ret[n++] = 0;
    if (search->standing != NOWHERE && search->standing != 0)
        ret[n++] = search->standing;
    for (size_t i = 0; i < n_seeds && n < ROUND_SIZE + 2; i++)
        if (seeds[i] != 0 && seeds[i] != search->standing &&
            search_trial_usec(search, seeds[i], DIRECTION_READ) <
                (double)(search->end_usec - search->start_usec) / 20)
            ret[n++] = seeds[i];
    return n;
}

int search_run(Session *session, const size_t *seeds, size_t n_seeds, uint64_t most_usec) {
    CLEANUP(search_freep) Search *search = calloc(1, sizeof *search);
    size_t n = session->space.n, round[ROUND_SIZE + 2];
    if (!search ||
        !(search->model = model_new(&session->space, session->file_bytes,
                                    session->speed[DIRECTION_WRITE] / session->spec->clients)) ||
        !(search->tried = calloc(n, sizeof(bool))) || !(search->failed = calloc(n, sizeof(bool))) ||
        !(search->to_leader = calloc(n, sizeof(Estimate))))
        return fail_memory(session->error);
    search->session = session;
    search->standing = space_find(&session->space, session->spec->standing);
    search->leader = NOWHERE;
    search->start_usec = session_now(session);
    search->until_usec[DIRECTION_READ] = search->until_usec[DIRECTION_WRITE] = UINT64_MAX;
    uint64_t written_before = session->outcome.cost.written_bytes;

    budget(search, most_usec, written_before);
    search->ending = ENDING_DECIDED;
    for (n = first_round(search, seeds, n_seeds, round); n > 0; n = search_propose(search, round)) {
        int ran = run_round(search, round, n);
        if (ran == 0 && search->leader != NOWHERE) {
            search->ending = ENDING_BUDGET;
            break;
        }
        int r = ran < 0 ? ran : learn(search);
        if (r < 0)
            return r;
        budget(search, most_usec, written_before);
    }

    if (search_is_closing(search))
        search->ending = ENDING_BUDGET;
    session->outcome.aio = session->best;
    return search_explain(search, &session->outcome.explanation) < 0 ? fail_memory(session->error)
                                                                     : 0;
}
