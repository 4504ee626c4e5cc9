/* States that only add up what flows into them. The data of one record seldom show that a slope is
 * exactly zero where it should be, and what a fit puts there is wrong wherever new runs go further.
 * So the search also tries three structures in which those weights are frozen at zero:
 *
 *   level      an output y that nothing depends on:        y' = f(other states, v)
 *   position   a level whose inputs act as forces do:      z' = A z + B v + network(z less y)
 *   store      the integral of an input, as a charge is:   q' = gain u
 *
 * A store's u counts from the zero of the data's own units. Where u has about the same mean in all
 * the data, q is close to a clock, and a free slope would take much of its effect for a drift. The
 * networks beside a store read only it and the inputs, so the other states cannot run away. */
#ifndef ODL_FIT_INTEGRATOR_H
#define ODL_FIT_INTEGRATOR_H

#include "fit/candidate.h"
#include "linear/linear.h"

/* The smoothest output, if the linear models have a slow pole. Else its kind is ODL_NO_INTEGRATOR.
 */
odl_integrator odl_find_level(const odl_training *training, const odl_linear_result *linear);

/* The input whose integral an output follows most closely, or none if none explains enough. */
odl_integrator odl_find_store(const odl_training *training);

/* The linear part of `architecture`, in which one output is the store and the others are zero. */
odl_status odl_guess_store(const odl_training *training, odl_integrator store,
                           const odl_architecture *architecture, odl_candidate *candidate,
                           odl_error *error);

/* Sets and freezes the weights that the history's integrator rules, if it has one. */
void odl_integrator_freeze(odl_candidate *candidate);

/* The integrator whose rule a model's weights obey, if any. */
odl_integrator odl_integrator_of_model(const odl_model *model);

#endif
