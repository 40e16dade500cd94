#include "daemon/worker/strategies/model.h"

#include "daemon/worker/strategies/noise.h"
#include "daemon/worker/strategies/prior.h"

#define DIRECTIONS_CORRELATE 0.7
#define QUIRK_SD 0.008    /* What a setting does not share even with its nearest neighbours. */
#define PACE_VARIANCE 4.0 /* The pace at the start is as good as unknown. */

enum { MAX_SLOTS = 2 * MODEL_MAX_TRIED };

/* One tried candidate in one direction. Repeated trials share it. */
typedef struct Slot {
    size_t candidate;
    Direction direction;
    const float *likeness; /* To every candidate. */
    double weight;
} Slot;

typedef struct Candidate {
    Features features;
    float *likeness; /* Once it has been tried. */
    unsigned trials[DIRECTION_END];
    double own[DIRECTION_END], quirk[DIRECTION_END];
} Candidate;

/* An observation that the fit uses. */
typedef struct Row {
    size_t index, slot;
    Direction direction;
    double value, seconds, gap_seconds; /* No gap: the first in its direction. */
    double weight;
} Row;

struct Model {
    Candidate *candidates;
    size_t n_candidates;

    Row rows[MODEL_MAX_TRIALS];
    Slot slots[MAX_SLOTS];
    size_t n_rows, n_slots;

    double spread; /* The variance of the settings' own speeds. */
    Noise jitter[DIRECTION_END], drift[DIRECTION_END];
    double jitter_variance[MODEL_MAX_TRIALS], step_variance[MODEL_MAX_TRIALS];
    double pace[DIRECTION_END], share[DIRECTION_END];

    double precision[MODEL_MAX_TRIALS * MODEL_MAX_TRIALS],
        scratch[MODEL_MAX_TRIALS * MODEL_MAX_TRIALS];
    double slot_precision[MAX_SLOTS * MAX_SLOTS];
};

Model *model_new(const Space *space, uint64_t transfer_bytes, double client_speed) {
    CLEANUP(model_freep) Model *model = calloc(1, sizeof *model);
    if (!model || !(model->candidates = calloc(space->n, sizeof *model->candidates)))
        return NULL;
    model->n_candidates = space->n;
    for (size_t i = 0; i < space->n; i++)
        model->candidates[i].features =
            prior_features(space->items[i], transfer_bytes, client_speed);
    model->spread = square(0.4);
    FOR_EACH_DIRECTION(d) {
        model->jitter[d] = noise_make(0.03, 0.6, 0.04); /* For each trial. */
        model->drift[d] = noise_make(0.03, 0.45, 1);    /* For each second. */
    }
    return TAKE(model);
}

void model_free(Model *model) {
    if (!model)
        return;
    for (size_t i = 0; i < model->n_candidates; i++)
        free(model->candidates[i].likeness);
    free(model->candidates);
    free(model);
}

double model_likeness(const Model *model, size_t a, size_t b) {
    return prior_correlation(&model->candidates[a].features, &model->candidates[b].features);
}

static int find_slot(Model *model, size_t index, Direction direction, size_t *ret) {
    Candidate *candidate = &model->candidates[index];
    if (!candidate->likeness) {
        candidate->likeness = calloc(MAX(model->n_candidates, 1), sizeof(float));
        if (!candidate->likeness)
            return -ENOMEM;
        for (size_t i = 0; i < model->n_candidates; i++)
            candidate->likeness[i] = (float)model_likeness(model, index, i);
    }
    size_t s = 0;
    while (s < model->n_slots &&
           (model->slots[s].candidate != index || model->slots[s].direction != direction))
        s++;
    if (s == MAX_SLOTS)
        return -E2BIG;
    if (s == model->n_slots)
        model->slots[model->n_slots++] = (Slot){index, direction, candidate->likeness, 0};
    candidate->trials[direction]++;
    *ret = s;
    return 0;
}

static int load_rows(Model *model, const Observation *observations, size_t n,
                     const uint64_t until_usec[DIRECTION_END]) {
    double last[DIRECTION_END] = {0}, first[DIRECTION_END] = {0};
    model->n_rows = model->n_slots = 0;
    for (size_t i = 0; i < model->n_candidates; i++)
        memset(model->candidates[i].trials, 0, sizeof model->candidates[i].trials);

    for (size_t i = 0; i < n && i < MODEL_MAX_TRIALS; i++) {
        const Observation *o = &observations[i];
        Direction d = o->direction;
        if (o->start_usec >= until_usec[d])
            continue;
        double seconds = (double)o->duration_usec / SEC,
               middle = (double)o->start_usec / SEC + seconds / 2;
        double value = log(o->speed) - model->candidates[o->candidate].features.expected;
        if (last[d] == 0)
            first[d] = value;
        Row *row = &model->rows[model->n_rows++];
        *row = (Row){.index = i,
                     .direction = d,
                     .value = value - first[d],
                     .seconds = seconds,
                     .gap_seconds = last[d] > 0 ? middle - last[d] : 0};
        last[d] = middle;
        if (model->jitter_variance[i] == 0) {
            model->jitter_variance[i] = 2 * model->jitter[d].mild;
            model->step_variance[i] = noise_expect(&model->drift[d], row->gap_seconds) / 4;
        }
        int r = find_slot(model, o->candidate, d, &row->slot);
        if (r < 0)
            return r;
    }
    return 0;
}

static double shared_covariance(const Model *model, const Slot *slot, size_t candidate,
                                Direction direction) {
    return model->spread * slot->likeness[candidate] *
           (slot->direction == direction ? 1 : DIRECTIONS_CORRELATE);
}

static double quirk_variance(const Model *model, size_t candidate, Direction direction) {
    return square(QUIRK_SD) + model->candidates[candidate].quirk[direction];
}

static double covariance(const Model *model, const Slot *slot, size_t candidate,
                         Direction direction) {
    bool same = slot->candidate == candidate && slot->direction == direction;
    return shared_covariance(model, slot, candidate, direction) +
           (same ? quirk_variance(model, candidate, direction) : 0);
}

/* Inverts the covariance of the rows, and sums the result up for each slot. */
static int solve(Model *model) {
    size_t n = model->n_rows, m = model->n_slots;
    double walked[DIRECTION_END] = {0, PACE_VARIANCE, PACE_VARIANCE}, walk[MODEL_MAX_TRIALS],
           values[MODEL_MAX_TRIALS];
    for (size_t i = 0; i < n; i++) {
        const Row *row = &model->rows[i];
        walk[i] = walked[row->direction] += model->step_variance[row->index];
        values[i] = row->value;
        for (size_t j = 0; j <= i; j++) {
            const Slot *other = &model->slots[model->rows[j].slot];
            model->precision[i * n + j] =
                covariance(model, &model->slots[row->slot], other->candidate, other->direction) +
                (other->direction == row->direction ? walk[j] : 0);
        }
        model->precision[i * n + i] += model->jitter_variance[row->index];
    }
    int r = matrix_invert(model->precision, model->scratch, n);
    if (r < 0)
        return r;

    memset(model->slot_precision, 0, m * m * sizeof(double));
    for (size_t s = 0; s < m; s++)
        model->slots[s].weight = 0;
    for (size_t i = 0; i < n; i++) {
        Row *row = &model->rows[i];
        row->weight = dot(model->precision + i * n, values, n);
        model->slots[row->slot].weight += row->weight;
        for (size_t j = 0; j < n; j++)
            model->slot_precision[row->slot * m + model->rows[j].slot] +=
                model->precision[i * n + j];
    }
    return 0;
}

static double predict(const Model *model, size_t candidate, Direction direction) {
    double own = model->candidates[candidate].features.expected;
    for (size_t s = 0; s < model->n_slots; s++)
        own += model->slots[s].weight * covariance(model, &model->slots[s], candidate, direction);
    return own;
}

/* Decides anew which trials stalled and where the pace jumped. */
static void learn_noise(Model *model, Direction direction) {
    size_t n = model->n_rows;
    double later_weight = 0, later_precision = 0;
    for (size_t i = n; i-- > 0;) {
        const Row *row = &model->rows[i];
        const double *precision = model->precision + i * n;
        if (row->direction != direction)
            continue;
        double *jitter = &model->jitter_variance[row->index],
               *step = &model->step_variance[row->index];
        *jitter = noise_weigh(&model->jitter[direction], *jitter, row->weight, precision[i], 1);

        /* A step in the pace moves this trial and all that follow. */
        later_weight += row->weight;
        later_precision += precision[i];
        for (size_t j = i + 1; j < n; j++)
            later_precision += model->rows[j].direction == direction ? 2 * precision[j] : 0;
        if (row->gap_seconds > 0)
            *step = noise_weigh(&model->drift[direction], *step, later_weight, later_precision,
                                row->gap_seconds);
    }
    noise_learn(&model->jitter[direction]);
    noise_learn(&model->drift[direction]);
}

/* Decides anew how much the settings differ. */
static void learn_surface(Model *model) {
    size_t m = model->n_slots;
    double found = 2, expected = 2, own[MAX_SLOTS], top[DIRECTION_END] = {0, -INFINITY, -INFINITY};
    for (size_t s = 0; s < m; s++) {
        const Slot *slot = &model->slots[s];
        for (size_t t = 0; t < m; t++) {
            double shared =
                shared_covariance(model, &model->slots[t], slot->candidate, slot->direction);
            found += shared * slot->weight * model->slots[t].weight;
            expected += shared * model->slot_precision[s * m + t];
        }
        own[s] = predict(model, slot->candidate, slot->direction);
        top[slot->direction] = fmax(top[slot->direction], own[s]);
    }
    model->spread = clamp(model->spread * found / expected, square(0.08), 1);

    /* Speeds fall steeply below a level top. Fitting the slopes loosely keeps the top from
     * rippling. */
    for (size_t s = 0; s < m; s++) {
        const Slot *slot = &model->slots[s];
        double below = fmax(top[slot->direction] - own[s] - 0.05, 0);
        model->candidates[slot->candidate].quirk[slot->direction] = square(0.2 * below);
    }
}

/* Finds each direction's average pace, and its share of the time at the best setting. */
static void learn_pace(Model *model, const Observation *observations) {
    double total = 0;
    FOR_EACH_DIRECTION(d) {
        double seconds = 0, work = 0, top = -INFINITY;
        for (size_t i = 0; i < model->n_rows; i++) {
            const Observation *o = &observations[model->rows[i].index];
            if (o->direction != d)
                continue;
            double own = model->candidates[o->candidate].own[d];
            seconds += model->rows[i].seconds;
            work += model->rows[i].seconds * o->speed / exp(own);
            top = fmax(top, own);
        }
        model->pace[d] = seconds > 0 ? work / seconds : 0;
        model->share[d] = seconds > 0 ? 1 / (model->pace[d] * exp(top)) : 0;
        total += model->share[d];
    }
    FOR_EACH_DIRECTION(d)
        model->share[d] /= total;
}

int model_fit(Model *model, const Observation *observations, size_t n,
              const uint64_t until_usec[DIRECTION_END]) {
    int r = load_rows(model, observations, n, until_usec);
    if (r < 0 || model->n_rows == 0)
        return r;
    /* With many trials a pass is dear, and one more round changes little. */
    unsigned passes = model->n_rows > MODEL_MAX_TRIALS / 3 ? 1 : 2;
    for (unsigned pass = 0; (r = solve(model)) == 0 && pass < passes; pass++) {
        learn_surface(model);
        FOR_EACH_DIRECTION(d)
            learn_noise(model, d);
    }
    if (r < 0)
        return r;
    for (size_t i = 0; i < model->n_candidates; i++)
        FOR_EACH_DIRECTION(d)
            model->candidates[i].own[d] = predict(model, i, d);
    learn_pace(model, observations);
    return 0;
}

double model_speed(const Model *model, size_t candidate, Direction direction) {
    return model->pace[direction] * exp(model->candidates[candidate].own[direction]);
}

unsigned model_trials(const Model *model, size_t candidate, Direction direction) {
    return model->candidates[candidate].trials[direction];
}

double model_score(const Model *model, size_t candidate) {
    double time = 0;
    FOR_EACH_DIRECTION(d)
        if (model->pace[d] > 0)
            time += 1 / model_speed(model, candidate, d);
    return -log(time);
}

Estimate model_compare(const Model *model, size_t a, size_t b) {
    if (a == b)
        return (Estimate){0, 0};
    size_t m = model->n_slots;
    double contrast[MAX_SLOTS] = {0}, variance = 0;
    double apart = 2 * model->spread * (1 - model_likeness(model, a, b));
    FOR_EACH_DIRECTION(d) {
        double share = model->share[d];
        variance += share * (share + (1 - share) * DIRECTIONS_CORRELATE) * apart;
        variance += square(share) * (quirk_variance(model, a, d) + quirk_variance(model, b, d));
        for (size_t s = 0; s < m; s++)
            contrast[s] += share * (covariance(model, &model->slots[s], a, d) -
                                    covariance(model, &model->slots[s], b, d));
    }
    for (size_t s = 0; s < m; s++) {
        const double *row = model->slot_precision + s * m;
        variance -= contrast[s] * (2 * dot(row, contrast, s) + row[s] * contrast[s]);
    }
    return (Estimate){model_score(model, a) - model_score(model, b), sqrt(fmax(variance, 1e-8))};
}
