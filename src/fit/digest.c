#include "fit/digest.h"

#include "base/error.h"
#include "data/data.h"

#include <odelock/model_file.h>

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
                   data->info.series_count);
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

void odl_digest_solver(GChecksum *digest, const odl_solver *solver) {
    odl_digest_text(digest, solver->method);
    ODL_DIGEST_ALL(digest, double, solver->step, solver->rtol, solver->atol, solver->adams_order);
    ODL_DIGEST_ALL(digest, uint64_t, solver->max_steps);
}

/* Field by field, since a struct's padding may hold anything. */
odl_status odl_digest_training(GChecksum *digest, const odl_fit_options *fit, odl_error *error) {
    const odl_network *network = &fit->network;
    odl_digest_bytes(digest, network->layers, network->layer_count * sizeof *network->layers);
    ODL_DIGEST_ALL(digest, uint64_t, network->activation, network->precision, network->linear_term,
                   network->cubed_states, fit->hold, fit->optimizer, fit->loss, fit->gradient,
                   fit->iterations, fit->batch, fit->window, fit->restarts, fit->warmup,
                   fit->plain_recipe);
    ODL_DIGEST_ALL(digest, double, fit->hidden_states, fit->learning_rate, fit->weight_decay,
                   fit->time_limit);
    char *init = NULL;
    size_t size = 0;
    if (fit->init)
        ODL_TRY(odl_model_to_bytes(fit->init, &init, &size, error));
    odl_digest_bytes(digest, init, size);
    odl_bytes_free(init);
    return ODL_OK;
}
