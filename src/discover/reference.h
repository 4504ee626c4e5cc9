/* States along the grid that stay near the data, with a model that they solve but for its jumps.
 * New formulas are judged by how they would change that run. */
#ifndef ODL_DISCOVER_REFERENCE_H
#define ODL_DISCOVER_REFERENCE_H

#include "discover/trial.h"

/* Starts as {0}. */
typedef struct odl_reference {
    odl_arena arena;
    odl_bound_equations bound;
    const odl_model *model; /* of the trial's formulas, or else with networks in the slots */
    odl_formula_trial trial;
    odl_remainder remainder;
    double *white;      /* [outputs]: see odl_noise_traits */
    double correlation; /* of its misses */
} odl_reference;

#define ODL_SCOPED_REFERENCE(name)                                                                 \
    __attribute__((cleanup(odl_reference_release))) odl_reference name = {0}

void odl_reference_release(odl_reference *reference);

/* The first, from a model that was fitted with networks. It also fills in what the task learns from
 * that. */
odl_status odl_reference_of_network(odl_task *task, const odl_model *network,
                                    odl_reference *reference, odl_error *error);

/* Its model is NULL if the trial cannot be solved again. */
odl_status odl_reference_of_trial(const odl_task *task, const odl_formula_trial *trial,
                                  odl_reference *reference, odl_error *error);

/* Of a free skeleton: the trial's states alone, as a run of x' = 0 that jumps at every row. Then no
 * slot's formula bears on another's, and none has a head start. */
odl_status odl_reference_of_states(const odl_task *task, const odl_formula_trial *trial,
                                   odl_reference *reference, odl_error *error);

/* Likewise, of the measurements with straight lines between them, for where the network misleads.
 */
odl_status odl_reference_of_data(const odl_task *task, const odl_reference *network,
                                 odl_reference *reference, odl_error *error);

#endif
