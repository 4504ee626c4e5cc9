#include "fit/stages.h"

#include "base/error.h"
#include "base/watch.h"
#include "fit/assess.h"
#include "fit/guess.h"
#include "fit/shooting_steps.h"
#include "fit/tuning.h"

static odl_stage with_minimiser(odl_stage stage, const odl_candidate *candidate) {
    const odl_optimizer given = candidate->training->options->optimizer;
    const bool is_large = candidate->model->graph.parameters > ODL_WEIGHTS_THAT_SUIT_LM;
    if (given != ODL_OPTIMIZER_LM && (is_large || candidate->history.by_lbfgs)) {
        stage.minimiser = ODL_BY_LBFGS;
        stage.stopping.iterations *= ODL_LBFGS_PER_LM;
        stage.stopping.least_gain /= ODL_LBFGS_PER_LM;
    }
    return stage;
}

/* Without the prior, hidden states that are loosely tied become unstable modes: a node can then set
 * any value at its window's end. */
static odl_stage loose_stage(odl_course course, const odl_candidate *candidate) {
    return with_minimiser((odl_stage){.ranges = course.ranges,
                                      .window = candidate->training->window,
                                      .continuity = ODL_LOOSE_CONTINUITY,
                                      .state_prior_weight = ODL_LOOSE_STATE_PRIOR,
                                      .stopping = {ODL_LOOSE_ITERATIONS, ODL_SEARCH_GAIN},
                                      .threads = course.threads},
                          candidate);
}

size_t odl_tight_window(const odl_training *training) {
    return training->window * (training->options->window > 0 ? 1
                               : training->has_short_series  ? ODL_WINDOWS_IN_SHORT_SERIES + 2
                                                             : 2);
}

odl_stage odl_tight_stage(odl_course course, const odl_candidate *candidate,
                          odl_stopping stopping) {
    return with_minimiser((odl_stage){.ranges = course.ranges,
                                      .window = candidate->history.window,
                                      .continuity = ODL_TIGHT_CONTINUITY,
                                      .stopping = stopping,
                                      .threads = course.threads},
                          candidate);
}

odl_status odl_stage_train(const odl_stage *stage, odl_candidate *candidate, odl_error *error) {
    ODL_TRY(odl_shoot(stage, candidate, error));
    odl_assess_prior(stage->ranges, candidate);
    return ODL_OK;
}

odl_status odl_stage_refine_step(const odl_stage *stage, odl_candidate *candidate,
                                 odl_error *error) {
    odl_solver *solver = &candidate->model->solver;
    const bool may_refine = !candidate->training->options->solver.method && solver->step > 0;
    for (size_t halvings = 0; may_refine && halvings < ODL_MOST_HALVINGS; halvings++) {
        if (candidate->history.misfit < ODL_MISFIT_OF_FINE_STEP || odl_stop_requested())
            break;
        double step_error = 0;
        ODL_TRY(odl_shooting_step_error(stage, candidate, &step_error, error));
        if (!(step_error >= ODL_ERROR_OF_COARSE_STEP * candidate->history.misfit))
            break;
        solver->step /= 2;
        ODL_TRY(odl_stage_train(stage, candidate, error));
    }
    return ODL_OK;
}

/* A regression on noisy rates may be wild, but a slope of zero never is. */
static odl_status tame(const odl_stage *stage, odl_candidate *affine, odl_error *error) {
    const odl_graph *graph = &affine->model->graph;
    for (size_t tries = 0; tries < 20; tries++) {
        double cost = 0;
        ODL_TRY(odl_shooting_cost(stage, affine, &cost, error));
        if (cost < ODL_BLOWN_UP * (double)graph->states)
            break;
        for (size_t p = 0; p < graph->parameters; p++)
            affine->model->parameters[p] /= 3;
    }
    return ODL_OK;
}

odl_status odl_stage_affine(odl_course course, odl_candidate *candidate, odl_error *error) {
    const odl_stage stage = loose_stage(course, candidate);
    ODL_TRY(tame(&stage, candidate, error));
    ODL_TRY(odl_shoot(&stage, candidate, error));
    odl_copy(candidate->posterior.centres, candidate->model->parameters,
             candidate->model->graph.parameters);
    /* A linear fit of a very nonlinear system spoils the state estimates. */
    return odl_guess_states(candidate, error);
}

odl_status odl_stage_loose(odl_course course, odl_candidate *candidate, odl_error *error) {
    const odl_stage stage = loose_stage(course, candidate);
    return odl_shoot(&stage, candidate, error);
}

odl_status odl_stage_brief(odl_course course, odl_candidate *candidate, odl_error *error) {
    odl_stage stage = loose_stage(course, candidate);
    stage.window = odl_max(stage.window / ODL_WINDOW_GROWTH, 1);
    return odl_shoot(&stage, candidate, error);
}

/* A segment that could not be solved stands still at its start. */
static void keep_states(const odl_run *run, odl_row_ranges ranges, odl_candidate *candidate) {
    const size_t n = candidate->model->graph.states;
    const odl_row_range *range = ranges.items;
    for (size_t k = 0; k < run->count; k++) {
        const odl_row_range rows = run->segments[k].rows;
        const odl_trajectory *trajectory = &run->trajectories[k];
        const bool is_sound = trajectory->status == ODL_OK &&
                              odl_all_finite(trajectory->states, trajectory->count * n);
        while (range->series != rows.series || range->end < rows.end)
            range++;
        for (size_t row = odl_max(rows.first, range->first); row < rows.end; row++)
            odl_copy(odl_state_estimate(candidate, rows.series, row),
                     is_sound ? trajectory->states + (row - rows.first) * n : trajectory->start, n);
    }
}

/* Each segment's warm-up rows overwrite the end of the one before, which has not seen them. */
odl_status odl_stage_states(odl_course course, odl_candidate *candidate, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_training *training = candidate->training;
    const odl_model *model = candidate->model;
    if (model->outputs.count == 0 && odl_model_hidden_states(model) == 0) {
        odl_guess_columns(course.ranges, candidate);
    } else {
        const size_t warmup =
            odl_training_warmup(training, model->graph.states, odl_model_longest_delay(model));
        odl_run run;
        bool solved = false;
        ODL_TRY(odl_assess_run(candidate, (odl_fit_trial){course.ranges, warmup, course.threads},
                               odl_training_span(training, odl_max(training->window, warmup)),
                               &arena, &run, &solved, error));
        keep_states(&run, course.ranges, candidate);
    }
    const odl_stage stage = {.ranges = course.ranges,
                             .window = training->window,
                             .continuity = ODL_LOOSE_CONTINUITY,
                             .minimiser = ODL_NODES_ONLY,
                             .stopping = {ODL_FEWEST_ITERATIONS, ODL_SEARCH_GAIN},
                             .threads = course.threads};
    return odl_shoot(&stage, candidate, error);
}
