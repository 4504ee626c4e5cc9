/* Newton's method for implicit stages. The unknowns are the stages' states Y, with
 *
 *     Y_r = base_r + h sum_c a_rc f(Y_c).
 *
 * The caller evaluates f(Y) and calls odl_iteration_backtrack(). Unless that has moved Y, it renews
 * the Jacobians if `refresh` asks for that, and calls odl_iteration_update(). */
#ifndef ODL_PORTABLE_NEWTON_H
#define ODL_PORTABLE_NEWTON_H

#include "portable/lu.h"

/* An adaptive step gives up sooner, since it can be tried again shorter. */
enum { ODL_FIXED_STEP_ITERATIONS = 60, ODL_ADAPTIVE_ITERATIONS = 12, ODL_MOST_HALVINGS = 5 };

/* Arrays of states are [states][lanes], and the equations are those of one lane. */
typedef struct odl_stage_equations {
    size_t stages, states, lanes, lane;
    double step;            /* h */
    const double *coupling; /* a [stages][coupling_stride] */
    size_t coupling_stride;
    const double *start;        /* the state at the step's start */
    const double *const *bases; /* [stages] */
    double *points;             /* Y [stages][stage_stride] */
    const double *slopes;       /* f(Y), likewise */
    size_t stage_stride;

    double rounding;     /* the relative precision of f */
    double typical_size; /* of a state, to which that rounding is relative; 0 if unknown */
    double rtol, atol;   /* the error that Y may be left with, beyond rounding */
} odl_stage_equations;

/* An update's size, by measures that no change of units affects. */
typedef struct odl_update_size {
    double excess;      /* the largest ratio of a state's update to what it may be left with */
    double last_excess; /* the same, in the last stage alone */
    double relative;    /* the largest update over the largest state */
} odl_update_size;

typedef struct odl_iteration {
    double *jacobians; /* [stages][states][states] */
    odl_lu lu;
    bool refresh; /* the Jacobians and their factors, before the next update */

    double *correction; /* [stages][states]: minus the residual, and then the update it calls for */
    double residual_size; /* its largest magnitude, or infinity */

    /* The latest change of Y, and the residual that it answered. Infinite before the first. */
    double *update; /* [stages][states] */
    odl_update_size update_size;
    double past_residual_size;
    int halvings;

    bool (*must_stop)(void); /* NULL, or what can end a long factorisation */
} odl_iteration;

typedef enum odl_convergence { ODL_ITERATING, ODL_CONVERGED, ODL_BROKEN_DOWN } odl_convergence;

static inline void odl_iteration_begin(odl_iteration *it) {
    it->refresh = true;
    it->halvings = ODL_MOST_HALVINGS;
    it->past_residual_size = INFINITY;
    it->update_size.excess = it->update_size.last_excess = it->update_size.relative = INFINITY;
}

static inline size_t odl_stage_cell(const odl_stage_equations *e, size_t stage, size_t state) {
    return stage * e->stage_stride + state * e->lanes + e->lane;
}

/* Factors the matrix of blocks delta_rc I - h a_rc J. For equations in the states, J is that of
 * stage c; for equations in the slopes, that of stage r. */
static inline bool odl_iteration_factor(const odl_stage_equations *e, odl_iteration *it,
                                        bool in_slopes) {
    const size_t n = e->states, size = e->stages * n;
    it->lu.size = size;
    for (size_t r = 0; r < e->stages; r++) {
        for (size_t q = 0; q < e->stages; q++) {
            const double *jacobian = it->jacobians + (in_slopes ? r : q) * n * n;
            const double weight = e->step * e->coupling[r * e->coupling_stride + q];
            for (size_t i = 0; i < n; i++)
                for (size_t j = 0; j < n; j++)
                    it->lu.matrix[(r * n + i) * size + q * n + j] =
                        (r == q && i == j) - weight * jacobian[i * n + j];
        }
    }
    return odl_lu_factor_unless(&it->lu, it->must_stop);
}

static inline void odl_iteration_residual(const odl_stage_equations *e, odl_iteration *it) {
    double largest = 0;
    for (size_t r = 0; r < e->stages; r++) {
        for (size_t i = 0; i < e->states; i++) {
            double sum = 0;
            for (size_t q = 0; q < e->stages; q++)
                sum += e->coupling[r * e->coupling_stride + q] * e->slopes[odl_stage_cell(e, q, i)];
            const double value = e->bases[r][odl_stage_cell(e, 0, i)] -
                                 e->points[odl_stage_cell(e, r, i)] + e->step * sum;
            it->correction[r * e->states + i] = value;
            largest = isnan(value) ? INFINITY : odl_larger(largest, fabs(value));
        }
    }
    it->residual_size = largest;
}

static inline odl_update_size odl_measure_update(const odl_stage_equations *e,
                                                 const double *update) {
    odl_update_size size = {0, 0, 0};
    double largest_update = 0, largest_state = e->typical_size;
    for (size_t r = 0; r < e->stages; r++) {
        size.last_excess = 0;
        for (size_t i = 0; i < e->states; i++) {
            const double change = fabs(update[r * e->states + i]);
            const double state = odl_larger(fabs(e->points[odl_stage_cell(e, r, i)]),
                                            fabs(e->start[odl_stage_cell(e, 0, i)]));
            const double allowed = (4 * e->rounding + e->rtol) * state + e->atol + DBL_MIN;
            size.last_excess = odl_larger(size.last_excess, change / allowed);
            largest_update = odl_larger(largest_update, change);
            largest_state = odl_larger(largest_state, state);
        }
        size.excess = odl_larger(size.excess, size.last_excess);
    }
    size.relative = largest_update / (largest_state + DBL_MIN);
    return size;
}

/* Y += factor * update */
static inline void odl_move_stages(const odl_stage_equations *e, double factor,
                                   const double *update) {
    for (size_t r = 0; r < e->stages; r++)
        for (size_t i = 0; i < e->states; i++)
            e->points[odl_stage_cell(e, r, i)] += factor * update[r * e->states + i];
}

/* Finds the residual. If it has grown, takes back half of the latest update and returns true. An
 * update under a thousandth of the state stands: so near the solution, growth is mere rounding. */
static inline bool odl_iteration_backtrack(const odl_stage_equations *e, odl_iteration *it) {
    odl_iteration_residual(e, it);
    if (it->residual_size <= it->past_residual_size || it->halvings == ODL_MOST_HALVINGS ||
        odl_measure_update(e, it->update).relative < 1e-3)
        return false;
    odl_move_stages(e, -0.5, it->update);
    for (size_t i = 0; i < it->lu.size; i++)
        it->update[i] /= 2;
    it->halvings++;
    it->refresh = true;
    return true;
}

/* Turns the residual into a correction of Y. Returns false if there is none. */
static inline bool odl_iteration_correct(const odl_stage_equations *e, odl_iteration *it) {
    if (isinf(it->residual_size) || (it->refresh && !odl_iteration_factor(e, it, false)))
        return false;
    odl_lu_solve(&it->lu, it->correction);
    return true;
}

/* The ratio of a correction to the update before it. */
static inline double odl_iteration_contraction(const odl_iteration *it, odl_update_size size) {
    return size.relative / it->update_size.relative;
}

/* With exact Jacobians, a correction this small would be followed by one near rounding. If instead
 * they have stopped shrinking, they are the rounding of f. */
static inline bool odl_iteration_stalls(const odl_stage_equations *e, const odl_iteration *it,
                                        odl_update_size size) {
    return odl_iteration_contraction(it, size) > 0.5 && size.relative < sqrt(e->rounding) / 16;
}

/* Adds the correction to Y. */
static inline void odl_iteration_advance(const odl_stage_equations *e, odl_iteration *it,
                                         odl_update_size size) {
    odl_copy(it->update, it->correction, it->lu.size);
    odl_move_stages(e, 1, it->update);
    it->update_size = size;
    it->past_residual_size = it->residual_size;
    it->halvings = 0;
}

/* One iteration. The Jacobians are kept for as long as each gains a digit and a half. */
static inline odl_convergence odl_iteration_update(const odl_stage_equations *e,
                                                   odl_iteration *it) {
    if (!odl_iteration_correct(e, it))
        return ODL_BROKEN_DOWN;
    const odl_update_size size = odl_measure_update(e, it->correction);
    if (size.excess <= 1 || (it->refresh && odl_iteration_stalls(e, it, size)))
        return ODL_CONVERGED;
    it->refresh = odl_iteration_contraction(it, size) > 0.03;
    odl_iteration_advance(e, it, size);
    return ODL_ITERATING;
}

/* A converged slope: k = f(Y) + J correction satisfies the equations at the corrected Y. To
 * evaluate f there afresh would multiply what is left of the error by a stiff Jacobian. */
static inline double odl_iteration_slope(const odl_stage_equations *e, const odl_iteration *it,
                                         size_t stage, size_t state) {
    const size_t n = e->states;
    return e->slopes[odl_stage_cell(e, stage, state)] +
           odl_dot(it->jacobians + (stage * n + state) * n, it->correction + stage * n, n);
}

/* A stage's weight at `at` in the polynomial through all stages, which lie at nodes [stages]. The
 * polynomial of one adaptive step gives the first guess of the next. */
static inline double odl_lagrange_weight(const double *nodes, size_t stages, size_t stage,
                                         double at) {
    double weight = 1;
    for (size_t j = 0; j < stages; j++)
        if (j != stage)
            weight *= (at - nodes[j]) / (nodes[stage] - nodes[j]);
    return weight;
}

#endif
