#include "study/key.h"

#include "base/error.h"
#include "base/numbers.h"
#include "series/data.h"

#include <glib.h>
#include <odelock/model_file.h>

/* Every item comes with its length, so that no two sequences of them give the same bytes. */
static void add_bytes(GChecksum *digest, const void *bytes, size_t size) {
    const uint64_t length = size;
    g_checksum_update(digest, (const guchar *)&length, sizeof length);
    if (size > 0)
        g_checksum_update(digest, bytes, (gssize)size);
}

static void add_text(GChecksum *digest, const char *text) {
    add_bytes(digest, text, text ? strlen(text) : 0);
}

#define ADD_ALL(digest, type, ...)                                                                 \
    add_bytes(digest, (const type[]){__VA_ARGS__}, sizeof((const type[]){__VA_ARGS__}))

static void add_data(GChecksum *digest, const odl_data *data) {
    const odl_columns *columns = &data->info.columns;
    ADD_ALL(digest, uint64_t, columns->state_count, columns->input_count, data->info.series_count);
    ADD_ALL(digest, double, columns->dt);
    add_text(digest, columns->time);
    add_text(digest, columns->series);
    for (size_t i = 0; i < columns->state_count; i++)
        add_text(digest, columns->states[i]);
    for (size_t i = 0; i < columns->input_count; i++)
        add_text(digest, columns->inputs[i]);
    for (size_t s = 0; s < data->info.series_count; s++) {
        const odl_series *series = &data->series[s];
        const size_t column_bytes = series->rows * sizeof(double);
        add_text(digest, series->name);
        ADD_ALL(digest, double, series->origin);
        add_bytes(digest, series->times, column_bytes);
        add_bytes(digest, series->states, column_bytes * columns->state_count);
        add_bytes(digest, series->inputs, column_bytes * columns->input_count);
    }
}

static void add_solver(GChecksum *digest, const odl_solver *solver) {
    add_text(digest, solver->method);
    ADD_ALL(digest, double, solver->step, solver->rtol, solver->atol, solver->adams_order);
    ADD_ALL(digest, uint64_t, solver->max_steps);
}

/* Field by field, since a struct's padding may hold anything. */
static odl_status add_training(GChecksum *digest, const odl_fit_options *fit, odl_error *error) {
    const odl_network *network = &fit->network;
    add_bytes(digest, network->layers, network->layer_count * sizeof *network->layers);
    ADD_ALL(digest, uint64_t, network->activation, network->precision, network->linear_term,
            network->cubed_states, fit->hold, fit->optimizer, fit->loss, fit->gradient,
            fit->iterations, fit->batch, fit->window, fit->restarts, fit->warmup,
            fit->plain_recipe);
    ADD_ALL(digest, double, fit->hidden_states, fit->learning_rate, fit->weight_decay,
            fit->time_limit);
    char *init = NULL;
    size_t size = 0;
    if (fit->init)
        ODL_TRY(odl_model_to_bytes(fit->init, &init, &size, error));
    add_bytes(digest, init, size);
    odl_bytes_free(init);
    return ODL_OK;
}

odl_status odl_study_make_keys(odl_study *study, odl_error *error) {
    const odl_study_info *info = &study->info;
    g_autoptr(GChecksum) shared = g_checksum_new(G_CHECKSUM_SHA256);
    add_text(shared, odl_version());
    add_data(shared, study->data);
    ODL_TRY(add_training(shared, &study->fit, error));
    for (size_t t = 0; t < info->test_count; t++) {
        add_data(shared, info->tests[t].data);
        ADD_ALL(shared, double, info->tests[t].step, info->tests[t].horizon);
    }
    for (size_t k = 0; k < info->solver_count; k++)
        add_solver(shared, &info->solvers[k]);

    const char **keys = ODL_NEW(&study->arena, const char *, info->cells);
    for (size_t cell = 0; keys && cell < info->cells; cell++) {
        g_autoptr(GChecksum) own = g_checksum_copy(shared);
        ADD_ALL(own, uint64_t, odl_study_row_of(study, cell), odl_study_fit_seed_of(study, cell));
        keys[cell] = odl_arena_copy_text(&study->arena, g_checksum_get_string(own));
    }
    study->keys = keys;
    return study->arena.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}
