#include "fit/equations/landscape.h"

#include "base/error.h"
#include "fit/equations/descent.h"
#include "fit/equations/tuning.h"

/* The solver's tolerance is this share of the noise, where that is above the search's. */
static const double RTOL_PER_NOISE = 0.01, MOST_RTOL = 1e-3;

static void add_terms(void *context, const odl_tangent *solved) {
    const odl_landscape *l = context;
    const odl_tangent mended =
        l->differences ? odl_differences_mend(l->differences, solved) : *solved;
    const odl_tangent *tangent = &mended;
    for (size_t i = 0; i < l->problem->all.scaled.measured; i++) {
        odl_linear_residual terms[ODL_TERMS_PER_CELL];
        for (size_t k = odl_likelihood_linearise(l->likelihood, tangent, l->stride, i, terms);
             k-- > 0;)
            odl_schur_add(l->filling, tangent->chunk, tangent->index, terms[k].derivatives,
                          terms[k].value, terms[k].weight);
    }
}

odl_status odl_landscape_solve(odl_landscape *l, odl_landmark *p, odl_error *error) {
    const size_t n = l->shots.system.slope->states, series = l->shots.windows.count;
    bool solved = false;
    odl_system_set(&l->shots.system, p->x, 1);
    for (size_t s = 0; s < series; s++)
        l->shots.windows.trajectories[s].start = p->x + l->declared + s * n;
    ODL_TRY(odl_shots_solve(&l->shots, 0, series, NULL, NULL, &solved, error));
    p->deviance = solved ? odl_likelihood_evaluate(l->likelihood).deviance : INFINITY;
    return ODL_OK;
}

odl_status odl_landscape_linearise(odl_landscape *l, odl_landmark *p, odl_error *error) {
    bool solved = false;
    if (l->differences)
        ODL_TRY(odl_differences_find(l->differences, p->x, &solved, error));
    odl_schur_clear(l->filling = p->schur);
    ODL_TRY(odl_shots_solve(&l->shots, 0, l->shots.windows.count, add_terms, l, &solved, error));
    odl_schur_close(p->schur);
    odl_schur_eliminate(p->schur, ODL_LANDSCAPE_DAMPING);
    const double *rows = solved ? odl_schur_reduced(p->schur) : NULL;
    for (size_t r = 0; rows && r < l->declared; r++) {
        p->gradient[r] = rows[r * l->stride + l->declared + l->shots.system.slope->states];
        for (size_t c = r; c < l->declared; c++)
            p->hessian[r * l->declared + c] = p->hessian[c * l->declared + r] =
                rows[r * l->stride + c];
    }
    p->deviance = rows ? p->deviance : INFINITY;
    return ODL_OK;
}

void odl_landscape_estimate(const odl_landscape *l, size_t estimate, double side, odl_landmark *p) {
    l->estimates.field->methods->set(l->estimates.field, p->x, side);
    odl_probe_evaluate(&l->estimates,
                       &(odl_jacobians){l->estimates.states, l->derivatives, l->declared});
    p->estimate = l->estimates.results[estimate];
    odl_copy(p->normal, l->derivatives + estimate * l->declared, l->declared);
}

odl_landmark odl_landmark_create(const odl_landscape *l, odl_arena *arena) {
    const odl_schur_shape shape = {
        l->declared, l->shots.system.slope->states,          l->shots.windows.count,
        l->stride,   odl_driver_chunks(l->shots.drivers[0]), 1};
    return (odl_landmark){.x = ODL_NEW(arena, double, l->size),
                          .hessian = ODL_NEW(arena, double, (l->declared * l->declared)),
                          .gradient = ODL_NEW(arena, double, l->declared),
                          .normal = ODL_NEW(arena, double, l->declared),
                          .schur = odl_schur_create(shape, arena)};
}

/* The search's tolerance will do, unless the noise is as small. Where every column's noise is a
 * large share of its values, less will. */
static void loosen(odl_model *model) {
    if (model->solver.step != 0 || !(model->error > 100 * ODL_SEARCH_RTOL))
        return;
    double rtol = MOST_RTOL;
    for (size_t i = 0; i < model->columns.state_count; i++) {
        const odl_column_record *record = &model->records[i];
        const double size = fmax(fabs(record->low), fabs(record->high));
        rtol = fmin(rtol, RTOL_PER_NOISE * record->error * record->scale / size);
    }
    model->solver.rtol = fmax(model->solver.rtol, fmax(rtol, ODL_SEARCH_RTOL));
    model->solver.atol = fmax(model->solver.atol, model->solver.rtol * ODL_ATOL_PER_RTOL);
}

odl_status odl_landscape_create(const odl_calibration *fitted, odl_calibration *own,
                                odl_arena *arena, odl_landscape *l, odl_error *error) {
    ODL_TRY(odl_calibration_copy(fitted->candidate.training, fitted, own, error));
    odl_model *model = own->candidate.model;
    if (!fitted->problem->has_fitted_switch)
        loosen(model);
    ODL_TRY(
        odl_shots_create(own, 0, ODL_WHOLE_SERIES, ODL_ALL_TANGENTS, 1, arena, &l->shots, error));
    odl_graph *graph = ODL_NEW(arena, odl_graph, 1);
    if (!graph)
        return ODL_OUT_OF_MEMORY(error);
    const odl_function estimates = odl_equations_lower_estimates(model->equations, arena, graph);
    l->problem = fitted->problem;
    l->declared = model->graph.parameters;
    l->size = l->declared + l->shots.windows.count * model->graph.states;
    l->stride = odl_driver_tangent_stride(l->shots.drivers[0]);
    l->likelihood = odl_likelihood_create(l->problem, &own->candidate.scaled, &l->shots.windows,
                                          ODL_NOISE_FLOOR_PER_RTOL * ODL_FINAL_RTOL, arena);
    l->differences = odl_differences_create(&l->shots, arena);
    l->estimates = odl_probe_create(graph, estimates, model->parameters, arena);
    l->derivatives = ODL_NEW(arena, double, odl_padded((estimates.count + 1) * l->declared));
    return arena->failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}
