/* The ways in which the search comes by a candidate. */
#ifndef ODL_FIT_MOVES_H
#define ODL_FIT_MOVES_H

#include "base/random.h"
#include "fit/linear_start.h"
#include "fit/stages.h"

typedef enum odl_move_kind {
    ODL_LINEAR,
    ODL_NETWORK_ON_COLUMNS,
    ODL_LEVEL_OPENING, /* these three have an integrator */
    ODL_POSITION_OPENING,
    ODL_STORE_OPENING,
    ODL_SLOPE_NETWORK,
    ODL_LOWER_ORDER,
    ODL_INPUT_NETWORK, /* a slope network that starts out blind to the states */
    ODL_OUTPUT_NETWORK,
    ODL_LAGS_AFTER_NETWORK, /* these two add several states to an input or an output network */
    ODL_LAGS_BEFORE_NETWORK,
    ODL_ANOTHER_STATE,
    ODL_TWO_MORE_STATES,
    ODL_HIGHER_ORDER,
    ODL_WIDER,
    ODL_DIRECT_TERM,
    ODL_FRESH_WEIGHTS,
    /* These five are settings: they keep the architecture and the minimum. */
    ODL_MORE_TRAINING,
    ODL_LONGER_WINDOWS,
    ODL_MORE_DECAY,
    ODL_LESS_DECAY,
    ODL_SAME_START,
    ODL_LAG_FOR_DELAY, /* see delays.h */
    ODL_MOVE_KINDS
} odl_move_kind;

static inline bool odl_move_is_setting(odl_move_kind kind) {
    return kind >= ODL_MORE_TRAINING && kind <= ODL_SAME_START;
}

typedef enum odl_origin {
    ODL_FROM_LINEAR_MODEL,
    ODL_FROM_COLUMNS,    /* they and their rates of change are the states */
    ODL_FROM_FIRST_ROWS, /* see continuation.h */
    ODL_FROM_STORE,
    ODL_FROM_CANDIDATE,
} odl_origin;

typedef struct odl_move {
    odl_move_kind kind;
    odl_origin origin;
    const odl_linear_model
        *linear; /* for the other origins, it gives the delays; may then be NULL */
    odl_architecture architecture; /* a linear model brings its own states and output map */
    size_t lags;                   /* states to add to those */
    odl_integrator integrator;
    size_t window;
    double caution; /* see odl_evidence */
    bool starts_alike;
    bool begins_briefly; /* see odl_stage_brief() */
} odl_move;

const char *odl_move_name(const odl_move *move);

/* Makes a candidate, and trains it for a rung of the ladder. `from` is for ODL_FROM_CANDIDATE. */
odl_status odl_move_make(const odl_move *move, const odl_training *training,
                         const odl_candidate *from, odl_course course, odl_random *random,
                         odl_candidate *made, odl_error *error);

/* Trains `whole`, which the move made, on so that it forgets all but the course's rows. */
odl_status odl_move_hold_out(const odl_move *move, const odl_candidate *whole, odl_course course,
                             odl_candidate *made, odl_error *error);

static inline bool odl_is_nonlinear(const odl_architecture *architecture) {
    return architecture->network.layer_count > 0 || architecture->degree > 0 ||
           architecture->output_width > 0;
}

#endif
