/* The work of one job: a fit, and a run for each test and solver. */
#include "base/error.h"
#include "base/numbers.h"
#include "base/watch.h"
#include "data/data.h"
#include "model/model.h"
#include "study/record.h"

/* A prediction that stays among the data's values cannot err by more than their range. One that
 * errs by several times as much, on the whole, has run away. */
static const double RUNAWAY_RANGES = 3;

/* Such a failure is one of the study's results. Any other is a fault in its set-up. */
static bool is_result(odl_status status) {
    return status == ODL_ERROR_FIT || odl_is_numerical_failure(status);
}

static odl_status fit_job(const odl_study *study, size_t job, odl_model **model,
                          odl_fit_summary *summary, odl_error *error) {
    odl_fit_options options = study->fit;
    options.solver = study->info.solvers[odl_study_solver_of(study, job)];
    options.gradient = odl_study_gradient_of(study, job);
    options.seed = odl_study_fit_seed_of(study, job);
    options.threads = 1;
    options.checkpoint = NULL; /* a study keeps whole jobs */
    options.resume = false;
    options.monitor = (odl_monitor){0};
    options.keep_without_skill = true;
    options.test = NULL;
    const odl_status status = odl_fit(study->data, &options, model, summary, error);
    /* A fit that is stopped returns its best model so far, which is no result of the study. */
    if (odl_stop_requested())
        return ODL_FAIL(error, ODL_CANCELLED, "the study was stopped");
    if (status == ODL_CANCELLED)
        return ODL_FAIL(error, ODL_ERROR_FIT, "the time limit passed before there was a model");
    return status;
}

static bool is_unstable(const odl_study *study, const odl_state_score *scores) {
    for (size_t i = 0; i < study->data->info.columns.state_count; i++)
        if (study->ranges[i] > 0 && scores[i].rmse > RUNAWAY_RANGES * study->ranges[i])
            return true;
    return false;
}

static odl_status add_run(const odl_study *study, const odl_model *model, size_t test,
                          size_t predictor, json_t *runs, odl_error *error) {
    const size_t width = study->data->info.columns.state_count;
    ODL_SCOPED_ARENA(arena);
    odl_state_score *scores = ODL_NEW(&arena, odl_state_score, width);
    if (!scores)
        return ODL_OUT_OF_MEMORY(error);
    odl_predict_options options = odl_predict_defaults();
    options.solver = odl_study_predictor(study, test, predictor);
    options.horizon = study->info.tests[test].horizon;
    options.force = true;
    options.threads = 1;
    const odl_status status =
        odl_score(model, study->info.tests[test].data, &options, scores, NULL, error);
    if (!is_result(status))
        ODL_TRY(status);
    json_t *run = status == ODL_OK ? odl_record_of_run(scores, width, is_unstable(study, scores))
                                   : odl_record_of_failure(error->message);
    return json_array_append_new(runs, run) == 0 ? ODL_OK : ODL_OUT_OF_MEMORY(error);
}

static odl_status add_runs(const odl_study *study, const odl_model *model, json_t *runs,
                           odl_error *error) {
    const size_t solvers = study->info.solver_count;
    const size_t count = study->info.test_count * solvers;
    for (size_t k = 0; k < count; k++) {
        if (!odl_progress_report((odl_progress){"predicting", k, count, NAN}))
            return ODL_FAIL(error, ODL_CANCELLED, "the study was stopped");
        ODL_TRY(add_run(study, model, k / solvers, k % solvers, runs, error));
    }
    return ODL_OK;
}

odl_status odl_study_work(const odl_study *study, size_t job, const odl_monitor *monitor,
                          char **record, odl_error *error) {
    odl_error unread; /* the messages of failures go into the record */
    error = error ? error : &unread;
    *record = NULL;
    if (job >= study->info.cells)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "the study has no job %zu", job);
    ODL_SCOPED_ARENA(arena);
    ODL_SCOPED_MODEL(model);
    odl_fit_summary *summary = ODL_NEW(&arena, odl_fit_summary, 1);
    if (!summary)
        return ODL_OUT_OF_MEMORY(error);
    ODL_SCOPED_WATCH(watch, monitor, INFINITY);
    const odl_status status = fit_job(study, job, &model, summary, error);
    if (!is_result(status))
        ODL_TRY(status);
    json_auto_t *made = status == ODL_OK ? odl_record_of_fit(model, summary->has_skill)
                                         : odl_record_of_failure(error->message);
    if (json_object_set_new(made, "key", json_string(study->keys[job])) != 0)
        return ODL_OUT_OF_MEMORY(error);
    if (status == ODL_OK)
        ODL_TRY(add_runs(study, model, json_object_get(made, "runs"), error));
    *record = json_dumps(made, JSON_COMPACT);
    return *record ? ODL_OK : ODL_OUT_OF_MEMORY(error);
}
