#include "fit/openings.h"

#include "base/numbers.h"
#include "fit/integrator.h"
#include "fit/options.h"
#include "fit/tuning.h"

bool odl_network_is_given(const odl_prospect *prospect) {
    const odl_fit_options *options = prospect->training->options;
    return options->network.layer_count > 0 || !odl_network_contains_linear(&options->network) ||
           odl_options_name_activation(options);
}

/* Narrow enough for Levenberg-Marquardt: a unit has 2 order + 1 weights, beside the linear term's.
 */
static size_t first_width(size_t order) {
    const size_t left =
        ODL_WEIGHTS_THAT_SUIT_LM - odl_min(order * (order + 1), ODL_WEIGHTS_THAT_SUIT_LM);
    const size_t most = odl_min(left / (2 * order + 1), ODL_MOST_WIDTH / 2);
    return odl_max(ODL_FIRST_WIDTH, odl_min(odl_round_up(ODL_UNITS_PER_STATE * order, 4), most));
}

odl_network odl_first_network(const odl_prospect *prospect, size_t order) {
    odl_network network = prospect->network;
    if (network.layer_count == 0)
        network.layers[network.layer_count++] = first_width(order);
    return network;
}

odl_network odl_network_on_states(const odl_prospect *prospect, size_t order) {
    return odl_first_network(prospect, odl_min(order, ODL_WIDEST_ON_LINEAR / ODL_UNITS_PER_STATE));
}

odl_network odl_no_network(const odl_prospect *prospect) {
    return (odl_network){.activation = prospect->network.activation,
                         .precision = prospect->network.precision};
}

static size_t given_order(const odl_training *training) {
    const int hidden = training->options->hidden_states;
    return training->scaled.measured + (hidden > 0 ? (size_t)hidden : 0);
}

bool odl_may_start_alike(const odl_training *training, size_t order) {
    const bool has_settings = training->blank->columns.input_count > 0 && !training->is_driven;
    return order > training->scaled.measured && (training->has_short_series || has_settings) &&
           training->scaled.count >= 4 && training->options->warmup <= 1;
}

/* A stable, driven plant forgets its start, so its windows can be long enough that the nodes do not
 * fit what the weights should. */
static size_t window_for(const odl_training *training, const odl_linear_model *linear,
                         size_t order) {
    const bool forgets = training->is_driven && !linear->unstable && training->options->window == 0;
    return odl_max(odl_tight_window(training),
                   forgets ? ODL_ROWS_PER_NODE_STATE * odl_divide_up(order, linear->outputs) : 0);
}

odl_move odl_move_on_linear_model(const odl_prospect *prospect, const odl_linear_model *linear) {
    return (odl_move){
        .origin = ODL_FROM_LINEAR_MODEL,
        .linear = linear,
        .architecture = {.states = linear->states, .network = odl_no_network(prospect)},
        .window = window_for(prospect->training, linear, linear->states),
        .caution = 1};
}

static odl_move on_columns(const odl_prospect *prospect, const odl_linear_model *linear,
                           size_t order) {
    const odl_fit_options *options = prospect->training->options;
    const bool is_direct =
        options->feedthrough == ODL_CHOOSE ? linear && linear->direct : options->feedthrough;
    return (odl_move){
        .origin = ODL_FROM_COLUMNS,
        .linear = linear,
        .architecture = {.states = order,
                         .network = options->linear_only ? odl_no_network(prospect)
                                                         : odl_first_network(prospect, order),
                         .feedthrough =
                             is_direct && prospect->training->blank->columns.input_count > 0},
        .window = odl_tight_window(prospect->training),
        .caution = 1};
}

odl_move odl_move_with_hidden_state(const odl_prospect *prospect, const odl_linear_model *linear,
                                    size_t order) {
    odl_move move = on_columns(prospect, linear, order + 1);
    move.starts_alike = order == prospect->training->scaled.measured &&
                        odl_may_start_alike(prospect->training, order + 1);
    return move;
}

static double error_of(const odl_linear_model *linear) {
    double logarithms = 0;
    for (size_t i = 0; i < linear->outputs; i++)
        logarithms += log(linear->free_run_rms[i] + ODL_LEAST_ERROR);
    return exp(logarithms / (double)linear->outputs);
}

static size_t modest_order(const odl_linear_model *linear) {
    return linear->outputs + ODL_SPARE_LAGS;
}

/* Up to a modest order, a state is cheaper than the risk of lacking it. */
static double price_of(const odl_linear_model *linear) {
    const double excess = fmax((double)linear->states / (double)modest_order(linear), 1);
    return error_of(linear) * pow(excess, ODL_KNEE_POWER) *
           pow(ODL_PRICE_OF_STATE, (double)odl_min(linear->states, modest_order(linear)));
}

/* A linear model mimics a nonlinear system with more poles, which a network does not need. Without
 * inputs it can mimic any cycle so, with two poles for each harmonic. NULL if none will do. */
static const odl_linear_model *knee_of(const odl_prospect *prospect) {
    const odl_linear_model *knee = prospect->chosen;
    if (!knee)
        return NULL;
    const bool may_shrink = prospect->training->options->hidden_states == ODL_CHOOSE;
    for (const odl_linear_model *m = prospect->linear.models; may_shrink && m < prospect->chosen;
         m++)
        if (m->unstable == knee->unstable && price_of(m) < price_of(knee))
            knee = m;
    return prospect->training->is_driven || knee->states <= knee->outputs + ODL_MOST_FREE_POLES
               ? knee
               : NULL;
}

/* Half of a high order. One state less of a low one, where that is a large step, if a hidden one is
 * left. Else 0. */
static size_t next_lower_order(const odl_linear_model *best, size_t order) {
    if (order > modest_order(best))
        return odl_divide_up(order, 2);
    return order > best->outputs + 1 && order <= 1 + ODL_SPARE_LAGS ? order - 1 : 0;
}

/* The linear search runs each record from its best start, which a warm-up cannot always find. So a
 * high order has rivals: lower ones, and the highest if that fits clearly better. */
static void propose_orders(const odl_prospect *prospect, odl_proposals *list) {
    const odl_linear_result *linear = &prospect->linear;
    const odl_linear_model *highest = &linear->models[linear->model_count - 1];
    if (!prospect->training->is_driven || linear->best->unstable ||
        linear->best->states <= linear->best->outputs ||
        prospect->training->options->hidden_states != ODL_CHOOSE)
        return;
    size_t order = linear->best->states;
    for (size_t k = linear->model_count; k-- > 0;) {
        if (linear->models[k].states <= next_lower_order(linear->best, order)) {
            odl_propose(list, ODL_LINEAR, odl_move_on_linear_model(prospect, &linear->models[k]));
            order = linear->models[k].states;
        }
    }
    if (error_of(highest) < ODL_GAIN_FOR_RETRY * error_of(linear->best))
        odl_propose(list, ODL_LINEAR, odl_move_on_linear_model(prospect, highest));
}

bool odl_is_linear_step(const odl_prospect *prospect) {
    const odl_linear_model *best = prospect->linear.best;
    bool is_one = prospect->training->has_one_step && !odl_network_is_given(prospect) && best &&
                  !best->unstable && best->states <= ODL_MOST_STATES_OF_STEP;
    for (size_t i = 0; is_one && i < best->outputs; i++)
        is_one = best->free_run_rms[i] <
                 ODL_NEARLY_NOISE * best->innovation_rms[i] + ODL_SUFFICIENT_SCORE;
    return is_one;
}

odl_proposals odl_propose_linear(const odl_prospect *prospect) {
    const odl_linear_model *best = prospect->linear.best;
    odl_proposals list = {0};
    if (!best && prospect->training->options->linear_only)
        odl_propose(&list, ODL_LINEAR, on_columns(prospect, NULL, given_order(prospect->training)));
    if (!best)
        return list;
    odl_move move = odl_move_on_linear_model(prospect, best);
    odl_propose(&list, ODL_LINEAR, move);
    move.starts_alike = true;
    if (odl_may_start_alike(prospect->training, best->states))
        odl_propose(&list, ODL_SAME_START, move);
    if (!odl_is_linear_step(prospect))
        propose_orders(prospect, &list);
    return list;
}

bool odl_may_be_blind(const odl_prospect *prospect) {
    const odl_linear_model *knee = knee_of(prospect);
    return knee && prospect->training->is_driven && !knee->unstable &&
           error_of(knee) > ODL_BLIND_ERROR && knee->states <= ODL_SPARE_LAGS &&
           prospect->training->options->hidden_states == ODL_CHOOSE &&
           !odl_network_is_given(prospect);
}

/* A static nonlinearity before or after the linear model and `lags` more states: the structures of
 * Hammerstein and Wiener. */
static void propose_blocks(const odl_prospect *prospect, const odl_linear_model *knee, size_t lags,
                           odl_proposals *list) {
    odl_move input = odl_move_on_linear_model(prospect, knee);
    input.lags = lags;
    input.window = window_for(prospect->training, knee, knee->states + lags);
    odl_move output = input;
    input.architecture.network = odl_first_network(prospect, 1);
    output.architecture.output_width = ODL_FIRST_WIDTH;
    odl_propose(list, lags > 0 ? ODL_LAGS_AFTER_NETWORK : ODL_INPUT_NETWORK, input);
    odl_propose(list, lags > 0 ? ODL_LAGS_BEFORE_NETWORK : ODL_OUTPUT_NETWORK, output);
}

static bool has_delay(const odl_linear_model *linear) {
    return linear && odl_largest(linear->delays, linear->inputs) > 0;
}

/* The delays of a linear model that saw little may be artefacts. */
static void propose_on_columns(const odl_prospect *prospect, const odl_linear_model *knee,
                               odl_proposals *list) {
    const odl_training *training = prospect->training;
    const size_t order = given_order(training);
    odl_propose(list, ODL_NETWORK_ON_COLUMNS, on_columns(prospect, knee, order));
    if (has_delay(knee) && error_of(knee) > ODL_BLIND_ERROR)
        odl_propose(list, ODL_NETWORK_ON_COLUMNS, on_columns(prospect, NULL, order));
    const bool has_linear_rival =
        knee && training->is_driven && knee->states <= order + ODL_MOST_FREE_POLES;
    if (!has_linear_rival && training->options->hidden_states == ODL_CHOOSE &&
        odl_network_contains_linear(&prospect->network) && order < ODL_MANY_STATES)
        odl_propose(list, ODL_HIGHER_ORDER, odl_move_with_hidden_state(prospect, knee, order));
}

/* Friction levels off, as tanh does. A linear model often takes sticking for a delay, so a position
 * also opens without that model's. */
static void propose_levels(const odl_prospect *prospect, const odl_linear_model *knee,
                           odl_proposals *list) {
    const size_t outputs = prospect->training->scaled.measured;
    odl_move level = on_columns(prospect, knee, outputs),
             position = on_columns(prospect, knee, outputs + 1);
    level.integrator = position.integrator = prospect->level;
    if (level.integrator.kind == ODL_NO_INTEGRATOR)
        return;
    position.integrator.kind = ODL_AS_POSITION;
    position.architecture.network.activation = ODL_TANH;
    odl_propose(list, ODL_LEVEL_OPENING, level);
    odl_propose(list, ODL_POSITION_OPENING, position);
    position.linear = NULL;
    if (has_delay(knee))
        odl_propose(list, ODL_POSITION_OPENING, position);
}

/* It has a lag for each output. Those that do not follow the store need a network in their slopes.
 */
static void propose_store(const odl_prospect *prospect, const odl_linear_model *knee,
                          odl_proposals *list) {
    const odl_training *training = prospect->training;
    const size_t outputs = training->scaled.measured;
    odl_move move = odl_move_on_linear_model(prospect, knee);
    move.origin = ODL_FROM_STORE;
    move.integrator = prospect->store;
    move.architecture =
        (odl_architecture){.states = outputs + 1,
                           .network = outputs > 1 ? odl_network_on_states(prospect, outputs)
                                                  : odl_no_network(prospect),
                           .mixes_outputs = true,
                           .feedthrough = training->options->feedthrough != 0,
                           .output_width = ODL_FIRST_WIDTH};
    if (move.integrator.kind == ODL_AS_STORE)
        odl_propose(list, ODL_STORE_OPENING, move);
}

/* Frozen weights need Levenberg-Marquardt, and a prior that the user has not set. */
static bool may_integrate(const odl_prospect *prospect) {
    const odl_linear_model *knee = knee_of(prospect);
    const odl_fit_options *options = prospect->training->options;
    return knee && prospect->training->is_driven && options->hidden_states == ODL_CHOOSE &&
           !odl_network_is_given(prospect) && options->weight_decay < 0 &&
           options->optimizer != ODL_OPTIMIZER_LBFGS && !knee->unstable &&
           knee->outputs <= ODL_MOST_COLUMNS_FOR_NETWORK;
}

static odl_move with_slope_network(const odl_prospect *prospect, const odl_linear_model *linear) {
    odl_move move = odl_move_on_linear_model(prospect, linear);
    move.architecture.network = odl_network_on_states(prospect, linear->states);
    return move;
}

/* Even the knee may have poles that only mimic a nonlinearity, or repeat a periodic input. This is
 * the model of about half its order, if that has hidden states; else NULL. */
static const odl_linear_model *below(const odl_prospect *prospect, const odl_linear_model *knee) {
    const size_t order = odl_max(odl_divide_up(knee->states, 2), knee->outputs + 1);
    const odl_linear_model *lower = NULL;
    for (const odl_linear_model *m = prospect->linear.models; m < knee && m->states <= order; m++)
        lower = m;
    return lower && lower->states > knee->outputs && prospect->training->is_driven &&
                   !knee->unstable && prospect->training->options->hidden_states == ODL_CHOOSE
               ? lower
               : NULL;
}

void odl_prospect_choose(odl_prospect *prospect, const odl_linear_model *chosen) {
    const odl_training *all = prospect->training->fit->identified;
    prospect->chosen = chosen;
    if (!may_integrate(prospect))
        return;
    prospect->level = odl_find_level(prospect->training, &prospect->linear);
    prospect->store = odl_find_store(all);
    prospect->level_goes_in_laps = prospect->level.kind == ODL_AS_LEVEL && all->originals.count > 0;
}

odl_proposals odl_propose_openings(const odl_prospect *prospect) {
    const odl_linear_model *knee = knee_of(prospect);
    const bool builds_on_linear = knee && odl_network_contains_linear(&prospect->network);
    odl_proposals list = {0};
    if (prospect->level_goes_in_laps) {
        propose_levels(prospect, knee, &list);
        return list;
    }
    /* Free runs of a plant under feedback would favour a stable impostor. */
    if (!builds_on_linear || !(knee->unstable || knee->outputs > ODL_MOST_COLUMNS_FOR_NETWORK))
        propose_on_columns(prospect, knee, &list);
    if (!builds_on_linear)
        return list;
    odl_propose(&list, ODL_SLOPE_NETWORK, with_slope_network(prospect, knee));
    const odl_linear_model *lower = below(prospect, knee);
    if (lower)
        odl_propose(&list, ODL_LOWER_ORDER, with_slope_network(prospect, lower));
    if (!odl_network_is_given(prospect) && prospect->training->is_driven)
        propose_blocks(prospect, knee, 0, &list);
    if (odl_may_be_blind(prospect))
        propose_blocks(prospect, knee, ODL_SPARE_LAGS, &list);
    propose_levels(prospect, knee, &list);
    propose_store(prospect, knee, &list);
    return list;
}

void odl_propose_higher_opening(const odl_prospect *prospect, const odl_candidate *best,
                                size_t more, odl_proposals *openings) {
    const odl_linear_result *linear = &prospect->linear;
    if (!prospect->training->is_driven || prospect->level_goes_in_laps ||
        prospect->training->options->hidden_states != ODL_CHOOSE || odl_network_is_given(prospect))
        return;
    for (size_t k = 0; k < openings->count; k++)
        if (openings->moves[k].architecture.states == best->architecture.states + more)
            return;
    for (const odl_linear_model *m = linear->models; m < linear->models + linear->model_count; m++)
        if (m->states == best->architecture.states + more)
            odl_propose(openings, more == 1 ? ODL_ANOTHER_STATE : ODL_TWO_MORE_STATES,
                        with_slope_network(prospect, m));
}

odl_proposals odl_propose_lags(const odl_prospect *prospect) {
    odl_proposals list = {0};
    propose_blocks(prospect, knee_of(prospect), ODL_SPARE_LAGS, &list);
    return list;
}

odl_proposals odl_propose_other_activation(const odl_move *opening) {
    odl_proposals list = {.count = 1, .moves = {*opening}};
    odl_network *network = &list.moves[0].architecture.network;
    network->activation = odl_other_activation(network->activation);
    return list;
}
