#include "fit/guard.h"

#include "base/error.h"
#include "estimate/start.h"
#include "fit/assess.h"
#include "predict/cheapest.h"

/* Shares of the tolerance. The margin is for starts and inputs that training has not seen, and the
 * band between the two keeps the guard from going back and forth. */
static const double REFINE_ABOVE = 0.5, AIM_FOR = 0.2;
/* Under chaos a few runs that pass near a saddle make most of the gap, and other data has worse. */
static const double CHAOS_MARGIN = 1 / 30.;

bool odl_guard_is_on(const odl_fit_options *options) {
    return !options->solver.method && (!options->init || options->init->verdict == ODL_INDEPENDENT);
}

static odl_status choose_solver(const odl_training *training, const odl_run *own,
                                const odl_reference *reference, odl_guard_aim aim, odl_model *model,
                                bool *changed, odl_error *error) {
    const double margin = fmin(aim.margin, isfinite(model->horizon) ? CHAOS_MARGIN : 1);
    const bool must_refine = model->gap > REFINE_ABOVE * margin * model->tolerance;
    if (!must_refine && !aim.may_relax)
        return ODL_OK;
    odl_priced_solver cheapest;
    ODL_TRY(odl_gap_cheapest(reference, AIM_FOR * margin, training->interval, &cheapest, error));
    const double cost = odl_solve_cost(own->trajectories, own->count, &model->solver);
    *changed = must_refine || cheapest.cost < 0.7 * cost;
    if (*changed) {
        model->solver = cheapest.solver.method ? cheapest.solver : reference->solver;
        model->solver.max_steps = training->options->solver.max_steps;
    }
    return ODL_OK;
}

/* A horizon is the field's own. One that an unstable solver has cut short would hide the gap. */
static odl_status find_horizon(odl_row_ranges ranges, odl_candidate *candidate, odl_error *error) {
    odl_model *model = candidate->model;
    ODL_TRY(odl_assess_horizon(ranges, candidate, error));
    if (model->horizon == candidate->history.longest_run || model->solver.step == 0)
        return ODL_OK;
    ODL_SCOPED_CANDIDATE(accurate);
    ODL_TRY(odl_candidate_copy(candidate->training, candidate, &accurate, error));
    accurate.model->solver = (odl_solver){.method = "dopri5", .rtol = 1e-7, .atol = 1e-9};
    ODL_TRY(odl_assess_horizon(ranges, &accurate, error));
    if (!(accurate.model->horizon > 4 * model->horizon && accurate.model->error < 1))
        return ODL_OK;
    double there = 0;
    const odl_fit_trial trial = {ranges, model->warmup, candidate->training->options->threads};
    ODL_TRY(odl_assess_error(candidate, trial, accurate.model->horizon, &there, NULL, error));
    if (!isfinite(there))
        return ODL_OK;
    model->horizon = accurate.model->horizon;
    return odl_assess_record_errors(ranges, candidate, error);
}

odl_status odl_guard_judge(const odl_training *training, const odl_run *own, odl_guard_aim aim,
                           odl_model *model, bool *changed, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_gauge gauge;
    odl_reference reference;
    ODL_TRY(odl_run_as_trained(own, error));
    ODL_TRY(odl_gauge_create(own, &(odl_gauge_options){0}, &arena, &gauge, error));
    const odl_status status = odl_gap_reference(own, &gauge, NULL, &arena, &reference, error);
    if (!odl_is_numerical_failure(status))
        ODL_TRY(status);
    odl_gap_record(status == ODL_OK ? odl_gap_between(&gauge, own, &reference.run)
                                    : odl_gap_infinite(&gauge),
                   model);
    if (!changed)
        return ODL_OK;
    if (status == ODL_OK)
        return choose_solver(training, own, &reference, aim, model, changed, error);
    /* Only the coarse solver kept this field from blowing up. */
    *changed = model->solver.step > 0;
    model->solver.step /= 2;
    return ODL_OK;
}

odl_status odl_guard_check(odl_row_ranges ranges, bool may_relax, odl_candidate *candidate,
                           bool *changed, odl_error *error) {
    const odl_training *training = candidate->training;
    odl_model *model = candidate->model;
    ODL_SCOPED_ARENA(arena);
    odl_run own;
    if (changed)
        *changed = false;
    model->verdict = ODL_UNAUDITED;
    model->gap = NAN;
    ODL_TRY(find_horizon(ranges, candidate, error));
    if (!isfinite(model->error))
        return ODL_OK;
    ODL_TRY(odl_run_create(model, &candidate->scaled, ranges,
                           (odl_segment_plan){model->warmup, model->horizon, .patient = true},
                           training->options->threads, &arena, &own, error));
    return odl_guard_judge(training, &own, (odl_guard_aim){1, may_relax}, model, changed, error);
}
