#include "model/model.h"

#include "base/error.h"
#include "base/numbers.h"
#include "data/data.h"
#include "equations/lowering.h"
#include "model/uncertainty.h"
#include "system/graph_field.h"

const char *const *odl_activation_names(void) {
    static const char *const names[] = {"tanh",    "softplus", "silu",       "elu", "relu",
                                        "sigmoid", "gelu",     "leaky_relu", NULL};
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

const char *const *odl_estimate_status_names(void) {
    static const char *const names[] = {"ok", "at bound", "not identified", "unknown", NULL};
    return names;
}

const char *const *odl_verdict_names(void) {
    static const char *const names[] = {"unaudited", "independent", "dependent", NULL};
    return names;
}

/* Moves `draft` to the heap, with a graph of its own, and arrays that are all zero. */
static odl_status allocate(odl_model draft, odl_model **model, odl_error *error) {
    const size_t states = draft.graph.states;
    odl_arena *arena = &draft.arena;
    *arena = (odl_arena){0};
    *model = ODL_NEW(arena, odl_model, 1);
    draft.columns = odl_columns_copy(&draft.columns, arena);
    draft.graph = odl_graph_copy(&draft.graph, arena);
    odl_function *const functions[] = {&draft.slope, &draft.outputs, &draft.start, &draft.jump};
    for (size_t k = 0; k < ODL_COUNT(functions); k++)
        *functions[k] = odl_function_copy(*functions[k], arena);
    draft.parameters = ODL_NEW(arena, double, draft.graph.parameters);
    draft.records =
        ODL_NEW(arena, odl_column_record, draft.columns.state_count + draft.columns.input_count);
    draft.prior_mean = ODL_NEW(arena, double, states);
    draft.prior_covariance = ODL_NEW(arena, double, (states * states));
    if (draft.equations)
        draft.nominal = odl_arena_copy(arena, draft.nominal, odl_nominal_count(draft.equations),
                                       sizeof(double));
    if (arena->failed) {
        odl_arena_release(arena);
        *model = NULL;
        return ODL_OUT_OF_MEMORY(error);
    }
    draft.equations = odl_equations_share(draft.equations);
    **model = draft;
    return ODL_OK;
}

odl_status odl_model_check_size(size_t states, size_t inputs, odl_error *error) {
    if (states == 0)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "a model needs at least one state");
    if (states > ODL_MAX_STATES || inputs > ODL_MAX_STATES)
        return ODL_FAIL(error, ODL_ERROR_LIMIT, "a model may have at most %d states and %d inputs",
                        ODL_MAX_STATES, ODL_MAX_STATES);
    return ODL_OK;
}

odl_status odl_model_create(const odl_columns *columns, const odl_dynamics *dynamics,
                            odl_model **model, odl_error *error) {
    const odl_model draft = {.columns = *columns,
                             .graph = dynamics->graph,
                             .slope = dynamics->slope,
                             .outputs = dynamics->outputs,
                             .start = dynamics->start,
                             .jump = dynamics->jump,
                             .precision = dynamics->precision,
                             .time_scale = 1,
                             .warmup = 1,
                             .error = NAN,
                             .horizon = INFINITY,
                             .gap = NAN,
                             .tolerance = ODL_TIGHTEST_TOLERANCE};
    const size_t states = draft.graph.states;
    ODL_TRY(odl_model_check_size(states, columns->input_count, error));
    ODL_TRY(allocate(draft, model, error));
    for (size_t c = 0; c < columns->state_count + columns->input_count; c++)
        (*model)->records[c] = (odl_column_record){.scale = 1,
                                                   .spread = NAN,
                                                   .low = NAN,
                                                   .high = NAN,
                                                   .noise = NAN,
                                                   .error = NAN,
                                                   .level = NAN,
                                                   .has_skill = true};
    for (size_t i = 0; i < states; i++)
        (*model)->prior_covariance[i * states + i] = 1;
    return ODL_OK;
}

odl_model *odl_model_of_callback(const odl_field *callback, odl_arena *arena) {
    const size_t states = callback->states;
    odl_model *model = ODL_NEW(arena, odl_model, 1);
    odl_column_record *records = ODL_NEW(arena, odl_column_record, states);
    if (arena->failed)
        return NULL;
    for (size_t i = 0; i < states; i++)
        records[i] = (odl_column_record){.scale = 1, .has_skill = true};
    *model = (odl_model){.columns.state_count = states,
                         .graph = {.states = states, .inputs = callback->inputs},
                         .callback = callback,
                         .records = records,
                         .time_scale = 1,
                         .horizon = INFINITY};
    return model;
}

void odl_model_copy_settings(const odl_model *model, odl_model *copy) {
    copy->time_scale = model->time_scale;
    copy->saw_data = model->saw_data;
    copy->warmup = model->warmup;
    copy->start_rule = model->start_rule;
    copy->solver = model->solver;
    copy->hold = model->hold;
    copy->error = model->error;
    copy->horizon = model->horizon;
    copy->verdict = model->verdict;
    copy->gap = model->gap;
    copy->tolerance = model->tolerance;
}

odl_status odl_model_copy(const odl_model *model, odl_model **copy, odl_error *error) {
    const size_t states = model->graph.states;
    ODL_TRY(allocate(*model, copy, error));
    odl_copy((*copy)->parameters, model->parameters, model->graph.parameters);
    memcpy((*copy)->records, model->records,
           (model->columns.state_count + model->columns.input_count) * sizeof *model->records);
    odl_copy((*copy)->prior_mean, model->prior_mean, states);
    odl_copy((*copy)->prior_covariance, model->prior_covariance, states * states);
    const odl_status status =
        model->uncertainty ? odl_model_set_uncertainty(*copy, model->uncertainty, error) : ODL_OK;
    if (status != ODL_OK)
        odl_model_clear(copy);
    return status;
}

void odl_model_free(odl_model *model) {
    if (!model)
        return;
    odl_equations_free(model->equations);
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
    const bool single = model->precision == ODL_F32;
    for (size_t p = 0; p < model->graph.parameters; p++)
        model->parameters[p] = single ? (double)(float)parameters[p] : parameters[p];
}

odl_system odl_dynamics_system(const odl_dynamics *d, odl_arena *arena) {
    return (odl_system){.slope = odl_graph_field(&d->graph, d->slope, d->precision, arena),
                        .outputs = odl_graph_field(&d->graph, d->outputs, d->precision, arena),
                        .start = odl_graph_field(&d->graph, d->start, d->precision, arena),
                        .jump = odl_graph_field(&d->graph, d->jump, d->precision, arena)};
}

odl_system odl_model_system(const odl_model *model, odl_precision precision, bool mirrored,
                            odl_arena *arena) {
    odl_system system =
        odl_dynamics_system(&(odl_dynamics){model->graph, model->slope, model->outputs,
                                            model->start, model->jump, precision},
                            arena);
    if (model->callback)
        system.slope = model->callback;
    if (!arena->failed)
        odl_system_set(&system, model->parameters, (mirrored ? -1 : 1) / model->time_scale);
    return system;
}

bool odl_model_state_is_column(const odl_model *model, size_t i) {
    if (i >= model->columns.state_count || model->outputs.count == 0)
        return i < model->columns.state_count;
    odl_node node = model->graph.nodes[model->outputs.nodes[i]];
    if (node.op == ODL_OP_ADD)
        node = model->graph.nodes[node.a];
    return node.op == ODL_OP_STATE && node.a == i;
}

double odl_model_longest_delay(const odl_model *model) {
    double longest = 0;
    for (size_t i = 0; i < model->columns.input_count; i++)
        longest = fmax(longest, model->records[model->columns.state_count + i].timing.delay);
    return longest;
}
