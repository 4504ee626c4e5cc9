#include "fit/guard.h"

#include "base/error.h"
#include "fit/assess.h"
#include "gap/cheapest.h"

/* Shares of the tolerance. The margin is for starts and inputs that training has not seen, and the
 * band between the two keeps the guard from going back and forth. */
static const double REFINE_ABOVE = 0.5, AIM_FOR = 0.2;

bool odl_guard_is_on(const odl_training *training) {
    return !training->options.solver.method;
}

static odl_status choose_solver(const odl_training *training, const odl_run *own,
                                const odl_reference *reference, bool may_relax, odl_model *model,
                                bool *changed, odl_error *error) {
    const double tolerance = odl_model_tolerance(model);
    const bool must_refine = model->gap > REFINE_ABOVE * tolerance;
    if (!must_refine && !may_relax)
        return ODL_OK;
    odl_priced_solver cheapest;
    ODL_TRY(odl_gap_cheapest(reference, AIM_FOR * tolerance, training->interval, &cheapest, error));
    const double cost = odl_solve_cost(own->trajectories, own->count, &model->solver);
    *changed = must_refine || cheapest.cost < 0.7 * cost;
    if (*changed) {
        model->solver = cheapest.solver.method ? cheapest.solver : reference->solver;
        model->solver.max_steps = training->options.solver.max_steps;
    }
    return ODL_OK;
}

odl_status odl_guard_check(const odl_training *training, odl_stretches stretches, bool may_relax,
                           odl_model *model, bool *changed, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_run own;
    odl_reference reference;
    if (changed)
        *changed = false;
    model->verdict = ODL_UNAUDITED;
    model->gap = NAN;
    ODL_TRY(odl_assess_horizon(training, stretches, model, NULL, error));
    if (!isfinite(model->error))
        return ODL_OK;
    const double tolerance = odl_model_tolerance(model);
    ODL_TRY(odl_run_create(model, &training->scaled, stretches,
                           (odl_leg_plan){model->warmup, model->horizon, true},
                           training->options.threads, &arena, &own, error));
    ODL_TRY(odl_run_as_trained(&own, error));
    const odl_status status = odl_gap_reference(&own, tolerance, &arena, &reference, error);
    if (!odl_is_numerical_failure(status))
        ODL_TRY(status);
    model->gap = status == ODL_OK ? odl_gap_between(&own, &reference.run) : INFINITY;
    model->verdict = model->gap <= tolerance ? ODL_INDEPENDENT : ODL_DEPENDENT;
    if (!changed)
        return ODL_OK;
    if (status == ODL_OK)
        return choose_solver(training, &own, &reference, may_relax, model, changed, error);
    /* Only the coarse solver kept this field from blowing up. */
    *changed = model->solver.step > 0;
    model->solver.step /= 2;
    return ODL_OK;
}
