#include "fit/proposals.h"

#include "base/numbers.h"
#include "fit/options.h"
#include "fit/tuning.h"

static void add(odl_proposals *list, odl_move_kind kind, odl_move move) {
    move.kind = kind;
    list->moves[list->count++] = move;
}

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

/* For a model whose states already explain much. */
static odl_network network_on_states(const odl_prospect *prospect, size_t order) {
    return odl_first_network(prospect, odl_min(order, ODL_WIDEST_ON_LINEAR / ODL_UNITS_PER_STATE));
}

static odl_network no_network(const odl_prospect *prospect) {
    return (odl_network){.activation = prospect->network.activation,
                         .precision = prospect->network.precision};
}

static size_t given_order(const odl_training *training) {
    const int hidden = training->options->hidden_states;
    return training->scaled.measured + (hidden > 0 ? (size_t)hidden : 0);
}

/* Short runs have few rows to spare for a warm-up, and often all start alike, as from rest. */
static bool may_start_alike(const odl_training *training, size_t order) {
    return order > training->scaled.measured && training->has_short_series &&
           training->scaled.count >= 4 && training->options->warmup <= 1;
}

/* A stable, driven plant forgets its start, so its windows can be long enough that the nodes do not
 * fit what the weights should. */
static size_t window_for(const odl_training *training, const odl_linear_model *linear,
                         size_t order) {
    const bool is_driven =
        linear->inputs > 0 && !linear->unstable && training->options->window == 0;
    return odl_max(odl_tight_window(training),
                   is_driven ? ODL_ROWS_PER_NODE_STATE * odl_divide_up(order, linear->outputs) : 0);
}

static odl_move on_linear_model(const odl_prospect *prospect, const odl_linear_model *linear) {
    return (odl_move){.origin = ODL_FROM_LINEAR_MODEL,
                      .linear = linear,
                      .architecture = {.states = linear->states, .network = no_network(prospect)},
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
                         .network = options->linear_only ? no_network(prospect)
                                                         : odl_first_network(prospect, order),
                         .feedthrough =
                             is_direct && prospect->training->blank->columns.input_count > 0},
        .window = odl_tight_window(prospect->training),
        .caution = 1};
}

/* One more state than `order`, with the columns' rates of change as the hidden states' first
 * estimates. */
static odl_move with_hidden_state(const odl_prospect *prospect, const odl_linear_model *linear,
                                  size_t order) {
    odl_move move = on_columns(prospect, linear, order + 1);
    move.starts_alike = order == prospect->training->scaled.measured &&
                        may_start_alike(prospect->training, order + 1);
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
    for (const odl_linear_model *m = prospect->linear.models; m < prospect->chosen; m++)
        if (m->unstable == knee->unstable && price_of(m) < price_of(knee))
            knee = m;
    return knee->inputs > 0 || knee->states <= knee->outputs + ODL_MOST_FREE_POLES ? knee : NULL;
}

/* The linear search runs each record from its best start, which a warm-up cannot always find. So a
 * high order has rivals: every half of it, and the highest if that fits clearly better. */
static void propose_orders(const odl_prospect *prospect, odl_proposals *list) {
    const odl_linear_result *linear = &prospect->linear;
    const odl_linear_model *highest = &linear->models[linear->model_count - 1];
    if (linear->best->inputs == 0 || linear->best->unstable ||
        linear->best->states <= modest_order(linear->best) ||
        prospect->training->options->hidden_states != ODL_CHOOSE)
        return;
    size_t order = linear->best->states;
    for (size_t k = linear->model_count; k-- > 0;) {
        if (linear->models[k].states <= odl_divide_up(order, 2) && order > 2) {
            add(list, ODL_LINEAR, on_linear_model(prospect, &linear->models[k]));
            order = linear->models[k].states;
        }
    }
    if (error_of(highest) < ODL_GAIN_FOR_RETRY * error_of(linear->best))
        add(list, ODL_LINEAR, on_linear_model(prospect, highest));
}

odl_proposals odl_propose_linear(const odl_prospect *prospect) {
    const odl_linear_model *best = prospect->linear.best;
    odl_proposals list = {0};
    if (!best && prospect->training->options->linear_only)
        add(&list, ODL_LINEAR, on_columns(prospect, NULL, given_order(prospect->training)));
    if (!best)
        return list;
    odl_move move = on_linear_model(prospect, best);
    add(&list, ODL_LINEAR, move);
    move.starts_alike = true;
    if (may_start_alike(prospect->training, best->states))
        add(&list, ODL_SAME_START, move);
    propose_orders(prospect, &list);
    return list;
}

bool odl_may_be_blind(const odl_prospect *prospect) {
    const odl_linear_model *knee = knee_of(prospect);
    return knee && knee->inputs > 0 && !knee->unstable && error_of(knee) > ODL_BLIND_ERROR &&
           knee->states <= ODL_SPARE_LAGS &&
           prospect->training->options->hidden_states == ODL_CHOOSE &&
           !odl_network_is_given(prospect);
}

/* A static nonlinearity before or after the linear model and `lags` more states: the structures of
 * Hammerstein and Wiener. */
static void propose_blocks(const odl_prospect *prospect, const odl_linear_model *knee, size_t lags,
                           odl_proposals *list) {
    odl_move input = on_linear_model(prospect, knee);
    input.lags = lags;
    input.window = window_for(prospect->training, knee, knee->states + lags);
    odl_move output = input;
    input.architecture.network = odl_first_network(prospect, 1);
    output.architecture.output_width = ODL_FIRST_WIDTH;
    add(list, lags > 0 ? ODL_LAGS_AFTER_NETWORK : ODL_INPUT_NETWORK, input);
    add(list, lags > 0 ? ODL_LAGS_BEFORE_NETWORK : ODL_OUTPUT_NETWORK, output);
}

static void propose_on_columns(const odl_prospect *prospect, const odl_linear_model *knee,
                               odl_proposals *list) {
    const odl_training *training = prospect->training;
    const size_t order = given_order(training);
    add(list, ODL_NETWORK_ON_COLUMNS, on_columns(prospect, knee, order));
    const bool has_linear_rival =
        knee && knee->inputs > 0 && knee->states <= order + ODL_MOST_FREE_POLES;
    if (!has_linear_rival && training->options->hidden_states == ODL_CHOOSE &&
        odl_network_contains_linear(&prospect->network) && order < ODL_MANY_STATES)
        add(list, ODL_HIGHER_ORDER, with_hidden_state(prospect, knee, order));
}

static odl_move with_slope_network(const odl_prospect *prospect, const odl_linear_model *linear) {
    odl_move move = on_linear_model(prospect, linear);
    move.architecture.network = network_on_states(prospect, linear->states);
    return move;
}

/* Even the knee may have poles that only mimic a nonlinearity, or repeat a periodic input. This is
 * the model of about half its order, if that has hidden states; else NULL. */
static const odl_linear_model *below(const odl_prospect *prospect, const odl_linear_model *knee) {
    const size_t order = odl_max(odl_divide_up(knee->states, 2), knee->outputs + 1);
    const odl_linear_model *lower = NULL;
    for (const odl_linear_model *m = prospect->linear.models; m < knee && m->states <= order; m++)
        lower = m;
    return lower && lower->states > knee->outputs && lower->inputs > 0 && !knee->unstable &&
                   prospect->training->options->hidden_states == ODL_CHOOSE
               ? lower
               : NULL;
}

odl_proposals odl_propose_openings(const odl_prospect *prospect) {
    const odl_linear_model *knee = knee_of(prospect);
    const bool builds_on_linear = knee && odl_network_contains_linear(&prospect->network);
    odl_proposals list = {0};
    /* Free runs of a plant under feedback would favour a stable impostor. */
    if (!builds_on_linear || !(knee->unstable || knee->outputs > ODL_MOST_COLUMNS_FOR_NETWORK))
        propose_on_columns(prospect, knee, &list);
    if (!builds_on_linear)
        return list;
    add(&list, ODL_SLOPE_NETWORK, with_slope_network(prospect, knee));
    const odl_linear_model *lower = below(prospect, knee);
    if (lower)
        add(&list, ODL_LOWER_ORDER, with_slope_network(prospect, lower));
    if (!odl_network_is_given(prospect) && knee->inputs > 0)
        propose_blocks(prospect, knee, 0, &list);
    if (odl_may_be_blind(prospect))
        propose_blocks(prospect, knee, ODL_SPARE_LAGS, &list);
    return list;
}

void odl_propose_higher_opening(const odl_prospect *prospect, const odl_candidate *best,
                                size_t more, odl_proposals *openings) {
    const odl_linear_result *linear = &prospect->linear;
    if (best->model->graph.inputs == 0 ||
        prospect->training->options->hidden_states != ODL_CHOOSE || odl_network_is_given(prospect))
        return;
    for (size_t k = 0; k < openings->count; k++)
        if (openings->moves[k].architecture.states == best->architecture.states + more)
            return;
    for (const odl_linear_model *m = linear->models; m < linear->models + linear->model_count; m++)
        if (m->states == best->architecture.states + more)
            add(openings, more == 1 ? ODL_ANOTHER_STATE : ODL_TWO_MORE_STATES,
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

/* `best`, which came about by `move`, as it is. */
static odl_move going_on(const odl_move *move, const odl_candidate *best) {
    return (odl_move){.kind = ODL_MORE_TRAINING,
                      .origin = ODL_FROM_CANDIDATE,
                      .linear = move->linear,
                      .architecture = best->architecture,
                      .window = move->window,
                      .caution = move->caution,
                      .starts_alike = move->starts_alike};
}

odl_proposals odl_propose_more_training(const odl_move *move, const odl_candidate *best) {
    return (odl_proposals){.count = 1, .moves = {going_on(move, best)}};
}

/* Spurious cubes do harm where the law is quadratic, so that is a rival of its own. */
static void add_polynomials(const odl_prospect *prospect, odl_move move, odl_proposals *list) {
    const size_t states = move.architecture.states,
                 variables = states + prospect->training->blank->columns.input_count;
    move.architecture.network = no_network(prospect);
    move.architecture.output_width = 0;
    for (size_t degree = 2; degree <= 3; degree++) {
        move.architecture.degree = degree;
        if (states * odl_count_products(variables, degree) <=
            (degree == 2 ? ODL_MOST_QUADRATIC_WEIGHTS : ODL_MOST_CUBIC_WEIGHTS))
            add(list, move.kind, move);
    }
}

/* With more states than the network has, a polynomial mimics what it cannot express. */
odl_proposals odl_propose_polynomials(const odl_prospect *prospect, const odl_move *move,
                                      const odl_candidate *network) {
    odl_proposals list = {0};
    if (odl_network_is_given(prospect) ||
        prospect->training->options->optimizer == ODL_OPTIMIZER_LBFGS)
        return list;
    const odl_proposals openings = odl_propose_openings(prospect);
    const size_t order = network->architecture.states;
    bool has_order = false;
    for (const odl_move *m = openings.moves; m < openings.moves + openings.count; m++) {
        if ((m->origin == ODL_FROM_COLUMNS || m->kind == ODL_SLOPE_NETWORK ||
             m->kind == ODL_LOWER_ORDER) &&
            m->architecture.states <= order) {
            add_polynomials(prospect, *m, &list);
            has_order |= m->architecture.states == order;
        }
    }
    odl_move fresh = going_on(move, network);
    fresh.kind = ODL_FRESH_WEIGHTS;
    fresh.caution = 1;
    if (!has_order)
        add_polynomials(prospect, fresh, &list);
    return list;
}

static void propose_states(const odl_prospect *prospect, odl_move same, odl_proposals *list) {
    const odl_linear_result *linear = &prospect->linear;
    const size_t order = same.architecture.states;
    const bool is_plain = odl_network_contains_linear(&prospect->network);
    odl_move grown = same, fresh = with_hidden_state(prospect, same.linear, order);
    grown.architecture.states++;
    if (is_plain)
        add(list, ODL_ANOTHER_STATE, grown);
    /* Without inputs, rates of change are better hidden states than a linear model's. */
    for (size_t k = linear->model_count; is_plain && k-- > 0 && linear->models[k].states > order;) {
        if (linear->models[k].inputs == 0)
            break;
        fresh = on_linear_model(prospect, &linear->models[k]);
        fresh.architecture.network = same.architecture.network;
        fresh.architecture.output_width = same.architecture.output_width;
    }
    fresh.architecture.network.activation = same.architecture.network.activation;
    fresh.starts_alike |= same.starts_alike;
    if (fresh.architecture.states > prospect->training->scaled.measured ||
        fresh.origin == ODL_FROM_LINEAR_MODEL)
        add(list, ODL_HIGHER_ORDER, fresh);
}

static void propose_networks(const odl_prospect *prospect, odl_move same, const odl_candidate *best,
                             odl_proposals *list) {
    const odl_architecture *now = &same.architecture;
    odl_move slope = same, output = same, wider = same;
    slope.architecture.network = network_on_states(prospect, now->states);
    slope.architecture.network.activation = now->network.activation;
    if (now->network.layer_count == 0)
        add(list, ODL_SLOPE_NETWORK, slope);
    output.architecture.output_width = ODL_FIRST_WIDTH;
    if (now->output_width == 0 && !odl_network_is_given(prospect) &&
        (best->model->graph.inputs > 0 || now->mixes_outputs))
        add(list, ODL_OUTPUT_NETWORK, output);
    wider.architecture.network.layers[0] *= 2;
    wider.architecture.output_width *= 2;
    if (prospect->network.layer_count == 0 &&
        best->posterior.evidence.saturation > ODL_SATURATION &&
        odl_max(wider.architecture.network.layers[0], wider.architecture.output_width) <=
            ODL_MOST_WIDTH)
        add(list, ODL_WIDER, wider);
}

static void propose_settings(odl_move same, const odl_candidate *best, odl_proposals *list) {
    const odl_training *training = best->training;
    odl_move longer = same, more = same, less = same, direct = same, alike = same;
    longer.window *= ODL_WINDOW_GROWTH;
    if (training->options->window == 0 && same.window < training->typical_rows &&
        odl_training_span(training, longer.window) < best->history.longest_run)
        add(list, ODL_LONGER_WINDOWS, longer);
    more.caution *= ODL_CAUTION_STEP;
    less.caution /= ODL_CAUTION_STEP;
    if (!best->posterior.evidence.is_given && same.caution >= 1)
        add(list, ODL_MORE_DECAY, more);
    if (!best->posterior.evidence.is_given && same.caution <= 1)
        add(list, ODL_LESS_DECAY, less);
    direct.architecture.feedthrough = true;
    if (!same.architecture.feedthrough && best->model->graph.inputs > 0 &&
        training->options->feedthrough == ODL_CHOOSE)
        add(list, ODL_DIRECT_TERM, direct);
    alike.starts_alike = true;
    if (!same.starts_alike && !same.architecture.mixes_outputs &&
        may_start_alike(training, same.architecture.states))
        add(list, ODL_SAME_START, alike);
}

bool odl_has_whole_state(const odl_candidate *candidate) {
    return candidate->model->graph.inputs == 0 &&
           candidate->history.misfit < ODL_MISFIT_OF_WHOLE_STATE;
}

odl_proposals odl_propose_next(const odl_prospect *prospect, const odl_move *move,
                               const odl_candidate *best) {
    odl_proposals list = odl_propose_more_training(move, best);
    const odl_move same = list.moves[0];
    const bool may_grow = prospect->training->options->hidden_states == ODL_CHOOSE &&
                          !odl_has_whole_state(best) &&
                          same.architecture.states + 2 <= ODL_MOST_GROWN_STATES;
    if (may_grow)
        propose_states(prospect, same, &list);
    propose_networks(prospect, same, best, &list);
    propose_settings(same, best, &list);
    /* A resonance that is missing does not show in one state. */
    odl_move two_more = same;
    two_more.architecture.states += 2;
    if (may_grow && best->model->graph.inputs > 0 &&
        odl_network_contains_linear(&prospect->network) &&
        !odl_posterior_is_white(&best->posterior))
        add(&list, ODL_TWO_MORE_STATES, two_more);
    return list;
}
