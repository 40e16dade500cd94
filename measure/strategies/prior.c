#include "measure/strategies/prior.h"

/* The usual sizes of the ceiling's terms, in logs. A knob with a cost matters more than others,
 * since threads and processes contend. */
#define KNOB_SD 0.01
#define COSTLY_KNOB_SD 0.05
#define KIND_SD 0.04
#define OVERLOAD_SD 0.055
#define KNOBS_SD 0.015
#define IDENTITY_SD 0.005
#define OWN_SHARE 0.6 /* A stream's own part, of the shared one. */

/* With no window, the ceiling has to explain every difference, and any knob may depend on any
 * other. So it has only these terms. */
#define BLIND_KNOBS_SD 0.4
#define BLIND_IDENTITY_SD 0.03

/* Any of a program's knobs may do nothing. With terms that leave it out, the runs of all its values
 * count together. */
#define PROGRAM_KNOB_SD 0.25
#define PROGRAM_OTHER_KNOBS_SD 0.15
#define PROGRAM_KNOBS_SD 0.1
#define PROGRAM_IDENTITY_SD 0.015

/* Those of the window's bound. How large a window a device needs is all but unknown. */
#define USUAL_NEED_BYTES (4.0 * MIB)
#define NEED_SD 1.6
#define OWN_NEED_SD 0.5
#define KIND_NEED_SD 0.8
#define OWN_KIND_NEED_SD 0.2
#define KNOBS_NEED_SD 0.1

/* Too large a window seldom helps: the ceiling is expected to fall by this share of its log. */
#define OVERLOAD_SLOPE 0.005

/* Settings this many doublings apart are still much alike. A flag's two values are as far apart. */
#define ALIKE_DOUBLINGS 2.8
#define CHOICE_LIKENESS 0.3
#define KIND_SHARE_OF_OVERLOAD 0.3

static Term *add_term(Prior *prior, Bound bound, Trait trait, double shared_sd, double own_sd) {
    Term *term = LIST_ADD(prior->terms);
    term->bound = bound;
    term->trait = trait;
    term->usual_variances[PART_SHARED] = square(shared_sd);
    term->usual_variances[PART_OWN] = square(own_sd);
    memcpy(term->variances, term->usual_variances, sizeof term->variances);
    return term;
}

static Term *add_ceiling_term(Prior *prior, Trait trait, double sd) {
    return add_term(prior, BOUND_CEILING, trait, sd, OWN_SHARE * sd);
}

static void add_program_terms(Prior *prior, const KnobSet *knobs) {
    for (size_t k = 0; k < knobs->n; k++) {
        add_ceiling_term(prior, TRAIT_KNOB, PROGRAM_KNOB_SD)->knob = k;
        if (knobs->n > 2)
            add_ceiling_term(prior, TRAIT_OTHER_KNOBS, PROGRAM_OTHER_KNOBS_SD)->knob = k;
    }
    add_ceiling_term(prior, TRAIT_KNOBS, PROGRAM_KNOBS_SD);
    add_ceiling_term(prior, TRAIT_IDENTITY, PROGRAM_IDENTITY_SD);
}

void prior_init(Prior *prior, const OpenWorkload *workload, const KnobSet *knobs) {
    prior->workload = workload;
    if (workload->run_usec) {
        add_program_terms(prior, knobs);
        return;
    }
    if (!workload->window_bytes) {
        add_ceiling_term(prior, TRAIT_KNOBS, BLIND_KNOBS_SD);
        add_ceiling_term(prior, TRAIT_IDENTITY, BLIND_IDENTITY_SD);
        return;
    }
    for (size_t k = 0; k < knobs->n; k++) {
        const Knob *knob = &knobs->items[k];
        if (knob->kind != KNOB_COUNT)
            continue;
        Term *term = add_ceiling_term(prior, TRAIT_KNOB, knob->cost ? COSTLY_KNOB_SD : KNOB_SD);
        term->knob = k;
    }
    add_ceiling_term(prior, TRAIT_KIND, KIND_SD);
    add_ceiling_term(prior, TRAIT_KNOBS, KNOBS_SD);
    add_ceiling_term(prior, TRAIT_IDENTITY, IDENTITY_SD);
    add_ceiling_term(prior, TRAIT_WINDOW, OVERLOAD_SD);
    add_term(prior, BOUND_WINDOW, TRAIT_NONE, NEED_SD, OWN_NEED_SD);
    add_term(prior, BOUND_WINDOW, TRAIT_KIND, KIND_NEED_SD, OWN_KIND_NEED_SD);
    add_term(prior, BOUND_WINDOW, TRAIT_KNOBS, KNOBS_NEED_SD, OWN_SHARE * KNOBS_NEED_SD);
}

double knob_distance(const Knob *knob, uint32_t from, uint32_t to) {
    if (knob->positions)
        return knob->positions[to] - knob->positions[from];
    if (knob->kind == KNOB_FLAG || knob->kind == KNOB_CHOICE)
        return (double)to - from;
    return log2(fmax(to, 0.5) / fmax(from, 0.5));
}

/* Matérn's correlation of order 3/2, which suits a smooth curve with a knee or two. */
static double likeness_at(double doublings) {
    double distance = fabs(doublings) / ALIKE_DOUBLINGS;
    return (1 + distance) * exp(-distance);
}

static double knob_likeness(Setting a, Setting b, size_t k) {
    const Knob *knob = &a.knobs->items[k];
    if (a.values[k] == b.values[k])
        return 1;
    if (knob->kind == KNOB_CHOICE && !knob->positions)
        return CHOICE_LIKENESS;
    if (knob->kind == KNOB_FLAG)
        return likeness_at(ALIKE_DOUBLINGS);
    return likeness_at(knob_distance(knob, a.values[k], b.values[k]));
}

static double knobs_likeness(Setting a, Setting b, bool with_counts) {
    double likeness = 1;
    for (size_t k = 0; k < a.knobs->n; k++)
        if (with_counts || a.knobs->items[k].kind != KNOB_COUNT)
            likeness *= knob_likeness(a, b, k);
    return likeness;
}

static double term_likeness(const Prior *prior, const Term *term, size_t i, size_t j) {
    Setting a = prior->settings[i];
    Setting b = prior->settings[j];
    switch (term->trait) {
    case TRAIT_NONE:
        return 1;
    case TRAIT_KNOB:
        return knob_likeness(a, b, term->knob);
    case TRAIT_KIND:
        return knobs_likeness(a, b, false);
    case TRAIT_WINDOW: {
        double log_ratio = prior->means[i][BOUND_WINDOW] - prior->means[j][BOUND_WINDOW];
        return likeness_at(log_ratio / M_LN2) *
               (1 - KIND_SHARE_OF_OVERLOAD * (1 - knobs_likeness(a, b, false)));
    }
    case TRAIT_KNOBS:
        return knobs_likeness(a, b, true);
    case TRAIT_OTHER_KNOBS:
        b.values[term->knob] = a.values[term->knob];
        return knobs_likeness(a, b, true);
    default:
        return i == j;
    }
}

size_t prior_add(Prior *prior, Setting setting) {
    const OpenWorkload *workload = prior->workload;
    size_t added = prior->n_settings++;
    prior->settings[added] = setting;
    double *means = prior->means[added];
    if (workload->window_bytes) {
        means[BOUND_WINDOW] = log(workload->window_bytes(setting) / USUAL_NEED_BYTES);
        means[BOUND_CEILING] = -OVERLOAD_SLOPE * means[BOUND_WINDOW];
    }
    FOR_EACH(term, prior->terms)
        for (size_t other = 0; other <= added; other++) {
            term->likeness[added][other] = term_likeness(prior, term, added, other);
            term->likeness[other][added] = term->likeness[added][other];
        }
    return added;
}

void prior_sum_terms(Prior *prior) {
    size_t n = prior->n_settings;
    for (Part part = 0; part < PART_END; part++)
        for (size_t i = 0; i < n; i++) {
            for (Bound bound = 0; bound < BOUND_END; bound++)
                memset(prior->covariances[bound][part][i], 0, n * sizeof(double));
            FOR_EACH(term, prior->terms)
                for (size_t j = 0; j < n; j++)
                    prior->covariances[term->bound][part][i][j] +=
                        term->variances[part] * term->likeness[i][j];
        }
}
