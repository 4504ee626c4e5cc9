#include "export/plan.h"

#include "base/error.h"
#include "data/data.h"
#include "estimate/from_outputs.h"
#include "estimate/start.h"
#include "estimate/tracker.h"
#include "formats/weights.h"
#include "model/of_equations.h"
#include "model/run.h"
#include "model/states.h"
#include "report/markup.h"

#include <glib.h>
#include <odelock/audit.h>

double odl_round_to_digits(double value, int digits) {
    g_autofree char *text = odl_words("%.*g", digits, value);
    return g_ascii_strtod(text, NULL);
}

/* On a logarithmic scale, the least that training saw must still be told from zero. */
double odl_nominal(const odl_column_record *record) {
    if (!record->logarithmic)
        return record->scale;
    return record->low > 0 ? record->low : exp(record->offset);
}

static const char *name_state(const odl_export_plan *plan, size_t i, odl_arena *arena) {
    char name[ODL_EQUATIONS_MAX_NAME_BYTES + 1];
    if (!plan->model->equations && !plan->maps_outputs && i < plan->outputs)
        return plan->model->columns.states[i];
    odl_model_state_name(plan->model, i, name, sizeof name);
    return odl_arena_copy_text(arena, name);
}

static void list_variables(odl_export_plan *plan, odl_arena *arena) {
    const odl_model *model = plan->model;
    for (size_t i = 0; i < plan->states; i++) {
        plan->names[i] = name_state(plan, i, arena);
        plan->records[i] = odl_record_of_state(model, i);
    }
    const size_t time_input = odl_columns_time_input(&model->columns);
    for (size_t i = 0; i < model->graph.inputs; i++) {
        const size_t place = plan->places[i] =
            plan->states + (i == time_input ? plan->inputs : i - (i > time_input));
        plan->names[place] = model->columns.inputs[i];
        plan->records[place] = model->records[plan->outputs + i];
    }
    for (size_t i = 0; i < plan->outputs; i++) {
        plan->names[plan->arguments + i] = model->columns.states[i];
        plan->records[plan->arguments + i] = model->records[i];
        plan->has_logarithms |= model->records[i].logarithmic;
    }
}

static void describe_noise(odl_export_plan *plan, odl_arena *arena) {
    if (plan->states > ODL_MOST_UNCERTAIN_STATES)
        return;
    plan->noise = odl_model_noise(plan->model, arena);
    plan->start_root = odl_start_root(plan->model, false, arena);
    plan->noise_factors = odl_function_create(plan->outputs, arena);
    for (size_t i = 0; !arena->failed && i < plan->outputs; i++) {
        const size_t formula = plan->noise->sensors[i].formula;
        plan->noise_factors.nodes[i] =
            formula != SIZE_MAX ? formula : odl_graph_constant(&plan->graph, 1, arena);
    }
}

static void list_functions(odl_export_plan *plan, odl_arena *arena) {
    const odl_model *model = plan->model;
    plan->graph = odl_graph_copy(&model->graph, arena);
    plan->measure = plan->maps_outputs ? model->outputs : odl_function_create(plan->outputs, arena);
    for (size_t i = 0; !plan->maps_outputs && i < plan->measure.count; i++)
        plan->measure.nodes[i] = odl_graph_state(&plan->graph, i, arena);
    plan->networks = ODL_NEW(arena, odl_weights, model->graph.call_count);
    double *storage = ODL_NEW(arena, double, model->graph.parameters);
    for (size_t c = 0; !arena->failed && c < model->graph.call_count; c++)
        plan->networks[c] = odl_call_weights(model, c, storage);
    if (odl_start_needs_search(model))
        plan->prior_root = odl_prior_root(model, arena);
}

/* From a scaled state, and scaled inputs in the graph's order. */
static odl_status set_defaults(odl_export_plan *plan, const double *state, const double *inputs,
                               odl_error *error) {
    odl_copy(plan->defaults, state, plan->states);
    ODL_TRY(odl_apply_starts(plan->model, inputs, plan->defaults, error));
    for (size_t i = 0; i < plan->graph.inputs; i++)
        plan->defaults[plan->places[i]] =
            plan->records[plan->places[i]].timing.is_dose ? 0 : inputs[i];
    double *outputs = plan->defaults + plan->arguments;
    ODL_TRY(odl_outputs_of_state(plan->model, plan->defaults, inputs, outputs, error));
    /* A formula, such as a ratio of two states, may have no value until they have moved. */
    for (size_t i = 0; plan->model->equations && i < plan->outputs; i++)
        outputs[i] = isfinite(outputs[i]) ? outputs[i] : 0;
    for (size_t i = 0; i < plan->variables; i++)
        plan->defaults[i] = odl_to_data(&plan->records[i], plan->defaults[i]);
    if (odl_all_finite(plan->defaults, plan->variables))
        return ODL_OK;
    return ODL_FAIL(error, ODL_ERROR_DATA, "the outputs at the default start are not finite");
}

/* The mean state and inputs of training, over a time in which the state moves. */
static odl_status default_to_training(odl_export_plan *plan, double *inputs, odl_error *error) {
    const odl_model *model = plan->model;
    double step = model->solver.step;
    if (model->equations) { /* which scale neither inputs nor time */
        step = fmax(step, plan->interval);
        for (size_t i = 0; i < model->graph.inputs; i++)
            inputs[i] =
                (plan->records[plan->places[i]].low + plan->records[plan->places[i]].high) / 2;
    }
    if (plan->reads_time) {
        const odl_column_record *record = &plan->records[plan->arguments - 1];
        if (!plan->has_start_time)
            plan->start_time = model->saw_data ? record->low : 0;
        inputs[odl_columns_time_input(&model->columns)] = odl_to_scaled(record, plan->start_time);
    }
    plan->stop_time = plan->start_time + (step > 0 ? 100 * step : 10 * model->time_scale);
    return set_defaults(plan, model->prior_mean, inputs, error);
}

static odl_status default_to_data(odl_export_plan *plan, const odl_export_options *options,
                                  double *inputs, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_model *model = plan->model;
    odl_scaled scaled;
    odl_run run;
    ODL_TRY(odl_scaled_create(model, options->data, &arena, &scaled, error));
    const odl_series *series = scaled.series[0].source;
    odl_row_range first = {0, 0, series->rows};
    const odl_segment_plan segment = {
        .warmup = options->warmup > 0 ? options->warmup : model->warmup,
        .horizon = INFINITY,
        .patient = options->warmup == 0 && model->start_rule == ODL_START_LIKELIEST,
        .was_steady = true};
    ODL_TRY(odl_run_create(model, &scaled, (odl_row_ranges){1, &first}, segment, 1, &arena, &run,
                           error));
    const odl_signal *signal = scaled.series[0].signal;
    const double opening = scaled.series[0].opening;
    for (size_t i = 0; i < model->graph.inputs; i++)
        inputs[i] = odl_signal_value(signal, odl_signal_piece_at(signal, opening), i, opening);
    const double span = odl_series_span(series);
    plan->stop_time = series->origin + (span > 0 ? span : plan->stop_time - plan->start_time);
    if (!plan->has_start_time)
        plan->start_time = series->origin;
    return set_defaults(plan, run.starts, inputs, error);
}

/* The data's rows count before those of training, and its unit where the model has none. */
static void describe_time(odl_export_plan *plan, const odl_export_options *options) {
    /* Enough for a caller whose steps are shorter than the rows, or for a solver's own steps. */
    enum { LEAST_HISTORY = 256, HISTORY_PER_ROW = 4 };
    const odl_columns *trained = &plan->model->columns;
    const odl_columns given = options->data ? options->data->info.columns : *trained;
    plan->time_unit = trained->time_unit != ODL_UNIT_UNKNOWN ? trained->time_unit : given.time_unit;
    plan->interval = given.interval > 0 ? given.interval : fmax(trained->interval, trained->dt);
    const double delay = odl_model_longest_delay(plan->model);
    const double rows = plan->interval > 0 ? fmin(ceil(delay / plan->interval), ODL_MAX_ROWS) : 0;
    plan->history = delay > 0 ? odl_max(LEAST_HISTORY, HISTORY_PER_ROW * (size_t)rows) : 0;
}

static odl_status find_verdict(odl_export_plan *plan, const odl_export_options *options,
                               odl_error *error) {
    plan->verdict = plan->model->verdict;
    if (plan->verdict != ODL_UNAUDITED || !options->data)
        return ODL_OK;
    odl_audit_options how = odl_audit_defaults();
    how.verdict_only = true;
    how.warmup = options->warmup;
    how.threads = options->threads;
    odl_audit *audit = NULL;
    ODL_TRY(odl_audit_model(plan->model, options->data, &how, &audit, error));
    plan->verdict = audit->verdict;
    odl_audit_free(audit);
    return ODL_OK;
}

/* Changing inputs may have cut the steps short in training. Any model that is not known to be
 * independent needs that shorter step, and no verdict covers one of more than twice its length. */
static void choose_step(odl_export_plan *plan) {
    const double step = plan->model->solver.step, trained = plan->model->effective_step;
    plan->step = step;
    if (step == 0 || plan->inputs == 0)
        return;
    plan->samples_inputs = plan->verdict != ODL_INDEPENDENT;
    plan->guards_step = trained > 0 && (plan->samples_inputs || trained < step / 2);
    /* It is a mean, and has lost the last digits of the round number that it usually is. */
    if (plan->guards_step && trained < 0.98 * step)
        plan->step = odl_round_to_digits(trained, 12);
}

static odl_status describe_equations(odl_export_plan *plan, odl_arena *arena, odl_error *error) {
    const odl_model *model = plan->model;
    if (!model->equations)
        return ODL_OK;
    plan->parameters = model->equations->parameters.count;
    plan->parameter_names = ODL_NEW(arena, const char *, plan->parameters);
    for (size_t k = 0; plan->parameter_names && k < plan->parameters; k++)
        plan->parameter_names[k] = odl_parameter_symbol(model->equations, k)->name;
    plan->switches = odl_model_switches(model, &plan->switch_count, arena);
    plan->has_start_time = !isnan(model->equations->start_time);
    plan->start_time = plan->has_start_time ? model->equations->start_time : 0;
    if (model->jump.count > 0 && odl_model_longest_delay(model) > 0)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                        "a model with both doses and delays cannot be exported");
    return arena->failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

odl_status odl_export_plan_init(odl_export_plan *plan, const odl_model *model,
                                const odl_export_options *options, odl_arena *arena,
                                odl_error *error) {
    if (!model->equations && (model->start.count > 0 || model->jump.count > 0))
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                        "doses and a formula for the start can be exported only from equations");
    const size_t arguments = model->graph.states + model->graph.inputs;
    const size_t variables = arguments + model->columns.state_count;
    const bool reads_time = odl_columns_time_input(&model->columns) < model->graph.inputs;
    *plan = (odl_export_plan){.model = model,
                              .states = model->graph.states,
                              .inputs = model->graph.inputs - reads_time,
                              .arguments = arguments,
                              .outputs = model->columns.state_count,
                              .variables = variables,
                              .reads_time = reads_time,
                              .maps_outputs = model->outputs.count > 0,
                              .places = ODL_NEW(arena, size_t, model->graph.inputs),
                              .names = ODL_NEW(arena, const char *, variables),
                              .records = ODL_NEW(arena, odl_column_record, variables),
                              .defaults = ODL_NEW(arena, double, variables)};
    double *scaled_inputs = ODL_NEW(arena, double, model->graph.inputs);
    list_functions(plan, arena);
    describe_noise(plan, arena);
    if (!arena->failed)
        list_variables(plan, arena);
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    odl_scheme_init(&plan->scheme, &model->solver);
    ODL_TRY(describe_equations(plan, arena, error));
    describe_time(plan, options);
    ODL_TRY(default_to_training(plan, scaled_inputs, error));
    if (options->data)
        ODL_TRY(default_to_data(plan, options, scaled_inputs, error));
    ODL_TRY(find_verdict(plan, options, error));
    choose_step(plan);
    return ODL_OK;
}
