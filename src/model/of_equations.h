/* Models that are written as equations. */
#ifndef ODL_MODEL_OF_EQUATIONS_H
#define ODL_MODEL_OF_EQUATIONS_H

#include "equations/lowering.h"
#include "model/model.h"

static inline odl_nominals odl_model_nominal(const odl_model *model) {
    return odl_nominal_in(model->equations, model->nominal);
}

/* Makes a model's graph that of these equations, under nominal [odl_nominal_count()]. Refuses
 * equations that the graph cannot have come from. */
odl_status odl_model_adopt_equations(odl_model *model, const odl_equations *equations,
                                     const double *nominal, odl_error *error);

/* Whether the equations give a start to every state. */
bool odl_model_starts_itself(const odl_model *model);

/* The time at which a series' runs start, counted from its first row at `origin`: that of the
 * equations' starts if they have one, and otherwise 0. Refuses a series that begins before it. */
odl_status odl_model_opening(const odl_model *model, double origin, double *opening,
                             odl_error *error);

/* The times at which the slope compares time with a constant, sorted and on the data's clock. No
 * step may cross one, or it could pass over a pulse unawares. The caller checks the arena. */
double *odl_model_switches(const odl_model *model, size_t *count, odl_arena *arena);

/* The values [estimates] of odl_model_estimates() and, unless it is NULL, their derivatives
 * [estimates][declared parameters]. */
odl_status odl_estimates_evaluate(const odl_model *model, double *values, double *derivatives,
                                  odl_error *error);

static inline size_t odl_estimate_count(const odl_equations *equations) {
    return equations ? equations->parameters.count + equations->derived.count : 0;
}

#endif
