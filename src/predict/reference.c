#include "predict/reference.h"

#include "base/error.h"
#include "solver/method.h"

/* A callback with more states is taken for a network whose every call counts. Its kinks and its
 * float32 also make each further digit far dearer than a smooth field's. */
enum { MOST_STATES_OF_A_SMALL_CALLBACK = 64 };

/* The solves that lead to a reference. */
typedef struct ladder {
    double first_rtol, factor; /* each rtol is the one before over the factor */
    double margin;             /* the uncertainty sought is the tolerance over this */
} ladder;

static bool is_large_callback(const odl_model *model) {
    return model->callback && model->graph.states > MOST_STATES_OF_A_SMALL_CALLBACK;
}

/* The uncertainty is really the error of the coarser solve, so a slow field can spare margin. */
static ladder ladder_for(const odl_model *model, const odl_gauge *gauge) {
    double tolerance = INFINITY;
    for (size_t i = 0; i < gauge->outputs; i++)
        tolerance = fmin(tolerance, gauge->tolerances[i]);
    if (is_large_callback(model))
        return (ladder){odl_clamp(10 * tolerance, 1e-11, 1e-3), 10, 10};
    const double margin = model->callback ? 10 : 100;
    return (ladder){odl_clamp(tolerance / odl_square(margin), 1e-11, 1e-6), 100, margin};
}

/* Below this, step control would chase the field's rounding. */
static double finest_rtol(const odl_model *model) {
    return fmax(5e-12, model->callback ? model->callback->rounding : 0);
}

/* An absolute tolerance must be small beside every state, and without data they are unscaled. */
static double smallest_size(const odl_run *segments, odl_pools pools, odl_arena *arena) {
    const size_t n = segments->model->graph.states;
    double smallest = 1, *sizes = ODL_NEW(arena, double, n);
    for (size_t cell = 0; sizes && !segments->model->saw_data && cell < segments->count * n;
         cell++) {
        double *size = &sizes[odl_output_of(pools, cell % n)];
        *size = fmax(*size, fabs(segments->starts[cell]));
    }
    for (size_t i = 0; sizes && i < n; i++)
        smallest = sizes[i] > 0 ? fmin(smallest, sizes[i]) : smallest;
    return smallest;
}

odl_status odl_reference_solver(const odl_run *segments, odl_pools pools, double rtol,
                                odl_solver *solver, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    /* A model that was trained with an adaptive implicit method had a reason to be. */
    const odl_solver *own = &segments->model->solver;
    const bool stiff =
        own->step == 0 && odl_tableau_is_implicit(odl_method_find(own->method)->tableau);
    *solver = (odl_solver){.method = stiff ? "radauIIA5" : "dopri5",
                           .rtol = rtol,
                           .atol = rtol * smallest_size(segments, pools, &arena)};
    return arena.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

odl_status odl_solve_accurately(const odl_run *run, odl_solver *solver, odl_error *error) {
    const odl_status status = odl_run_solve(run, solver, ODL_F64, error);
    /* Newton's method needs a dense Jacobian, for which a callback may have too many states. */
    if (status != ODL_ERROR_STIFF || run->model->graph.states > ODL_MAX_STATES)
        return status;
    solver->method = "radauIIA5";
    return odl_run_solve(run, solver, ODL_F64, error);
}

/* By the triangle inequality, the true gap is within the uncertainty of the one that is measured.
 * Half the way to the tolerance leaves room for an uncertainty that is itself a little off. */
static bool settles_verdict(const odl_reference *reference, const odl_run *judged) {
    const double share = odl_gap_share(odl_gap_between(reference->gauge, judged, &reference->run));
    return odl_gap_share(reference->uncertainty) < fabs(share - 1) / 2;
}

odl_status odl_gap_reference(const odl_run *segments, const odl_gauge *gauge, const odl_run *judged,
                             odl_arena *arena, odl_reference *reference, odl_error *error) {
    const odl_model *model = segments->model;
    const ladder rungs = ladder_for(model, gauge);
    *reference = (odl_reference){.gauge = gauge, .uncertainty = {NAN, NAN, 0}};
    odl_solver *solver = &reference->solver;
    ODL_TRY(odl_reference_solver(segments, gauge->pools, rungs.first_rtol, solver, error));
    for (size_t i = 0; i < gauge->outputs; i++)
        solver->atol = fmin(solver->atol, solver->rtol * gauge->spreads[i]);
    odl_run coarser;
    ODL_TRY(odl_run_copy(segments, arena, &coarser, error));
    ODL_TRY(odl_run_copy(segments, arena, &reference->run, error));
    ODL_TRY(odl_solve_accurately(&reference->run, solver, error));
    do {
        const odl_run finer = coarser;
        coarser = reference->run;
        reference->run = finer;
        solver->rtol /= rungs.factor;
        solver->atol /= rungs.factor;
        ODL_TRY(odl_solve_accurately(&reference->run, solver, error));
        reference->uncertainty = odl_gap_between(gauge, &reference->run, &coarser);
        if (judged && is_large_callback(model) && settles_verdict(reference, judged))
            break;
    } while (odl_gap_share(reference->uncertainty) > 1 / rungs.margin &&
             solver->rtol > finest_rtol(model));
    return ODL_OK;
}
