#include "describe.h"

#include "print.h"

#include <math.h>

void describe_columns(invocation *call, const odl_columns *columns, odl_hold hold) {
    const char *unit = columns->time_unit ? odl_time_unit_names()[columns->time_unit] : NULL;
    if (columns->dt > 0)
        print_row(call, "time", "%s, with rows %s apart", columns->time,
                  duration_text(columns->dt, columns->time_unit));
    else
        print_row(call, "time", "%s%s", columns->time,
                  unit ? format_text(", counted in %s", unit) : "");
    if (columns->series)
        print_row(call, "series", "%s", columns->series);
    print_row(call, "states", "%s", join_names(columns->states, columns->state_count));
    if (columns->input_count > 0)
        print_row(call, "inputs", "%s (%s hold)", join_names(columns->inputs, columns->input_count),
                  odl_hold_names()[hold]);
    put(call->result, "time", text_json(columns->time));
    put(call->result, "time_kind",
        text_json(columns->time_kind ? odl_time_kind_names()[columns->time_kind] : NULL));
    put(call->result, "time_unit", text_json(unit));
    put(call->result, "dt", number_json(columns->dt > 0 ? columns->dt : NAN));
    put(call->result, "series", text_json(columns->series));
    put(call->result, "states", names_json(columns->states, columns->state_count));
    put(call->result, "inputs", names_json(columns->inputs, columns->input_count));
    put(call->result, "hold", json_string(odl_hold_names()[hold]));
}

static void describe_unused(invocation *call, const odl_table_info *table) {
    g_autofree const char **texts = g_new(const char *, table->unused_count);
    json_t *unused = json_array();
    for (size_t c = 0; c < table->unused_count; c++) {
        const odl_unused_column *column = &table->unused[c];
        texts[c] = format_text("%s (%s)", column->name, column->reason);
        (void)json_array_append_new(unused, json_pack("{so ss}", "name", text_json(column->name),
                                                      "reason", column->reason));
    }
    if (table->unused_count > 0)
        print_row(call, "unused", "%s", join_names(texts, table->unused_count));
    put(call->result, "unused", unused);
}

static void warn_of_stray_labels(const odl_data *data) {
    const odl_data_info info = odl_data_describe(data);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const char *lone = NULL;
    size_t lone_count = 0;
    for (size_t s = 0; info.columns.series && s < info.series_count; s++) {
        const odl_series *series = odl_data_series(data, s);
        if (!series->name)
            continue;
        char *folded = g_utf8_casefold(series->name, -1);
        const char *twin = g_hash_table_lookup(seen, folded);
        g_hash_table_replace(seen, folded, (void *)series->name);
        if (twin && !g_str_equal(twin, series->name)) {
            print_message("warning: \"%s\" and \"%s\" in column %s count as two series", twin,
                          series->name, info.columns.series);
            return;
        }
        if (series->rows == 1 && lone_count++ == 0)
            lone = series->name;
    }
    if (lone && lone_count < info.series_count)
        print_message("warning: \"%s\" in column %s is a series of one row; is it mistyped?", lone,
                      info.columns.series);
}

void warn_of_doubts(const odl_data *data) {
    const odl_columns columns = odl_data_describe(data).columns;
    warn_of_stray_labels(data);
    if (columns.ignored_interval > 0)
        print_message("warning: --dt %g overrules a column of times whose rows are %g apart",
                      columns.dt, columns.ignored_interval);
}

void describe_table(invocation *call, const odl_table *table, const odl_fit_options *fit) {
    const odl_data_info data = odl_data_describe(odl_table_data(table));
    const odl_table_info info = odl_table_describe(table);
    print_row(call, "data", "%s in %zu series", counted(data.rows, "row"), data.series_count);
    put(call->result, "rows", count_json(data.rows));
    put(call->result, "series_count", count_json(data.series_count));
    describe_columns(call, &data.columns, fit->hold);
    describe_unused(call, &info);
    warn_of_doubts(odl_table_data(table));
    if (data.missing_states > 0)
        print_row(call, "missing", "%s, left out of the loss",
                  counted(data.missing_states, "state cell"));
    if (data.missing_inputs > 0)
        print_row(call, "missing", "%s, filled by the hold rule%s",
                  counted(data.missing_inputs, "input cell"),
                  fit->equations ? " unless they are doses" : "");
    put(call->result, "missing_states", count_json(data.missing_states));
    put(call->result, "missing_inputs", count_json(data.missing_inputs));
}

static json_t *setting_json(double setting) {
    return setting > 0 ? json_real(setting) : json_null();
}

json_t *solver_json(const odl_solver *solver) {
    return json_pack("{ss so so so so}", "method", solver->method, "step",
                     setting_json(solver->step), "rtol", setting_json(solver->rtol), "atol",
                     setting_json(solver->atol), "adams_order",
                     solver->adams_order > 0 ? json_integer(solver->adams_order) : json_null());
}

static void describe_network(invocation *call, const odl_model_info *model) {
    const odl_network *network = &model->network;
    const char *activation = odl_activation_names()[network->activation];
    const char *precision = odl_precision_names()[network->precision];
    char form[ODL_FORM_BYTES];
    json_t *layers = json_array();
    for (size_t l = 0; l < network->layer_count; l++)
        (void)json_array_append_new(layers, count_json(network->layers[l]));
    odl_model_describe_form(model, form, sizeof form);
    print_row(call, model->has_equations ? "model" : "network", "%s", form);
    put(call->result, "degree", count_json(model->degree));
    put(call->result, "output_width", count_json(model->output_width));
    put(call->result, "feedthrough", json_boolean(model->feedthrough));
    put(call->result, "layers", layers);
    put(call->result, "activation", json_string(activation));
    put(call->result, "precision", json_string(precision));
    put(call->result, "linear_term", json_boolean(network->linear_term));
    put(call->result, "cubed_states", json_boolean(network->cubed_states));
    put(call->result, "parameters", count_json(model->parameters));
}

static void describe_ignored_inputs(invocation *call, const odl_model *model,
                                    const odl_columns *columns) {
    g_autofree const char **names = g_new(const char *, columns->input_count);
    size_t count = 0;
    for (size_t i = 0; i < columns->input_count; i++)
        if (odl_model_column(model, columns->state_count + i).is_ignored)
            names[count++] = columns->inputs[i];
    if (count > 0)
        print_row(call, "ignored", "%s, of which the training rows show no effect",
                  join_names(names, count));
    put(call->result, "ignored", names_json(names, count));
}

static void describe_delays_and_scales(invocation *call, const odl_model *model,
                                       const odl_columns *columns) {
    json_t *delays = json_object(), *logarithmic = json_array(), *held = json_array();
    for (size_t i = 0; i < columns->input_count; i++) {
        const double delay = odl_model_column(model, columns->state_count + i).delay;
        if (delay > 0)
            print_row(call, "delay", "%s acts %s late", columns->inputs[i],
                      duration_text(delay, columns->time_unit));
        put(delays, columns->inputs[i], number_json(delay));
    }
    for (size_t i = 0; i < columns->state_count; i++) {
        const odl_column_info column = odl_model_column(model, i);
        if (column.logarithmic) {
            print_row(call, "scale", "%s is modelled by its logarithm", columns->states[i]);
            (void)json_array_append_new(logarithmic, text_json(columns->states[i]));
        }
        if (!column.has_skill)
            (void)json_array_append_new(held, text_json(columns->states[i]));
    }
    put(call->result, "delays", delays);
    put(call->result, "logarithmic", logarithmic);
    put(call->result, "held", held);
}

void describe_model(invocation *call, const odl_model *described) {
    const odl_model_info info = odl_model_describe(described), *model = &info;
    describe_network(call, model);
    describe_ignored_inputs(call, described, &model->columns);
    describe_delays_and_scales(call, described, &model->columns);
    if (model->order < model->columns.state_count)
        print_row(call, "order", "%s for all the columns", counted(model->order, "state"));
    put(call->result, "order", count_json(model->order));
    if (model->hidden_states > 0)
        print_row(call, "hidden", "%s", counted(model->hidden_states, "state"));
    if ((model->hidden_states > 0 && !model->starts_itself) || model->warmup > 1)
        print_row(call, "warm-up", "%s", counted(model->warmup, "row"));
    const bool shortened = model->effective_step < 0.999 * model->solver.step;
    print_row(call, "solver", "%s%s", solver_text(&model->solver),
              shortened ? format_text(", which the inputs shortened to %g", model->effective_step)
                        : "");
    put(call->result, "hidden_states", count_json(model->hidden_states));
    put(call->result, "warmup", count_json(model->warmup));
    put(call->result, "solver", solver_json(&model->solver));
    put(call->result, "effective_step", setting_json(model->effective_step));
}

void describe_quality(invocation *call, const odl_model_info *model) {
    if (model->unfinished)
        print_row(call, "unfinished", "its fit was stopped early; fit --init goes on from it");
    put(call->result, "unfinished", json_boolean(model->unfinished));
    if (!isnan(model->error))
        print_row(call, "error", "%.3g of each state's spread, in training", model->error);
    if (isfinite(model->horizon))
        print_row(call, "horizon", "%s; the model does not predict well further ahead",
                  duration_text(model->horizon, model->columns.time_unit));
    if (model->verdict == ODL_INDEPENDENT)
        print_row(call, "verdict",
                  "The model is independent of its solver (gap %.2g, tolerance %.2g).", model->gap,
                  model->tolerance);
    if (model->verdict == ODL_DEPENDENT)
        print_row(call, "verdict",
                  "The model depends on its solver (gap %.2g, tolerance %.2g): it holds only under "
                  "%s.",
                  model->gap, model->tolerance, solver_text(&model->solver));
    put(call->result, "error", number_json(model->error));
    put(call->result, "horizon", number_json(model->horizon));
    put(call->result, "verdict", json_string(odl_verdict_names()[model->verdict]));
    put(call->result, "gap", number_json(model->gap));
    put(call->result, "tolerance", number_json(model->tolerance));
}

void describe_output(invocation *call, const char *path) {
    if (!call->stdout_taken)
        print_row(call, "wrote", "%s", path);
    put(call->result, "output", text_json(path));
}

json_t *by_state_json(const odl_columns *columns, const double *values) {
    json_t *object = json_object();
    for (size_t s = 0; s < columns->state_count; s++)
        put(object, columns->states[s], number_json(values[s]));
    return object;
}
