#include "fit/proposals.h"

#include "base/numbers.h"
#include "fit/delays.h"
#include "fit/tuning.h"

/* `best`, which came about by `move`, as it is. */
static odl_move going_on(const odl_move *move, const odl_candidate *best) {
    return (odl_move){.kind = ODL_MORE_TRAINING,
                      .origin = ODL_FROM_CANDIDATE,
                      .linear = move->linear,
                      .architecture = best->architecture,
                      .integrator = move->integrator,
                      .window = move->window,
                      .caution = move->caution,
                      .starts_alike = move->starts_alike};
}

odl_proposals odl_propose_more_training(const odl_move *move, const odl_candidate *best) {
    return (odl_proposals){.count = 1, .moves = {going_on(move, best)}};
}

static bool is_affordable(const odl_training *training, const odl_architecture *polynomial) {
    const size_t variables = polynomial->states + training->blank->columns.input_count;
    return polynomial->states * odl_count_products(variables, polynomial->degree) <=
           (polynomial->degree == 2 ? ODL_MOST_QUADRATIC_WEIGHTS : ODL_MOST_CUBIC_WEIGHTS);
}

/* Spurious cubes do harm where the law is quadratic, so that is a rival of its own. */
static void add_polynomials(const odl_prospect *prospect, odl_move move, odl_proposals *list) {
    move.architecture.network = odl_no_network(prospect);
    move.architecture.output_width = 0;
    for (move.architecture.degree = 2; move.architecture.degree <= 3; move.architecture.degree++)
        if (is_affordable(prospect->training, &move.architecture))
            odl_propose(list, move.kind, move);
}

static bool may_be_polynomial(const odl_prospect *prospect) {
    return !odl_network_is_given(prospect) &&
           prospect->training->options->optimizer != ODL_OPTIMIZER_LBFGS;
}

/* It is quadratic, as the laws of mass action are, and sets its own prior. */
odl_proposals odl_propose_continuation(const odl_prospect *prospect) {
    const odl_training *training = prospect->training;
    const odl_move move = {.origin = ODL_FROM_FIRST_ROWS,
                           .architecture = {.states = training->scaled.measured,
                                            .network = odl_no_network(prospect),
                                            .degree = 2},
                           .window = training->scaled.rows,
                           .caution = 1};
    odl_proposals list = {0};
    if (training->spans_decades && !training->is_driven && may_be_polynomial(prospect) &&
        training->options->hidden_states <= 0 && training->options->window == 0 &&
        training->options->feedthrough <= 0 && !training->options->linear_only &&
        training->options->weight_decay < 0 && is_affordable(training, &move.architecture))
        odl_propose(&list, ODL_NETWORK_ON_COLUMNS, move);
    return list;
}

static bool has_shed_delays(const odl_move *move, const odl_candidate *network) {
    for (size_t i = 0; move->linear && i < move->linear->inputs; i++)
        if (network->model->records[network->scaled.measured + i].timing.delay <
            move->linear->delays[i])
            return true;
    return false;
}

/* With more states than the network has, a polynomial mimics what it cannot express. */
odl_proposals odl_propose_polynomials(const odl_prospect *prospect, const odl_move *move,
                                      const odl_candidate *network) {
    odl_proposals list = {0};
    if (!may_be_polynomial(prospect) || odl_has_integrator(network))
        return list;
    const odl_proposals openings = odl_propose_openings(prospect);
    const size_t order = network->architecture.states;
    bool has_order = false;
    for (const odl_move *m = openings.moves; m < openings.moves + openings.count; m++) {
        if (m->integrator.kind == ODL_NO_INTEGRATOR &&
            (m->origin == ODL_FROM_COLUMNS || m->kind == ODL_SLOPE_NETWORK ||
             m->kind == ODL_LOWER_ORDER) &&
            m->architecture.states <= order) {
            add_polynomials(prospect, *m, &list);
            has_order |= m->architecture.states == order;
        }
    }
    odl_move fresh = going_on(move, network);
    fresh.kind = ODL_FRESH_WEIGHTS;
    fresh.caution = 1;
    if (!has_order || has_shed_delays(move, network))
        add_polynomials(prospect, fresh, &list);
    return list;
}

static void propose_states(const odl_prospect *prospect, odl_move same, const odl_candidate *best,
                           odl_proposals *list) {
    const odl_linear_result *linear = &prospect->linear;
    const size_t order = same.architecture.states;
    const bool is_plain = odl_network_contains_linear(&prospect->network);
    odl_move grown = same, fresh = odl_move_with_hidden_state(prospect, same.linear, order);
    grown.architecture.states++;
    if (is_plain && !odl_has_integrator(best) && odl_latest_input(best) < best->model->graph.inputs)
        odl_propose(list, ODL_LAG_FOR_DELAY, grown);
    if (is_plain)
        odl_propose(list, ODL_ANOTHER_STATE, grown);
    /* Without inputs, rates of change are better hidden states than a linear model's. */
    for (size_t k = linear->model_count; is_plain && k-- > 0 && linear->models[k].states > order;) {
        if (!prospect->training->is_driven)
            break;
        fresh = odl_move_on_linear_model(prospect, &linear->models[k]);
        fresh.architecture.network = same.architecture.network;
        fresh.architecture.output_width = same.architecture.output_width;
    }
    fresh.architecture.network.activation = same.architecture.network.activation;
    fresh.starts_alike |= same.starts_alike;
    if (same.integrator.kind == ODL_NO_INTEGRATOR &&
        (fresh.architecture.states > prospect->training->scaled.measured ||
         fresh.origin == ODL_FROM_LINEAR_MODEL))
        odl_propose(list, ODL_HIGHER_ORDER, fresh);
}

static void propose_networks(const odl_prospect *prospect, odl_move same, const odl_candidate *best,
                             odl_proposals *list) {
    const odl_architecture *now = &same.architecture;
    odl_move slope = same, output = same, wider = same;
    slope.architecture.network = odl_network_on_states(prospect, now->states);
    slope.architecture.network.activation = now->network.activation;
    if (now->network.layer_count == 0)
        odl_propose(list, ODL_SLOPE_NETWORK, slope);
    output.architecture.output_width = ODL_FIRST_WIDTH;
    if (now->output_width == 0 && !odl_network_is_given(prospect) &&
        (best->model->graph.inputs > 0 || now->mixes_outputs))
        odl_propose(list, ODL_OUTPUT_NETWORK, output);
    wider.architecture.network.layers[0] *= 2;
    wider.architecture.output_width *= 2;
    if (prospect->network.layer_count == 0 &&
        best->posterior.evidence.saturation > ODL_SATURATION &&
        odl_max(wider.architecture.network.layers[0], wider.architecture.output_width) <=
            ODL_MOST_WIDTH)
        odl_propose(list, ODL_WIDER, wider);
}

static void propose_settings(odl_move same, const odl_candidate *best, odl_proposals *list) {
    const odl_training *training = best->training;
    odl_move longer = same, more = same, less = same, direct = same, alike = same;
    longer.window *= ODL_WINDOW_GROWTH;
    if (training->options->window == 0 && same.window < training->typical_rows &&
        odl_training_span(training, longer.window) < best->history.longest_run)
        odl_propose(list, ODL_LONGER_WINDOWS, longer);
    more.caution *= ODL_CAUTION_STEP;
    less.caution /= ODL_CAUTION_STEP;
    if (!best->posterior.evidence.is_given && same.caution >= 1)
        odl_propose(list, ODL_MORE_DECAY, more);
    if (!best->posterior.evidence.is_given && same.caution <= 1)
        odl_propose(list, ODL_LESS_DECAY, less);
    direct.architecture.feedthrough = true;
    if (!same.architecture.feedthrough && best->model->graph.inputs > 0 &&
        training->options->feedthrough == ODL_CHOOSE)
        odl_propose(list, ODL_DIRECT_TERM, direct);
    alike.starts_alike = true;
    if (!same.starts_alike && !same.architecture.mixes_outputs &&
        odl_may_start_alike(training, same.architecture.states))
        odl_propose(list, ODL_SAME_START, alike);
}

bool odl_has_whole_state(const odl_candidate *candidate) {
    return !candidate->training->is_driven &&
           (candidate->history.misfit < ODL_MISFIT_OF_WHOLE_STATE ||
            odl_posterior_leaves_noise(&candidate->posterior));
}

odl_proposals odl_propose_next(const odl_prospect *prospect, const odl_move *move,
                               const odl_candidate *best) {
    odl_proposals list = odl_propose_more_training(move, best);
    const odl_move same = list.moves[0];
    const bool may_grow = prospect->training->options->hidden_states == ODL_CHOOSE &&
                          !odl_has_whole_state(best) &&
                          same.architecture.states + 2 <= ODL_MOST_GROWN_STATES;
    if (may_grow)
        propose_states(prospect, same, best, &list);
    propose_networks(prospect, same, best, &list);
    propose_settings(same, best, &list);
    /* A resonance that is missing does not show in one state. */
    odl_move two_more = same;
    two_more.architecture.states += 2;
    if (may_grow && prospect->training->is_driven &&
        odl_network_contains_linear(&prospect->network) &&
        !odl_posterior_is_white(&best->posterior))
        odl_propose(&list, ODL_TWO_MORE_STATES, two_more);
    return list;
}
