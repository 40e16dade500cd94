#include "measure/strategies/surface.h"

/* Where two bounds meet, the speed rounds the corner, as if each were this unsure. */
#define CORNER_SD 0.08

/* A surprise is a point that is about this far from what all the others predict. Mostly, upsets
 * spoiled its few trials, but in a share of cases it is the setting that is odd. One that has had
 * no trial may be odd too. Where upsets are ruled out, it is left to the terms to explain. */
#define SURPRISE_SD 0.4
#define ODDITY_SHARE 0.25
#define ODDITY_CHANCE 0.003
#define LEAST_DOUBT 0.001

/* A term's usual size counts for as much as this many measurements of it. */
#define USUAL_SIZE_WEIGHT 1.0

/* A term that has been small would take many steps to explain a large effect. So it leaps if what
 * is left to explain in its direction is this many times what chance would leave. */
#define GLARING_RATIO 6.0
#define LEAST_DEGREES 0.1
#define LARGEST_LEAP_SD 0.2

/* Each pass moves the weights this share of the way, since whole steps can swing for ever. */
#define PASS_GAIN 0.7
#define NEW_POINT_PASSES 3

/* The fits know only ratios, so a stream's level is free. */
#define LEVEL_VARIANCE 4.0

/* The working state of an update. */
typedef struct Solver {
    Surface *surface;
    const Fit *fits;
    size_t n; /* Measured points. */
    Point *measured[MAX_POINTS];

    double *factor;              /* Cholesky's, of the measurements' covariance. */
    double *inverse;             /* Of that covariance. */
    double misses[MAX_POINTS];   /* The measurements less their prior means, whitened. */
    double leverage[MAX_POINTS]; /* The same, times the inverse instead. */
    double *links;               /* Each point's covariance with the measurements, whitened. */
} Solver;

size_t surface_add(Surface *surface, Setting setting) {
    size_t number = prior_add(&surface->prior, setting);
    for (size_t s = 0; s < surface->prior.workload->n_streams; s++)
        *LIST_ADD(surface->points) =
            (Point){.setting = number, .stream = s, .weights[BOUND_CEILING] = 1};
    return number;
}

static double bound_covariance(const Prior *prior, Bound bound, const Point *a, const Point *b) {
    double covariance = prior->covariances[bound][PART_SHARED][a->setting][b->setting];
    if (a->stream == b->stream)
        covariance += prior->covariances[bound][PART_OWN][a->setting][b->setting];
    return covariance;
}

static double prior_covariance(const Prior *prior, const Point *a, const Point *b) {
    double covariance = 0;
    for (Bound bound = 0; bound < BOUND_END; bound++)
        covariance += a->weights[bound] * b->weights[bound] * bound_covariance(prior, bound, a, b);
    return covariance;
}

static double prior_mean(const Prior *prior, const Point *point) {
    return point->offset + dot(point->weights, prior->means[point->setting], BOUND_END);
}

/* What a point's speed has in common with no other's. */
static double private_variance(const Point *point) {
    double chance = point->measured ? ODDITY_SHARE * point->surprise : ODDITY_CHANCE;
    return point->rest_variance + chance * square(SURPRISE_SD);
}

static int factor_measurements(Solver *solver) {
    const Prior *prior = &solver->surface->prior;
    size_t n = solver->n;
    for (size_t i = 0; i < n; i++) {
        const Point *a = solver->measured[i];
        const Fit *fit = &solver->fits[a->stream];
        double *row = solver->factor + i * n;
        for (size_t j = 0; j <= i; j++) {
            const Point *b = solver->measured[j];
            row[j] = prior_covariance(prior, a, b);
            if (a->stream == b->stream)
                row[j] += LEVEL_VARIANCE + fit_covariance(fit, a->setting, b->setting);
        }
        row[i] += a->rest_variance + a->surprise * square(SURPRISE_SD);
        solver->misses[i] = fit->effects[a->setting] - prior_mean(prior, a);
    }
    int r = matrix_factor(solver->factor, n);
    if (r < 0)
        return r;
    factor_whiten(solver->factor, n, solver->misses);
    memcpy(solver->leverage, solver->misses, n * sizeof(double));
    factor_finish(solver->factor, n, solver->leverage);
    return 0;
}

/* What is known of one point's bounds. */
typedef struct Bounds {
    double means[BOUND_END];
    double gap_variance; /* Of the one less the other. */
} Bounds;

static Bounds find_bounds(const Solver *solver, const Point *point) {
    const Prior *prior = &solver->surface->prior;
    Bounds bounds = {.gap_variance = square(CORNER_SD)};
    double gap_links[MAX_POINTS];
    memset(gap_links, 0, solver->n * sizeof *gap_links);
    for (Bound bound = 0; bound < BOUND_END; bound++) {
        bounds.means[bound] = prior->means[point->setting][bound];
        bounds.gap_variance += bound_covariance(prior, bound, point, point);
        for (size_t i = 0; i < solver->n; i++) {
            const Point *other = solver->measured[i];
            double link = other->weights[bound] * bound_covariance(prior, bound, point, other);
            bounds.means[bound] += link * solver->leverage[i];
            gap_links[i] += bound == BOUND_WINDOW ? link : -link;
        }
    }
    factor_whiten(solver->factor, solver->n, gap_links);
    bounds.gap_variance -= dot(gap_links, gap_links, solver->n);
    return bounds;
}

/* Moves a point towards the weighted sum that is nearest to the lesser of its bounds, by Clark's
 * formulas. A bound's weight is the chance that it is the lesser. */
static void weigh_bounds(Point *point, Bounds bounds, double gain) {
    double sd = sqrt(bounds.gap_variance);
    double z = (bounds.means[BOUND_WINDOW] - bounds.means[BOUND_CEILING]) / sd;
    double chance = normal_below(-z);
    double density = normal_density(z);
    double rest =
        (1 + square(z)) * chance * (1 - chance) - z * density * (1 - 2 * chance) - square(density);
    point->weights[BOUND_WINDOW] += gain * (chance - point->weights[BOUND_WINDOW]);
    point->weights[BOUND_CEILING] = 1 - point->weights[BOUND_WINDOW];
    point->offset += gain * (-sd * density - point->offset);
    point->rest_variance += gain * (square(sd) * fmax(rest, 0) - point->rest_variance);
}

static void weigh_measured(const Solver *solver) {
    if (!solver->surface->prior.workload->window_bytes)
        return;
    Bounds bounds[MAX_POINTS];
    for (size_t i = 0; i < solver->n; i++)
        bounds[i] = find_bounds(solver, solver->measured[i]);
    for (size_t i = 0; i < solver->n; i++)
        weigh_bounds(solver->measured[i], bounds[i], PASS_GAIN);
}

/* Holds each measurement against what all the others predict of it. */
static void find_surprises(const Solver *solver) {
    for (size_t i = 0; i < solver->n; i++) {
        Point *point = solver->measured[i];
        double precision = solver->inverse[i * solver->n + i];
        double variance = fmax(1 / precision - point->surprise * square(SURPRISE_SD), 1e-8);
        double before = solver->fits[point->stream].doubts[point->setting];
        point->surprise = 0;
        if (before < LEAST_DOUBT)
            continue;
        point->surprise = chance_of_wide(before, solver->leverage[i] / precision, variance,
                                         variance + square(SURPRISE_SD));
    }
}

/* One step of MacKay's update: a term's variance is its sum of squares over the degrees of freedom
 * that it has taken up. */
static void learn_term(const Solver *solver, Term *term) {
    double squares[PART_END] = {0};
    double degrees[PART_END] = {0};
    for (size_t i = 0; i < solver->n; i++) {
        const Point *a = solver->measured[i];
        for (size_t j = 0; j <= i; j++) {
            const Point *b = solver->measured[j];
            double likeness = (i == j ? 1 : 2) * a->weights[term->bound] * b->weights[term->bound] *
                              term->likeness[a->setting][b->setting];
            double square_part = likeness * solver->leverage[i] * solver->leverage[j];
            double degree_part = likeness * solver->inverse[i * solver->n + j];
            squares[PART_SHARED] += square_part;
            degrees[PART_SHARED] += degree_part;
            if (a->stream == b->stream) {
                squares[PART_OWN] += square_part;
                degrees[PART_OWN] += degree_part;
            }
        }
    }
    for (Part part = 0; part < PART_END; part++) {
        double variance = term->variances[part];
        if (squares[part] > GLARING_RATIO * degrees[part] && degrees[part] > LEAST_DEGREES) {
            term->variances[part] += fmin((squares[part] - degrees[part]) / square(degrees[part]),
                                          square(LARGEST_LEAP_SD));
            continue;
        }
        term->variances[part] =
            (USUAL_SIZE_WEIGHT * term->usual_variances[part] + square(variance) * squares[part]) /
            (USUAL_SIZE_WEIGHT + variance * degrees[part]);
    }
}

static int run_pass(Solver *solver) {
    Prior *prior = &solver->surface->prior;
    int r = factor_measurements(solver);
    if (r < 0)
        return r;
    factor_invert(solver->factor, solver->n, solver->inverse);

    FOR_EACH(term, prior->terms)
        if (term->trait != TRAIT_NONE)
            learn_term(solver, term);
    find_surprises(solver);
    weigh_measured(solver);
    prior_sum_terms(prior);
    return 0;
}

static void predict_points(const Solver *solver) {
    Surface *surface = solver->surface;
    const Prior *prior = &surface->prior;
    size_t n = solver->n;
    for (size_t p = 0; p < surface->points.n; p++) {
        Point *point = &surface->points.items[p];
        if (!point->measured && prior->workload->window_bytes)
            weigh_bounds(point, find_bounds(solver, point), 1);
        double *links = solver->links + p * n;
        for (size_t i = 0; i < n; i++) {
            links[i] = prior_covariance(prior, point, solver->measured[i]);
            if (solver->measured[i] == point)
                links[i] += private_variance(point);
        }
        factor_whiten(solver->factor, n, links);
        surface->means[point->stream][point->setting] =
            prior_mean(prior, point) + dot(links, solver->misses, n);
        for (size_t q = 0; q <= p; q++) {
            double covariance = prior_covariance(prior, point, &surface->points.items[q]) -
                                dot(links, solver->links + q * n, n);
            surface->covariance[p * surface->points.n + q] = covariance;
            surface->covariance[q * surface->points.n + p] = covariance;
        }
        surface->covariance[p * surface->points.n + p] += private_variance(point);
    }
}

/* Returns whether some point is measured for the first time. */
static bool list_measured(Solver *solver) {
    bool news = false;
    FOR_EACH(point, solver->surface->points) {
        const Fit *fit = &solver->fits[point->stream];
        bool measured = fit->trials[point->setting] > 0;
        if (measured && !point->measured) {
            point->surprise = fit->doubts[point->setting];
            news = true;
        }
        point->measured = measured;
        if (measured)
            solver->measured[solver->n++] = point;
    }
    return news;
}

int surface_update(Surface *surface, const Fit *fits) {
    Solver solver = {.surface = surface, .fits = fits};
    unsigned passes = list_measured(&solver) ? NEW_POINT_PASSES : 1;
    size_t n = solver.n;
    AUTO_FREE double *memory = must(malloc(((2 * n + surface->points.n) * n + 1) * sizeof *memory));
    solver.factor = memory;
    solver.inverse = solver.factor + n * n;
    solver.links = solver.inverse + n * n;

    prior_sum_terms(&surface->prior);
    for (unsigned pass = 0; pass < passes; pass++) {
        int r = run_pass(&solver);
        if (r < 0)
            return r;
    }
    int r = factor_measurements(&solver);
    if (r < 0)
        return r;
    predict_points(&solver);
    return 0;
}
