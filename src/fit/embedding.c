#include "fit/embedding.h"

#include "base/error.h"
#include "fit/variation.h"

/* It is scaled to a spread of 1, so holding it errs by about that. */
static odl_column_record record_of_held(const odl_data *data, size_t column) {
    const odl_moments found = odl_column_moments(data, column, false);
    const bool varies = found.high > found.low;
    const double spread = varies ? found.deviation : 1;
    return (odl_column_record){.offset = found.mean,
                               .scale = varies || found.mean == 0 ? spread : fabs(found.mean),
                               .spread = spread,
                               .low = found.low,
                               .high = found.high,
                               .noise = varies,
                               .error = varies};
}

/* `column` counts the outputs, then the inputs. */
static bool is_left_out(const odl_screening *screening, const odl_columns *columns, size_t column) {
    return column < columns->state_count
               ? !odl_screening_keeps(screening, column)
               : screening->is_idle && screening->is_idle[column - columns->state_count];
}

static void embed_prior(const odl_model *part, const odl_architecture *architecture,
                        odl_model *whole) {
    const size_t n = part->graph.states, outputs = whole->columns.state_count;
    for (size_t i = 0; i < n; i++) {
        const size_t place = odl_architecture_place(architecture, outputs, i);
        whole->prior_mean[place] = part->prior_mean[i];
        for (size_t j = 0; j < n; j++)
            whole->prior_covariance[place * whole->graph.states +
                                    odl_architecture_place(architecture, outputs, j)] =
                part->prior_covariance[i * n + j];
    }
}

odl_status odl_embed(const odl_candidate *candidate, const odl_screening *screening,
                     const odl_data *data, odl_model **model, odl_error *error) {
    const odl_model *part = candidate->model;
    const odl_columns *columns = &data->info.columns;
    if (part->columns.state_count == columns->state_count && !screening->is_idle)
        return odl_model_copy(part, model, error);
    bool has_skill[ODL_MAX_STATES];
    odl_architecture architecture = candidate->architecture;
    architecture.has_skill = has_skill;
    architecture.is_idle = screening->is_idle;
    for (size_t i = 0; i < columns->state_count; i++)
        has_skill[i] = odl_screening_keeps(screening, i);
    ODL_TRY(odl_architecture_model(&architecture, columns, model, error));
    odl_model *whole = *model;
    for (size_t c = 0, kept = 0; c < columns->state_count + columns->input_count; c++)
        whole->records[c] =
            is_left_out(screening, columns, c) ? record_of_held(data, c) : part->records[kept++];
    odl_model_set_parameters(whole, part->parameters);
    odl_model_copy_settings(part, whole);
    embed_prior(part, &architecture, whole);
    return ODL_OK;
}
