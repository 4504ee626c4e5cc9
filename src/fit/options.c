#include "fit/options.h"

#include "base/error.h"
#include "fit/shooting.h"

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
    return (odl_fit_options){.solver = odl_solver_defaults(),
                             .network = {.linear_term = true},
                             .hidden_states = ODL_CHOOSE,
                             .weight_decay = ODL_CHOOSE};
}

static const char *fault_in(const odl_fit_options *o) {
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
    if (o->plain_recipe &&
        (o->optimizer == ODL_OPTIMIZER_LM || o->optimizer == ODL_OPTIMIZER_LBFGS))
        return "the plain recipe goes with adam or rmsprop";
    if (o->gradient == ODL_GRADIENT_ADJOINT &&
        (o->optimizer == ODL_OPTIMIZER_LM || o->optimizer == ODL_OPTIMIZER_LBFGS))
        return "lm and lbfgs need the exact gradient; the adjoint goes with adam or rmsprop";
    if (o->optimizer == ODL_OPTIMIZER_LM && (o->learning_rate > 0 || o->batch > 0))
        return "lm has no learning rate and no batch; those go with adam or rmsprop";
    if (o->init && (o->network.layer_count > 0 || o->hidden_states != ODL_CHOOSE))
        return "the layers and hidden states come from the model that the fit continues from";
    return NULL;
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
    if (options->window > ODL_MAX_ROWS || options->warmup > ODL_MAX_ROWS)
        return ODL_FAIL(error, ODL_ERROR_LIMIT, "a window or a warm-up may have at most %d rows",
                        ODL_MAX_ROWS);
    odl_layout layout;
    const size_t hidden = options->hidden_states > 0 ? (size_t)options->hidden_states : 0;
    const size_t states = columns->state_count + hidden;
    ODL_TRY(odl_model_check_size(states, columns->input_count, error));
    return odl_layout_init(&layout, &options->network, states + columns->input_count, states,
                           error);
}

void odl_options_name_method(odl_solver *solver) {
    if (!solver->method && (solver->step != 0 || solver->rtol != 0 || solver->atol != 0))
        solver->method = solver->step != 0 ? "rk4" : "dopri5";
}

/* One hidden layer, as wide as the data can pin down. */
static odl_network usual_network(const odl_training *training) {
    odl_network network = training->options.network;
    const size_t states = training->scaled.measured, cells = training->cells;
    network.layer_count = 1;
    network.layers[0] = odl_max(cells < 200    ? 8
                                : cells < 1500 ? 16
                                               : 24,
                                odl_round_up(4 * states, 8));

    return network;
}

static odl_status count_weights(const odl_training *training, const odl_network *network,
                                size_t *weights, odl_error *error) {
    const odl_fit_options *options = &training->options;
    const size_t hidden = options->init                ? odl_model_hidden_states(options->init)
                          : options->hidden_states > 0 ? (size_t)options->hidden_states
                                                       : 0;
    odl_layout layout;
    ODL_TRY(odl_layout_init(
        &layout, network, training->scaled.measured + hidden + training->blank->columns.input_count,
        training->scaled.measured + hidden, error));
    *weights = layout.parameters;
    return ODL_OK;
}

odl_status odl_options_choose(const odl_training *training, odl_network *network,
                              odl_optimizer *optimizer, odl_network *searched, bool *can_search,
                              odl_error *error) {
    const odl_fit_options *options = &training->options;
    /* Whoever sets a learning rate or a batch expects an optimizer that has them. */
    const bool wants_adam = options->plain_recipe || options->learning_rate > 0 ||
                            options->batch > 0 || options->gradient == ODL_GRADIENT_ADJOINT;
    *optimizer = options->optimizer == ODL_OPTIMIZER_AUTO && wants_adam ? ODL_OPTIMIZER_ADAM
                                                                        : options->optimizer;
    const bool stochastic = *optimizer == ODL_OPTIMIZER_ADAM || *optimizer == ODL_OPTIMIZER_RMSPROP;
    *network = options->init ? options->init->graph.calls[0].layout.network : options->network;
    if (!options->init && network->layer_count == 0) {
        *network = usual_network(training);
        network->layers[0] = odl_max(network->layers[0], stochastic ? 50 : 0);
    }
    network->linear_term &= options->init || !options->plain_recipe;

    size_t weights = 0;
    ODL_TRY(count_weights(training, network, &weights, error));
    if (*optimizer == ODL_OPTIMIZER_AUTO)
        *optimizer = weights <= ODL_WEIGHTS_THAT_SUIT_LM ? ODL_OPTIMIZER_LM : ODL_OPTIMIZER_LBFGS;
    if (*optimizer == ODL_OPTIMIZER_LM && weights > ODL_MOST_WEIGHTS_FOR_LM)
        return ODL_FAIL(error, ODL_ERROR_LIMIT,
                        "lm takes at most %d weights, and this network has %zu; use lbfgs",
                        ODL_MOST_WEIGHTS_FOR_LM, weights);
    *searched = *optimizer == ODL_OPTIMIZER_LM ? *network : usual_network(training);
    ODL_TRY(count_weights(training, searched, &weights, error));
    *can_search = !stochastic && !options->init &&
                  (*optimizer == ODL_OPTIMIZER_LM || weights <= ODL_WEIGHTS_THAT_SUIT_LM);
    return ODL_OK;
}
