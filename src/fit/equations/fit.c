#include "fit/equations/fit.h"

#include "base/error.h"
#include "base/watch.h"
#include "fit/assess.h"
#include "fit/equations/intervals.h"
#include "fit/equations/nominal.h"
#include "fit/equations/search.h"
#include "fit/equations/seeds.h"
#include "fit/equations/settle.h"
#include "fit/equations/telling.h"
#include "fit/equations/tuning.h"
#include "fit/growth.h"
#include "fit/options.h"
#include "fit/tuning.h"

static odl_network first_network(const odl_fit_options *options) {
    if (options->init && options->init->graph.call_count > 0)
        return options->init->graph.calls[0].network;
    odl_network network = odl_options_network(options);
    if (network.layer_count == 0 && !options->linear_only)
        network.layers[network.layer_count++] = ODL_FIRST_WIDTH;
    network.linear_term &= network.layer_count > 0;
    return network;
}

static odl_network network_of(const odl_calibration *calibration) {
    const odl_graph *graph = &calibration->candidate.model->graph;
    return graph->call_count > 0 ? graph->calls[0].network : (odl_network){0};
}

/* A run of the guess, to see what sizes its states and networks have. Fixed steps that are
 * unstable would show any size. Networks are still 0, so a hidden state that they drive would show
 * only the size of its arbitrary start: from 0 it keeps that of the data. */
static odl_status size_up(odl_problem *problem, odl_calibration *guess, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_network network = network_of(guess);
    double *hidden = ODL_NEW(&arena, double, problem->equations->states.count);
    if (!hidden)
        return ODL_OUT_OF_MEMORY(error);
    guess->candidate.model->solver = odl_calibration_solver(guess, ODL_SEARCH_RTOL, false);
    if (problem->equations->nets.count == 0)
        odl_usual_hidden_starts(guess, hidden);
    odl_seed_starts(guess, hidden);
    ODL_TRY(odl_seed_states(guess, true, error));
    return odl_rescale(guess, &network, error);
}

static odl_status make_guess(odl_problem *problem, odl_calibration *guess, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_equations *equations = problem->equations;
    const odl_model *init = problem->fit->options.init;
    const odl_network network = first_network(&problem->fit->options);
    double *nominal = ODL_NEW(&arena, double, odl_nominal_count(equations));
    if (!nominal)
        return ODL_OUT_OF_MEMORY(error);
    odl_first_nominal(problem, nominal);
    ODL_TRY(odl_calibration_create(problem, odl_problem_searched(problem),
                                   init ? init->nominal : nominal, &network, guess, error));
    odl_model *model = guess->candidate.model;
    if (model->graph.parameters > equations->parameters.count + ODL_MOST_FITTED_WEIGHTS)
        return ODL_FAIL(error, ODL_ERROR_LIMIT,
                        "the networks in equations may have at most %d weights together",
                        ODL_MOST_FITTED_WEIGHTS);
    for (size_t k = 0; k < equations->parameters.count; k++)
        model->parameters[k] = problem->unknowns[k].guess;
    if (!init)
        return size_up(problem, guess, error);
    odl_copy(model->parameters, init->parameters, model->graph.parameters);
    odl_copy(guess->candidate.posterior.centres, init->parameters, model->graph.parameters);
    return ODL_OK;
}

/* Trials get few steps, which sparse rows of a fast system may not do with. */
static odl_status search(odl_problem *problem, odl_calibration *best, odl_search_tally *tally,
                         odl_error *error) {
    ODL_SCOPED_CALIBRATION(guess);
    problem->fit->stage = "searching";
    ODL_TRY(make_guess(problem, &guess, error));
    if (guess.failure.status == ODL_ERROR_BUDGET)
        problem->patience = ODL_BUDGET_GROWTH;
    return odl_search(&guess, best, tally, error);
}

/* Where seeding must be one run, that takes adaptive steps if those can pass over many rows. */
static odl_status seed_long_series(odl_calibration *calibration, odl_error *error) {
    odl_model *model = calibration->candidate.model;
    const odl_solver own = model->solver;
    bool is_seeded = false;
    if (own.step > 0 && !calibration->is_unstable && model->graph.call_count == 0)
        ODL_TRY(odl_seed_in_lanes(calibration, &is_seeded, error));
    if (is_seeded)
        return ODL_OK;
    if (own.step == 0 || calibration->problem->all.blank->solver.step > 0)
        return odl_seed_states(calibration, true, error);
    model->solver = odl_calibration_solver(calibration, ODL_SEARCH_RTOL, false);
    const odl_status status = odl_seed_states(calibration, true, error);
    model->solver = own;
    return status;
}

/* Series that the sample lacks start as its first does. */
static odl_status extend(odl_calibration *best, odl_error *error) {
    ODL_SCOPED_CALIBRATION(extended);
    const odl_problem *problem = best->problem;
    const odl_training *all = &problem->all;
    const size_t n = best->candidate.model->graph.states;
    ODL_TRY(odl_calibration_copy(all, best, &extended, error));
    /* The damping is a share of the curvature, which grows with the rows. */
    extended.candidate.history.damping *=
        (double)best->candidate.scaled.rows / (double)all->scaled.rows;
    odl_seed_starts(&extended, best->starts);
    for (size_t s = 0; s < best->candidate.scaled.count; s++)
        odl_copy(extended.starts + problem->sampled[s] * n, best->starts + s * n, n);
    const bool has_networks = best->candidate.model->graph.call_count > 0;
    /* Fixed steps are kept, unless the guard objects, so this descent can be the final one. */
    const bool is_final = best->candidate.model->solver.step > 0 && !has_networks;
    odl_descent_plan plan = odl_plan_onward(&extended, is_final, all->options->threads);
    plan.tolerance = fmax(plan.tolerance, ODL_LEFT_OF_LONG_DATA / (double)all->cells);
    if (plan.window != ODL_WHOLE_SERIES || has_networks) {
        plan.window = all->window;
        plan.tie = has_networks ? ODL_FIRST_TIE : plan.tie;
        ODL_TRY(seed_long_series(&extended, error));
    }
    if (has_networks && !all->options->init) {
        const odl_network network = network_of(best);
        ODL_TRY(odl_rescale(&extended, &network, error));
    }
    ODL_TRY(odl_descend(&plan, &extended, error));
    if (isinf(extended.deviance)) {
        extended.candidate.model->solver = odl_calibration_solver(best, ODL_SEARCH_RTOL, false);
        plan.by_logarithms = true;
        plan.tolerance = fmax(plan.tolerance, ODL_SEARCH_TOLERANCE);
        ODL_TRY(odl_descend(&plan, &extended, error));
    }
    if (isinf(extended.deviance))
        return ODL_FAIL(error, ODL_ERROR_FIT,
                        "the values that fit the first rows cannot be solved on the rest: %s",
                        extended.failure.message);
    odl_calibration_move(&extended, best);
    return ODL_OK;
}

/* The deviance, and twice the parameters that the data determine: Akaike's criterion, where
 * correlated residuals count as fewer. */
static double criterion(const odl_calibration *calibration, double correlation) {
    return calibration->deviance +
           2 * correlation * calibration->candidate.posterior.evidence.determined;
}

/* The first round only brings the networks to the scales of the fitted states. */
static odl_status widen(odl_calibration *best, odl_error *error) {
    const odl_training *training = best->candidate.training;
    const odl_fit_options *options = training->options;
    odl_random random = odl_random_seeded(options->seed, UINT64_MAX);
    odl_network network = network_of(best);
    for (bool is_first = true; !odl_stop_requested(); is_first = false) {
        ODL_SCOPED_CALIBRATION(wider);
        ODL_TRY(odl_calibration_copy(training, best, &wider, error));
        ODL_TRY(odl_rescale(&wider, &network, error));
        odl_revive_units(&wider.candidate, &random);
        const odl_descent_plan plan = odl_plan_onward(&wider, false, options->threads);
        ODL_TRY(odl_descend(&plan, &wider, error));
        const odl_evidence *evidence = &best->candidate.posterior.evidence;
        const double correlation = fmax(wider.candidate.posterior.evidence.correlation, 1);
        if (criterion(&wider, correlation) < criterion(best, correlation))
            odl_calibration_move(&wider, best);
        else if (!is_first)
            break;
        if (options->network.layer_count > 0 || options->linear_only ||
            evidence->saturation < ODL_SATURATION || 2 * network.layers[0] > ODL_MOST_WIDTH ||
            2 * best->candidate.model->graph.parameters > ODL_MOST_FITTED_WEIGHTS)
            break;
        network.layers[0] *= 2;
    }
    return ODL_OK;
}

static odl_status train(odl_calibration *best, double *covariance, odl_error *error) {
    const odl_problem *problem = best->problem;
    const bool has_networks = problem->equations->nets.count > 0;
    problem->fit->stage = "training";
    if (!has_networks)
        ODL_TRY(odl_rescale(best, &(odl_network){0}, error));
    ODL_TRY(odl_find_instability(best, error));
    if (best->candidate.training != &problem->all)
        ODL_TRY(extend(best, error));
    if (has_networks && !problem->fit->options.init)
        ODL_TRY(widen(best, error));
    return odl_settle(best, covariance, error);
}

static odl_status calibrate(odl_problem *problem, odl_calibration *best, odl_search_tally *tally,
                            double *covariance, odl_error *error) {
    ODL_TRY(search(problem, best, tally, error));
    return train(best, covariance, error);
}

/* The model for users: without the deviations among its outputs, and with a prior for its starts.
 */
static odl_status finish(odl_calibration *best, odl_model **model, odl_error *error) {
    odl_candidate *candidate = &best->candidate;
    const odl_training *all = &best->problem->all;
    odl_model *fitted = candidate->model;
    odl_assess_prior(candidate->training->whole, candidate);
    const bool needs_rows = !odl_model_starts_itself(fitted) || isfinite(fitted->horizon);
    fitted->warmup = needs_rows || all->options->warmup > 0
                         ? odl_training_warmup(all, fitted->graph.states, 0)
                         : 1;
    fitted->unfinished = odl_stop_requested();
    ODL_TRY(odl_model_copy(fitted, model, error));
    (*model)->outputs =
        odl_first_outputs(&fitted->graph, (*model)->outputs, fitted->columns.state_count);
    return ODL_OK;
}

static odl_status check_options(const odl_fit_options *o, odl_error *error) {
    const char *fault =
        o->hidden_states != ODL_CHOOSE || o->feedthrough != ODL_CHOOSE || o->log_count > 0
            ? "--hidden-states, --feedthrough or --log: they say all that themselves"
        : o->loss != ODL_LOSS_MSE ? "--loss: their lines with a ~ say what the noise is"
        : o->optimizer > ODL_OPTIMIZER_LM || odl_options_ask_for_descent(o) || o->plain_recipe
            ? "another optimiser than lm"
        : o->network.precision != ODL_F64 || o->network.cubed_states
            ? "--precision f32 or --cubed-states"
            : NULL;
    if (o->equations && o->init)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                        "give equations or a model to continue from, and not both");
    return fault ? ODL_FAIL(error, ODL_ERROR_ARGUMENT, "equations do not go with %s", fault)
                 : ODL_OK;
}

static odl_status hand_over(odl_calibration *best, odl_search_tally tally, odl_model **model,
                            odl_fit_summary *summary, odl_error *error) {
    ODL_SCOPED_MODEL(made);
    ODL_TRY(finish(best, &made, error));
    ODL_TRY(odl_find_intervals(best, made, error));
    ODL_TRY(odl_tell_of_equations(best, tally, made, summary, error));
    *model = odl_model_take(&made);
    return ODL_OK;
}

odl_status odl_fit_equations(odl_fit_context *fit, const odl_data *data, odl_model **model,
                             odl_fit_summary *summary, odl_error *error) {
    ODL_SCOPED_PROBLEM(problem);
    ODL_SCOPED_CALIBRATION(best);
    odl_search_tally tally = {0};
    ODL_TRY(check_options(&fit->options, error));
    ODL_TRY(odl_problem_create(fit, data, &problem, error));
    const odl_status status = calibrate(&problem, &best, &tally, NULL, error);
    if (status != ODL_CANCELLED || !best.problem)
        ODL_TRY(status);
    return hand_over(&best, tally, model, summary, error);
}

odl_status odl_conclude_equations(odl_calibration *best, odl_model **model,
                                  odl_fit_summary *summary, odl_error *error) {
    const odl_status status = train(best, NULL, error);
    if (status != ODL_CANCELLED)
        ODL_TRY(status);
    return hand_over(best, (odl_search_tally){1, 1}, model, summary, error);
}

odl_status odl_refit_equations(const odl_refit *refit, odl_model **refitted, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    ODL_SCOPED_PROBLEM(problem);
    ODL_SCOPED_CALIBRATION(best);
    odl_fit_context *fit = ODL_NEW(&arena, odl_fit_context, 1);
    if (!fit)
        return ODL_OUT_OF_MEMORY(error);
    odl_model trusted = *refit->model; /* so that the guard is on */
    trusted.verdict = ODL_INDEPENDENT;
    trusted.solver = (odl_solver){0};
    fit->options = odl_fit_defaults();
    fit->options.init = &trusted;
    fit->options.threads = refit->threads;
    problem.holds_noise = refit->holds_noise;
    ODL_TRY(odl_problem_create(fit, refit->data, &problem, error));
    ODL_TRY(calibrate(&problem, &best, &(odl_search_tally){0}, refit->covariance, error));
    return finish(&best, refitted, error);
}
