#include "discover/last_fit.h"

#include "base/error.h"
#include "discover/spelling.h"
#include "fit/equations/fit.h"
#include "fit/equations/search.h"
#include "fit/equations/seeds.h"
#include "fit/equations/tuning.h"

/* Where noise grows with a column, the equations say so, for the sake of the last fit and of bands.
 */
static void append_noise(const odl_task *task, const odl_formula_trial *trial, GString *text) {
    const odl_columns *columns = &task->rows.grid->info.columns;
    const char *suffix = task->skeleton.suffix;
    for (size_t i = 0, declared = 0; task->cell_weights && i < task->outputs; i++) {
        g_autoptr(GString) name = g_string_new(NULL);
        odl_append_name(name, columns->states[i]);
        if (isinf(task->knees[i])) {
            g_string_append_printf(text, "%s ~ normal(%s)\n", name->str, name->str);
            continue;
        }
        char knee[G_ASCII_DTOSTR_BUF_SIZE];
        g_string_append_printf(text, "param s%zu%s = ", ++declared, suffix);
        odl_append_number(text, trial->levels[i] / task->knees[i]);
        g_string_append_printf(text, " > 0\n%s ~ normal(%s, s%zu%s*sqrt(%s^2 + %s^2))\n", name->str,
                               name->str, declared, suffix,
                               g_ascii_formatd(knee, sizeof knee, "%.2g", task->knees[i]),
                               name->str);
    }
}

/* The language has no delays, so they are a remark. */
static void append_delays(const odl_task *task, GString *text) {
    const odl_columns *columns = &task->rows.grid->info.columns;
    for (size_t i = 0; i < columns->input_count; i++) {
        if (!(task->delays[i] > 0))
            continue;
        g_autofree char *name = g_strdelimit(g_strdup(columns->inputs[i]), "\r\n", ' ');
        g_string_append_printf(text, "# Fit these with --delay %s=", name);
        odl_append_number(text, task->delays[i]);
        g_string_append_c(text, '\n');
    }
}

char *odl_spell_result(const odl_task *task, const odl_formula_trial *trial) {
    g_autofree char *equations =
        odl_spell_equations(&task->skeleton, trial->formulas, trial->given);
    GString *text = g_string_new(equations);
    append_noise(task, trial, text);
    append_delays(task, text);
    return g_string_free(text, false);
}

/* At the rows that one series of the grid spans, on straight lines between its own. */
static void take_states(const odl_task *task, const odl_formula_trial *trial, size_t piece,
                        const odl_calibration *calibration) {
    const odl_series *own = &task->rows.grid->series[piece];
    const odl_row_range rows = task->rows.spans[piece];
    const double *times = calibration->candidate.scaled.series[rows.series].source->times;
    const size_t n = task->states;
    for (size_t row = rows.first; row < rows.end; row++) {
        const double time = times[row] - times[rows.first];
        const size_t before = odl_max(odl_count_up_to(own->times, own->rows, time), 1) - 1;
        const size_t after = odl_min(before + 1, own->rows - 1);
        const double apart = own->times[after] - own->times[before];
        const double along = apart > 0 ? (time - own->times[before]) / apart : 0;
        double *state = odl_state_estimate(&calibration->candidate, rows.series, row);
        for (size_t i = 0; i < n; i++)
            state[i] = (1 - along) * trial->states[(own->first_row + before) * n + i] +
                       along * trial->states[(own->first_row + after) * n + i];
    }
    if (rows.first == 0)
        odl_copy(calibration->starts + rows.series * n,
                 trial->states + (task->rows.grid->info.rows + piece) * n, n);
}

/* Rows that the search has not seen take their states from the data. */
static odl_status descend(const odl_task *task, const odl_formula_trial *trial, bool may_be_fixed,
                          odl_calibration *calibration, odl_error *error) {
    const odl_training *all = calibration->candidate.training;
    odl_solver *solver = &calibration->candidate.model->solver;
    *solver = odl_trial_solver(trial, calibration);
    odl_seed_starts(calibration, trial->states);
    if (task->rows.rows < all->scaled.rows)
        ODL_TRY(odl_seed_states(calibration, true, error));
    for (size_t piece = 0; piece < task->rows.grid->info.series_count; piece++)
        take_states(task, trial, piece, calibration);
    if (may_be_fixed)
        *solver = odl_calibration_solver(calibration, trial->rtol, true);
    odl_descent_plan plan = odl_plan_onward(calibration, false, all->options->threads);
    plan.window = all->window;
    plan.tie = task->rows.rows < all->scaled.rows ? ODL_FIRST_TIE : plan.tie;
    return odl_descend(&plan, calibration, error);
}

odl_status odl_last_fit(const odl_task *task, const odl_formula_trial *trial, const char *text,
                        const odl_data *data, odl_model **model, odl_fit_summary *summary,
                        odl_error *error) {
    ODL_SCOPED_BOUND(bound);
    odl_calibration *calibration = &bound.calibration;
    ODL_TRY(odl_task_calibrate(task, text, data, &bound, error));
    bound.problem.cell_weights = NULL;
    bound.problem.patience = ODL_BUDGET_GROWTH;
    bound.fit->options.test = task->options->test;
    bound.fit->stage = "training";
    /* Fixed steps cost less in lanes, and adaptive ones also serve from other starts. */
    odl_status status = ODL_OK;
    if (bound.problem.sample.data && !trial->is_stiff)
        status = descend(task, trial, true, calibration, error);
    if (status == ODL_OK && isinf(calibration->deviance))
        status = descend(task, trial, false, calibration, error);
    if (status != ODL_CANCELLED)
        ODL_TRY(status);
    if (status == ODL_OK && isinf(calibration->deviance))
        return ODL_FAIL(
            error, ODL_ERROR_FIT,
            "the formulas that fit a sample of the rows cannot be solved on the rest: %s",
            calibration->failure.message);
    return odl_conclude_equations(calibration, model, summary, error);
}
