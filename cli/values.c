#include "values.h"

#include "print.h"

#include <math.h>

/* Counts the states, then the inputs. */
static bool is_time(const odl_columns *columns, size_t c) {
    return c >= columns->state_count && g_str_equal(odl_column_name(columns, c), columns->time);
}

static const char *names_from(const odl_columns *columns, size_t first) {
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t c = first; c < columns->state_count + columns->input_count; c++)
        if (!is_time(columns, c))
            g_ptr_array_add(names, (void *)odl_column_name(columns, c));
    return join_names((const char *const *)names->pdata, names->len);
}

/* Sets the value that one NAME=NUMBER gives. */
static odl_status assign(named_values given, const char *item, const odl_columns *columns,
                         double *values, odl_error *error) {
    const char *equals = strrchr(item, '=');
    double value = 0;
    if (!equals || !odl_option_number(equals + 1, &value))
        return WRONG_USAGE(error, "%s needs NAME=NUMBER, not \"%.100s\"", given.option, item);
    g_autofree char *name = g_strndup(item, (size_t)(equals - item));
    /* A column T and the time t are two. */
    for (size_t pass = 0; pass < 2; pass++) {
        for (size_t c = 0; c < columns->state_count + columns->input_count; c++) {
            const char *own = odl_column_name(columns, c);
            if ((is_time(columns, c) && !given.takes_time) ||
                !(pass == 0 ? g_str_equal(own, name) : odl_same_name(own, name)))
                continue;
            if (!isnan(values[c]))
                return WRONG_USAGE(error, "%s gives %s twice", given.option, name);
            values[c] = value;
            return ODL_OK;
        }
    }
    return WRONG_USAGE(error, "%s gives %.100s, but the model needs %s", given.option, name,
                       names_from(columns, 0));
}

odl_status parse_values(named_values given, const odl_model *model, double **values,
                        odl_error *error) {
    const odl_columns columns = odl_model_describe(model).columns;
    const size_t count = columns.state_count + columns.input_count;
    TRY(new_numbers(count, 1, values, error));
    for (size_t c = 0; c < count; c++)
        (*values)[c] = NAN;
    for (size_t i = 0; i < given.count; i++)
        TRY(assign(given, given.items[i], &columns, *values, error));
    for (size_t c = columns.state_count; c < count; c++) {
        const odl_column_info column = odl_model_column(model, c);
        if (isnan((*values)[c]) && (column.is_dose || column.is_ignored || is_time(&columns, c)))
            (*values)[c] = 0;
        if (isnan((*values)[c]))
            return WRONG_USAGE(error, "%s lacks %s; the model's inputs are %s", given.option,
                               odl_column_name(&columns, c),
                               names_from(&columns, columns.state_count));
    }
    return ODL_OK;
}

odl_status require_states(named_values given, const odl_model *model, const double *values,
                          odl_error *error) {
    const odl_columns columns = odl_model_describe(model).columns;
    for (size_t c = 0; c < columns.state_count; c++)
        if (isnan(values[c]))
            return WRONG_USAGE(error, "%s lacks %s; the model needs %s", given.option,
                               columns.states[c], names_from(&columns, 0));
    return ODL_OK;
}
