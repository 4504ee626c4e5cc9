#include "fit/equations/differences.h"

#include "base/error.h"
#include "model/of_equations.h"

/* A record has the outputs and then the states, at one time of one window. */
struct odl_differences {
    odl_shots *shots;
    size_t count, outputs, states, stride;
    size_t *parameters;    /* [count] */
    size_t *first_records; /* [windows] */
    double *slopes;        /* [count][records][outputs + states] */
    double *rows;          /* [chunks][outputs + states][stride] */
};

static size_t column_size(const odl_differences *d) {
    return d->shots->windows.outputs * (d->outputs + d->states);
}

odl_differences *odl_differences_create(odl_shots *shots, odl_arena *arena) {
    const odl_problem *problem = shots->calibration->problem;
    const size_t declared = problem->equations->parameters.count;
    if (!problem->has_fitted_switch)
        return NULL;
    odl_differences d = {shots,
                         .outputs = shots->options.observed,
                         .states = shots->system.slope->states,
                         .stride = odl_driver_tangent_stride(shots->drivers[0]),
                         .parameters = ODL_NEW(arena, size_t, declared),
                         .first_records = ODL_NEW(arena, size_t, shots->windows.count)};
    for (size_t k = 0; !arena->failed && k < declared; k++)
        if (problem->unknowns[k].times_switch)
            d.parameters[d.count++] = k;
    for (size_t w = 1; !arena->failed && w < shots->windows.count; w++)
        d.first_records[w] = d.first_records[w - 1] + shots->windows.trajectories[w - 1].count;
    d.slopes = ODL_NEW(arena, double, (d.count * column_size(&d)));
    d.rows = ODL_NEW(arena, double,
                     (odl_driver_chunks(shots->drivers[0]) * (d.outputs + d.states) * d.stride));
    return odl_arena_copy(arena, &d, 1, sizeof d);
}

static odl_status solve(odl_shots *shots, const double *parameters, bool *solved,
                        odl_error *error) {
    odl_system_set(&shots->system, parameters, 1);
    return odl_shots_solve(shots, 0, shots->windows.count, NULL, NULL, solved, error);
}

static void add_runs(const odl_differences *d, double factor, double *records) {
    const odl_windows *windows = &d->shots->windows;
    for (const odl_trajectory *t = windows->trajectories;
         t < windows->trajectories + windows->count; t++) {
        for (size_t row = 0; row < t->count; row++, records += d->outputs + d->states) {
            odl_add_scaled(records, factor, t->outputs + row * t->output_stride, d->outputs);
            odl_add_scaled(records + d->outputs, factor, t->states + row * d->states, d->states);
        }
    }
}

/* A parameter that cannot be nudged has no slope. */
static odl_status find_column(const odl_differences *d, size_t column, double *parameters,
                              odl_error *error) {
    const size_t k = d->parameters[column];
    const odl_unknown *unknown = &d->shots->calibration->problem->unknowns[k];
    const double value = parameters[k];
    const double nudge = odl_timer_nudge(&d->shots->options.solver, value,
                                         d->shots->calibration->candidate.training->interval);
    const double ends[] = {fmax(value - nudge, unknown->low), fmin(value + nudge, unknown->high)};
    double *slopes = d->slopes + column * column_size(d);
    bool solved = ends[1] > ends[0];
    odl_fill(slopes, 0, column_size(d));
    for (size_t side = 0; solved && side < 2; side++) {
        parameters[k] = ends[side];
        const odl_status status = solve(d->shots, parameters, &solved, error);
        parameters[k] = value;
        ODL_TRY(status);
        add_runs(d, 1 / (ends[side] - ends[!side]), slopes);
    }
    if (!solved)
        odl_fill(slopes, 0, column_size(d));
    return ODL_OK;
}

odl_status odl_differences_find(const odl_differences *d, double *parameters, bool *solved,
                                odl_error *error) {
    for (size_t column = 0; column < d->count; column++)
        ODL_TRY(find_column(d, column, parameters, error));
    return solve(d->shots, parameters, solved, error);
}

odl_tangent odl_differences_mend(const odl_differences *d, const odl_tangent *tangent) {
    const size_t height = d->outputs + d->states;
    const double *record =
        d->slopes + (d->first_records[tangent->index] + tangent->output) * height;
    double *rows = d->rows + tangent->chunk * height * d->stride;
    odl_tangent mended = *tangent;
    mended.output_rows = rows;
    mended.state_rows = rows + d->outputs * d->stride;
    odl_copy(rows, tangent->output_rows, d->outputs * d->stride);
    if (tangent->state_rows)
        odl_copy(rows + d->outputs * d->stride, tangent->state_rows, d->states * d->stride);
    for (size_t column = 0; column < d->count; column++)
        for (size_t i = 0; i < height; i++)
            rows[i * d->stride + d->parameters[column]] = record[column * column_size(d) + i];
    return mended;
}
