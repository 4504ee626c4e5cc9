#include "fit/assess.h"

#include "base/error.h"
#include "estimate/start.h"
#include "fit/tuning.h"
#include "fit/views.h"

/* The mean and the covariance of the state estimates over all the rows. */
static void set_prior_of_rows(odl_row_ranges trained, odl_candidate *candidate) {
    const size_t n = candidate->model->graph.states;
    const double share = 1 / (double)odl_rows_in(trained);
    double *mean = candidate->model->prior_mean, *covariance = candidate->model->prior_covariance;
    odl_fill(mean, 0, n);
    odl_fill(covariance, 0, n * n);
    for (const odl_row_range *s = trained.items; s < trained.items + trained.count; s++)
        for (size_t row = s->first; row < s->end; row++)
            odl_add_scaled(mean, share, odl_state_estimate(candidate, s->series, row), n);
    for (const odl_row_range *s = trained.items; s < trained.items + trained.count; s++) {
        for (size_t row = s->first; row < s->end; row++) {
            const double *z = odl_state_estimate(candidate, s->series, row);
            for (size_t i = 0; i < n; i++)
                for (size_t j = 0; j < n; j++)
                    covariance[i * n + j] += share * ((z[i] - mean[i]) * (z[j] - mean[j]));
        }
    }
}

/* Of one state, over the first rows of the series. */
typedef struct starts {
    double count, mean, squares; /* those are about the mean */
} starts;

static starts starts_of(odl_row_ranges trained, const odl_candidate *candidate, size_t state) {
    starts found = {0};
    for (const odl_row_range *s = trained.items; s < trained.items + trained.count; s++) {
        if (s->first > 0)
            continue;
        const double z = odl_state_estimate(candidate, s->series, 0)[state], off = z - found.mean;
        found.mean += off / ++found.count;
        found.squares += off * (z - found.mean);
    }
    return found;
}

/* Whether the series were made to share a start, or were found to, as when each begins at rest. */
static bool have_one_start(odl_row_ranges trained, const odl_candidate *candidate) {
    const size_t n = candidate->model->graph.states;
    const double count = starts_of(trained, candidate, 0).count;
    if (candidate->history.starts_alike || count < ODL_FEWEST_STARTS)
        return candidate->history.starts_alike && count > 0;
    double scatter = 0;
    for (size_t i = 0; i < n; i++)
        scatter += starts_of(trained, candidate, i).squares / (count - 1) /
                   candidate->model->prior_covariance[i * n + i] / (double)n;
    return scatter < ODL_SCATTER_OF_ONE_START;
}

void odl_assess_prior(odl_row_ranges trained, odl_candidate *candidate) {
    odl_model *model = candidate->model;
    const size_t n = model->graph.states, measured = candidate->scaled.measured;
    set_prior_of_rows(trained, candidate);
    const bool has_one_start = have_one_start(trained, candidate);
    for (size_t i = 0; has_one_start && i < n; i++)
        model->prior_mean[i] = starts_of(trained, candidate, i).mean;
    /* Where every series has the same hidden start, the measured states say nothing of it. */
    for (size_t i = 0; candidate->history.starts_alike && i < measured; i++)
        for (size_t j = measured; j < n; j++)
            model->prior_covariance[i * n + j] = model->prior_covariance[j * n + i] = 0;
}

odl_status odl_assess_run(const odl_candidate *candidate, odl_fit_trial trial, double horizon,
                          odl_arena *arena, odl_run *run, bool *solved, odl_error *error) {
    const odl_segment_plan plan = {trial.warmup, fmin(horizon, candidate->history.longest_run),
                                   .patient = true};
    ODL_TRY(odl_run_create(candidate->model, &candidate->scaled, trial.ranges, plan, trial.threads,
                           arena, run, error));
    const odl_solver solver = odl_training_solver(candidate->training, candidate->model, run->rows);
    const odl_status status = odl_run_solve(run, &solver, candidate->model->precision, error);
    *solved = status == ODL_OK;
    return odl_is_numerical_failure(status) ? ODL_OK : status;
}

/* Of one output, in squared spreads. */
static double squares_of(const odl_model *model, const odl_error_sums *sums, size_t output) {
    const odl_column_record *record = &model->records[output];
    return sums[output].squares *
           (record->high > record->low ? odl_square(record->scale / record->spread) : 1);
}

static double overall_error(const odl_model *model, const odl_error_sums *sums) {
    double squares = 0, cells = 0;
    for (size_t i = 0; i < model->columns.state_count; i++) {
        squares += model->records[i].has_skill ? squares_of(model, sums, i) : 0;
        cells += model->records[i].has_skill ? (double)sums[i].cells : 0;
    }
    return cells > 0 ? sqrt(squares / cells) : 0;
}

odl_status odl_assess_error(const odl_candidate *candidate, odl_fit_trial trial, double horizon,
                            double *overall, odl_error_sums *sums, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_run run;
    bool solved = false;
    sums = sums ? sums : ODL_NEW(&arena, odl_error_sums, candidate->scaled.measured);
    ODL_TRY(odl_assess_run(candidate, trial, horizon, &arena, &run, &solved, error));
    odl_run_errors(&run, &candidate->scaled, sums);
    for (size_t i = 0; !solved && i < candidate->scaled.measured; i++)
        sums[i] = (odl_error_sums){INFINITY, INFINITY, INFINITY, 1};
    *overall = overall_error(candidate->model, sums);
    return ODL_OK;
}

/* Sets *is_wild if the runs under the inputs of `data`, times `gain`, blow up. */
static odl_status run_stressed(const odl_candidate *candidate, const odl_data *data, double gain,
                               odl_fit_trial trial, bool *is_wild, odl_error *error) {
    ODL_SCOPED_CANDIDATE(stressed);
    double overall = 0;
    ODL_TRY(odl_candidate_with_gain(candidate, data, 0, candidate->model->graph.inputs, gain,
                                    &stressed, error));
    ODL_TRY(odl_assess_error(&stressed, trial, INFINITY, &overall, NULL, error));
    *is_wild = !(overall < ODL_BLOWN_UP);
    return ODL_OK;
}

odl_status odl_assess_stress(odl_row_ranges ranges, int threads, odl_candidate *candidate,
                             odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_training *training = candidate->training;
    const odl_fit_trial trial = {ranges, 1, threads};
    bool *is_wild = &candidate->history.is_wild;
    if (candidate->model->graph.inputs == 0 || candidate->history.is_exact)
        return ODL_OK;
    ODL_TRY(run_stressed(candidate, training->data, ODL_STRESS, trial, is_wild, error));
    /* An integrator rightly goes far under inputs in another order. */
    if (*is_wild || !training->is_driven || odl_has_integrator(candidate))
        return ODL_OK;
    const odl_data *shuffled = odl_view_shuffled(training->data, &arena);
    if (!shuffled)
        return ODL_OUT_OF_MEMORY(error);
    return run_stressed(candidate, shuffled, 1, trial, is_wild, error);
}

double odl_assess_disagreement(const odl_candidate *candidate, const odl_run *run,
                               const odl_run *other) {
    const size_t m = candidate->scaled.measured;
    double squares = 0, cells = 0;
    for (size_t k = 0; k < run->count; k++) {
        const odl_segment segment = run->segments[k];
        const odl_targets targets = odl_targets_of(&other->trajectories[k], m);
        for (size_t row = segment.scored; row < segment.rows.end; row++) {
            cells += (double)m;
            for (size_t i = 0; i < m; i++)
                squares += odl_square(
                    candidate->training->weights[i] *
                    odl_residual(&run->trajectories[k], &targets, row - segment.rows.first, i));
        }
    }
    return sqrt(squares / fmax(cells, 1));
}

static double longest_span(const odl_candidate *candidate, odl_row_ranges ranges) {
    double longest = 0;
    for (const odl_row_range *s = ranges.items; s < ranges.items + ranges.count; s++) {
        const double *times = candidate->scaled.series[s->series].source->times;
        longest = fmax(longest, times[s->end - 1] - times[s->first]);
    }
    return fmin(longest, candidate->history.longest_run);
}

double odl_assess_short_horizon(const odl_candidate *candidate, size_t warmup) {
    return odl_training_span(candidate->training, 2 * odl_max(candidate->training->window, warmup));
}

/* The geometric mean over the outputs, each of which counts for at most `most`. */
static double mean_error(const odl_model *model, const odl_error_sums *sums, double most) {
    const double least =
        ODL_LEAST_ERROR + ODL_LEAST_SHARE_OF_ERROR * fmin(overall_error(model, sums), most);
    double logarithms = 0, count = 0;
    for (size_t i = 0; i < model->columns.state_count; i++) {
        if (sums[i].cells == 0 || !model->records[i].has_skill)
            continue;
        logarithms +=
            log(odl_clamp(sqrt(squares_of(model, sums, i) / (double)sums[i].cells), least, most));
        count++;
    }
    return exp(logarithms / fmax(count, 1));
}

odl_status odl_assess_score(const odl_candidate *candidate, odl_fit_trial trial, double shortest,
                            double *score, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_error_sums *sums = ODL_NEW(&arena, odl_error_sums, candidate->scaled.measured);
    if (!sums)
        return ODL_OUT_OF_MEMORY(error);
    const double longest = longest_span(candidate, trial.ranges),
                 ratio = fmin(shortest / longest, 1);
    const size_t count = ratio > 0.3 ? 1 : ratio > 0.1 ? 2 : 3;
    *score = 1;
    for (size_t k = 0; k < count; k++) {
        const double horizon =
            k == 0 ? INFINITY : longest * pow(ratio, (double)k / (double)(count - 1));
        double overall = 0;
        ODL_TRY(odl_assess_error(candidate, trial, horizon, &overall, sums, error));
        if (!(overall < ODL_BLOWN_UP)) {
            *score = ODL_BLOWN_UP / 2.;
            return ODL_OK;
        }
        /* The shortest horizon still ranks models that have no skill at all. */
        *score *= pow(mean_error(candidate->model, sums,
                                 k + 1 < count ? ODL_ERROR_WITHOUT_SKILL : ODL_BLOWN_UP),
                      1 / (double)count);
    }
    return ODL_OK;
}

odl_status odl_assess_record_errors(odl_row_ranges ranges, odl_candidate *candidate,
                                    odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_model *model = candidate->model;
    odl_error_sums *sums = ODL_NEW(&arena, odl_error_sums, candidate->scaled.measured);
    if (!sums)
        return ODL_OUT_OF_MEMORY(error);
    const odl_fit_trial trial = {ranges, model->warmup, candidate->training->options->threads};
    ODL_TRY(odl_assess_error(candidate, trial, model->horizon, &model->error, sums, error));
    for (size_t i = 0; i < candidate->scaled.measured; i++)
        model->records[i].error = sqrt(sums[i].squares / (double)odl_max(sums[i].cells, 1));
    return ODL_OK;
}

/* A model predicts well while its error is small, or near what it is over one window. */
odl_status odl_assess_horizon(odl_row_ranges ranges, odl_candidate *candidate, odl_error *error) {
    const odl_training *training = candidate->training;
    odl_model *model = candidate->model;
    const odl_fit_trial trial = {ranges, model->warmup, training->options->threads};
    model->horizon = candidate->history.longest_run;
    ODL_TRY(odl_assess_record_errors(ranges, candidate, error));
    if (model->error <= ODL_GOOD_ERROR)
        return ODL_OK;
    const double longest = longest_span(candidate, ranges);
    double horizon =
               fmin(odl_training_span(training, odl_max(training->window, model->warmup)), longest),
           found = 0;
    ODL_TRY(odl_assess_error(candidate, trial, horizon, &found, NULL, error));
    const double good = fmax(ODL_GOOD_ERROR, 1.5 * found);
    if (model->error <= good && isfinite(good))
        return ODL_OK;
    while (2 * horizon < longest) {
        ODL_TRY(odl_assess_error(candidate, trial, 2 * horizon, &found, NULL, error));
        if (!(found < good))
            break;
        horizon *= 2;
    }
    model->horizon = horizon;
    return odl_assess_record_errors(ranges, candidate, error);
}
