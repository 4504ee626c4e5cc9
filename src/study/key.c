#include "study/key.h"

#include "base/error.h"
#include "data/data.h"
#include "fit/digest.h"

/* Failures name a series, and are kept with the results. */
static void add_data(GChecksum *digest, const odl_data *data) {
    odl_digest_data(digest, data);
    for (size_t s = 0; s < data->info.series_count; s++)
        odl_digest_text(digest, data->series[s].name);
}

odl_status odl_study_make_keys(odl_study *study, odl_error *error) {
    const odl_study_info *info = &study->info;
    g_autoptr(GChecksum) shared = g_checksum_new(G_CHECKSUM_SHA256);
    odl_digest_text(shared, odl_version());
    add_data(shared, study->data);
    odl_fit_options fit = study->fit;
    fit.seed = 0; /* each key has its own, below */
    ODL_TRY(odl_digest_training(shared, &fit, error));
    for (size_t t = 0; t < info->test_count; t++) {
        add_data(shared, info->tests[t].data);
        ODL_DIGEST_ALL(shared, double, info->tests[t].step, info->tests[t].horizon);
    }
    for (size_t k = 0; k < info->solver_count; k++)
        odl_digest_solver(shared, &info->solvers[k]);

    const char **keys = ODL_NEW(&study->arena, const char *, info->cells);
    for (size_t job = 0; keys && job < info->cells; job++) {
        g_autoptr(GChecksum) own = g_checksum_copy(shared);
        ODL_DIGEST_ALL(own, uint64_t, odl_study_row_of(study, job),
                       odl_study_fit_seed_of(study, job));
        keys[job] = odl_arena_copy_text(&study->arena, g_checksum_get_string(own));
    }
    study->keys = keys;
    return study->arena.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}
