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

/* Whether each parameter times a switch, as `lag` does in `t > lag`. A comparison has no slope, so
 * derivatives by those take differences. The caller checks the arena. */
bool *odl_model_timers(const odl_model *model, odl_arena *arena);

/* The step of those differences, among rows so far apart. It balances the solver's error against
 * the difference's own. Fixed steps see a switch move only by whole stages. */
double odl_timer_nudge(const odl_solver *solver, double value, double interval);

/* The values [estimates] of odl_model_estimates() and, unless it is NULL, their derivatives
 * [estimates][declared parameters]. */
odl_status odl_estimates_evaluate(const odl_model *model, double *values, double *derivatives,
                                  odl_error *error);

static inline size_t odl_estimate_count(const odl_equations *equations) {
    return equations ? equations->parameters.count + equations->derived.count : 0;
}

#endif
