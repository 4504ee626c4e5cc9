#include "fit/shooting.h"

#include "base/error.h"
#include "fit/windows.h"
#include "model/loss.h"
#include "optim/schur.h"

/* The unknowns are the weights, unless they are held, and then the nodes. */
typedef struct shooting {
    odl_training *training;
    const odl_stage *stage;
    odl_candidate *candidate;
    odl_error *error;
    odl_windows windows;
    odl_system system;
    odl_driver *tangent_driver, *gradient_driver;
    odl_schur *schur;
    size_t n, shared, size;

    double cell_weight;          /* of one measured cell's loss */
    double *jump_weights;        /* [n], of a squared jump */
    double *centres, *penalties; /* [size]: an unknown costs penalty (x - centre)^2 */
    double loss_floor;           /* see odl_loss_weight() */
    const double *x;             /* the point in hand */
    double *gradient;            /* [shared + nodes]: scratch for corrections */
    size_t steps, ticks;         /* of the stage, and those of them that this process took */
} shooting;

static const double *node_of(const shooting *s, size_t window) {
    return s->x + s->shared + window * s->n;
}

static void move_to(shooting *s, const double *x) {
    s->x = x;
    if (s->shared > 0)
        odl_system_set(&s->system, x, 1 / s->candidate->model->time_scale);
    for (size_t w = 0; w < s->windows.count; w++)
        s->windows.trajectories[w].start = node_of(s, w);
}

/* A solved window's share of the cost. Also fills its adjoints. */
static double window_cost(void *context, size_t w, const odl_trajectory *trajectory) {
    const shooting *s = context;
    const odl_scaled *scaled = &s->training->scaled;
    const odl_loss loss = s->training->options.loss;
    const odl_window window = s->windows.items[w];
    const size_t rows = window.rows.end - window.rows.first, n = s->n;
    const double *measured = odl_scaled_row(scaled, window.rows.series, window.rows.first);
    double *adjoints = trajectory->output_adjoints, cost = 0;
    for (size_t r = 0; r < rows; r++) {
        for (size_t i = 0; i < scaled->measured; i++) {
            const double weight = s->training->weights[i],
                         target = measured[r * scaled->measured + i];
            const double miss =
                isnan(target) ? 0 : weight * (trajectory->outputs[r * n + i] - target);
            cost += s->cell_weight * odl_loss_value(loss, miss);
            adjoints[r * n + i] = s->cell_weight * weight * odl_loss_slope(loss, miss);
        }
    }
    for (size_t i = 0; window.linked && i < n; i++) {
        const double jump = trajectory->outputs[rows * n + i] - node_of(s, w + 1)[i];
        cost += s->jump_weights[i] * jump * jump;
        adjoints[rows * n + i] = 2 * s->jump_weights[i] * jump;
    }
    return cost;
}

static double penalty(const shooting *s) {
    double sum = 0;
    for (size_t k = 0; k < s->size; k++)
        sum += s->penalties[k] * odl_square(s->x[k] - s->centres[k]);
    return sum;
}

/* Turns the outcome of a solve into a cost. */
static odl_status total_cost(shooting *s, odl_status solved, double *cost) {
    *cost = solved == ODL_OK ? penalty(s) : INFINITY;
    for (size_t w = 0; solved == ODL_OK && w < s->windows.count; w++)
        *cost += window_cost(s, w, &s->windows.trajectories[w]);
    return odl_is_numerical_failure(solved) ? ODL_OK : solved;
}

static odl_status find_cost(void *context, const double *x, double *cost) {
    shooting *s = context;
    move_to(s, x);
    return total_cost(
        s,
        odl_driver_solve(s->gradient_driver, s->windows.trajectories, s->windows.count, s->error),
        cost);
}

/* Pulls the windows' adjoints back through their solves from x. The penalties are left out. */
static odl_status vjp(shooting *s, const double *x, odl_trajectory_loss *loss_of, double *cost,
                      double *gradient) {
    odl_trajectory *trajectories = s->windows.trajectories;
    move_to(s, x);
    for (size_t w = 0; w < s->windows.count; w++)
        trajectories[w].start_adjoint = gradient + s->shared + w * s->n;
    ODL_TRY(odl_driver_gradient(s->gradient_driver, trajectories, s->windows.count, loss_of, s,
                                cost, s->shared > 0 ? gradient : NULL, s->error));
    for (size_t w = 0; w < s->windows.count; w++)
        if (s->windows.items[w].linked)
            odl_add_scaled(trajectories[w + 1].start_adjoint, -1,
                           trajectories[w].output_adjoints + (trajectories[w].count - 1) * s->n,
                           s->n);
    return ODL_OK;
}

static odl_status find_gradient(void *context, const double *x, double *cost, double *gradient) {
    shooting *s = context;
    const odl_status solved = vjp(s, x, window_cost, cost, gradient);
    if (solved != ODL_OK)
        return total_cost(s, solved, cost);
    *cost += penalty(s);
    for (size_t k = 0; k < s->size; k++)
        gradient[k] += 2 * s->penalties[k] * (x[k] - s->centres[k]);
    return ODL_OK;
}

static double keep_adjoints(void *context, size_t w, const odl_trajectory *trajectory) {
    (void)context, (void)w, (void)trajectory;
    return 0;
}

/* The adjoints are still those of x + step, and go back through the Jacobian at x. */
static odl_status correct(void *context, const double *x, double *step) {
    shooting *s = context;
    double unused = 0;
    ODL_TRY(vjp(s, x, keep_adjoints, &unused, s->gradient));
    for (size_t k = 0; k < s->size; k++)
        s->gradient[k] += 2 * s->penalties[k] * (x[k] + step[k] - s->centres[k]);
    odl_schur_correct(s->schur, s->gradient, step);
    return ODL_OK;
}

static void add_residuals(void *context, const odl_tangent *tangent) {
    const shooting *s = context;
    const odl_scaled *scaled = &s->training->scaled;
    const size_t w = tangent->index, stride = odl_driver_tangent_stride(s->tangent_driver);
    const odl_row_range rows = s->windows.items[w].rows;
    const double *state = s->windows.trajectories[w].outputs + tangent->output * s->n;
    if (rows.first + tangent->output == rows.end) {
        for (size_t i = 0; i < s->n; i++)
            odl_schur_add_link(s->schur, tangent->chunk, w, i, tangent->state_rows + i * stride,
                               state[i] - node_of(s, w + 1)[i], s->jump_weights[i]);
        return;
    }
    const double *measured = odl_scaled_row(scaled, rows.series, rows.first + tangent->output);
    for (size_t i = 0; i < scaled->measured; i++) {
        const double miss = state[i] - measured[i], weight = s->training->weights[i];
        if (!isnan(miss))
            odl_schur_add(
                s->schur, tangent->chunk, w, tangent->state_rows + i * stride, miss,
                s->cell_weight * weight * weight *
                    odl_loss_weight(s->training->options.loss, weight * miss, s->loss_floor));
    }
}

static odl_status linearise(void *context, const double *x, double damping, double *cost) {
    shooting *s = context;
    move_to(s, x);
    odl_schur_clear(s->schur);
    const odl_status solved = odl_driver_tangents(s->tangent_driver, s->windows.trajectories,
                                                  s->windows.count, add_residuals, s, s->error);
    ODL_TRY(total_cost(s, solved, cost));
    if (solved != ODL_OK)
        return ODL_OK;
    odl_schur_close(s->schur);
    for (size_t k = 0; k < s->size; k++)
        odl_schur_add_penalty(s->schur, k, x[k] - s->centres[k], s->penalties[k]);
    /* A node bears on one window, and a weight on all of them. */
    odl_schur_eliminate(s->schur, damping / (double)s->windows.count);
    s->loss_floor = 0.01 * *cost + 1e-12;
    return ODL_OK;
}

static double propose(void *context, double damping, double *step) {
    return odl_schur_solve(((shooting *)context)->schur, damping, step);
}

static bool observe(void *context, double cost) {
    shooting *s = context;
    if (s->shared > 0)
        odl_curve_add(&s->candidate->curve, cost);
    s->steps++;
    s->ticks++;
    return odl_training_tick(s->training, cost, 0, 0);
}

/* Far from the data the units saturate and the linear term takes over, so it is drawn towards the
 * best linear model and not towards zero. The first layer's weights are the units' sharpness, which
 * is cheap unless the field is to be smooth. The output's biases are free. */
static void set_weight_penalties(const shooting *s) {
    const odl_layout *layout = &s->candidate->model->graph.calls[0].layout;
    const odl_layer *first = &layout->layers[0], *output = &layout->layers[layout->depth - 1];
    const double decay = s->stage->decay;
    odl_fill(s->penalties, decay, s->shared);
    if (s->candidate->smooth) {
        odl_fill(s->penalties, 100 * decay, first->biases);
        odl_fill(s->penalties + output->biases, decay / 10, s->shared - output->biases);
    } else {
        odl_fill(s->penalties, decay / 10, first->biases + first->out);
    }
    odl_fill(s->penalties + output->biases, 0, s->n);
    if (s->candidate->prior_mean)
        odl_copy(s->centres + layout->linear.weights, s->candidate->prior_mean,
                 layout->linear.in * layout->linear.out);
}

/* A warm-up of one row tells nothing of a hidden state, so every series must start from the same,
 * and from its first row. The hold is hard, or an unstable mode would blow up the least slack into
 * a free unknown for each series. */
static void pin_starts(const shooting *s, const double *x, size_t state) {
    const odl_scaled *scaled = &s->training->scaled;
    double mean = 0, count = 0;
    for (size_t w = 0; w < s->windows.count; w++)
        if (s->windows.items[w].rows.first == 0)
            mean += (x[s->shared + w * s->n + state] - mean) / ++count;
    for (size_t w = 0; count > 1 && w < s->windows.count; w++) {
        const odl_row_range rows = s->windows.items[w].rows;
        const double centre =
            state < scaled->measured ? odl_scaled_row(scaled, rows.series, 0)[state] : mean;
        if (rows.first == 0 && !isnan(centre)) {
            s->penalties[s->shared + w * s->n + state] = 1e4 * s->jump_weights[state];
            s->centres[s->shared + w * s->n + state] = centre;
        }
    }
}

static void set_penalties(shooting *s, const double *x) {
    const odl_training *training = s->training;
    const size_t measured = training->scaled.measured;
    const double rows = (double)odl_rows_in(s->stage->ranges);
    const double per_window = 1 / (double)(s->windows.count * measured);
    s->cell_weight = (double)training->scaled.rows / rows / (double)training->cells;
    for (size_t i = 0; i < s->n; i++)
        s->jump_weights[i] = s->stage->continuity * per_window *
                             (i < measured ? odl_square(training->weights[i]) : 1);
    if (s->shared > 0)
        set_weight_penalties(s);
    /* Hidden states have no scale of their own, and would grow to dodge the decay. */
    for (size_t w = 0; w < s->windows.count; w++) {
        for (size_t i = measured; i < s->n; i++) {
            const size_t k = s->shared + w * s->n + i;
            s->penalties[k] =
                fmax(s->stage->state_prior_weight, s->stage->decay) / (double)s->windows.count;
            s->centres[k] = s->stage->state_prior_weight > 0 ? x[k] : 0;
        }
    }
    for (size_t i = 0; odl_starts_alike(odl_hidden_of(s->candidate->model)) && i < s->n; i++)
        pin_starts(s, x, i);
}

/* The Schur complement holds a row for each state of each node, which sets a limit to their number.
 */
static size_t affordable_window(const odl_stage *stage, const odl_layout *layout) {
    const size_t most_bytes = (size_t)256 << 20;
    const size_t per_node = layout->out * (layout->parameters + layout->out + 8) * sizeof(double);
    const size_t nodes = odl_max(most_bytes / odl_max(per_node, 1), 1);
    return stage->minimiser == ODL_BY_LEVENBERG_MARQUARDT
               ? odl_max(stage->window, odl_divide_up(odl_rows_in(stage->ranges), nodes))
               : stage->window;
}

static odl_status create_machinery(shooting *s, odl_arena *arena) {
    /* Threads that meet every few microseconds only hold each other up. */
    const int threads =
        s->windows.outputs * s->candidate->model->graph.parameters < 50000 ? 1 : s->stage->threads;
    odl_driver_options options = {.solver =
                                      odl_training_solver(s->candidate->model, s->windows.longest),
                                  .derivatives = ODL_GRADIENT,
                                  .batch = s->windows.count,
                                  .threads = threads};
    ODL_TRY(odl_driver_create(&s->system, &options, arena, &s->gradient_driver, s->error));
    if (s->stage->minimiser == ODL_BY_LBFGS)
        return ODL_OK;
    /* Each chunk keeps a square matrix, which must be worth its adding up and its memory. */
    const size_t square_bytes = (s->shared + s->n + 8) * (s->shared + s->n + 8) * sizeof(double);
    const size_t chunks = odl_min(s->windows.outputs / 1024 * 2, ((size_t)64 << 20) / square_bytes);
    options.most_chunks = odl_max(2, odl_min(chunks, 32));
    options.derivatives = s->shared > 0 ? ODL_ALL_TANGENTS : ODL_START_TANGENTS;
    ODL_TRY(odl_driver_create(&s->system, &options, arena, &s->tangent_driver, s->error));
    s->schur = odl_schur_create((odl_schur_shape){s->shared, s->n, s->windows.count,
                                                  odl_driver_tangent_stride(s->tangent_driver),
                                                  odl_driver_chunks(s->tangent_driver), threads},
                                arena);
    return arena->failed ? ODL_OUT_OF_MEMORY(s->error) : ODL_OK;
}

odl_status odl_shooting_objective(odl_training *training, const odl_stage *stage,
                                  odl_candidate *candidate, odl_arena *arena,
                                  odl_objective *objective, double **x, odl_error *error) {
    const odl_model *model = candidate->model;
    odl_windows windows;
    ODL_TRY(odl_windows_plan(training, model, stage->ranges,
                             affordable_window(stage, &model->graph.calls[0].layout), arena,
                             &windows, error));
    const size_t n = model->graph.states;
    const size_t shared = stage->minimiser == ODL_NODES_ONLY ? 0 : model->graph.parameters;
    const size_t size = shared + windows.count * n;
    const shooting problem = {.training = training,
                              .stage = stage,
                              .candidate = candidate,
                              .error = error,
                              .windows = windows,
                              .system = odl_model_system(model, model->precision, false, arena),
                              .n = n,
                              .shared = shared,
                              .size = size,
                              .jump_weights = ODL_NEW(arena, double, n),
                              .centres = ODL_NEW(arena, double, size),
                              .penalties = ODL_NEW(arena, double, size),
                              .gradient = ODL_NEW(arena, double, size),
                              .loss_floor = 1e-3};
    shooting *s = odl_arena_copy(arena, &problem, 1, sizeof problem);
    *x = ODL_NEW(arena, double, size);
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    odl_copy(*x, model->parameters, shared);
    odl_windows_read_states(&windows, training, candidate, *x + shared);
    set_penalties(s, *x);
    *objective = (odl_objective){size,    s,       observe, find_gradient, find_cost, linearise,
                                 propose, correct, {0}};
    return create_machinery(s, arena);
}

odl_status odl_shooting_cost(odl_training *training, const odl_stage *stage,
                             odl_candidate *candidate, double *cost, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_objective objective;
    double *x = NULL;
    ODL_TRY(odl_shooting_objective(training, stage, candidate, &arena, &objective, &x, error));
    return find_cost(objective.context, x, cost);
}

static odl_hook hook_for(shooting *s, const double *x, odl_checkpoint_entry *entry) {
    const odl_stage *stage = s->stage;
    g_autoptr(GChecksum) inputs = odl_candidate_digest(s->candidate);
    odl_digest_bytes(inputs, x + s->shared, (s->size - s->shared) * sizeof *x);
    odl_digest_bytes(inputs, stage->ranges.items,
                     stage->ranges.count * sizeof *stage->ranges.items);
    ODL_DIGEST_ALL(inputs, uint64_t, stage->window, stage->minimiser, stage->stopping.iterations,
                   s->candidate->smooth);
    ODL_DIGEST_ALL(inputs, double, stage->continuity, stage->decay, stage->state_prior_weight,
                   stage->stopping.least_gain);
    const odl_loop_state own = {{{&s->steps, sizeof s->steps},
                                 {&s->loss_floor, sizeof s->loss_floor},
                                 {&s->candidate->curve, sizeof s->candidate->curve}}};
    return odl_checkpoint_hook(s->training->store, inputs, own, entry);
}

odl_status odl_shoot(odl_training *training, const odl_stage *stage, odl_candidate *candidate,
                     odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_objective objective;
    double *x = NULL, reached = INFINITY, node_damping = 1e-4;
    ODL_TRY(odl_shooting_objective(training, stage, candidate, &arena, &objective, &x, error));
    shooting *s = objective.context;
    odl_stopping stopping = stage->stopping;
    if (training->options.iterations > 0)
        stopping.iterations = odl_min(stopping.iterations, training->options.iterations);
    if (training->stopped)
        stopping.iterations = 0;
    /* The last stage's damping may have grown without bound at its own minimum. */
    ODL_TRY(find_cost(s, x, &reached));
    if (isfinite(reached))
        candidate->damping = fmin(candidate->damping, 0.1 * reached) + 1e-16;
    odl_checkpoint_entry entry;
    if (training->store && stopping.iterations > 0)
        objective.hook = hook_for(s, x, &entry);
    const odl_status status =
        stage->minimiser == ODL_BY_LBFGS
            ? odl_lbfgs(&objective, stopping, x, &reached, error)
            : odl_levenberg_marquardt(&objective, stopping,
                                      s->shared > 0 ? &candidate->damping : &node_damping, x,
                                      &reached, error);
    if (s->shared > 0) /* x is the last accepted point, even of a cancelled stage */
        odl_model_set_parameters(candidate->model, x);
    ODL_TRY(status);
    training->iterations += s->steps - s->ticks;
    ODL_TRY(find_cost(s, x, &reached));
    if (isfinite(reached))
        odl_windows_write_states(&s->windows, training, candidate);
    candidate->misfit = reached - penalty(s);
    return ODL_OK;
}
