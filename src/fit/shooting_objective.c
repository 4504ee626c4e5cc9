/* A stage's cost, its derivatives and its normal equations. */
#include "fit/shooting_objective.h"

#include "base/error.h"
#include "fit/shooting_weights.h"
#include "fit/tuning.h"

static const double *node_of(const odl_shooting *s, size_t window) {
    return s->x + s->shared + window * s->n;
}

/* Returns whether the windows have just been solved from there. */
static bool move_to(odl_shooting *s, const double *x) {
    const bool is_solved = memcmp(s->solved_x, x, s->size * sizeof *x) == 0;
    s->x = x;
    s->solved_x[0] = is_solved ? x[0] : NAN;
    if (s->shared > 0)
        odl_system_set(&s->system, x, 1 / s->candidate->model->time_scale);
    for (size_t w = 0; w < s->windows.count; w++)
        s->windows.trajectories[w].start = node_of(s, w);
    return is_solved;
}

static const double *end_of(const odl_shooting *s, size_t window) {
    const odl_trajectory *trajectory = &s->windows.trajectories[window];
    return trajectory->states + (trajectory->count - 1) * s->n;
}

/* A solved window's share of the cost. Also fills its adjoints. */
static double window_cost(void *context, size_t w, const odl_trajectory *trajectory) {
    const odl_shooting *s = context;
    const odl_targets targets = odl_shooting_targets(s, w);
    double cost = odl_misfit_cost(&s->misfit, trajectory, &targets);
    for (size_t i = 0; s->windows.items[w].linked && i < s->n; i++) {
        const double jump = end_of(s, w)[i] - node_of(s, w + 1)[i];
        cost += s->jump_weights[i] * jump * jump;
        s->end_adjoints[w * s->n + i] = 2 * s->jump_weights[i] * jump;
    }
    return cost;
}

static odl_status find_poles(odl_shooting *s, const double *x) {
    s->poles.count = 0;
    return s->stability_weight > 0
               ? odl_poles_of(&s->candidate->model->graph, x, &s->poles, s->error)
               : ODL_OK;
}

/* Of the poles that were found last. */
static void add_stability_gradient(const odl_shooting *s, double *gradient) {
    for (size_t i = 0; i < s->poles.count; i++)
        odl_add_scaled(gradient, 2 * s->stability_weight * fmax(s->poles.rates[i], 0),
                       s->poles.derivatives + i * s->shared, s->shared);
}

/* The penalty is a wall at a growth rate of zero. A step that cannot see it runs into it and fails,
 * which raises the damping of every weight. So a stable pole adds no gradient, but a curvature of
 * cost / rate^2, as in Dikin's affine scaling: the nearer the wall, the shorter its strides. */
static void add_stability(const odl_shooting *s, double cost) {
    for (size_t i = 0; i < s->poles.count; i++) {
        const double rate = s->poles.rates[i];
        const double weight = rate >= 0 ? s->stability_weight
                                        : fmin(s->stability_weight,
                                               ODL_PRICE_OF_REACHING_ZERO * cost / (rate * rate));
        odl_schur_add_shared(s->schur, s->poles.derivatives + i * s->shared, fmax(rate, 0), weight);
    }
}

static double penalty(const odl_shooting *s) {
    double sum = 0;
    for (size_t i = 0; i < s->poles.count; i++)
        sum += s->stability_weight * odl_square(fmax(s->poles.rates[i], 0));
    for (size_t k = 0; k < s->size; k++)
        sum += s->penalties[k] * odl_square(s->x[k] - s->centres[k]);
    return sum;
}

/* Turns the outcome of a solve into a cost. */
static odl_status total_cost(odl_shooting *s, odl_status solved, double *cost) {
    *cost = solved == ODL_OK ? penalty(s) : INFINITY;
    for (size_t w = 0; solved == ODL_OK && w < s->windows.count; w++)
        *cost += window_cost(s, w, &s->windows.trajectories[w]);
    return odl_is_numerical_failure(solved) ? ODL_OK : solved;
}

static odl_status find_cost(void *context, const double *x, double *cost) {
    odl_shooting *s = context;
    const bool is_solved = move_to(s, x);
    ODL_TRY(find_poles(s, x));
    const odl_status solved =
        is_solved ? ODL_OK
                  : odl_driver_solve(s->jacobian ? s->tangent_driver : s->gradient_driver,
                                     s->windows.trajectories, s->windows.count, s->error);
    odl_copy(s->solved_x, x, solved == ODL_OK ? s->size : 0);
    return total_cost(s, solved, cost);
}

/* A jump is a window's end less the next node. */
static void pull_back_to_next_nodes(const odl_shooting *s, double *gradient) {
    for (size_t w = 0; w < s->windows.count; w++)
        if (s->windows.items[w].linked)
            odl_add_scaled(gradient + s->shared + (w + 1) * s->n, -1, s->end_adjoints + w * s->n,
                           s->n);
}

/* Pulls the windows' adjoints back through their solves from x. */
static odl_status vjp(odl_shooting *s, const double *x, odl_trajectory_loss *loss_of, double *cost,
                      double *gradient) {
    move_to(s, x);
    for (size_t w = 0; w < s->windows.count; w++)
        s->windows.trajectories[w].start_adjoint = gradient + s->shared + w * s->n;
    return odl_driver_gradient(s->gradient_driver, s->windows.trajectories, s->windows.count,
                               loss_of, s, cost, s->shared > 0 ? gradient : NULL, s->error);
}

static odl_status find_gradient(void *context, const double *x, double *cost, double *gradient) {
    odl_shooting *s = context;
    const odl_status solved = vjp(s, x, window_cost, cost, gradient);
    if (solved != ODL_OK)
        return total_cost(s, solved, cost);
    ODL_TRY(find_poles(s, x));
    *cost += penalty(s);
    pull_back_to_next_nodes(s, gradient);
    add_stability_gradient(s, gradient);
    for (size_t k = 0; k < s->size; k++)
        gradient[k] += 2 * s->penalties[k] * (x[k] - s->centres[k]);
    return ODL_OK;
}

/* The adjoints are still those of x + step, and go back through the Jacobian at x. */
static odl_status correct(void *context, const double *x, double *step) {
    odl_shooting *s = context;
    if (s->jacobian)
        odl_kept_jacobian_pull_back(s->jacobian, s->gradient);
    else
        ODL_TRY(vjp(s, x, odl_keep_adjoints, &(double){0}, s->gradient));
    pull_back_to_next_nodes(s, s->gradient);
    for (size_t k = 0; k < s->size; k++)
        s->gradient[k] += 2 * s->penalties[k] * (x[k] + step[k] - s->centres[k]);
    add_stability_gradient(s, s->gradient);
    odl_schur_correct(s->schur, s->gradient, step);
    return ODL_OK;
}

static void add_residual(const odl_shooting *s, const odl_tangent *tangent, size_t output,
                         odl_linear_residual r) {
    if (s->is_pooling)
        odl_pools_add(s->pools, tangent, output, r.derivatives, r.value, r.weight);
    else
        odl_schur_add(s->schur, tangent->chunk, tangent->index, r.derivatives, r.value, r.weight);
}

/* See odl_misfit. The loss is the square, so the news' factor goes into its weight. */
static void add_news(const odl_shooting *s, const odl_tangent *tangent, const odl_targets *targets,
                     odl_linear_residual plain, size_t output) {
    const size_t w = tangent->index, stride = odl_driver_tangent_stride(s->tangent_driver);
    double *earlier = s->earlier_rows + (w * targets->outputs + output) * stride;
    const double rho = s->memories[output];
    const double earlier_value =
        tangent->output > 0
            ? odl_residual(&s->windows.trajectories[w], targets, tangent->output - 1, output)
            : NAN;
    odl_linear_residual news = plain;
    if (!isnan(earlier_value)) {
        s->kernels->add_scaled(earlier, plain.derivatives, -rho, earlier, stride);
        news = (odl_linear_residual){plain.value - rho * earlier_value,
                                     plain.weight / (1 - rho * rho), earlier};
    }
    add_residual(s, tangent, output, news);
    odl_copy(earlier, plain.derivatives, stride);
}

static void add_residuals(void *context, const odl_tangent *tangent) {
    const odl_shooting *s = context;
    const size_t w = tangent->index, stride = odl_driver_tangent_stride(s->tangent_driver);
    const odl_targets targets = odl_shooting_targets(s, w);
    if (s->jacobian)
        odl_kept_jacobian_add(s->jacobian, tangent);
    if (tangent->output == targets.rows) {
        for (size_t i = 0; i < s->n; i++)
            odl_schur_add_link(s->schur, tangent->chunk, w, i, tangent->state_rows + i * stride,
                               end_of(s, w)[i] - node_of(s, w + 1)[i], s->jump_weights[i]);
        return;
    }
    for (size_t i = 0; i < targets.outputs; i++) {
        const odl_linear_residual r = odl_misfit_linearised(&s->misfit, &s->windows.trajectories[w],
                                                            &targets, tangent, stride, i);
        if (r.weight > 0 && s->memories[i] > 0)
            add_news(s, tangent, &targets, r, i);
        else if (r.weight > 0)
            add_residual(s, tangent, i, r);
    }
    if (s->is_pooling)
        odl_pools_pass(s->pools, tangent, targets.rows);
}

static void add_penalties(const odl_shooting *s, size_t first, size_t end) {
    for (size_t k = first; k < end; k++)
        odl_schur_add_penalty(s->schur, k, s->x[k] - s->centres[k], s->penalties[k]);
}

static odl_status linearise(void *context, const double *x, double damping, double *cost) {
    odl_shooting *s = context;
    const bool is_solved = move_to(s, x) && s->jacobian;
    odl_shooting_set_weights(s);
    odl_schur_clear(s->schur);
    const odl_status solved = (is_solved ? odl_driver_tangents_of_solved : odl_driver_tangents)(
        s->tangent_driver, s->windows.trajectories, s->windows.count, add_residuals, s, s->error);
    if (solved != ODL_OK)
        return total_cost(s, solved, cost);
    odl_schur_close(s->schur);
    ODL_TRY(find_poles(s, x));
    ODL_TRY(total_cost(s, solved, cost));
    add_stability(s, *cost);
    add_penalties(s, s->shared, s->size);
    /* A node bears on one window, and a parameter on all of them. */
    odl_schur_eliminate(s->schur, damping / (double)s->windows.count);
    if (s->shared > 0 && s->steps % ODL_STEPS_PER_UPDATE == ODL_STEPS_PER_UPDATE - 1 &&
        odl_schur_variances(s->schur, s->penalties, s->gradient))
        odl_shooting_update_posterior(s, s->gradient);
    add_penalties(s, 0, s->shared);
    ODL_TRY(total_cost(s, solved, cost));
    s->misfit.floor = 0.01 * *cost + 1e-12;
    s->is_pooling = s->pools && *cost > odl_square(ODL_LEAST_POOLED_MISFIT);
    return ODL_OK;
}

static double propose(void *context, double damping, double *step) {
    return odl_schur_solve(((odl_shooting *)context)->schur, damping, step);
}

static bool observe(void *context, double cost) {
    odl_shooting *s = context;
    if (s->shared > 0)
        odl_curve_add(&s->candidate->history.curve, cost);
    s->steps++;
    s->ticks++;
    return odl_fit_tick(s->training->fit, cost, 0, 0);
}

/* The Schur complement holds a row for each state of each node, which sets a limit to their number.
 */
static size_t affordable_window(const odl_stage *stage, const odl_graph *graph) {
    const size_t per_node =
        graph->states * (graph->parameters + graph->states + 8) * sizeof(double);
    const size_t nodes = odl_max(ODL_MOST_NODE_BYTES / per_node, 1);
    return stage->minimiser == ODL_BY_LEVENBERG_MARQUARDT
               ? odl_max(stage->window, odl_divide_up(odl_rows_in(stage->ranges), nodes))
               : stage->window;
}

static odl_status create_normal_equations(odl_shooting *s, odl_driver_options options,
                                          odl_arena *arena) {
    /* Each chunk keeps a square matrix, which must be worth its adding up and its memory. */
    const size_t square_bytes = (s->shared + s->n + 8) * (s->shared + s->n + 8) * sizeof(double);
    const size_t affordable = ((size_t)64 << 20) / square_bytes;
    const size_t chunks = odl_min(s->windows.outputs / 1024 * 2, affordable);
    options.most_chunks = options.most_chunks ? 1 : odl_max(2, odl_min(chunks, 32));
    options.observed = s->candidate->scaled.measured;
    options.derivatives = s->shared > 0 ? ODL_ALL_TANGENTS : ODL_START_TANGENTS;
    options.keeps_tapes = affordable >= ODL_MOST_KEPT_TAPES;
    options.repeats_batch = true;
    ODL_TRY(odl_driver_create(&s->system, &options, arena, &s->tangent_driver, s->error));
    const size_t stride = odl_driver_tangent_stride(s->tangent_driver);
    const odl_jacobian_shape shape = {s->shared, s->n, options.observed, stride, options.threads};
    if (odl_jacobian_can_be_kept(&s->windows, shape))
        s->jacobian = odl_kept_jacobian_create(&s->windows, shape, arena);
    const size_t rows = odl_shooting_whitens(s) ? s->windows.count * options.observed : 0;
    s->earlier_rows = ODL_NEW(arena, double, (rows * stride));
    s->schur =
        odl_schur_create((odl_schur_shape){s->shared, s->n, s->windows.count, stride,
                                           odl_driver_chunks(s->tangent_driver), options.threads},
                         arena);
    if (s->shared > 0)
        s->pools = odl_pools_create(s->candidate, s->windows.count, stride, s->schur, arena);
    s->is_pooling = s->pools != NULL;
    return arena->failed ? ODL_OUT_OF_MEMORY(s->error) : ODL_OK;
}

/* Roughly, in the longest window: one for each row at least. 0 if the solver chooses them. */
static size_t most_steps(const odl_shooting *s) {
    const double step = s->candidate->model->solver.step;
    double most = 0;
    for (size_t w = 0; step > 0 && w < s->windows.count; w++) {
        const odl_trajectory *t = &s->windows.trajectories[w];
        most = fmax(most, fmax((t->times[t->count - 1] - t->start_time) / step, (double)t->count));
    }
    return (size_t)fmin(most, ODL_MAX_STEPS);
}

static odl_status create_machinery(odl_shooting *s, odl_arena *arena) {
    const bool is_small =
        s->windows.outputs * s->candidate->model->graph.parameters < ODL_LEAST_SHARED_WORK;
    const odl_driver_options options = {
        .solver = odl_training_solver(s->training, s->candidate->model, s->windows.longest),
        .derivatives = ODL_GRADIENT,
        .batch = s->windows.count,
        .steps = most_steps(s),
        .threads = is_small ? 1 : s->stage->threads,
        .most_chunks = is_small ? 1 : 0};
    ODL_TRY(odl_driver_create(&s->system, &options, arena, &s->gradient_driver, s->error));
    return s->stage->minimiser == ODL_BY_LBFGS ? ODL_OK
                                               : create_normal_equations(s, options, arena);
}

static odl_status allocate(odl_shooting *s, odl_arena *arena) {
    const odl_model *model = s->candidate->model;
    const size_t measured = s->candidate->scaled.measured;
    ODL_TRY(odl_windows_plan(s->candidate, s->stage->ranges,
                             affordable_window(s->stage, &model->graph), arena, &s->windows,
                             s->error));
    s->system = odl_model_system(model, model->precision, false, arena);
    s->n = model->graph.states;
    s->shared = s->stage->minimiser == ODL_NODES_ONLY ? 0 : model->graph.parameters;
    s->size = s->shared + s->windows.count * s->n;
    s->output_weights = ODL_NEW(arena, double, measured);
    s->memories = ODL_NEW(arena, double, measured);
    s->jump_weights = ODL_NEW(arena, double, s->n);
    s->centres = ODL_NEW(arena, double, s->size);
    s->penalties = ODL_NEW(arena, double, s->size);
    s->end_adjoints = ODL_NEW(arena, double, (s->windows.count * s->n));
    s->poles.rates = ODL_NEW(arena, double, s->n);
    s->poles.derivatives = ODL_NEW(arena, double, (s->n * s->shared));
    s->gradient = ODL_NEW(arena, double, s->size);
    s->solved_x = ODL_NEW(arena, double, s->size);
    s->residuals = ODL_NEW(arena, double, (s->windows.outputs * measured));
    return arena->failed ? ODL_OUT_OF_MEMORY(s->error) : ODL_OK;
}

odl_status odl_shooting_objective(const odl_stage *stage, odl_candidate *candidate,
                                  odl_arena *arena, odl_objective *objective, double **x,
                                  odl_error *error) {
    const odl_training *training = candidate->training;
    odl_shooting *s = ODL_NEW(arena, odl_shooting, 1);
    if (!s)
        return ODL_OUT_OF_MEMORY(error);
    *s = (odl_shooting){.training = training,
                        .stage = stage,
                        .candidate = candidate,
                        .error = error,
                        .kernels = odl_kernels_in_use()->arrays};
    ODL_TRY(allocate(s, arena));
    if (!(*x = ODL_NEW(arena, double, s->size)))
        return ODL_OUT_OF_MEMORY(error);
    const double cells = (double)training->cells * (double)odl_rows_in(stage->ranges) /
                         (double)training->scaled.rows;
    s->misfit =
        (odl_misfit){training->options->loss, s->output_weights, 1 / cells, 1e-3, s->memories};
    for (size_t w = 0; w < s->windows.count; w++)
        s->windows.trajectories[w].end_adjoint =
            s->windows.items[w].linked ? s->end_adjoints + w * s->n : NULL;
    s->solved_x[0] = NAN;
    odl_copy(*x, candidate->model->parameters, s->shared);
    odl_copy(s->centres, candidate->posterior.centres, s->shared);
    odl_windows_read_states(&s->windows, candidate, *x + s->shared);
    odl_shooting_set_weights(s);
    odl_shooting_set_node_penalties(s, *x);
    *objective = (odl_objective){s->size,   s,       observe, find_gradient, find_cost,
                                 linearise, propose, correct, {0},           NULL};
    return create_machinery(s, arena);
}
