/* Runs a stage: hands its objective to a minimiser, and keeps the result. */
#include "fit/shooting.h"

#include "base/error.h"
#include "base/watch.h"
#include "fit/integrator.h"
#include "fit/shooting_steps.h"
#include "fit/shooting_weights.h"
#include "fit/tuning.h"

odl_status odl_shooting_solve(const odl_stage *stage, odl_candidate *candidate, odl_arena *arena,
                              odl_solved_stage *solved, odl_error *error) {
    odl_objective *objective = &solved->objective;
    ODL_TRY(odl_shooting_objective(stage, candidate, arena, objective, &solved->x, error));
    solved->shooting = objective->context;
    return objective->cost(objective->context, solved->x, &solved->cost);
}

odl_status odl_shooting_cost(const odl_stage *stage, odl_candidate *candidate, double *cost,
                             odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_solved_stage solved;
    ODL_TRY(odl_shooting_solve(stage, candidate, &arena, &solved, error));
    *cost = solved.cost;
    return ODL_OK;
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
    odl_history *history = &candidate->history;
    odl_solved_stage solved;
    ODL_TRY(odl_shooting_solve(stage, candidate, &arena, &solved, error));
    odl_shooting *s = solved.shooting;
    double *x = solved.x, cost = solved.cost;
    history->misfit = INFINITY;
    if (!isfinite(cost))
        return ODL_OK;
    if (s->shared > 0 && candidate->posterior.evidence.unit == 0)
        odl_shooting_update_posterior(s, NULL);
    /* The last stage's damping may have grown without bound at its own minimum. */
    history->damping = fmin(history->damping, 0.1 * cost) + 1e-16;
    const odl_status status = minimise(s, &solved.objective, x);
    if (s->shared > 0) /* x is the last accepted point, even of a cancelled stage */
        odl_model_set_parameters(candidate->model, x);
    odl_integrator_freeze(candidate); /* a finite precision lets a weight move by rounding */
    ODL_TRY(status);
    s->training->fit->iterations += s->steps - s->ticks;
    history->work +=
        s->shared > 0 ? (double)(s->steps + 1) * odl_shooting_work(stage, candidate) : 0;
    history->is_exact &= s->shared == 0;
    ODL_TRY(solved.objective.cost(s, x, &cost));
    if (isfinite(cost))
        keep_result(s);
    return ODL_OK;
}
