#include "solver/failure.h"

#include "base/error.h"
#include "solver/control.h"

static const char *remedy_for_blow_up(const odl_solver *solver) {
    if (solver->step == 0)
        return "stop earlier, or check the start state and the model";
    const odl_method *method = odl_method_find(solver->method);
    return method->family == ODL_ADAMS_MOULTON || odl_tableau_is_implicit(method->tableau)
               ? "try a smaller step, or stop earlier"
               : "try a smaller step or an implicit method, or stop earlier";
}

static void explain(const odl_trajectory *trajectory, const odl_scheme *scheme, odl_error *error) {
    const odl_solver *solver = &scheme->solver;
    const odl_status status = trajectory->status;
    const double t = trajectory->origin + (trajectory->mirrored ? -1 : 1) * trajectory->end_time;
    const size_t budget = odl_control_budget(solver, trajectory);
    const bool has_budget_left = trajectory->steps + trajectory->rejections < budget;
    switch (status) {
    case ODL_ERROR_BLOW_UP:
        odl_error_set(error, status, "the solution blows up near t = %.10g; %s", t,
                      remedy_for_blow_up(solver));
        break;
    case ODL_ERROR_UNDERFLOW:
        odl_error_set(error, status,
                      "the step shrank to nothing near t = %.10g, where the field may be singular; "
                      "loosen the tolerances, or stop earlier",
                      t);
        break;
    case ODL_ERROR_BUDGET:
        odl_error_set(
            error, status,
            "%s used its budget of %zu steps%s by t = %.10g; loosen the tolerances, take a "
            "method of higher order, or allow more steps",
            solver->method, has_budget_left ? scheme->rules.steps_between_outputs : budget,
            has_budget_left ? " between two outputs" : "", t);
        break;
    case ODL_ERROR_STIFF:
        odl_error_set(error, status,
                      "the system looks stiff near t = %.10g, and %s would overrun its budget of "
                      "%zu steps; try radauIIA5 with tolerances",
                      t, solver->method, budget);
        break;
    case ODL_ERROR_NEWTON:
        odl_error_set(error, status,
                      "the implicit equations of %s did not converge near t = %.10g; try %s",
                      solver->method, t, solver->step > 0 ? "a smaller step" : "another method");
        break;
    case ODL_ERROR_CALLBACK:
        odl_error_set(error, status, "the callback reported a failure near t = %.10g", t);
        break;
    case ODL_ERROR_LIMIT:
        odl_error_set(error, status,
                      "the record for the gradient is full after %zu steps, near t = %.10g; take "
                      "fewer steps, or solve without gradients",
                      trajectory->steps, t);
        break;
    default:
        odl_error_set(error, status, "out of memory near t = %.10g", t);
    }
}

odl_status odl_explain_failure(const odl_trajectory *trajectory, const odl_scheme *scheme,
                               odl_error *error) {
    explain(trajectory, scheme, error);
    if (error && trajectory->name)
        odl_error_set(error, error->status, "series %.100s: %s", trajectory->name, error->message);
    return trajectory->status;
}
