/* Checking, completing and describing a caller's solver settings. */
#include "base/error.h"
#include "solver/method.h"

#include <math.h>
#include <stdio.h>

static const char default_method[] = "dopri5";
static const double default_rtol = 1e-7;
static const double default_atol = 1e-9;

odl_solver odl_solver_defaults(void) {
    return (odl_solver){0};
}

/* Writes the methods' names, separated by commas. Returns `text`. */
static const char *list_methods(bool adaptive_only, char *text, size_t size) {
    size_t length = 0;
    for (size_t i = 0; i < odl_method_count() && length < size; i++) {
        const odl_method_info method = odl_method_at(i);
        if (method.can_adapt || !adaptive_only)
            length += (size_t)snprintf(text + length, size - length, "%s%s", length ? ", " : "",
                                       method.name);
    }
    return text;
}

static odl_status check_size(const char *what, double value, odl_error *error) {
    if (isfinite(value) && value >= 0)
        return ODL_OK;
    return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "%s is %g; give a positive, finite number", what,
                    value);
}

static odl_status resolve_adams_order(odl_solver *solver, const odl_method *method,
                                      odl_error *error) {
    if (method->family == ODL_RUNGE_KUTTA) {
        if (solver->adams_order == 0)
            return ODL_OK;
        return ODL_FAIL(
            error, ODL_ERROR_ARGUMENT,
            "%s has no Adams order; leave it out, or use explicit_adams or implicit_adams",
            method->name);
    }
    if (solver->adams_order < 0 || solver->adams_order > ODL_MAX_ADAMS_STEPS)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "the Adams order is %d; give one from 1 to %d",
                        solver->adams_order, ODL_MAX_ADAMS_STEPS);
    if (solver->adams_order == 0)
        solver->adams_order = method->order;
    return ODL_OK;
}

static odl_status resolve_tolerances(odl_solver *solver, const odl_method *method,
                                     odl_error *error) {
    char names[sizeof error->message];
    if (method->tableau->error_order == 0)
        return ODL_FAIL(
            error, ODL_ERROR_ARGUMENT,
            "%s takes fixed steps and has no tolerances; leave them out, or use one of %s",
            method->name, list_methods(true, names, sizeof names));
    if (solver->step > 0)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                        "both a step and a tolerance are given; give %s a step for fixed steps, or "
                        "tolerances for adaptive ones",
                        method->name);
    if (solver->rtol == 0)
        solver->rtol = default_rtol;
    if (solver->atol == 0)
        solver->atol = default_atol;
    return ODL_OK;
}

static odl_status resolve_step(odl_solver *solver, const odl_method *method, double default_step,
                               odl_error *error) {
    if (solver->step > 0)
        return ODL_OK;
    if (!isfinite(default_step) || default_step <= 0)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "%s needs a step; give one, or %s", method->name,
                        method->tableau->error_order ? "give tolerances"
                                                     : "use an adaptive method such as dopri5");
    solver->step = default_step;
    return ODL_OK;
}

odl_status odl_solver_resolve(odl_solver *solver, double default_step, odl_error *error) {
    const odl_method *method = odl_method_find(solver->method ? solver->method : default_method);
    char names[sizeof error->message];
    if (!method)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "there is no method \"%.40s\"; use one of %s",
                        solver->method, list_methods(false, names, sizeof names));
    ODL_TRY(check_size("the step", solver->step, error));
    ODL_TRY(check_size("rtol", solver->rtol, error));
    ODL_TRY(check_size("atol", solver->atol, error));

    odl_solver resolved = *solver;
    resolved.method = method->name;
    ODL_TRY(resolve_adams_order(&resolved, method, error));
    const bool has_tolerance = solver->rtol > 0 || solver->atol > 0;
    if (has_tolerance || (method->adapts_unasked && solver->step == 0))
        ODL_TRY(resolve_tolerances(&resolved, method, error));
    else
        ODL_TRY(resolve_step(&resolved, method, default_step, error));
    *solver = resolved;
    return ODL_OK;
}

odl_status odl_solver_complete(const odl_solver *locked, double default_step, odl_solver *asked,
                               odl_error *error) {
    const bool adapts = asked->rtol != 0 || asked->atol != 0;
    if (!asked->method || odl_method_find(asked->method) == odl_method_find(locked->method)) {
        asked->method = locked->method;
        asked->step = asked->step != 0 || adapts ? asked->step : locked->step;
        asked->rtol = asked->rtol != 0 || asked->step != 0 ? asked->rtol : locked->rtol;
        asked->atol = asked->atol != 0 || asked->step != 0 ? asked->atol : locked->atol;
        asked->adams_order = asked->adams_order != 0 ? asked->adams_order : locked->adams_order;
    }
    asked->max_steps = asked->max_steps != 0 ? asked->max_steps : locked->max_steps;
    return odl_solver_resolve(asked, default_step, error);
}

const char *odl_solver_describe(const odl_solver *solver, char *text, size_t size) {
    if (solver->adams_order > 0)
        (void)snprintf(text, size, "%s of order %d, step %g", solver->method, solver->adams_order,
                       solver->step);
    else if (solver->step > 0)
        (void)snprintf(text, size, "%s, step %g", solver->method, solver->step);
    else
        (void)snprintf(text, size, "%s, rtol %.3g, atol %.3g", solver->method, solver->rtol,
                       solver->atol);
    return text;
}
