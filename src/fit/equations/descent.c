#include "fit/equations/descent.h"

#include "base/error.h"
#include "base/watch.h"
#include "fit/equations/coordinates.h"
#include "fit/equations/likelihood.h"
#include "fit/equations/shots.h"
#include "fit/equations/tuning.h"
#include "optim/objective.h"
#include "optim/schur.h"

/* The unknowns x are the parameters' coordinates, and then the nodes. */
typedef struct descent {
    const odl_descent_plan *plan;
    odl_calibration *calibration;
    odl_error *error;
    odl_shots shots;
    odl_likelihood *likelihood;
    odl_coordinates coordinates;
    odl_schur *schur;
    size_t n, declared, shared, size, stride;

    /* The point that was solved last. */
    double *x, *parameters;
    bool is_solved;
    odl_likelihood_sums sums;

    /* The weights, which hold from one linearisation to the next. */
    double tie;
    double *node_weights; /* [n]: of a squared jump under a tie of 1 */
    double *penalties;    /* [shared]: a weight costs penalty (p - centre)^2 */

    /* Of the latest linearisation. */
    double *at;                /* [shared]: its parameters */
    double objective, squares; /* there, and the part of that which is a sum of squares */
    double promise;            /* of an undamped step; infinite if there is none */
    double jumps;              /* the part of the objective that they make */
    bool is_closed;            /* the jumps are as small as they need be, or as they will get */
    size_t iterations, most_iterations, iterations_at_tie, steps;

    double earlier_objective, earlier_promise; /* some steps ago */

    double *step, *changes, *residuals; /* [size], [size] and [rows][outputs]: scratch */
} descent;

static const double *node_of(const descent *d, size_t window) {
    return d->x + d->shared + window * d->n;
}

static odl_status solve_at(descent *d, const double *x) {
    if (d->is_solved && memcmp(x, d->x, d->size * sizeof *x) == 0)
        return ODL_OK;
    odl_copy(d->x, x, d->size);
    odl_coordinates_to(&d->coordinates, x, d->parameters);
    odl_system_set(&d->shots.system, d->parameters, 1);
    ODL_TRY(
        odl_shots_solve(&d->shots, 0, d->shots.windows.count, NULL, NULL, &d->is_solved, d->error));
    d->sums = d->is_solved ? odl_likelihood_evaluate(d->likelihood)
                           : (odl_likelihood_sums){.deviance = INFINITY};
    if (d->is_solved && isinf(d->sums.deviance))
        odl_error_set(&d->calibration->failure, ODL_ERROR_BLOW_UP,
                      "a measured column's mean or deviation is not a finite number");
    d->is_solved = isfinite(d->sums.deviance) && d->sums.cells > 0;
    return ODL_OK;
}

static double jump_at(const descent *d, size_t window, size_t state) {
    return odl_shots_end(&d->shots, window)[state] - node_of(d, window + 1)[state];
}

static double cost_of_jumps(const descent *d) {
    double sum = 0;
    for (size_t w = 0; w < d->shots.windows.count; w++)
        for (size_t i = 0; d->shots.windows.items[w].linked && i < d->n; i++)
            sum += d->node_weights[i] * odl_square(jump_at(d, w, i));
    return d->tie * sum;
}

static double off_centre(const descent *d, size_t k) {
    return d->parameters[k] - d->calibration->candidate.posterior.centres[k];
}

static double cost_of_penalties(const descent *d) {
    double sum = cost_of_jumps(d);
    for (size_t k = d->declared; k < d->shared; k++)
        sum += d->penalties[k] * odl_square(off_centre(d, k));
    return sum;
}

/* The minimiser wants a cost that is positive. This one rises with the objective, and where one
 * column has a fitted level, it is the sum of squares. */
static odl_status find_cost(void *context, const double *x, double *cost) {
    descent *d = context;
    ODL_TRY(solve_at(d, x));
    *cost = d->is_solved
                ? d->squares *
                      exp((d->sums.deviance + cost_of_penalties(d) - d->objective) / d->squares)
                : INFINITY;
    return ODL_OK;
}

/* A jump of a state's spread weighs as much as that miss would in all of a window's cells. */
static void weigh_nodes(const descent *d) {
    const odl_windows *windows = &d->shots.windows;
    const size_t stride = odl_divide_up(windows->outputs, ODL_SURVEYED_ROWS);
    const double rows = (double)odl_divide_up(windows->outputs, stride);
    for (size_t i = 0; i < d->n; i++) {
        double mean = 0, square = 0;
        for (size_t r = 0; r < windows->outputs; r += stride) {
            mean += windows->trajectories[0].states[r * d->n + i] / rows;
            square += odl_square(windows->trajectories[0].states[r * d->n + i]) / rows;
        }
        const double variance = fmax(square - mean * mean, odl_square(ODL_LEAST_SPREAD_OF_SIZE));
        d->node_weights[i] = d->sums.information / (double)windows->count / variance;
    }
}

/* Unknowns that the data leave free get a faint ridge, so that the others have variances. */
static bool find_variances(descent *d, double *variances) {
    const double *rows = odl_schur_reduced(d->schur);
    double *ridge = d->changes;
    for (size_t k = 0; rows && k < d->shared; k++)
        ridge[k] = d->penalties[k] + ODL_TEST_DAMPING * fabs(rows[k * (d->stride + 1)]) + DBL_MIN;
    return rows && odl_schur_variances(d->schur, ridge, variances);
}

/* The posterior's objective is the mean over the cells, of residuals in their noise deviations, and
 * a decay that was given is beside residuals in their spreads. */
static void weigh_networks(descent *d) {
    const odl_graph *graph = d->coordinates.graph;
    odl_posterior *posterior = &d->calibration->candidate.posterior;
    const bool is_first = posterior->evidence.unit == 0 && !posterior->evidence.is_given;
    if (is_first || (d->iterations % ODL_STEPS_PER_EVIDENCE == 1 && find_variances(d, d->step))) {
        for (size_t k = 0; !is_first && k < d->shared; k++)
            d->step[k] *= d->sums.cells;
        odl_fill(posterior->precisions, 0, d->declared);
        odl_posterior_update(posterior, graph, d->parameters, is_first ? NULL : d->step,
                             odl_likelihood_residuals(d->likelihood, d->residuals));
    }
    const double weight = odl_evidence_weight(&posterior->evidence) *
                          (posterior->evidence.is_given ? d->sums.information : d->sums.cells);
    for (size_t k = d->declared; k < d->shared; k++)
        d->penalties[k] = weight * posterior->precisions[k];
}

static void add_terms(void *context, const odl_tangent *tangent) {
    const descent *d = context;
    const size_t w = tangent->index;
    const odl_row_range rows = d->shots.windows.items[w].rows;
    if (tangent->output == rows.end - rows.first) {
        for (size_t i = 0; i < d->n; i++)
            odl_schur_add_link(d->schur, tangent->chunk, w, i, tangent->state_rows + i * d->stride,
                               jump_at(d, w, i), d->tie * d->node_weights[i]);
        return;
    }
    for (size_t i = 0; i < d->calibration->candidate.scaled.measured; i++) {
        odl_linear_residual terms[ODL_TERMS_PER_CELL];
        const size_t count = odl_likelihood_linearise(d->likelihood, tangent, d->stride, i, terms);
        for (const odl_linear_residual *term = terms; term < terms + count; term++)
            odl_schur_add(d->schur, tangent->chunk, w, term->derivatives, term->value,
                          term->weight);
    }
}

static double propose(void *context, double damping, double *step) {
    descent *d = context;
    double fall = 0;
    if (!odl_schur_reduced(d->schur) || !odl_box_solve(&d->coordinates.box, damping, step, &fall))
        return 0;
    odl_copy(d->changes, step, d->shared);
    odl_coordinates_differentiate(&d->coordinates, d->at, d->changes);
    fall += odl_schur_complete(d->schur, d->changes);
    odl_copy(step + d->shared, d->changes + d->shared, d->size - d->shared);
    return isfinite(fall) ? fmax(fall, DBL_MIN) : 0;
}

static bool is_firm(const descent *d) {
    return d->tie >= ODL_FIRM_TIE;
}

/* A step opens jumps of the second order in its size, which a firm tie would refuse it for. So each
 * node is moved to where the window before it has now ended. */
static odl_status correct(void *context, const double *x, double *step) {
    (void)x;
    const descent *d = context;
    for (size_t w = 0; is_firm(d) && w < d->shots.windows.count; w++)
        for (size_t i = 0; d->shots.windows.items[w].linked && i < d->n; i++)
            step[d->shared + (w + 1) * d->n + i] += jump_at(d, w, i);
    return ODL_OK;
}

/* What the jumps may cost in the end. */
static double small_jumps(const descent *d) {
    return fmax(d->plan->tolerance, ODL_LEAST_JUMP_TOLERANCE) * d->sums.cells;
}

/* Whether the jumps are mostly those that the data pull open, which no step would close. */
static bool is_at_rest(const descent *d) {
    return d->promise < d->jumps / 2;
}

static double last_tie(const descent *d) {
    return d->plan->contest ? d->plan->contest->last_tie : ODL_LAST_TIE;
}

/* Under a firm tie, their cost falls as its inverse. */
static void tighten(descent *d) {
    const double needed = is_firm(d) && is_at_rest(d) ? 2 * d->jumps / small_jumps(d) : 0;
    d->tie = fmin(d->tie * fmax(ODL_TIE_GROWTH, needed), last_tie(d));
    d->iterations_at_tie = 0;
}

/* A hard tie makes for short steps, so a firm one is kept while the descent has steps to spare. */
static bool is_time_to_tighten(descent *d) {
    const bool is_kept = is_firm(d) && 2 * d->iterations < d->most_iterations;
    return (is_at_rest(d) && d->promise < ODL_PROMISE_TO_TIGHTEN * d->squares) ||
           (++d->iterations_at_tie > ODL_MOST_STEPS_PER_TIE && !is_kept);
}

static void pose(descent *d) {
    for (size_t k = d->declared; k < d->shared; k++)
        odl_schur_add_penalty(d->schur, k, off_centre(d, k), d->penalties[k]);
    const double penalties = cost_of_penalties(d);
    d->objective = d->sums.deviance + penalties;
    d->squares = fmax(d->sums.squares, d->sums.cells) + penalties;
    d->jumps = cost_of_jumps(d);
    d->is_closed = d->jumps <= small_jumps(d) || d->tie >= last_tie(d);
    odl_copy(d->at, d->parameters, d->shared);
    const odl_normal_equations equations = {odl_schur_reduced(d->schur), d->stride,
                                            d->shared + d->n, d->squares};
    if (equations.rows)
        odl_coordinates_pose(&d->coordinates, equations, d->x, d->parameters);
    const double promise = propose(d, ODL_TEST_DAMPING, d->step);
    d->promise = promise > 0 ? promise : INFINITY;
}

static odl_status linearise(void *context, const double *x, double damping, double *cost) {
    descent *d = context;
    *cost = INFINITY;
    ODL_TRY(solve_at(d, x));
    if (!d->is_solved)
        return ODL_OK;
    if (!d->is_closed && is_time_to_tighten(d))
        tighten(d);
    weigh_nodes(d);
    odl_schur_clear(d->schur);
    ODL_TRY(odl_shots_solve(&d->shots, 0, d->shots.windows.count, add_terms, d, &d->is_solved,
                            d->error));
    if (!d->is_solved)
        return ODL_OK;
    odl_schur_close(d->schur);
    for (size_t k = d->shared; k < d->size; k++)
        odl_schur_add_penalty(d->schur, k, 0,
                              (damping + ODL_LEAST_NODE_DAMPING) *
                                  d->node_weights[(k - d->shared) % d->n]);
    odl_schur_eliminate(d->schur, 0);
    if (d->shared > d->declared)
        weigh_networks(d);
    d->iterations++;
    pose(d);
    *cost = d->squares;
    return ODL_OK;
}

/* Tighter ties only add to the objective, so the promise bounds what is left to gain. */
static bool is_hopeless(const descent *d) {
    const double left = 1 - ODL_HOPE_PER_PROMISE * d->promise / d->squares;
    return d->plan->contest && d->iterations > 1 && left > 0 &&
           d->objective + d->squares * log(left) > d->plan->contest->bar;
}

static bool has_converged(void *context) {
    const descent *d = context;
    if (is_hopeless(d))
        return true;
    const odl_evidence *evidence = &d->calibration->candidate.posterior.evidence;
    const bool is_weighed =
        d->shared == d->declared || evidence->is_given || evidence->age >= ODL_UPDATES_TO_TRUST;
    return d->is_closed && is_weighed && d->promise <= d->plan->tolerance * d->sums.cells;
}

static bool is_creeping(descent *d) {
    if (d->steps % ODL_STEPS_TO_CREEP != 1)
        return false;
    const bool creeps = d->steps > 1 && d->promise > ODL_CREEPING_PROMISE * d->earlier_promise &&
                        fabs(d->earlier_objective - d->objective) < ODL_NEGLIGIBLE_GAIN;
    d->earlier_objective = d->objective;
    d->earlier_promise = d->promise;
    return creeps;
}

/* The curve has the residuals' mean square, as a share of the columns' variances. */
static bool observe(void *context, double cost) {
    (void)cost;
    descent *d = context;
    const double loss = d->sums.squares / d->sums.information;
    odl_curve_add(&d->calibration->candidate.history.curve, loss);
    d->steps++;
    const bool goes_on = d->plan->contest ? !odl_stop_requested()
                                          : odl_fit_tick(d->calibration->problem->fit, loss, 0, 0);
    return goes_on && !is_creeping(d);
}

static double noise_floor(const odl_descent_plan *plan, const odl_solver *solver) {
    const double rtol = solver->rtol > 0      ? solver->rtol
                        : plan->by_logarithms ? ODL_SEARCH_RTOL
                                              : ODL_FINAL_RTOL;
    return plan->contest ? plan->contest->noise_floor
                         : ODL_NOISE_FLOOR_PER_RTOL * fmin(rtol, ODL_SEARCH_RTOL);
}

static odl_status prepare(descent *d, odl_arena *arena, double **x) {
    const odl_candidate *candidate = &d->calibration->candidate;
    const odl_model *model = candidate->model;
    const odl_problem *problem = d->calibration->problem;
    const odl_windows *windows = &d->shots.windows;
    ODL_TRY(odl_shots_create(d->calibration, d->plan->rows, d->plan->window, ODL_ALL_TANGENTS,
                             d->plan->threads, arena, &d->shots, d->error));
    d->shots.may_stiffen &= !d->plan->contest;
    d->n = model->graph.states;
    d->declared = problem->equations->parameters.count;
    d->shared = model->graph.parameters;
    d->size = d->shared + windows->count * d->n;
    d->stride = odl_driver_tangent_stride(d->shots.drivers[0]);
    d->likelihood = odl_likelihood_create(problem, &candidate->scaled, windows,
                                          noise_floor(d->plan, &model->solver), arena);
    d->coordinates = odl_coordinates_create(problem, &model->graph, d->plan->by_logarithms, arena);
    d->schur = odl_schur_create((odl_schur_shape){d->shared, d->n, windows->count, d->stride,
                                                  odl_driver_chunks(d->shots.drivers[0]),
                                                  d->shots.options.threads},
                                arena);
    double **const vectors[] = {x, &d->x, &d->step, &d->changes};
    for (size_t v = 0; v < ODL_COUNT(vectors); v++)
        *vectors[v] = ODL_NEW(arena, double, d->size);
    d->parameters = ODL_NEW(arena, double, d->shared);
    d->at = ODL_NEW(arena, double, d->shared);
    d->penalties = ODL_NEW(arena, double, d->shared);
    d->node_weights = ODL_NEW(arena, double, d->n);
    d->residuals = ODL_NEW(
        arena, double, d->shared > d->declared ? windows->outputs * candidate->scaled.measured : 0);
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(d->error);
    odl_coordinates_of(&d->coordinates, model->parameters, *x);
    odl_shots_read(&d->shots, *x + d->shared);
    for (size_t w = 0; w < windows->count; w++)
        windows->trajectories[w].start = node_of(d, w);
    return ODL_OK;
}

/* Whether one guess is stiff says nothing of the next. */
static odl_status choose_guess(descent *d, double *x) {
    double *parameters = d->calibration->candidate.model->parameters, least = INFINITY;
    size_t best = 0;
    for (size_t g = 0; g <= d->plan->guess_count; g++) {
        odl_copy(parameters, d->plan->guesses + (g < d->plan->guess_count ? g : best) * d->declared,
                 d->declared);
        odl_coordinates_of(&d->coordinates, parameters, x);
        d->shots.is_stiff = d->is_solved = false;
        ODL_TRY(solve_at(d, x));
        best = d->sums.deviance < least ? g : best;
        least = fmin(least, d->sums.deviance);
    }
    return ODL_OK;
}

/* The minimiser gives up where it stalls, which under a loose tie is not yet the end. */
static odl_status minimise(descent *d, double *x) {
    const odl_objective objective = {.size = d->size,
                                     .context = d,
                                     .observe = observe,
                                     .cost = find_cost,
                                     .linearise = linearise,
                                     .propose = propose,
                                     .correct = correct,
                                     .has_converged = has_converged};
    const size_t given = d->calibration->candidate.training->options->iterations;
    const size_t most = d->most_iterations = given > 0 ? given : d->plan->steps;
    double *damping = &d->calibration->candidate.history.damping, cost = 0;
    for (; d->iterations < most && isfinite(cost) && !odl_stop_requested(); tighten(d)) {
        *damping = fmin(*damping, ODL_FIRST_SCALED_DAMPING);
        const odl_stopping stopping = {most - d->iterations,
                                       ODL_STALL_PER_TOLERANCE * d->plan->tolerance};
        ODL_TRY(odl_levenberg_marquardt(&objective, stopping, damping, x, &cost, d->error));
        if (d->is_closed || is_hopeless(d))
            break;
    }
    ODL_TRY(solve_at(d, x));
    d->calibration->has_converged = d->is_closed && d->promise <= ODL_AGREEMENT * d->sums.cells &&
                                    (d->iterations < most || has_converged(d));
    return ODL_OK;
}

/* The inverse of the normal equations, in which a parameter that is held has no variance. */
static void find_covariance(descent *d) {
    const odl_box *box = &d->coordinates.box;
    double *column = d->step, fall = 0;
    for (size_t k = 0; k < d->shared; k++) {
        const bool is_held = box->low[k] == 0 || box->high[k] == 0;
        box->low[k] = is_held ? 0 : -INFINITY;
        box->high[k] = is_held ? 0 : INFINITY;
    }
    for (size_t k = 0; k < d->declared; k++) {
        odl_fill(box->gradient, 0, d->shared);
        box->gradient[k] = -1;
        if (!isfinite(d->promise) || !odl_box_solve(box, ODL_TEST_DAMPING, column, &fall))
            odl_fill(column, NAN, d->declared);
        odl_copy(d->plan->covariance + k * d->declared, column, d->declared);
    }
}

static void find_remainder(const descent *d, const odl_remainder *remainder) {
    odl_likelihood_misses(d->likelihood, remainder->misses, remainder->precisions);
    for (size_t w = 0; w < d->shots.windows.count; w++) {
        const odl_row_range rows = d->shots.windows.items[w].rows;
        const size_t next =
            d->calibration->candidate.scaled.series[rows.series].source->first_row + rows.end;
        for (size_t i = 0; d->shots.windows.items[w].linked && i < d->n; i++)
            remainder->jumps[next * d->n + i] = jump_at(d, w, i);
    }
}

/* Closing a jump of cost c adds 2 c to the deviance, to first order. */
static void keep_result(const descent *d) {
    odl_calibration *calibration = d->calibration;
    odl_model *model = calibration->candidate.model;
    calibration->deviance = d->sums.deviance + 2 * cost_of_jumps(d);
    calibration->tie = d->tie;
    calibration->is_polished = !d->plan->by_logarithms && calibration->has_converged;
    calibration->candidate.history.window = d->shots.windows.longest;
    odl_copy(model->parameters, d->parameters, d->shared);
    odl_likelihood_record(d->likelihood, model);
    odl_shots_write(&d->shots);
}

odl_status odl_descend(const odl_descent_plan *plan, odl_calibration *calibration,
                       odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    descent d = {.plan = plan,
                 .calibration = calibration,
                 .error = error,
                 .tie = plan->tie,
                 .promise = INFINITY};
    double *x = NULL;
    ODL_TRY(prepare(&d, &arena, &x));
    ODL_TRY(plan->guess_count > 0 ? choose_guess(&d, x) : solve_at(&d, x));
    if (d.is_solved)
        ODL_TRY(minimise(&d, x));
    calibration->deviance = INFINITY;
    if (!d.is_solved)
        return ODL_OK;
    keep_result(&d);
    if (plan->remainder)
        find_remainder(&d, plan->remainder);
    if (plan->covariance)
        find_covariance(&d);
    return ODL_OK;
}
