#include "fit/moves.h"

#include "base/error.h"
#include "base/watch.h"
#include "fit/assess.h"
#include "fit/continuation.h"
#include "fit/delays.h"
#include "fit/growth.h"
#include "fit/guess.h"
#include "fit/integrator.h"
#include "fit/tuning.h"

const char *odl_move_name(const odl_move *move) {
    static const char *const names[ODL_MOVE_KINDS] = {
        [ODL_LINEAR] = "linear",
        [ODL_NETWORK_ON_COLUMNS] = "network on the columns",
        [ODL_LEVEL_OPENING] = "level",
        [ODL_POSITION_OPENING] = "position",
        [ODL_STORE_OPENING] = "store",
        [ODL_SLOPE_NETWORK] = "slope network",
        [ODL_LOWER_ORDER] = "lower order",
        [ODL_INPUT_NETWORK] = "input network",
        [ODL_OUTPUT_NETWORK] = "output network",
        [ODL_LAGS_AFTER_NETWORK] = "lags after a network",
        [ODL_LAGS_BEFORE_NETWORK] = "lags before a network",
        [ODL_ANOTHER_STATE] = "another state",
        [ODL_TWO_MORE_STATES] = "two more states",
        [ODL_HIGHER_ORDER] = "higher order",
        [ODL_WIDER] = "wider",
        [ODL_DIRECT_TERM] = "direct term",
        [ODL_FRESH_WEIGHTS] = "fresh weights",
        [ODL_MORE_TRAINING] = "more training",
        [ODL_LONGER_WINDOWS] = "longer windows",
        [ODL_MORE_DECAY] = "more decay",
        [ODL_LESS_DECAY] = "less decay",
        [ODL_SAME_START] = "same start",
        [ODL_LAG_FOR_DELAY] = "lag for a delay",
    };
    if (move->origin == ODL_FROM_FIRST_ROWS)
        return "continuation";
    return move->architecture.degree > 0 && !odl_move_is_setting(move->kind) ? "polynomial"
                                                                             : names[move->kind];
}

/* The linear layer solves exactly, holds every input in one way, and knows only squared errors. */
static bool needs_shooting(const odl_move *move, const odl_training *training) {
    const odl_columns *columns = &training->blank->columns;
    return move->starts_alike || training->options->solver.method ||
           training->options->loss != ODL_LOSS_MSE ||
           odl_columns_time_input(columns) < columns->input_count;
}

static void take_settings(const odl_move *move, odl_candidate *candidate) {
    candidate->history.window = move->window;
    candidate->history.starts_alike = move->starts_alike;
    candidate->posterior.evidence.unit *= move->caution / candidate->posterior.evidence.caution;
    candidate->posterior.evidence.caution = move->caution;
    if (move->starts_alike)
        candidate->model->warmup = 1;
}

/* Those of a linear model that saw little may be artefacts, and would hide the plant's response. */
static void forget_delays(odl_candidate *linear) {
    odl_model *model = linear->model;
    for (size_t i = 0; i < model->columns.input_count; i++)
        if (isnan(linear->training->given_delays[i]))
            model->records[model->columns.state_count + i].timing.delay = 0;
}

/* Then its cost is smooth over long windows too. A stable plant's inputs see to that. */
static bool stays_in_phase(const odl_linear_model *linear, const odl_training *training) {
    if (training->is_driven)
        return !linear->unstable;
    return training->has_short_series &&
           odl_largest(linear->free_run_rms, linear->outputs) < ODL_ERROR_IN_PHASE;
}

static odl_status from_linear_model(const odl_move *move, const odl_training *training,
                                    odl_course course, odl_random *random, odl_candidate *made,
                                    odl_error *error) {
    ODL_SCOPED_CANDIDATE(linear);
    /* The short pieces of a sample would only spoil what the linear search found on long ones. */
    const odl_row_ranges refit =
        training == training->fit->identified ? course.ranges : (odl_row_ranges){0};
    ODL_TRY(
        odl_linear_start_candidate(training, move->linear, refit, course.threads, &linear, error));
    take_settings(move, &linear);
    if (!odl_is_nonlinear(&move->architecture)) {
        odl_candidate_move(&linear, made);
        made->history.is_exact = !needs_shooting(move, training);
        ODL_TRY(odl_candidate_limit_step(made, ODL_REACH_OF_EXACT_MODELS, error));
        return ODL_OK;
    }
    if (move->lags > 0 && odl_random_uniform(random) < 0.5)
        forget_delays(&linear);
    odl_architecture architecture = move->architecture;
    architecture.states = linear.architecture.states + move->lags;
    architecture.mixes_outputs = linear.architecture.mixes_outputs;
    architecture.feedthrough |= linear.architecture.feedthrough;
    ODL_TRY(odl_candidate_limit_step(&linear, ODL_REACH_IN_TRAINING, error));
    ODL_TRY(odl_grow(&linear, &architecture, random, made, error));
    if (move->kind == ODL_INPUT_NETWORK || move->kind == ODL_LAGS_AFTER_NETWORK)
        odl_focus_network((odl_focus){ODL_SLOPE_CALL, made->model->graph.states,
                                      made->model->graph.inputs, 1, ODL_LEAST_DEVIATION},
                          made);
    return stays_in_phase(move->linear, training) ? ODL_OK : odl_stage_loose(course, made, error);
}

static odl_status from_columns(const odl_move *move, const odl_training *training,
                               odl_course course, odl_random *random, odl_candidate *made,
                               odl_error *error) {
    ODL_SCOPED_CANDIDATE(affine);
    ODL_TRY(odl_guess_linear(training, &move->architecture,
                             move->linear ? move->linear->delays : training->given_delays,
                             course.ranges, &affine, error));
    take_settings(move, &affine);
    affine.history.integrator = move->integrator;
    odl_integrator_freeze(&affine);
    ODL_TRY(odl_stage_affine(course, &affine, error));
    ODL_TRY(odl_grow(&affine, &move->architecture, random, made, error));
    if (move->integrator.kind == ODL_AS_POSITION)
        odl_focus_network((odl_focus){ODL_SLOPE_CALL, 0, made->model->graph.states,
                                      ODL_SHARPNESS_OF_FRICTION, ODL_LEAST_DEVIATION},
                          made);
    if (move->begins_briefly)
        ODL_TRY(odl_stage_brief(course, made, error));
    return odl_stage_loose(course, made, error);
}

static odl_status from_first_rows(const odl_move *move, const odl_training *training,
                                  odl_course course, odl_candidate *made, odl_error *error) {
    ODL_TRY(
        odl_candidate_create(training, &move->architecture, training->given_delays, made, error));
    take_settings(move, made);
    return odl_continue_in_time(course, made, error);
}

static odl_status from_store(const odl_move *move, const odl_training *training, odl_random *random,
                             odl_candidate *made, odl_error *error) {
    ODL_SCOPED_CANDIDATE(affine);
    ODL_TRY(odl_guess_store(training, move->integrator, &move->architecture, &affine, error));
    take_settings(move, &affine);
    ODL_TRY(odl_candidate_limit_step(&affine, ODL_REACH_IN_TRAINING, error));
    ODL_TRY(odl_grow(&affine, &move->architecture, random, made, error));
    odl_focus_network((odl_focus){ODL_OUTPUT_CALL, ODL_STORE_STATE, 1, ODL_SHARPNESS_OVER_STORE,
                                  ODL_DEVIATION_BESIDE_STORE},
                      made);
    return ODL_OK;
}

static odl_status from_candidate(const odl_move *move, const odl_candidate *from, odl_course course,
                                 odl_random *random, odl_candidate *made, odl_error *error) {
    if (move->kind == ODL_FRESH_WEIGHTS) {
        ODL_TRY(odl_regrow(from, &move->architecture, random, made, error));
        take_settings(move, made);
        return odl_stage_loose(course, made, error);
    }
    ODL_TRY(odl_grow(from, &move->architecture, random, made, error));
    take_settings(move, made);
    return move->kind == ODL_LAG_FOR_DELAY ? odl_turn_delay_into_lag(made, error) : ODL_OK;
}

static odl_status make_once(const odl_move *move, const odl_training *training,
                            const odl_candidate *from, odl_course course, odl_random *random,
                            odl_candidate *made, odl_error *error) {
    ODL_TRY(
        move->origin == ODL_FROM_LINEAR_MODEL
            ? from_linear_model(move, training, course, random, made, error)
        : move->origin == ODL_FROM_COLUMNS
            ? from_columns(move, training, course, random, made, error)
        : move->origin == ODL_FROM_FIRST_ROWS ? from_first_rows(move, training, course, made, error)
        : move->origin == ODL_FROM_STORE      ? from_store(move, training, random, made, error)
                                         : from_candidate(move, from, course, random, made, error));
    training->fit->candidates++;
    if (made->history.is_exact) {
        odl_assess_prior(course.ranges, made);
        return ODL_OK;
    }
    const odl_stage stage =
        odl_tight_stage(course, made, (odl_stopping){ODL_RUNG_ITERATIONS, ODL_SEARCH_GAIN});
    ODL_TRY(odl_stage_train(&stage, made, error));
    /* A network absorbs the error of a coarse step, and the guard undoes that later. A polynomial
     * cannot, so the true law would lose to it. */
    return move->architecture.degree > 0 ? odl_stage_refine_step(&stage, made, error) : ODL_OK;
}

/* Brief windows need every state to be measured: a hidden one could take any course through them.
 */
static bool deserves_brief_windows(const odl_move *move, const odl_candidate *made) {
    return move->origin == ODL_FROM_COLUMNS && odl_is_nonlinear(&move->architecture) &&
           move->architecture.states == made->scaled.measured && !made->training->is_driven &&
           made->training->options->window == 0 &&
           made->scaled.measured <= ODL_MOST_COLUMNS_FOR_NETWORK && !odl_stop_requested() &&
           !(made->history.misfit < ODL_MISFIT_OF_GOOD_OPENING);
}

odl_status odl_move_make(const odl_move *move, const odl_training *training,
                         const odl_candidate *from, odl_course course, odl_random *random,
                         odl_candidate *made, odl_error *error) {
    ODL_TRY(make_once(move, training, from, course, random, made, error));
    if (!deserves_brief_windows(move, made))
        return ODL_OK;
    ODL_SCOPED_CANDIDATE(second);
    odl_move brief = *move;
    brief.begins_briefly = true;
    ODL_TRY(make_once(&brief, training, from, course, random, &second, error));
    const double work = made->history.work + second.history.work;
    if (second.history.misfit < ODL_CLEAR_GAIN * made->history.misfit)
        odl_candidate_move(&second, made);
    made->history.work = work;
    return ODL_OK;
}

odl_status odl_move_hold_out(const odl_move *move, const odl_candidate *whole, odl_course course,
                             odl_candidate *made, odl_error *error) {
    if (whole->history.is_exact)
        return odl_move_make(move, whole->training, NULL, course, NULL, made, error);
    ODL_TRY(odl_candidate_copy(whole->training, whole, made, error));
    const odl_stage stage =
        odl_tight_stage(course, made, (odl_stopping){ODL_FOLD_ITERATIONS, ODL_SEARCH_GAIN});
    return odl_stage_train(&stage, made, error);
}
