#include "study/record.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/output.h"
#include "data/data.h"

#include <glib.h>
#include <inttypes.h>
#include <odelock/model_file.h>

/* JSON has no NaN or infinity. */
static json_t *number_or_null(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

static double number_or_nan(const json_t *value) {
    return json_is_number(value) ? json_number_value(value) : NAN;
}

json_t *odl_record_of_failure(const char *message) {
    g_autofree char *valid = g_utf8_make_valid(message, -1); /* it may have been cut short */
    return json_pack("{s:s}", "failure", valid);
}

json_t *odl_record_of_fit(const odl_model *model, bool has_skill) {
    const odl_model_info info = odl_model_describe(model);
    char *bytes = NULL;
    size_t size = 0;
    if (odl_model_to_bytes(model, &bytes, &size, NULL) != ODL_OK)
        return NULL;
    g_autofree char *encoded = g_base64_encode((const guchar *)bytes, size);
    odl_bytes_free(bytes);
    return json_pack("{s:b, s:s, s:o, s:o, s:s, s:[]}", "has_skill", has_skill, "verdict",
                     odl_verdict_names()[info.verdict], "gap", number_or_null(info.gap),
                     "tolerance", number_or_null(info.tolerance), "model", encoded, "runs");
}

json_t *odl_record_of_run(const odl_state_score *scores, size_t state_count, bool unstable) {
    json_auto_t *errors = json_array();
    for (size_t i = 0; i < state_count; i++)
        if (json_array_append_new(errors, number_or_null(scores[i].mae)) != 0)
            return NULL;
    return json_pack("{s:b, s:O}", "unstable", unstable, "errors", errors);
}

static const char *text_at(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

odl_study_fit odl_study_fit_at(const odl_study *study, size_t job) {
    const json_t *record = study->records[job];
    odl_study_fit fit = {.row = odl_study_row_of(study, job),
                         .solver = odl_study_solver_of(study, job),
                         .gradient = odl_study_gradient_of(study, job),
                         .seed = odl_study_seed_of(study, job),
                         .failure = text_at(record, "failure"),
                         .has_skill = json_is_true(json_object_get(record, "has_skill")),
                         .gap = number_or_nan(json_object_get(record, "gap")),
                         .tolerance = number_or_nan(json_object_get(record, "tolerance"))};
    for (size_t v = 0; odl_verdict_names()[v]; v++)
        if (g_strcmp0(text_at(record, "verdict"), odl_verdict_names()[v]) == 0)
            fit.verdict = (odl_verdict)v;
    return fit;
}

odl_study_outcome odl_study_outcome_at(const odl_study *study, size_t job, size_t test,
                                       size_t predictor) {
    const json_t *record = study->records[job], *runs = json_object_get(record, "runs");
    const json_t *run =
        runs ? json_array_get(runs, test * study->info.solver_count + predictor) : record;
    const json_t *errors = json_object_get(run, "errors");
    double sum = 0, scored = 0; /* a state that the test never measures has no error */
    for (size_t i = 0; i < json_array_size(errors); i++) {
        sum += json_number_value(json_array_get(errors, i));
        scored += json_is_number(json_array_get(errors, i));
    }
    return (odl_study_outcome){.failure = text_at(run, "failure"),
                               .unstable = json_is_true(json_object_get(run, "unstable")),
                               .error = scored > 0 ? sum / scored : NAN,
                               .errors = errors};
}

static bool is_sound(const odl_study *study, size_t job, const json_t *record) {
    const json_t *runs = json_object_get(record, "runs");
    if (g_strcmp0(text_at(record, "key"), study->keys[job]) != 0)
        return false;
    if (text_at(record, "failure"))
        return !runs;
    for (size_t k = 0; k < study->info.test_count * study->info.solver_count; k++) {
        const json_t *run = json_array_get(runs, k);
        if (!text_at(run, "failure") && json_array_size(json_object_get(run, "errors")) !=
                                            study->data->info.columns.state_count)
            return false;
    }
    return true;
}

/* The key in the name lets studies with different settings share a folder. */
static char *file_name(const odl_study *study, size_t job, const char *folder,
                       const char *extension) {
    return g_strdup_printf("%s/%s-seed%" PRIu64 "-%.12s.%s", folder,
                           study->methods[odl_study_solver_of(study, job)],
                           odl_study_seed_of(study, job), study->keys[job], extension);
}

char *odl_study_model_name(const odl_study *study, size_t job) {
    return file_name(study, job, ODL_MODEL_FOLDER, "safetensors");
}

static char *record_path(const odl_study *study, const char *folder, size_t job) {
    g_autofree char *name = file_name(study, job, ODL_RECORD_FOLDER, "json");
    return g_build_filename(folder, name, NULL);
}

static char *model_path(const odl_study *study, const char *folder, size_t job) {
    g_autofree char *name = odl_study_model_name(study, job);
    return g_build_filename(folder, name, NULL);
}

bool odl_record_load(odl_study *study, const char *folder, size_t job) {
    g_autofree char *path = record_path(study, folder, job);
    g_autofree char *model = model_path(study, folder, job);
    json_auto_t *record = json_load_file(path, 0, NULL);
    const bool usable = is_sound(study, job, record) &&
                        (text_at(record, "failure") || g_file_test(model, G_FILE_TEST_IS_REGULAR));
    json_decref(study->records[job]);
    study->records[job] = usable ? json_incref(record) : NULL;
    return usable;
}

static odl_status save_model(const char *encoded, const char *path, odl_error *error) {
    gsize size = 0;
    g_autofree guchar *bytes = g_base64_decode(encoded, &size);
    return odl_output_write(path, bytes, size, error);
}

odl_status odl_record_save(odl_study *study, const char *folder, size_t job, const char *text,
                           odl_error *error) {
    json_auto_t *record = json_loads(text, 0, NULL);
    if (!is_sound(study, job, record))
        return ODL_FAIL(error, ODL_ERROR_DATA,
                        "another process of this study has other data, options or another version "
                        "of odelock");
    /* The model goes first, so that a saved record always has one. */
    g_autofree char *model = model_path(study, folder, job);
    if (text_at(record, "model"))
        ODL_TRY(save_model(text_at(record, "model"), model, error));
    json_object_del(record, "model");
    g_autofree char *path = record_path(study, folder, job);
    g_autofree char *kept = json_dumps(record, JSON_COMPACT);
    if (!kept)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(odl_output_write(path, kept, strlen(kept), error));
    study->records[job] = json_incref(record);
    return ODL_OK;
}
