#include "fit/assess.h"

#include "base/error.h"
#include "estimate/start.h"

static const double NO_SKILL = 0.8, BLOWN_UP = 10;
/* A model predicts well while its error is under this, or near what it is over one window. */
static const double GOOD_ERROR = 0.3;

/* The mean of all the rows, or of the series' first rows where those are all alike. */
static void set_prior_mean(const odl_training *training, odl_row_ranges trained,
                           odl_candidate *candidate) {
    odl_model *model = candidate->model;
    const size_t n = model->graph.states;
    bool starts_alike = false;
    for (size_t k = 0; k < trained.count; k++)
        starts_alike |= odl_starts_alike(odl_hidden_of(model)) && trained.items[k].first == 0;
    double count = 0;
    odl_fill(model->prior_mean, 0, n);
    for (const odl_row_range *s = trained.items; s < trained.items + trained.count; s++) {
        for (size_t row = s->first; row < (starts_alike ? 1 : s->end); row++) {
            odl_add_scaled(model->prior_mean, 1,
                           odl_state_estimate(training, candidate, s->series, row), n);
            count++;
        }
    }
    for (size_t i = 0; i < n; i++)
        model->prior_mean[i] /= count;
}

/* The mean product of one state's residuals `lag` rows apart. */
static double autocovariance(const odl_training *training, odl_row_ranges trained,
                             const odl_candidate *candidate, size_t state, size_t lag) {
    double sum = 0, count = 0;
    for (const odl_row_range *s = trained.items; s < trained.items + trained.count; s++) {
        for (size_t row = s->first; row + lag < s->end; row++) {
            double product = 1;
            for (size_t end = 0; end < 2; end++)
                product *=
                    odl_state_estimate(training, candidate, s->series, row + end * lag)[state] -
                    odl_scaled_row(&training->scaled, s->series, row + end * lag)[state];
            sum += isnan(product) ? 0 : product;
            count += !isnan(product);
        }
    }
    return sum / fmax(count, 1);
}

void odl_assess_prior(const odl_training *training, odl_row_ranges trained,
                      odl_candidate *candidate) {
    odl_model *model = candidate->model;
    const size_t n = model->graph.states, measured = training->scaled.measured;
    const double share = 1 / (double)odl_rows_in(trained), *mean = model->prior_mean;
    set_prior_mean(training, trained, candidate);
    odl_fill(model->prior_covariance, 0, n * n);
    for (size_t i = 0; i < measured; i++)
        model->records[i].noise = sqrt(autocovariance(training, trained, candidate, i, 0));
    for (const odl_row_range *s = trained.items; s < trained.items + trained.count; s++) {
        for (size_t row = s->first; row < s->end; row++) {
            const double *z = odl_state_estimate(training, candidate, s->series, row);
            for (size_t i = 0; i < n; i++)
                for (size_t j = 0; j < n; j++)
                    model->prior_covariance[i * n + j] +=
                        share * ((z[i] - mean[i]) * (z[j] - mean[j]));
        }
    }
    /* Where every series has the same hidden start, the measured states say nothing of it. */
    for (size_t i = 0; odl_starts_alike(odl_hidden_of(model)) && i < measured; i++)
        for (size_t j = measured; j < n; j++)
            model->prior_covariance[i * n + j] = model->prior_covariance[j * n + i] = 0;
}

bool odl_assess_residuals_are_white(const odl_training *training, odl_row_ranges trained,
                                    const odl_candidate *candidate) {
    const double by_chance = 0.1 + 2 / sqrt((double)odl_rows_in(trained));
    for (size_t i = 0; i < training->scaled.measured; i++) {
        const double variance = autocovariance(training, trained, candidate, i, 0);
        for (size_t lag = 1; lag <= 3; lag++)
            if (fabs(autocovariance(training, trained, candidate, i, lag)) > by_chance * variance)
                return false;
    }
    return true;
}

static double overall_error(const odl_training *training, const odl_error_sums *sums) {
    double squares = 0, cells = 0;
    for (size_t i = 0; i < training->scaled.measured; i++) {
        const odl_column_record *record = &training->blank->records[i];
        squares += sums[i].squares *
                   (record->high > record->low ? odl_square(record->scale / record->spread) : 1);
        cells += (double)sums[i].cells;
    }
    return cells > 0 ? sqrt(squares / cells) : 0;
}

static odl_status create_run(const odl_training *training, const odl_model *model,
                             odl_trial_run trial, double horizon, odl_arena *arena, odl_run *run,
                             odl_error *error) {
    return odl_run_create(model, &training->scaled, trial.ranges,
                          (odl_segment_plan){trial.warmup, horizon, true}, trial.threads, arena,
                          run, error);
}

odl_status odl_assess_error(const odl_training *training, const odl_model *model,
                            odl_trial_run trial, double horizon, double *overall,
                            odl_error_sums *sums, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const size_t measured = training->scaled.measured;
    odl_run run;
    sums = sums ? sums : ODL_NEW(&arena, odl_error_sums, measured);
    ODL_TRY(create_run(training, model, trial, horizon, &arena, &run, error));
    const odl_status status = odl_run_as_trained(&run, error);
    if (!odl_is_numerical_failure(status))
        ODL_TRY(status);
    odl_run_errors(&run, &training->scaled, sums);
    for (size_t i = 0; status != ODL_OK && i < measured; i++)
        sums[i] = (odl_error_sums){INFINITY, INFINITY, INFINITY, 1};
    *overall = overall_error(training, sums);
    return ODL_OK;
}

static double longest_span(const odl_training *training, odl_row_ranges ranges) {
    double longest = 0;
    for (const odl_row_range *s = ranges.items; s < ranges.items + ranges.count; s++) {
        const double *times = training->scaled.series[s->series].source->times;
        longest = fmax(longest, times[s->end - 1] - times[s->first]);
    }
    return longest;
}

/* The mean time that a window covers. */
static double window_span(const odl_training *training) {
    double span = 0;
    for (size_t s = 0; s < training->scaled.count; s++)
        span += odl_series_span(training->scaled.series[s].source);
    return span * (double)training->window /
           (double)(training->scaled.rows - training->scaled.count);
}

odl_status odl_assess_score(const odl_training *training, const odl_model *model,
                            odl_trial_run trial, double *score, odl_error *error) {
    const double longest = longest_span(training, trial.ranges);
    const double ratio = fmin(2 * window_span(training) / longest, 1);
    const size_t count = ratio > 0.3 ? 1 : ratio > 0.1 ? 2 : 3;
    *score = 1;
    for (size_t k = 0; k < count; k++) {
        const double horizon =
            k == 0 ? INFINITY : longest * pow(ratio, (double)k / (double)(count - 1));
        double found = 0;
        ODL_TRY(odl_assess_error(training, model, trial, horizon, &found, NULL, error));
        if (!(found < BLOWN_UP)) {
            *score = BLOWN_UP / 2;
            return ODL_OK;
        }
        /* The shortest horizon still ranks models that have no skill at all. */
        *score *=
            pow(odl_clamp(found, 1e-12, k + 1 < count ? NO_SKILL : BLOWN_UP), 1 / (double)count);
    }
    return ODL_OK;
}

odl_status odl_assess_horizon(const odl_training *training, odl_row_ranges ranges, odl_model *model,
                              odl_error *error) {
    const odl_trial_run trial = {ranges, model->warmup, training->options.threads};
    model->horizon = INFINITY;
    ODL_TRY(odl_assess_error(training, model, trial, INFINITY, &model->error, NULL, error));
    const double longest = longest_span(training, ranges);
    double horizon = fmin(window_span(training), longest), good = GOOD_ERROR, found = 0;
    if (model->error <= good)
        return ODL_OK;
    ODL_TRY(odl_assess_error(training, model, trial, horizon, &found, NULL, error));
    good = fmax(good, 1.5 * found);
    if (model->error <= good && isfinite(good))
        return ODL_OK;
    while (2 * horizon < longest) {
        ODL_TRY(odl_assess_error(training, model, trial, 2 * horizon, &found, NULL, error));
        if (!(found < good))
            break;
        horizon *= 2;
    }
    model->horizon = horizon;
    return odl_assess_error(training, model, trial, horizon, &model->error, NULL, error);
}

/* Replaces a run's outputs by each state's last value in the warm-up. */
static void persist(const odl_run *run, const odl_scaled *scaled) {
    const size_t n = run->model->graph.states;
    for (size_t k = 0; k < run->count; k++) {
        const odl_segment segment = run->segments[k];
        for (size_t i = 0; i < scaled->measured; i++) {
            double last = run->starts[k * n + i];
            for (size_t row = segment.rows.first; row < segment.rows.end; row++) {
                const double seen = odl_scaled_row(scaled, segment.rows.series, row)[i];
                last = row < segment.scored && !isnan(seen) ? seen : last;
                run->trajectories[k]
                    .outputs[(row - segment.rows.first) * run->values.output_stride + i] = last;
            }
        }
    }
}

static odl_status beats_the_baselines(const odl_training *training, const odl_model *model,
                                      odl_trial_run trial, double horizon, bool *beats,
                                      odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_error_sums *sums = ODL_NEW(&arena, odl_error_sums, training->scaled.measured);
    odl_run run;
    double found = 0;
    ODL_TRY(create_run(training, model, trial, horizon, &arena, &run, error));
    ODL_TRY(odl_assess_error(training, model, trial, horizon, &found, NULL, error));
    persist(&run, &training->scaled);
    odl_run_errors(&run, &training->scaled, sums);
    /* Nothing beats persistence on data that stands still. */
    *beats = found < 1e-3 || found < 0.9 * fmin(1, overall_error(training, sums));
    return ODL_OK;
}

odl_status odl_assess_skill(const odl_training *training, odl_row_ranges ranges,
                            const odl_model *model, bool *has_skill, odl_error *error) {
    const odl_trial_run trial = {ranges, model->warmup, training->options.threads};
    ODL_TRY(beats_the_baselines(training, model, trial, window_span(training), has_skill, error));
    if (*has_skill || model->error > 0.7)
        return ODL_OK;
    return beats_the_baselines(training, model, trial, model->horizon, has_skill, error);
}
