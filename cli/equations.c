#include "equations.h"

#include "print.h"

#include <math.h>

odl_status load_equations(const char *path, odl_equations **equations, odl_table_options *table,
                          odl_fit_options *fit, odl_error *error) {
    if (!path)
        return ODL_OK;
    TRY(odl_equations_load(path, equations, error));
    table->equations = fit->equations = *equations;
    return ODL_OK;
}

static char *kept_equations(const odl_model *model) {
    char *text = odl_model_equations(model), *kept = keep(g_strdup(text));
    odl_bytes_free(text);
    return kept;
}

odl_status describe_estimates(invocation *call, const odl_model *model, odl_error *error) {
    const odl_model_info info = odl_model_describe(model);
    if (!info.has_equations)
        return ODL_OK;
    g_autofree odl_estimate *estimates = g_new(odl_estimate, info.estimate_count);
    TRY(odl_model_estimates(model, estimates, error));
    json_t *by_name = json_object();
    for (size_t k = 0; k < info.estimate_count; k++) {
        print_row(call, k == 0 ? "estimates" : "", "%s = %.6g", estimates[k].name,
                  estimates[k].value);
        put(by_name, estimates[k].name,
            json_pack("{so}", "value", number_json(estimates[k].value)));
    }
    put(call->result, "estimates", by_name);
    put(call->result, "equations", text_json(kept_equations(model)));
    return ODL_OK;
}

void print_equations(const invocation *call, const odl_model *model) {
    if (!odl_model_describe(model).has_equations)
        return;
    g_auto(GStrv) lines =
        g_strsplit(g_strchomp(g_strdelimit(kept_equations(model), "\t\f", ' ')), "\n", 0);
    for (char **line = lines; *line; line++)
        print_result(call, "%s", *line);
}

size_t filled_input_cells(const odl_model *model, const odl_data *data) {
    const odl_data_info info = odl_data_describe(data);
    const size_t inputs = info.columns.input_count;
    size_t filled = info.missing_inputs;
    for (size_t i = 0; filled > 0 && i < inputs; i++) {
        const bool is_dose = odl_model_column(model, info.columns.state_count + i).is_dose;
        for (size_t s = 0; is_dose && s < info.series_count; s++) {
            const odl_series *series = odl_data_series(data, s);
            for (size_t row = 0; row < series->rows; row++)
                filled -= isnan(series->inputs[row * inputs + i]) != 0;
        }
    }
    return filled;
}
