/* Checking and planning a study. */
#include "study/grid.h"

#include "base/error.h"
#include "base/numbers.h"
#include "data/data.h"
#include "data/text.h"
#include "fit/options.h"
#include "study/key.h"

#include <glib.h>

odl_study_options odl_study_defaults(void) {
    static const char *const methods[] = {"euler", "midpoint", "rk4", "dopri5"};
    return (odl_study_options){.methods = methods,
                               .method_count = ODL_COUNT(methods),
                               .seeds = 2,
                               .fit = odl_fit_defaults()};
}

static bool has_job_to_score(const odl_data *data) {
    const size_t width = data->info.columns.state_count;
    for (size_t s = 0; s < data->info.series_count; s++)
        for (size_t i = width; i < data->series[s].rows * width; i++)
            if (!isnan(data->series[s].states[i]))
                return true;
    return false;
}

static odl_status check_test(const odl_study_test *test, const odl_data *training,
                             odl_error *error) {
    if (!test->name || !test->data)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "a test needs a name and data");
    if (!isfinite(test->step) || test->step < 0 || !(test->horizon >= 0))
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "a test's step and horizon must be positive");
    const odl_columns *own = &test->data->info.columns, *trained = &training->info.columns;
    if (own->state_count != trained->state_count || own->input_count != trained->input_count)
        return ODL_FAIL(error, ODL_ERROR_DATA,
                        "%.100s has other states or inputs than the training data", test->name);
    if (!has_job_to_score(test->data))
        return ODL_FAIL(error, ODL_ERROR_DATA,
                        "%.100s has nothing to score: no state is measured after a first row",
                        test->name);
    return ODL_OK;
}

/* The solver would refuse these too, but only once a fit had begun. */
static odl_status check_steps(const odl_study *study, const odl_data *data, odl_error *error) {
    double span = 0;
    for (size_t s = 0; s < data->info.series_count; s++)
        span = fmax(span, odl_series_span(&data->series[s]));
    for (size_t k = 0; k < study->info.solver_count; k++) {
        const double step = study->info.solvers[k].step;
        if (step > 0 && span > step * ODL_MAX_STEPS)
            return ODL_FAIL(error, ODL_ERROR_LIMIT,
                            "a step of %g is past the limit of %d steps to a series", step,
                            ODL_MAX_STEPS);
    }
    return ODL_OK;
}

static const char *copy_name(odl_arena *arena, const char *name) {
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    g_autofree char *clean = odl_text_clean(valid);
    return odl_arena_copy_text(arena, clean);
}

static odl_status plan_tests(odl_study *study, const odl_study_options *options, odl_error *error) {
    const odl_study_test reconstruction = {.name = "reconstruction", .data = study->data};
    const size_t count = odl_max(options->test_count, 1);
    odl_study_test *tests =
        odl_arena_copy(&study->arena, options->test_count ? options->tests : &reconstruction, count,
                       sizeof *tests);
    if (!tests)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t t = 0; t < count; t++) {
        ODL_TRY(check_test(&tests[t], study->data, error));
        ODL_TRY(check_steps(study, tests[t].data, error));
        tests[t].name = copy_name(&study->arena, tests[t].name);
    }
    study->info.tests = tests;
    study->info.test_count = count;
    return ODL_OK;
}

static double range_of(const odl_study *study, size_t state) {
    double low = INFINITY, high = -INFINITY;
    for (size_t t = 0; t <= study->info.test_count; t++) {
        const odl_data *data = t == 0 ? study->data : study->info.tests[t - 1].data;
        for (size_t s = 0; s < data->info.series_count; s++) {
            for (size_t r = 0; r < data->series[s].rows; r++) {
                const double value =
                    data->series[s].states[r * data->info.columns.state_count + state];
                low = fmin(low, value);
                high = fmax(high, value);
            }
        }
    }
    return high - low;
}

static odl_status plan_rows(odl_study *study, bool compare_gradients, odl_error *error) {
    odl_study_info *info = &study->info;
    info->row_labels = info->labels;
    info->row_count = info->solver_count;
    if (!compare_gradients)
        return ODL_OK;
    if (study->fit.gradient != ODL_GRADIENT_EXACT)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                        "a study that compares the gradients takes both, so name neither");
    odl_fit_options by_adjoint = study->fit;
    by_adjoint.gradient = ODL_GRADIENT_ADJOINT;
    ODL_TRY(odl_options_check(&by_adjoint, study->data, error));
    if (study->fit.optimizer == ODL_OPTIMIZER_AUTO)
        study->fit.optimizer = ODL_OPTIMIZER_ADAM;
    info->row_count *= 2;
    const char **labels = ODL_NEW(&study->arena, const char *, info->row_count);
    for (size_t k = 0; labels && k < info->solver_count; k++) {
        g_autofree char *label = g_strconcat(info->labels[k], " adjoint", NULL);
        labels[k] = info->labels[k];
        labels[info->solver_count + k] = odl_arena_copy_text(&study->arena, label);
    }
    info->row_labels = labels;
    return study->arena.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

static odl_status plan_jobs(odl_study *study, size_t seeds, odl_error *error) {
    odl_study_info *info = &study->info;
    if (seeds == 0)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "a study needs at least one seed");
    if (seeds > ODL_MAX_STUDY_RUNS / (info->row_count * info->solver_count) / info->test_count)
        return ODL_FAIL(error, ODL_ERROR_LIMIT,
                        "a study may have at most %d runs, which are seeds x tests x solvers x "
                        "solvers",
                        ODL_MAX_STUDY_RUNS);
    info->seeds = seeds;
    info->cells = seeds * info->row_count;
    const size_t width = study->data->info.columns.state_count;
    double *ranges = ODL_NEW(&study->arena, double, width);
    study->records = ODL_NEW(&study->arena, json_t *, info->cells);
    if (study->arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < width; i++)
        ranges[i] = range_of(study, i);
    study->ranges = ranges;
    return odl_study_make_keys(study, error);
}

static odl_status plan(odl_study *study, const odl_study_options *options, odl_error *error) {
    study->info.title = copy_name(&study->arena, options->title ? options->title : "Solver study");
    study->fit = options->fit;
    study->unpaired = options->unpaired;
    ODL_TRY(odl_study_plan_solvers(study, options, error));
    study->fit.solver = study->info.solvers[0];
    ODL_TRY(odl_options_check(&study->fit, study->data, error));
    ODL_TRY(plan_rows(study, options->compare_gradients, error));
    ODL_TRY(check_steps(study, study->data, error));
    ODL_TRY(plan_tests(study, options, error));
    return plan_jobs(study, options->seeds, error);
}

odl_status odl_study_create(const odl_data *data, const odl_study_options *options,
                            odl_study **study, odl_error *error) {
    *study = g_try_new0(odl_study, 1);
    if (!*study)
        return ODL_OUT_OF_MEMORY(error);
    (*study)->data = data;
    const odl_status status = plan(*study, options, error);
    if (status != ODL_OK)
        g_clear_pointer(study, odl_study_free);
    return status;
}

void odl_study_free(odl_study *study) {
    if (!study)
        return;
    for (size_t job = 0; study->records && job < study->info.cells; job++)
        json_decref(study->records[job]);
    for (size_t k = 0; k < ODL_PAPER_DATA_SETS; k++)
        odl_data_free(study->generated[k]);
    g_strfreev(study->findings);
    odl_arena_release(&study->arena);
    g_free(study);
}

odl_study_info odl_study_describe(const odl_study *study) {
    odl_study_info info = study->info;
    for (size_t job = 0; job < info.cells; job++)
        info.finished += study->records[job] != NULL;
    return info;
}
