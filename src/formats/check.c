/* What a model must satisfy to be saved or loaded. */
#include "formats/file.h"

#include "base/error.h"
#include "base/numbers.h"

#include <float.h>

static bool is_positive(double x) {
    return isfinite(x) && x > 0;
}

static bool is_size(double x) {
    return isfinite(x) && x >= 0;
}

static bool weights_are_finite(const odl_model *model) {
    const double largest = model->precision == ODL_F32 ? FLT_MAX : DBL_MAX;
    for (size_t p = 0; p < model->graph.parameters; p++)
        if (!(fabs(model->parameters[p]) <= largest))
            return false;
    return true;
}

static bool is_resolved(const odl_solver *solver) {
    odl_solver again = *solver;
    return solver->method && odl_solver_resolve(&again, 0, NULL) == ODL_OK &&
           again.step == solver->step && again.rtol == solver->rtol && again.atol == solver->atol &&
           again.adams_order == solver->adams_order;
}

/* These give the name of a senseless field, or NULL. A comparison with NaN is false, so a field
 * that is only compared may be NaN, which means that it is unknown. */

static const char *fault_in_record(const odl_column_record *record, bool saw_data) {
    if (!isfinite(record->offset))
        return "offset";
    if (!is_positive(record->scale))
        return "scale";
    if (record->spread <= 0 || isinf(record->spread) || (saw_data && isnan(record->spread)))
        return "spread";
    if (record->low > record->high)
        return "low";
    if (!is_size(record->timing.delay))
        return "delay";
    if (record->error < 0)
        return "column_error";
    return record->noise < 0 ? "noise" : NULL;
}

static const char *fault_in_prior(const odl_model *model) {
    const size_t states = model->graph.states;
    if (!odl_all_finite(model->prior_mean, states))
        return "prior_mean";
    for (size_t i = 0; i < states; i++) {
        const double *row = model->prior_covariance + i * states;
        if (!odl_all_finite(row, states) || row[i] < 0)
            return "prior_covariance";
    }
    return NULL;
}

static const char *fault_in(const odl_model *model) {
    const struct {
        const char *field;
        bool senseless;
    } rules[] = {
        {"states", model->columns.state_count == 0},
        {"dt", !is_size(model->columns.dt)},
        {"time_kind", (unsigned)model->columns.time_kind > ODL_TIME_ZONED_DATES},
        {"time_unit", (unsigned)model->columns.time_unit > ODL_YEARS},
        {"interval", !is_size(model->columns.interval)},
        {"ignored_interval", !is_size(model->columns.ignored_interval)},
        {"solver", !is_resolved(&model->solver)},
        {"hold", (unsigned)model->hold > ODL_HOLD_LINEAR},
        {"effective_step", !is_size(model->effective_step)},
        {"time_scale", !is_positive(model->time_scale)},
        {"warmup", model->warmup == 0 || model->warmup > ODL_MAX_ROWS},
        {"error", model->error < 0},
        {"horizon", model->horizon < 0 || isnan(model->horizon)},
        {"verdict", (unsigned)model->verdict > ODL_DEPENDENT},
        {"gap", model->gap < 0},
        {"tolerance", !(model->tolerance > 0)},
    };
    for (size_t r = 0; r < ODL_COUNT(rules); r++)
        if (rules[r].senseless)
            return rules[r].field;
    for (size_t c = 0; c < model->columns.state_count + model->columns.input_count; c++) {
        const char *field = fault_in_record(&model->records[c], model->saw_data);
        if (field)
            return field;
    }
    return fault_in_prior(model);
}

odl_status odl_model_check(const odl_model *model, odl_error *error) {
    if (!weights_are_finite(model))
        return ODL_FAIL(error, ODL_ERROR_DATA, "some weights are not finite");
    const char *field = fault_in(model);
    if (field)
        return ODL_FAIL(error, ODL_ERROR_DATA, "the model's \"%s\" makes no sense", field);
    return ODL_OK;
}
