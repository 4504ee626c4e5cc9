#include "fit/equations/telling.h"

#include "base/error.h"
#include "fit/equations/likelihood.h"
#include "fit/equations/tuning.h"
#include "fit/outages.h"
#include "fit/summary.h"
#include "fit/tuning.h"
#include "fit/variation.h"

static void keep_text(GString *text, char *kept) {
    g_autofree char *valid =
        g_utf8_make_valid(text->str, (gssize)odl_min(text->len, ODL_ASSESSMENT_BYTES - 16));
    g_strlcpy(kept, valid, ODL_ASSESSMENT_BYTES);
}

static void begin_clause(GString *text) {
    g_string_append(text, text->len > 0 ? "; " : "");
}

static void warn_of_unused(const odl_calibration *best, GString *text) {
    const odl_problem *problem = best->problem;
    const odl_columns *columns = &best->candidate.model->columns;
    for (size_t k = 0; k < problem->equations->parameters.count; k++) {
        const odl_parameter_use use = problem->unknowns[k].use;
        if (use == ODL_NOISE_LEVEL || odl_is_searched(&problem->unknowns[k]))
            continue;
        begin_clause(text);
        g_string_append_printf(text, "the parameter %s is %s, and keeps its guess",
                               odl_parameter_symbol(problem->equations, k)->name,
                               use == ODL_UNUSED ? "not used"
                                                 : "only compared, which gives a fit no slope");
    }
    for (size_t k = 0; k < problem->equations->parameters.count; k++) {
        const odl_unknown *unknown = &problem->unknowns[k];
        if (!odl_is_searched(unknown) || !unknown->is_compared || unknown->times_switch)
            continue;
        begin_clause(text);
        g_string_append_printf(text,
                               "the fit cannot see how %s moves a comparison, and may miss the "
                               "optimum; write that switch with tanh or max",
                               odl_parameter_symbol(problem->equations, k)->name);
    }
    for (size_t i = 0; i < columns->input_count; i++) {
        if (problem->is_input_used[i])
            continue;
        begin_clause(text);
        g_string_append_printf(text, "the input %s is not used", columns->inputs[i]);
    }
}

/* A piece of a record would begin at the equations' own starts, so only the user can cut one. */
static odl_status warn_of_outages(const odl_calibration *best, GString *text, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_model *model = best->candidate.model;
    bool is_idle[ODL_MAX_STATES];
    for (size_t i = 0; i < model->columns.input_count; i++)
        is_idle[i] = !best->problem->is_input_used[i] ||
                     model->records[model->columns.state_count + i].timing.is_dose;
    odl_outages outages;
    ODL_TRY(odl_find_outages(best->problem->all.data, is_idle, ODL_ROWS_BETWEEN_OUTAGES, &arena,
                             &outages, error));
    if (outages.count > 0) {
        begin_clause(text);
        g_string_append_printf(text,
                               "an input is held through %zu gap%s in the rows, which biases the "
                               "fit if it moved there; make each piece a series",
                               outages.count, outages.count == 1 ? "" : "s");
    }
    return ODL_OK;
}

static void assess(const odl_calibration *best, odl_search_tally tally, odl_fit_summary *summary) {
    const odl_model *model = best->candidate.model;
    size_t column = 0;
    const bool is_poor = odl_worst_miss(best, &column) > ODL_FAIR_MISS;
    const odl_column_record *record = &model->records[column];
    const bool has_several = model->columns.state_count > 1;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_append_printf(text, "The equations miss %s%.60s%s by %.3g, or %.3g%% of its spread.",
                           has_several ? "their worst column, " : "", model->columns.states[column],
                           has_several ? "," : "", record->error * record->scale,
                           100 * record->error * record->scale / record->spread);
    if (is_poor && tally.agreeing >= ODL_STARTS_TO_AGREE)
        g_string_append(text, " Several starts agree, so either the data are that noisy, or the "
                              "equations lack something.");
    else if (is_poor)
        g_string_append(text, " Either they do not describe the data, or the guesses are too far "
                              "off for the search.");
    else if (!best->candidate.training->options->test)
        g_string_append(text, " No rows are held out; --test checks them on others.");
    if (tally.agreeing == 1 && tally.starts > 2 && model->graph.call_count == 0)
        g_string_append(text, " Only one start reached this optimum, so more --restarts may find a "
                              "better one.");
    if (!best->has_converged && model->graph.call_count == 0 && !summary->stopped)
        g_string_append(text, " The last descent ended before it had converged.");
    summary->grade = is_poor ? ODL_GRADE_POOR : ODL_GRADE_UNCHECKED;
    keep_text(text, summary->assessment);
}

odl_status odl_tell_of_equations(const odl_calibration *best, odl_search_tally tally,
                                 odl_model *model, odl_fit_summary *summary, odl_error *error) {
    const odl_training *all = &best->problem->all;
    const odl_candidate *candidate = &best->candidate;
    memset(summary, 0, sizeof *summary);
    summary->optimizer = ODL_OPTIMIZER_LM;
    summary->iterations = all->fit->iterations;
    summary->candidates = tally.starts;
    summary->agreeing_starts = tally.agreeing;
    summary->log_likelihood =
        candidate->training == all ? odl_log_likelihood(best->problem, best->deviance) : NAN;
    summary->window = candidate->history.window;
    summary->weight_decay =
        model->graph.call_count == 0 ? 0
        : all->options->weight_decay >= 0
            ? all->options->weight_decay
            : odl_posterior_decay(&candidate->posterior, &model->graph) * odl_square(model->error);
    summary->stopped = model->unfinished;
    summary->has_skill = true;
    odl_summarise_curve(&candidate->history.curve, summary);
    for (size_t i = 0; i < model->columns.state_count; i++) {
        const odl_column_record *record = &model->records[i];
        summary->training_rmse[i] = record->error * record->scale;
        summary->held_out_rmse[i] = summary->test_rmse[i] = NAN;
        summary->quality[i] = (odl_column_quality){
            ODL_UNCHECKED,
            NAN,
            NAN,
            NAN,
            fmin(odl_column_roughness(all->data, i, false, 1), summary->training_rmse[i]),
            1};
    }
    assess(best, tally, summary);
    g_autoptr(GString) warning = g_string_new(NULL);
    warn_of_unused(best, warning);
    ODL_TRY(warn_of_outages(best, warning, error));
    keep_text(warning, summary->warning);
    ODL_TRY(odl_find_effective_step(&all->scaled, model, error));
    const odl_status status =
        all->options->test ? odl_measure_errors(model, all->options->test, all->options->threads,
                                                summary->test_rmse, error)
                           : ODL_OK;
    return status == ODL_CANCELLED ? ODL_OK : status;
}
