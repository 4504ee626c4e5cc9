/* A search needs fewer rows than a large data set has. Oversampled data are thinned for it, copies
 * are left out (see laps.h), and the rest is sampled. Its winner comes back through the same steps.
 */
#ifndef ODL_FIT_REDUCTION_H
#define ODL_FIT_REDUCTION_H

#include "fit/plan.h"

/* These make the plan's views, in this order. `linear` is the best model of the thinned rows, or
 * NULL. */
odl_status odl_thin(odl_plan *plan, odl_error *error);
odl_status odl_sample_rows(odl_plan *plan, const odl_linear_model *linear, odl_error *error);

/* The smallest of the plan's trainings. */
const odl_training *odl_reduced(const odl_plan *plan);

/* Moves a candidate from one of the views to the next larger training, and estimates its states
 * there. */
odl_status odl_enlarge(const odl_plan *plan, odl_candidate *candidate, odl_error *error);

/* The rows of `to` that cover as much time as so many of `from`. */
size_t odl_rows_at_rate(const odl_training *from, const odl_training *to, size_t rows);

#endif
