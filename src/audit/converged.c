#include "audit/converged.h"

#include "base/error.h"
#include "fit/equations/fit.h"
#include "fit/variation.h"
#include "model/of_equations.h"

#include <odelock/predict.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(odl_data, odl_data_free)

/* The model has its columns' extremes and spreads on record. The order of the rows rounds those. */
static bool was_fitted_to(const odl_model *model, const odl_data *data) {
    bool same = true;
    for (size_t i = 0; i < model->columns.state_count; i++) {
        const odl_column_record *record = &model->records[i];
        const odl_moments found = odl_column_moments(data, i, false);
        same &= found.low == record->low && found.high == record->high &&
                (found.high == found.low || fabs(found.deviation / record->spread - 1) < 1e-9);
    }
    return same;
}

/* A series as the model predicts it, in the cells that it measures, or in all if the data hold
 * starts alone. What the noise could not give is left out. */
static void predict_cells(const odl_audit_target *target, const odl_binding *binding,
                          const odl_series *series, const double *predicted, double *cells) {
    const size_t outputs = target->scaled.measured;
    for (size_t row = 0; row < series->rows; row++) {
        for (size_t i = 0; i < outputs; i++) {
            const double value = predicted[odl_series_given_row(series, row) * outputs + i];
            const bool is_wanted = !target->has_data || !isnan(series->states[row * outputs + i]);
            const bool is_possible = binding->observations[i].noise == ODL_NORMAL || value > 0;
            cells[row * outputs + i] = is_wanted && is_possible && isfinite(value) ? value : NAN;
        }
    }
}

static odl_status own_run_as_data(const odl_audit_target *target, odl_data **made,
                                  odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_model *model = target->model;
    const odl_data *data = target->data;
    const size_t cells = data->info.rows * model->columns.state_count;
    double *predicted = ODL_NEW(&arena, double, cells), *states = ODL_NEW(&arena, double, cells);
    double *times = ODL_NEW(&arena, double, data->info.rows);
    odl_binding binding;
    ODL_TRY(odl_equations_bind(model->equations, &model->columns, &arena, &binding, error));
    const odl_predict_options options = {
        .solver = target->solver,
        .force = true,
        .warmup = target->options->warmup,
        .horizon = isfinite(target->horizon) && target->has_data ? target->horizon : 0,
        .threads = target->options->threads};
    ODL_TRY(odl_predict(model, data, &options, predicted, NULL, error));
    ODL_TRY(odl_data_create(&model->columns, made, error));
    for (const odl_series *s = data->series; s < data->series + data->info.series_count; s++) {
        for (size_t row = 0; row < s->rows; row++)
            times[row] = s->origin + s->times[row];
        predict_cells(target, &binding, s, predicted, states);
        ODL_TRY(odl_data_add_series(*made, s->name, s->rows, times, states, s->inputs, error));
    }
    return ODL_OK;
}

odl_status odl_converged_model(const odl_audit_target *target, odl_model **converged,
                               double *covariance, odl_error *error) {
    g_autoptr(odl_data) own = NULL;
    odl_data renamed = *target->data; /* its columns may have other names than the equations know */
    renamed.info.columns = target->model->columns;
    if (!was_fitted_to(target->model, target->data))
        ODL_TRY(own_run_as_data(target, &own, error));
    const odl_refit refit = {target->model, own ? own : &renamed, own != NULL,
                             target->options->threads, covariance};
    return odl_refit_equations(&refit, converged, error);
}

/* By the delta method, from an estimate's derivatives [declared] by the parameters. */
static double standard_error(const double *derivatives, const double *covariance, size_t declared) {
    double variance = 0;
    for (size_t k = 0; k < declared; k++)
        if (derivatives[k] != 0)
            variance += derivatives[k] * odl_dot(covariance + k * declared, derivatives, declared);
    return sqrt(variance);
}

odl_status odl_audit_estimates(const odl_audit_target *target, odl_arena *arena, odl_audit *audit,
                               odl_error *error) {
    ODL_SCOPED_ARENA(scratch);
    ODL_SCOPED_MODEL(converged);
    const odl_equations *equations = target->model->equations;
    const size_t count = odl_estimate_count(equations), declared = equations->parameters.count;
    odl_estimate *fitted = ODL_NEW(&scratch, odl_estimate, count);
    double *values = ODL_NEW(&scratch, double, count);
    double *derivatives = ODL_NEW(&scratch, double, (count * declared));
    double *covariance = ODL_NEW(&scratch, double, (declared * declared));
    odl_audit_estimate *estimates = ODL_NEW(arena, odl_audit_estimate, count);
    if (scratch.failed || arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(odl_model_estimates(target->model, fitted, error));
    odl_fill(values, NAN, count);
    const odl_status status =
        count > 0 ? odl_converged_model(target, &converged, covariance, error) : ODL_OK;
    if (status != ODL_ERROR_FIT && status != ODL_ERROR_DATA && !odl_is_numerical_failure(status))
        ODL_TRY(status);
    if (converged)
        ODL_TRY(odl_estimates_evaluate(converged, values, derivatives, error));
    for (size_t k = 0; k < count; k++) {
        const double change = values[k] - fitted[k].value,
                     unit = standard_error(derivatives + k * declared, covariance, declared);
        estimates[k] = (odl_audit_estimate){odl_arena_copy_text(arena, fitted[k].name),
                                            fitted[k].value, values[k],
                                            change == 0 ? 0
                                            : unit > 0  ? change / unit
                                                        : NAN};
    }
    audit->estimate_count = count;
    audit->estimates = estimates;
    return arena->failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}
