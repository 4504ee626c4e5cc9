#include "fit/digest.h"

#include "base/error.h"
#include "data/data.h"
#include "equations/equations.h"

#include <odelock/model_file.h>
#include <odelock/options.h>

/* Every item comes with its length, so that no two sequences of them give the same bytes. */
void odl_digest_bytes(GChecksum *digest, const void *bytes, size_t size) {
    const uint64_t length = size;
    g_checksum_update(digest, (const guchar *)&length, sizeof length);
    if (size > 0)
        g_checksum_update(digest, bytes, (gssize)size);
}

void odl_digest_text(GChecksum *digest, const char *text) {
    odl_digest_bytes(digest, text, text ? strlen(text) : 0);
}

void odl_digest_data(GChecksum *digest, const odl_data *data) {
    const odl_columns *columns = &data->info.columns;
    ODL_DIGEST_ALL(digest, uint64_t, columns->state_count, columns->input_count,
                   data->info.series_count, columns->time_kind, columns->time_unit);
    ODL_DIGEST_ALL(digest, double, columns->dt);
    odl_digest_text(digest, columns->time);
    odl_digest_text(digest, columns->series);
    for (size_t i = 0; i < columns->state_count; i++)
        odl_digest_text(digest, columns->states[i]);
    for (size_t i = 0; i < columns->input_count; i++)
        odl_digest_text(digest, columns->inputs[i]);
    for (size_t s = 0; s < data->info.series_count; s++) {
        const odl_series *series = &data->series[s];
        const size_t column_bytes = series->rows * sizeof(double);
        ODL_DIGEST_ALL(digest, double, series->origin);
        odl_digest_bytes(digest, series->times, column_bytes);
        odl_digest_bytes(digest, series->states, column_bytes * columns->state_count);
        odl_digest_bytes(digest, series->inputs, column_bytes * columns->input_count);
    }
}

static void digest_names(GChecksum *digest, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        odl_digest_text(digest, names[i]);
}

static void digest_option(GChecksum *digest, const odl_option *option, const char *settings) {
    const void *field = settings + option->field.offset, *second = settings + option->second.offset;
    switch (option->kind) {
    case ODL_VALUE_TEXT:
    case ODL_VALUE_PATH:
    case ODL_VALUE_METHOD:
        odl_digest_text(digest, *(const char *const *)field);
        break;
    case ODL_VALUE_NAMES:
        digest_names(digest, *(const char *const *const *)field, *(const size_t *)second);
        break;
    case ODL_VALUE_NUMBERS:
    case ODL_VALUE_DURATIONS:
        odl_digest_bytes(digest, *(const double *const *)field,
                         *(const size_t *)second * sizeof(double));
        break;
    case ODL_VALUE_DELAYS:
        for (size_t i = 0; i < *(const size_t *)second; i++) {
            const odl_delay *delay = *(const odl_delay *const *)field + i;
            odl_digest_text(digest, delay->input);
            ODL_DIGEST_ALL(digest, double, delay->time);
        }
        break;
    case ODL_VALUE_LAYERS: {
        const odl_network *network = field;
        odl_digest_bytes(digest, network->layers, network->layer_count * sizeof *network->layers);
        break;
    }
    default:
        odl_digest_bytes(digest, field, option->field.size);
    }
    odl_digest_bytes(digest, second, option->second.size);
}

/* Row by row, since a struct's padding may hold anything. */
static void digest_group(GChecksum *digest, odl_option_group group, const void *settings) {
    for (const odl_option *option = odl_options(group); option->name; option++)
        digest_option(digest, option, settings);
}

void odl_digest_solver(GChecksum *digest, const odl_solver *solver) {
    digest_group(digest, ODL_SOLVER_OPTIONS, solver);
}

odl_status odl_digest_training(GChecksum *digest, const odl_fit_options *fit, odl_error *error) {
    digest_group(digest, ODL_SOLVER_OPTIONS, &fit->solver);
    digest_group(digest, ODL_HOLD_OPTIONS, &fit->hold);
    digest_group(digest, ODL_NETWORK_OPTIONS, fit);
    digest_group(digest, ODL_STRUCTURE_OPTIONS, fit);
    digest_group(digest, ODL_TRAINING_OPTIONS, fit);
    if (fit->equations)
        odl_digest_text(digest, fit->equations->text);
    char *init = NULL;
    size_t size = 0;
    if (fit->init)
        ODL_TRY(odl_model_to_bytes(fit->init, &init, &size, error));
    odl_digest_bytes(digest, init, size);
    odl_bytes_free(init);
    return ODL_OK;
}
