/* The moves with which the search begins a climb: linear models, and first networks on them. */
#ifndef ODL_FIT_OPENINGS_H
#define ODL_FIT_OPENINGS_H

#include "fit/moves.h"

typedef struct odl_proposals {
    size_t count;
    odl_move moves[ODL_MOVE_KINDS];
    double bar; /* if not 0, only those whose promise is under it are worth their folds */
} odl_proposals;

static inline void odl_propose(odl_proposals *list, odl_move_kind kind, odl_move move) {
    move.kind = kind;
    list->moves[list->count++] = move;
}

/* What the proposals go by. */
typedef struct odl_prospect {
    const odl_training *training;
    odl_linear_result linear;
    const odl_linear_model *chosen; /* of those, by held-out runs; may be NULL */
    odl_network network; /* of the slope. Without layers, their width is the search's to choose. */
    odl_integrator level, store; /* that are worth trying */
    /* Then a network that reads the level knows its place on the path, and learns that by heart. */
    bool level_goes_in_laps;
} odl_prospect;

/* Takes the winner among the linear models, or NULL, and looks for integrators. */
void odl_prospect_choose(odl_prospect *prospect, const odl_linear_model *chosen);

/* Whether the user's options ask for a network in the slope. */
bool odl_network_is_given(const odl_prospect *prospect);

/* The slope's network that a model of this order starts with. */
odl_network odl_first_network(const odl_prospect *prospect, size_t order);

/* The same, for a model whose states already explain much. */
odl_network odl_network_on_states(const odl_prospect *prospect, size_t order);

odl_network odl_no_network(const odl_prospect *prospect);

/* Runs that are short, or whose inputs are only settings, often all start alike, as from rest. They
 * are then predicted from their first rows. */
bool odl_may_start_alike(const odl_training *training, size_t order);

odl_move odl_move_on_linear_model(const odl_prospect *prospect, const odl_linear_model *linear);

/* One more state than `order`, with the columns' rates of change as the hidden states' first
 * estimates. */
odl_move odl_move_with_hidden_state(const odl_prospect *prospect, const odl_linear_model *linear,
                                    size_t order);

/* Whether the rows are one step, of which a small linear model leaves only noise. Nothing then
 * tells a nonlinearity from one more lag, and the rows without the step can judge no model. */
bool odl_is_linear_step(const odl_prospect *prospect);

/* The linear models that may be the answer. */
odl_proposals odl_propose_linear(const odl_prospect *prospect);

/* A linear model sees nothing through an even nonlinearity, and so has too few states. This is
 * whether it is poor and small enough for that. */
bool odl_may_be_blind(const odl_prospect *prospect);

/* The first networks of a climb. */
odl_proposals odl_propose_openings(const odl_prospect *prospect);

/* Adds to openings a slope network with one or two `more` states than `best`, unless they have one.
 */
void odl_propose_higher_opening(const odl_prospect *prospect, const odl_candidate *best,
                                size_t more, odl_proposals *openings);

/* Those of them that add states to a linear model that may be blind. */
odl_proposals odl_propose_lags(const odl_prospect *prospect);

/* Softplus suits kinks and growth, as of a valve or a spring. Tanh suits steps and limits, as of
 * friction. A search that may choose tries both. */
static inline odl_activation odl_other_activation(odl_activation activation) {
    return activation == ODL_TANH ? ODL_SOFTPLUS : ODL_TANH;
}

/* The same opening, with the other of those. */
odl_proposals odl_propose_other_activation(const odl_move *opening);

#endif
