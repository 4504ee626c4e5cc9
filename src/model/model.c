#include "model/model.h"

#include "base/error.h"
#include "base/numbers.h"
#include "data/data.h"

const char *const *odl_activation_names(void) {
    static const char *const names[] = {"tanh", "softplus", "silu", "elu", "relu", NULL};
    return names;
}

const char *const *odl_precision_names(void) {
    static const char *const names[] = {"f64", "f32", NULL};
    return names;
}

const char *const *odl_hold_names(void) {
    static const char *const names[] = {"zero", "linear", NULL};
    return names;
}

const char *const *odl_verdict_names(void) {
    static const char *const names[] = {"unaudited", "independent", "dependent", NULL};
    return names;
}

/* Moves `draft` to the heap, with arrays of its own that are all zero. */
static odl_status allocate(odl_model draft, odl_model **model, odl_error *error) {
    const size_t states = draft.layout.states;
    odl_arena *arena = &draft.arena;
    *arena = (odl_arena){0};
    *model = ODL_NEW(arena, odl_model, 1);
    draft.columns = odl_columns_copy(&draft.columns, arena);
    draft.parameters = ODL_NEW(arena, double, draft.layout.parameters);
    draft.records =
        ODL_NEW(arena, odl_column_record, draft.columns.state_count + draft.columns.input_count);
    draft.prior_mean = ODL_NEW(arena, double, states);
    draft.prior_covariance = ODL_NEW(arena, double, (states * states));
    if (arena->failed) {
        odl_arena_release(arena);
        *model = NULL;
        return ODL_OUT_OF_MEMORY(error);
    }
    **model = draft;
    return ODL_OK;
}

odl_status odl_model_create(const odl_columns *columns, size_t hidden_states,
                            const odl_network *network, odl_model **model, odl_error *error) {
    odl_model draft = {.columns = *columns,
                       .hidden_states = hidden_states,
                       .time_scale = 1,
                       .warmup = 1,
                       .error = NAN,
                       .horizon = INFINITY,
                       .gap = NAN};
    const size_t states = columns->state_count + odl_min(hidden_states, ODL_MAX_STATES + 1);
    ODL_TRY(odl_layout_init(&draft.layout, network, states, columns->input_count, error));
    ODL_TRY(allocate(draft, model, error));
    for (size_t c = 0; c < columns->state_count + columns->input_count; c++)
        (*model)->records[c] =
            (odl_column_record){.scale = 1, .spread = NAN, .low = NAN, .high = NAN, .noise = NAN};
    for (size_t i = 0; i < states; i++)
        (*model)->prior_covariance[i * states + i] = 1;
    return ODL_OK;
}

odl_status odl_model_copy(const odl_model *model, odl_model **copy, odl_error *error) {
    const size_t states = model->layout.states;
    ODL_TRY(allocate(*model, copy, error));
    odl_copy((*copy)->parameters, model->parameters, model->layout.parameters);
    memcpy((*copy)->records, model->records,
           (model->columns.state_count + model->columns.input_count) * sizeof *model->records);
    odl_copy((*copy)->prior_mean, model->prior_mean, states);
    odl_copy((*copy)->prior_covariance, model->prior_covariance, states * states);
    return ODL_OK;
}

void odl_model_free(odl_model *model) {
    if (model)
        odl_arena_release(&model->arena);
}

void odl_model_clear(odl_model **model) {
    odl_model_free(odl_model_take(model));
}

odl_model *odl_model_take(odl_model **model) {
    odl_model *taken = *model;
    *model = NULL;
    return taken;
}

void odl_model_set_parameters(odl_model *model, const double *parameters) {
    const bool single = model->layout.network.precision == ODL_F32;
    for (size_t p = 0; p < model->layout.parameters; p++)
        model->parameters[p] = single ? (double)(float)parameters[p] : parameters[p];
}

bool odl_model_saw_data(const odl_model *model) {
    return !isnan(model->records[0].spread);
}

double odl_model_tolerance(const odl_model *model) {
    return fmax(1e-4, 0.1 * model->error);
}

odl_model_info odl_model_describe(const odl_model *model) {
    return (odl_model_info){.columns = model->columns,
                            .hidden_states = model->hidden_states,
                            .network = model->layout.network,
                            .parameters = model->layout.parameters,
                            .solver = model->solver,
                            .effective_step = model->effective_step,
                            .hold = model->hold,
                            .warmup = model->warmup,
                            .error = model->error,
                            .horizon = model->horizon,
                            .verdict = model->verdict,
                            .gap = model->gap,
                            .tolerance = odl_model_tolerance(model)};
}
