#include "export/plan.h"

#include "base/error.h"
#include "estimate/start.h"
#include "model/run.h"
#include "report/markup.h"

#include <glib.h>
#include <odelock/audit.h>

double odl_round_to_digits(double value, int digits) {
    g_autofree char *text = odl_words("%.*g", digits, value);
    return g_ascii_strtod(text, NULL);
}

static void list_arguments(odl_export_plan *plan, odl_arena *arena) {
    const odl_columns *columns = &plan->model->columns;
    const size_t time_input = odl_columns_time_input(columns);
    for (size_t i = 0; i < plan->arguments; i++) {
        const odl_column_record *record = &(odl_column_record){.scale = 1};
        plan->columns[i] = i;
        if (i < columns->state_count) {
            plan->names[i] = columns->states[i];
            record = &plan->model->records[i];
        } else if (i < plan->states) {
            g_autofree char *name = g_strdup_printf("hidden_%zu", i - columns->state_count + 1);
            plan->names[i] = odl_arena_copy_text(arena, name);
        } else {
            const size_t place = i - plan->states;
            const size_t input = place == plan->inputs ? time_input : place + (place >= time_input);
            plan->columns[i] = plan->states + input;
            plan->names[i] = columns->inputs[input];
            record = &plan->model->records[columns->state_count + input];
        }
        plan->offsets[i] = record->offset;
        plan->scales[i] = record->scale;
    }
}

static void set_default_state(odl_export_plan *plan, const double *scaled) {
    for (size_t i = 0; i < plan->states; i++)
        plan->defaults[i] = plan->offsets[i] + plan->scales[i] * scaled[i];
}

/* The mean state and inputs of training, over a time in which the state moves. */
static void default_to_training(odl_export_plan *plan) {
    const odl_model *model = plan->model;
    odl_copy(plan->defaults, plan->offsets, plan->states + plan->inputs);
    set_default_state(plan, model->prior_mean);
    if (plan->reads_time && model->saw_data) {
        const size_t input = odl_columns_time_input(&model->columns);
        plan->start_time = model->records[model->columns.state_count + input].low;
    }
    const double step = model->solver.step;
    plan->stop_time = plan->start_time + (step > 0 ? 100 * step : 10 * model->time_scale);
}

static odl_status default_to_data(odl_export_plan *plan, const odl_export_options *options,
                                  odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_model *model = plan->model;
    odl_scaled scaled;
    odl_run run;
    ODL_TRY(odl_scaled_create(model, options->data, &arena, &scaled, error));
    const odl_series *series = scaled.series[0].source;
    odl_row_range first = {0, 0, series->rows};
    const odl_segment_plan segment = {
        .warmup = options->warmup > 0 ? options->warmup : model->warmup, .horizon = INFINITY};
    ODL_TRY(odl_run_create(model, &scaled, (odl_row_ranges){1, &first}, segment, 1, &arena, &run,
                           error));
    set_default_state(plan, run.starts);
    const odl_signal *signal = scaled.series[0].signal;
    for (size_t i = plan->states; i < plan->states + plan->inputs; i++) {
        const size_t input = plan->columns[i] - plan->states;
        const double value = odl_signal_value(signal, odl_signal_piece_at(signal, 0), input, 0);
        plan->defaults[i] = plan->offsets[i] + plan->scales[i] * value;
    }
    if (odl_series_span(series) > 0) {
        plan->start_time = series->origin;
        plan->stop_time = series->origin + odl_series_span(series);
    }
    return ODL_OK;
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

odl_status odl_export_plan_init(odl_export_plan *plan, const odl_model *model,
                                const odl_export_options *options, odl_arena *arena,
                                odl_error *error) {
    const size_t arguments = model->graph.states + model->graph.inputs;
    const bool reads_time = odl_columns_time_input(&model->columns) < model->graph.inputs;
    *plan = (odl_export_plan){.model = model,
                              .states = model->graph.states,
                              .inputs = model->graph.inputs - reads_time,
                              .arguments = arguments,
                              .reads_time = reads_time,
                              .columns = ODL_NEW(arena, size_t, arguments),
                              .names = ODL_NEW(arena, const char *, arguments),
                              .offsets = ODL_NEW(arena, double, arguments),
                              .scales = ODL_NEW(arena, double, arguments),
                              .defaults = ODL_NEW(arena, double, arguments)};
    double *storage = ODL_NEW(arena, double, model->graph.parameters);
    if (!arena->failed)
        list_arguments(plan, arena);
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    plan->weights = odl_model_weights(model, storage);
    odl_scheme_init(&plan->scheme, &model->solver);
    default_to_training(plan);
    if (options->data)
        ODL_TRY(default_to_data(plan, options, error));
    ODL_TRY(find_verdict(plan, options, error));
    choose_step(plan);
    return ODL_OK;
}
