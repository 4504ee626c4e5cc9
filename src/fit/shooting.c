/* Runs a stage: hands its objective to a minimiser, and keeps the result. */
#include "fit/shooting.h"

#include "base/error.h"
#include "base/watch.h"
#include "fit/integrator.h"
#include "fit/shooting_weights.h"
#include "fit/tuning.h"

/* Solves the windows of the candidate as it stands. */
static odl_status solve(const odl_stage *stage, odl_candidate *candidate, odl_arena *arena,
                        const odl_shooting **solved, double *cost, odl_error *error) {
    odl_objective objective;
    double *x = NULL;
    ODL_TRY(odl_shooting_objective(stage, candidate, arena, &objective, &x, error));
    *solved = objective.context;
    return objective.cost(objective.context, x, cost);
}

odl_status odl_shooting_cost(const odl_stage *stage, odl_candidate *candidate, double *cost,
                             odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_shooting *s = NULL;
    return solve(stage, candidate, &arena, &s, cost, error);
}

static double distance(odl_residual_table a, odl_residual_table b) {
    double squares = 0, count = 0;
    for (size_t cell = 0; cell < a.rows * a.outputs; cell++) {
        const double apart = a.values[cell] - b.values[cell];
        squares += isnan(apart) ? 0 : apart * apart;
        count += !isnan(apart);
    }
    return sqrt(squares / fmax(count, 1));
}

odl_status odl_shooting_step_error(const odl_stage *stage, odl_candidate *candidate, double *rms,
                                   odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_shooting *coarse = NULL, *fine = NULL;
    double coarse_cost = INFINITY, fine_cost = INFINITY;
    ODL_TRY(solve(stage, candidate, &arena, &coarse, &coarse_cost, error));
    candidate->model->solver.step /= 2;
    const odl_status status = solve(stage, candidate, &arena, &fine, &fine_cost, error);
    candidate->model->solver.step *= 2;
    ODL_TRY(status);
    *rms = !isfinite(fine_cost) ? NAN
           : !isfinite(coarse_cost)
               ? INFINITY
               : distance(odl_shooting_residuals(coarse), odl_shooting_residuals(fine));
    return ODL_OK;
}

odl_status odl_shooting_count_steps(const odl_stage *stage, odl_candidate *candidate,
                                    odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_shooting *s = NULL;
    double cost = INFINITY, steps = 0;
    if (candidate->model->solver.step > 0)
        return ODL_OK;
    ODL_TRY(solve(stage, candidate, &arena, &s, &cost, error));
    for (size_t w = 0; isfinite(cost) && w < s->windows.count; w++)
        steps += (double)s->windows.trajectories[w].steps;
    candidate->history.steps_in_row = steps / (double)odl_rows_in(stage->ranges);
    return ODL_OK;
}

double odl_shooting_work(const odl_stage *stage, const odl_candidate *candidate) {
    const odl_model *model = candidate->model;
    const double n = (double)model->graph.states, size = (double)model->graph.parameters + n;
    const double residuals = (double)candidate->scaled.measured + 2 * n / (double)stage->window;
    const double steps = model->solver.step > 0
                             ? fmax(1, candidate->training->interval / model->solver.step)
                             : fmax(ODL_STEPS_IN_ADAPTIVE_ROW, candidate->history.steps_in_row);
    const double rows = (double)odl_rows_in(stage->ranges);
    if (stage->minimiser == ODL_BY_LBFGS)
        return rows * steps * (ODL_STEP_CYCLES + ODL_GRADIENT_CYCLES * size);
    return rows * (steps * (ODL_STEP_CYCLES +
                            (ODL_TANGENT_CYCLES + ODL_CHAIN_CYCLES * n * (n + 6)) * size) +
                   ODL_GRAM_CYCLES * residuals * size * size) +
           ODL_GRAM_CYCLES * size * size * size;
}

static odl_hook hook_for(odl_shooting *s, const double *x, odl_checkpoint_entry *entry) {
    const odl_stage *stage = s->stage;
    odl_posterior *posterior = &s->candidate->posterior;
    g_autoptr(GChecksum) inputs = odl_candidate_digest(s->candidate);
    odl_digest_bytes(inputs, x + s->shared, (s->size - s->shared) * sizeof *x);
    odl_digest_bytes(inputs, stage->ranges.items,
                     stage->ranges.count * sizeof *stage->ranges.items);
    ODL_DIGEST_ALL(inputs, uint64_t, stage->window, stage->minimiser, stage->stopping.iterations);
    ODL_DIGEST_ALL(inputs, double, stage->continuity, stage->state_prior_weight,
                   stage->stopping.least_gain);
    const odl_loop_state own = {{{&s->steps, sizeof s->steps},
                                 {&s->is_pooling, sizeof s->is_pooling},
                                 {&s->misfit.floor, sizeof s->misfit.floor},
                                 {&s->candidate->history.curve, sizeof s->candidate->history.curve},
                                 {&posterior->evidence, sizeof posterior->evidence},
                                 {posterior->output_weights, posterior->size * sizeof(double)}}};
    return odl_checkpoint_hook(s->training->fit->store, inputs, own, entry);
}

/* Takes from the solved windows all that the candidate keeps. */
static void keep_result(const odl_shooting *s) {
    odl_candidate *candidate = s->candidate;
    const odl_residual_table residuals = odl_shooting_residuals(s);
    double logarithms = 0, count = 0;
    for (size_t i = 0; i < residuals.outputs; i++) {
        const double share = sqrt(odl_residual_variance(residuals, i));
        if (isnan(share))
            continue;
        candidate->model->records[i].noise = share / s->training->weights[i];
        logarithms += log(share + ODL_LEAST_ERROR);
        count++;
    }
    candidate->history.misfit = exp(logarithms / fmax(count, 1));
    odl_windows_write_states(&s->windows, candidate);
    if (s->stage->minimiser == ODL_BY_LBFGS)
        odl_shooting_update_posterior(s, NULL);
}

static odl_status minimise(odl_shooting *s, odl_objective *objective, double *x) {
    const size_t given = s->training->options->iterations;
    odl_stopping stopping = s->stage->stopping;
    stopping.iterations = odl_stop_requested() ? 0
                          : given > 0          ? odl_min(stopping.iterations, given)
                                               : stopping.iterations;
    odl_checkpoint_entry entry;
    if (s->training->fit->store && stopping.iterations > 0)
        objective->hook = hook_for(s, x, &entry);
    double reached = INFINITY, node_damping = ODL_FIRST_NODE_DAMPING;
    double *damping = s->shared > 0 ? &s->candidate->history.damping : &node_damping;
    return s->stage->minimiser == ODL_BY_LBFGS
               ? odl_lbfgs(objective, stopping, x, &reached, s->error)
               : odl_levenberg_marquardt(objective, stopping, damping, x, &reached, s->error);
}

odl_status odl_shoot(const odl_stage *stage, odl_candidate *candidate, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_objective objective;
    odl_history *history = &candidate->history;
    double *x = NULL, cost = INFINITY;
    ODL_TRY(odl_shooting_objective(stage, candidate, &arena, &objective, &x, error));
    odl_shooting *s = objective.context;
    history->misfit = INFINITY;
    ODL_TRY(objective.cost(s, x, &cost));
    if (!isfinite(cost))
        return ODL_OK;
    if (s->shared > 0 && candidate->posterior.evidence.unit == 0)
        odl_shooting_update_posterior(s, NULL);
    /* The last stage's damping may have grown without bound at its own minimum. */
    history->damping = fmin(history->damping, 0.1 * cost) + 1e-16;
    const odl_status status = minimise(s, &objective, x);
    if (s->shared > 0) /* x is the last accepted point, even of a cancelled stage */
        odl_model_set_parameters(candidate->model, x);
    odl_integrator_freeze(candidate); /* a finite precision lets a weight move by rounding */
    ODL_TRY(status);
    s->training->fit->iterations += s->steps - s->ticks;
    history->work +=
        s->shared > 0 ? (double)(s->steps + 1) * odl_shooting_work(stage, candidate) : 0;
    history->is_exact &= s->shared == 0;
    ODL_TRY(objective.cost(s, x, &cost));
    if (isfinite(cost))
        keep_result(s);
    return ODL_OK;
}
