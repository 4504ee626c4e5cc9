#include "fit/rung.h"

#include "base/numbers.h"
#include "fit/tuning.h"

void odl_rung_release(odl_rung *rung) {
    for (size_t f = 0; f < ODL_FOLDS; f++)
        odl_candidate_release(&rung->folds[f]);
    odl_candidate_release(&rung->whole);
    *rung = (odl_rung){0};
}

void odl_rung_swap(odl_rung *a, odl_rung *b) {
    const odl_rung first = *a;
    *a = *b;
    *b = first;
}

double odl_rung_score(const odl_rung *rung, size_t folds) {
    double sum = 0;
    for (size_t f = 0; f < folds; f++)
        sum += rung->scores[f];
    return sum / (double)folds;
}

double odl_rung_promise(const odl_rung *rung) {
    const odl_candidate *whole = &rung->whole;
    return whole->history.misfit *
           exp(whole->posterior.evidence.determined / (double)whole->training->cells);
}

bool odl_rung_interpolates(const odl_rung *rung) {
    const odl_candidate *whole = &rung->whole;
    return whole->posterior.evidence.determined + (double)whole->model->graph.states >
           ODL_INTERPOLATION * (double)whole->training->cells;
}

bool odl_rung_outgrows_data(const odl_rung *rung) {
    const odl_candidate *whole = &rung->whole;
    const size_t n = whole->model->graph.states;
    return odl_rung_interpolates(rung) ||
           (!whole->training->is_driven && n > whole->scaled.measured &&
            whole->training->cells < ODL_CELLS_FOR_HIDDEN_STATES * n * n);
}

/* The states beyond one more than `other` has, if that is a network which fits about as well and
 * leaves only noise. Under few steps they can act as a clock, which serves held-out rows too. */
static double spare_states(const odl_rung *rung, const odl_rung *other) {
    const double more =
        (double)rung->whole.model->graph.states - (double)other->whole.model->graph.states;
    const bool suffices =
        odl_is_nonlinear(&other->move.architecture) && !odl_rung_outgrows_data(other) &&
        odl_posterior_leaves_noise(&other->whole.posterior) &&
        odl_rung_promise(other) < ODL_SLACK_OF_FEWER_STATES * odl_rung_promise(rung);
    return suffices && rung->whole.training->is_step_test ? fmax(more - 1, 0) : 0;
}

static bool integrates(const odl_rung *rung) {
    return odl_is_nonlinear(&rung->move.architecture)
               ? odl_has_integrator(&rung->whole)
               : rung->move.linear && rung->move.linear->integrates;
}

static bool has_skilled_integrator(const odl_rung *rung) {
    return odl_has_integrator(&rung->whole) &&
           odl_rung_score(rung, rung->trained) < ODL_ERROR_WITHOUT_SKILL;
}

double odl_rung_handicap(const odl_rung *a, const odl_rung *b) {
    if (has_skilled_integrator(a) || has_skilled_integrator(b))
        return pow(ODL_HANDICAP_OF_INTEGRATOR, integrates(b) - integrates(a));
    /* The promise of an exact linear model does not count its weights, so more states would win. */
    const bool are_exact = a->whole.history.is_exact && b->whole.history.is_exact;
    if (are_exact || odl_rung_outgrows_data(a) || odl_rung_outgrows_data(b))
        return 1;
    return pow(odl_rung_promise(a) / odl_rung_promise(b), ODL_POWER_OF_PROMISE) *
           pow(ODL_PRICE_OF_SPARE_STATE, spare_states(a, b) - spare_states(b, a));
}

/* Chance is one standard error of the logarithms of the folds' ratios. One poor fold makes that
 * large, but a lead is no chance if the training rows show a far greater one. */
bool odl_rung_beats(const odl_rung *rival, const odl_rung *holder, double margin) {
    const size_t folds = rival->trained;
    const double handicap = odl_rung_handicap(rival, holder);
    const double mean =
        log(handicap * odl_rung_score(rival, folds) / odl_rung_score(holder, folds));
    double variance = 0;
    size_t wins = 0;
    for (size_t f = 0; f < folds; f++) {
        variance += odl_square(log(handicap * rival->scores[f] / holder->scores[f]) - mean) /
                    (double)odl_max(folds - 1, 1);
        wins += handicap * rival->scores[f] < holder->scores[f];
    }
    const bool fits_far_better =
        odl_rung_promise(rival) < ODL_FAR_BETTER_FIT * odl_rung_promise(holder) &&
        odl_rung_score(rival, folds) < odl_rung_score(holder, folds);
    return mean < log(margin) &&
           (wins == folds || fits_far_better || mean < -sqrt(variance / (double)folds));
}

/* Hidden states count first where no input needs them to
 * remember it, less decay than the evidence asks for counts as more, and a start that all series
 * share as fewer. */
int odl_rung_compare_sizes(const odl_rung *a, const odl_rung *b) {
    const odl_model *first = a->whole.model, *second = b->whole.model;
    const size_t hidden[] = {odl_model_hidden_states(first), odl_model_hidden_states(second)};
    if (!a->whole.training->is_driven && hidden[0] != hidden[1])
        return hidden[0] > hidden[1] ? 1 : -1;
    if (odl_is_nonlinear(&a->move.architecture) != odl_is_nonlinear(&b->move.architecture))
        return odl_is_nonlinear(&a->move.architecture) ? 1 : -1;
    if (first->graph.parameters != second->graph.parameters)
        return first->graph.parameters > second->graph.parameters ? 1 : -1;
    if (a->move.caution != b->move.caution && fmin(a->move.caution, b->move.caution) < 1)
        return a->move.caution < b->move.caution ? 1 : -1;
    return b->move.starts_alike - a->move.starts_alike;
}

bool odl_rung_is_preferred(const odl_rung *rival, const odl_rung *holder) {
    const int larger = odl_rung_compare_sizes(rival, holder);
    return larger < 0
               ? !odl_rung_beats(holder, rival, ODL_MARGIN_OF_LARGER)
               : odl_rung_beats(rival, holder, larger > 0 ? ODL_MARGIN_OF_LARGER : ODL_MARGIN);
}

bool odl_rung_wins_tie(const odl_rung *rival, const odl_rung *holder) {
    return odl_rung_compare_sizes(rival, holder) == 0 &&
           !odl_rung_beats(holder, rival, ODL_MARGIN) &&
           odl_rung_promise(rival) < ODL_CLEAR_GAIN * odl_rung_promise(holder);
}

bool odl_rung_is_short_of_data(const odl_rung *rung) {
    const double misfit = rung->whole.history.misfit;
    return !odl_posterior_leaves_noise(&rung->whole.posterior) &&
           misfit > ODL_MISFIT_OF_DISTURBANCE &&
           odl_rung_score(rung, rung->trained) > ODL_SCORE_OVER_MISFIT * misfit;
}

/* A few rows determine few weights of any model, and their folds rank two good fits by luck. */
bool odl_rung_is_law(const odl_rung *polynomial, const odl_rung *network) {
    const bool has_few_rows = network->whole.training->scaled.rows < ODL_FEW_ROWS;
    const double margin = has_few_rows ? ODL_GAIN_FOR_RETRY : ODL_MARGIN_OF_LARGER;
    const bool is_sparse =
        polynomial->whole.posterior.evidence.determined <
        (has_few_rows ? 1 : ODL_SPARSITY_OF_LAW) * network->whole.posterior.evidence.determined;
    const bool explains_all = odl_posterior_leaves_noise(&polynomial->whole.posterior) ||
                              polynomial->whole.history.misfit < ODL_MISFIT_OF_LAW;
    const double promise = odl_rung_promise(polynomial) / odl_rung_promise(network);
    const bool scores_better = odl_rung_score(polynomial, polynomial->trained) <
                               odl_rung_score(network, polynomial->trained);
    const bool fits_as_well =
        promise < (scores_better ? ODL_SLACK_OF_POLYNOMIAL : 1 / ODL_MARGIN_OF_LARGER);
    const bool is_far_better = odl_rung_beats(polynomial, network, ODL_GAIN_FOR_RETRY);
    if (is_far_better && promise < ODL_EVIDENT_LAW)
        return true;
    return explains_all && !polynomial->whole.history.is_wild && fits_as_well &&
           (is_sparse ? !odl_rung_beats(network, polynomial, margin) : is_far_better);
}

void odl_rung_trace(odl_rung *rung, const char *outcome) {
    odl_fit_context *fit = rung->whole.training->fit;
    const odl_candidate *first = &rung->whole;
    const odl_model *model = first->model;
    odl_trace_line line = {.move = odl_move_name(&rung->move),
                           .outcome = outcome,
                           .order = model->graph.states,
                           .width = first->architecture.network.layer_count > 0
                                        ? first->architecture.network.layers[0]
                                        : 0,
                           .degree = first->architecture.degree,
                           .output_width = first->architecture.output_width,
                           .window = rung->move.window,
                           .feedthrough = first->architecture.feedthrough,
                           .longest_delay = odl_model_longest_delay(model),
                           .weight_decay = odl_posterior_decay(&first->posterior, &model->graph),
                           .misfit = first->history.misfit,
                           .score = rung->trained > 0 ? odl_rung_score(rung, rung->trained) : NAN};
    for (size_t i = 0; i < model->columns.state_count; i++)
        line.logarithmic |= model->records[i].logarithmic;
    rung->line = fit->trace_count < ODL_TRACE_LINES ? &fit->trace[fit->trace_count++] : NULL;
    if (rung->line)
        *rung->line = line;
}

void odl_rung_set_outcome(const odl_rung *rung, const char *outcome) {
    if (rung->line)
        rung->line->outcome = outcome;
}
