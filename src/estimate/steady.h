/* The states at which a model's slope is zero, under constant inputs.
 *
 * The first search follows the flow. Others start from draws about the training data. */
#ifndef ODL_ESTIMATE_STEADY_H
#define ODL_ESTIMATE_STEADY_H

#include "base/matrix.h"
#include "model/model.h"

typedef struct odl_steady_state {
    double *state;   /* scaled */
    odl_eigen poles; /* in the data's unit of time; those within rounding of zero are zero */
    bool is_stable, is_isolated;
    bool is_far;           /* from the states of training */
    double miss, distance; /* from the outputs that were asked for, and from those states */
} odl_steady_state;

typedef struct odl_steady_states {
    size_t count;
    odl_steady_state *items; /* the one to use comes first */
} odl_steady_states;

/* The arguments and the failure are those of odl_linearize(). */
odl_status odl_find_steady_states(const odl_model *model, double time, const double *inputs,
                                  const double *near, odl_arena *arena, odl_steady_states *found,
                                  odl_error *error);

#endif
