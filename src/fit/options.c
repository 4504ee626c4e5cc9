#include "fit/options.h"

#include "base/error.h"
#include "base/numbers.h"
#include "data/data.h"
#include "fit/tuning.h"
#include "model/architecture.h"

const char *const *odl_optimizer_names(void) {
    static const char *const names[] = {"auto", "lm", "adam", "rmsprop", "lbfgs", NULL};
    return names;
}

const char *const *odl_loss_names(void) {
    static const char *const names[] = {"mse", "mae", "huber", NULL};
    return names;
}

const char *const *odl_gradient_names(void) {
    static const char *const names[] = {"exact", "adjoint", NULL};
    return names;
}

odl_fit_options odl_fit_defaults(void) {
    return (odl_fit_options){
        .solver = odl_solver_defaults(),
        .network = {.activation = (odl_activation)ODL_CHOOSE, .linear_term = true},
        .hidden_states = ODL_CHOOSE,
        .feedthrough = ODL_CHOOSE,
        .weight_decay = ODL_CHOOSE};
}

static const char *fault_in_values(const odl_fit_options *o) {
    const odl_solver *solver = &o->solver;
    if (!solver->method && solver->adams_order != 0)
        return "an Adams order needs a method to go with it";
    if ((unsigned)o->optimizer > ODL_OPTIMIZER_LBFGS || (unsigned)o->loss > ODL_LOSS_HUBER ||
        (unsigned)o->gradient > ODL_GRADIENT_ADJOINT || (unsigned)o->hold > ODL_HOLD_LINEAR)
        return "unknown optimizer, loss, gradient or hold";
    if (o->hidden_states < ODL_CHOOSE)
        return "the number of hidden states cannot be negative";
    if (!isfinite(o->weight_decay) || (o->weight_decay < 0 && o->weight_decay != ODL_CHOOSE))
        return "the weight decay must be a finite number, and not negative";
    if (!isfinite(o->learning_rate) || o->learning_rate < 0 || !(o->time_limit >= 0))
        return "the learning rate and the time limit must be positive";
    if (o->window == 1)
        return "a window needs at least two rows";
    return NULL;
}

static const char *fault_in_optimizer(const odl_fit_options *o) {
    const bool is_lm_or_lbfgs =
        o->optimizer == ODL_OPTIMIZER_LM || o->optimizer == ODL_OPTIMIZER_LBFGS;
    if (o->plain_recipe && is_lm_or_lbfgs)
        return "the plain recipe goes with adam or rmsprop";
    if (o->gradient == ODL_GRADIENT_ADJOINT && is_lm_or_lbfgs)
        return "lm and lbfgs need the exact gradient; the adjoint goes with adam or rmsprop";
    if (o->optimizer == ODL_OPTIMIZER_LM && (o->learning_rate > 0 || o->batch > 0))
        return "lm has no learning rate and no batch; those go with adam or rmsprop";
    return NULL;
}

static const char *fault_in_form(const odl_fit_options *o) {
    if (o->init && (o->network.layer_count > 0 || o->hidden_states != ODL_CHOOSE))
        return "the layers and hidden states come from the model that the fit continues from";
    if (o->init &&
        (o->linear_only || o->feedthrough != ODL_CHOOSE || o->delay_count > 0 || o->log_count > 0))
        return "the form, the delays and the scales come from the model that the fit continues "
               "from";
    if (o->feedthrough < ODL_CHOOSE || o->feedthrough > 1)
        return "feedthrough is yes or no";
    if (o->linear_only && (o->network.layer_count > 0 ||
                           !odl_network_contains_linear(&o->network) || o->plain_recipe))
        return "a linear model has no network to set options for";
    return NULL;
}

static const char *fault_in(const odl_fit_options *o) {
    const char *fault = fault_in_values(o);
    if (!fault)
        fault = fault_in_optimizer(o);
    return fault ? fault : fault_in_form(o);
}

odl_status odl_options_check(const odl_fit_options *options, const odl_data *data,
                             odl_error *error) {
    const odl_columns *columns = &data->info.columns;
    const char *fault = fault_in(options);
    if (fault)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "%s", fault);
    const odl_model *init = options->init;
    if (init && (init->columns.state_count != columns->state_count ||
                 init->columns.input_count != columns->input_count))
        return ODL_FAIL(error, ODL_ERROR_DATA,
                        "the model to continue from has other states or inputs than the data");
    const odl_columns *tested = options->test ? &options->test->info.columns : columns;
    if (tested->state_count != columns->state_count || tested->input_count != columns->input_count)
        return ODL_FAIL(error, ODL_ERROR_DATA,
                        "the test data has other states or inputs than the data");
    ODL_TRY(odl_columns_check_time(columns, tested, error));
    if (options->window > ODL_MAX_ROWS || options->warmup > ODL_MAX_ROWS)
        return ODL_FAIL(error, ODL_ERROR_LIMIT, "a window or a warm-up may have at most %d rows",
                        ODL_MAX_ROWS);
    ODL_SCOPED_ARENA(arena);
    odl_dynamics dynamics;
    const odl_architecture architecture = odl_options_architecture(options, columns);
    return odl_architecture_dynamics(&architecture, columns->state_count, columns->input_count,
                                     &arena, &dynamics, error);
}

odl_status odl_options_delays(const odl_fit_options *options, const odl_columns *columns,
                              odl_arena *arena, const double **delays, odl_error *error) {
    double *given = ODL_NEW(arena, double, columns->input_count);
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < columns->input_count; i++)
        given[i] = i == odl_columns_time_input(columns) ? 0 : NAN;
    for (size_t k = 0; k < options->delay_count; k++) {
        const odl_delay delay = options->delays[k];
        size_t i = 0;
        while (i < columns->input_count && !odl_same_name(columns->inputs[i], delay.input))
            i++;
        if (i == columns->input_count)
            return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                            "%s cannot have a delay, since it is not an input", delay.input);
        if (!isfinite(delay.time) || delay.time < 0)
            return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                            "the delay of %s must be a finite time, and not negative", delay.input);
        given[i] = delay.time;
    }
    *delays = given;
    return ODL_OK;
}

void odl_options_name_method(odl_solver *solver) {
    if (!solver->method && (solver->step != 0 || solver->rtol != 0 || solver->atol != 0))
        solver->method = solver->step != 0 ? "rk4" : "dopri5";
}

/* Whoever sets a learning rate or a batch expects an optimizer that has them. */
bool odl_options_ask_for_descent(const odl_fit_options *options) {
    if (options->optimizer != ODL_OPTIMIZER_AUTO)
        return options->optimizer == ODL_OPTIMIZER_ADAM ||
               options->optimizer == ODL_OPTIMIZER_RMSPROP;
    return options->plain_recipe || options->learning_rate > 0 || options->batch > 0 ||
           options->gradient == ODL_GRADIENT_ADJOINT;
}

bool odl_options_name_activation(const odl_fit_options *options) {
    return options->network.activation != (odl_activation)ODL_CHOOSE;
}

odl_network odl_options_network(const odl_fit_options *options) {
    odl_network network = options->network;
    network.activation = odl_options_name_activation(options) ? network.activation : ODL_TANH;
    return network;
}

odl_architecture odl_options_architecture(const odl_fit_options *options,
                                          const odl_columns *columns) {
    const odl_network given = odl_options_network(options);
    odl_architecture architecture = odl_plain_architecture(
        columns, options->hidden_states > 0 ? (size_t)options->hidden_states : 0, &given);
    odl_network *network = &architecture.network;
    architecture.feedthrough = options->feedthrough == 1 && columns->input_count > 0;
    if (network->layer_count == 0 && !options->linear_only)
        network->layers[network->layer_count++] =
            odl_max(ODL_WIDTH_FOR_DESCENT, odl_round_up(4 * columns->state_count, 8));
    return architecture;
}

odl_status odl_options_weights(const odl_fit_options *options, const odl_columns *columns,
                               size_t *weights, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_dynamics dynamics = {0};
    const odl_architecture architecture = odl_options_architecture(options, columns);
    if (options->network.layer_count > 0)
        ODL_TRY(odl_architecture_dynamics(&architecture, columns->state_count, columns->input_count,
                                          &arena, &dynamics, error));
    *weights = dynamics.graph.parameters;
    return ODL_OK;
}

odl_status odl_options_optimizer(const odl_fit_options *options, size_t weights,
                                 odl_optimizer *optimizer, odl_error *error) {
    *optimizer = options->optimizer != ODL_OPTIMIZER_AUTO ? options->optimizer
                 : odl_options_ask_for_descent(options)   ? ODL_OPTIMIZER_ADAM
                 : weights <= ODL_WEIGHTS_THAT_SUIT_LM    ? ODL_OPTIMIZER_LM
                                                          : ODL_OPTIMIZER_LBFGS;
    if (*optimizer == ODL_OPTIMIZER_LM && weights > ODL_MOST_WEIGHTS_FOR_LM)
        return ODL_FAIL(error, ODL_ERROR_LIMIT,
                        "lm takes at most %d weights, and this network has %zu; use lbfgs",
                        ODL_MOST_WEIGHTS_FOR_LM, weights);
    return ODL_OK;
}
