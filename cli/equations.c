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

/* With the digits that its error leaves any meaning, and one more. */
static const char *beside_error(double value, double se) {
    enum { MOST_DIGITS = 9, USUAL_DIGITS = 6 };
    const double digits = 3 + ceil(log10(fabs(value) / se));
    return isnan(value)
               ? "-"
               : format_text("%.*g",
                             isfinite(digits) ? (int)CLAMP(digits, 3, MOST_DIGITS) : USUAL_DIGITS,
                             value);
}

static const char *remark_on(const odl_estimate *e) {
    const char *status = e->status == ODL_ESTIMATE_OK ? "" : odl_estimate_status_names()[e->status];
    return *e->combination ? format_text("%s: %s fit as well", status, e->combination) : status;
}

static void print_estimates(const invocation *call, const odl_estimate *estimates, size_t count) {
    int width = 0;
    for (size_t k = 0; k < count; k++)
        width = MAX(width, (int)g_utf8_strlen(estimates[k].name, -1));
    if (count > 0)
        print_row(call, "estimates", "%*s  %-12s %-10s %s", width, "", "value", "se",
                  "95% interval");
    for (const odl_estimate *e = estimates; e < estimates + count; e++) {
        const char *interval = isnan(e->low) ? "-"
                                             : format_text("%s to %s", beside_error(e->low, e->se),
                                                           beside_error(e->high, e->se));
        g_autofree char *line = g_strdup_printf("%s%*s  %-12.6g %-10s %-22s %s", e->name,
                                                width - (int)g_utf8_strlen(e->name, -1), "",
                                                e->value, measured(e->se), interval, remark_on(e));
        print_row(call, "", "%s", g_strchomp(line));
    }
}

odl_status describe_estimates(invocation *call, const odl_model *model, odl_error *error) {
    const odl_model_info info = odl_model_describe(model);
    if (!info.has_equations)
        return ODL_OK;
    g_autofree odl_estimate *estimates = g_new(odl_estimate, info.estimate_count);
    TRY(odl_model_estimates(model, estimates, error));
    print_estimates(call, estimates, info.estimate_count);
    json_t *by_name = json_object();
    for (size_t k = 0; k < info.estimate_count; k++) {
        const odl_estimate *e = &estimates[k];
        put(by_name, e->name,
            json_pack("{so so so so ss so}", "value", number_json(e->value), "se",
                      number_json(e->se), "low", number_json(e->low), "high", number_json(e->high),
                      "status", odl_estimate_status_names()[e->status], "combination",
                      text_json(*e->combination ? e->combination : NULL)));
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
