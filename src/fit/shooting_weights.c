#include "fit/shooting_weights.h"

#include "base/numbers.h"
#include "fit/tuning.h"

odl_residual_table odl_shooting_residuals(const odl_shooting *s) {
    odl_residual_table table = {s->residuals, 0, s->candidate->scaled.measured};
    double *cell = s->residuals;
    for (size_t w = 0; w < s->windows.count; w++) {
        const odl_targets targets = odl_shooting_targets(s, w);
        for (size_t r = 0; r < targets.rows; r++, table.rows++)
            for (size_t i = 0; i < table.outputs; i++)
                *cell++ = s->training->weights[i] > 0
                              ? s->training->weights[i] *
                                    odl_residual(&s->windows.trajectories[w], &targets, r, i)
                              : NAN;
    }
    return table;
}

/* Turns the gathered residuals into the news, under the posterior's latest rho. */
static void whiten_residuals(const odl_shooting *s) {
    const size_t m = s->candidate->scaled.measured;
    double *first = s->residuals;
    for (size_t w = 0; w < s->windows.count; first += odl_shooting_targets(s, w++).rows * m) {
        for (size_t i = 0; i < m; i++) {
            const odl_whitening white = odl_whitening_of(s->candidate->posterior.memories[i]);
            for (size_t cell = (odl_shooting_targets(s, w).rows - 1) * m + i; cell >= m; cell -= m)
                if (!isnan(first[cell - m]))
                    first[cell] = white.now * first[cell] + white.before * first[cell - m];
        }
    }
}

/* A loose stage's residuals are misfit, and a loss other than the square is meant for plain ones.
 */
bool odl_shooting_whitens(const odl_shooting *s) {
    return s->stage->state_prior_weight == 0 && s->shared > 0 &&
           s->stage->minimiser == ODL_BY_LEVENBERG_MARQUARDT &&
           s->training->options->loss == ODL_LOSS_MSE;
}

/* Hidden states have no scale of their own, and would shrink until their jumps cost nothing. */
static void weigh_states(const odl_shooting *s) {
    const size_t first = s->candidate->model->outputs.count > 0 ? 0 : s->candidate->scaled.measured;
    const double *states = s->windows.trajectories[0].states, rows = (double)s->windows.outputs;
    for (size_t i = first; i < s->n; i++) {
        double mean = 0, squares = 0;
        for (size_t r = 0; r < s->windows.outputs; r++) {
            mean += states[r * s->n + i] / rows;
            squares += odl_square(states[r * s->n + i]) / rows;
        }
        s->candidate->posterior.state_weights[i] =
            1 / sqrt(fmax(squares - mean * mean, odl_square(ODL_LEAST_STATE_SPREAD)));
    }
}

static void set_parameter_penalties(const odl_shooting *s) {
    const odl_posterior *posterior = &s->candidate->posterior;
    const double weight = odl_evidence_weight(&posterior->evidence);
    for (size_t k = 0; k < s->shared; k++)
        s->penalties[k] = weight * posterior->precisions[k];
}

/* A driven plant is taken to be stable unless its linear model has shown otherwise. Without this
 * prior, a spare state turns unstable, since tiny jumps then let it fit the noise in every window.
 * A polynomial is exempt: its linear term is the Jacobian at the mean, which is unstable in a plant
 * that oscillates by itself or has two wells. */
static double stability_precision(const odl_candidate *candidate) {
    const odl_training *training = candidate->training;
    const double span =
        odl_training_span(training, training->typical_rows) / candidate->model->time_scale;
    const bool applies = training->is_driven && isinf(candidate->history.longest_run) &&
                         !training->options->init && candidate->architecture.degree == 0;
    return applies ? odl_square(span / ODL_GROWTH_DEVIATION) : 0;
}

void odl_shooting_set_weights(odl_shooting *s) {
    const odl_posterior *posterior = &s->candidate->posterior;
    const size_t measured = s->candidate->scaled.measured;
    const double per_window = s->stage->continuity / (double)(s->windows.count * measured);
    for (size_t i = 0; i < measured; i++)
        s->output_weights[i] = s->training->weights[i] * posterior->output_weights[i];
    for (size_t i = 0; i < s->n; i++)
        s->jump_weights[i] = per_window * odl_square(posterior->state_weights[i]);
    if (s->candidate->history.integrator.kind == ODL_AS_STORE)
        s->jump_weights[ODL_STORE_STATE] *= ODL_PINNED;
    odl_copy(s->memories, posterior->memories, odl_shooting_whitens(s) ? measured : 0);
    s->stability_weight =
        s->shared > 0 ? posterior->evidence.unit * stability_precision(s->candidate) : 0;
    set_parameter_penalties(s);
}

void odl_shooting_update_posterior(const odl_shooting *s, const double *variances) {
    odl_posterior *posterior = &s->candidate->posterior;
    const odl_residual_table residuals = odl_shooting_residuals(s);
    if (odl_shooting_whitens(s)) {
        odl_posterior_find_memories(posterior, residuals);
        whiten_residuals(s);
    }
    odl_posterior_update(posterior, &s->candidate->model->graph, s->x, variances, residuals);
    set_parameter_penalties(s);
    if (s->stage->state_prior_weight > 0 ||
        (posterior->evidence.is_given && s->training->options->init))
        return;
    odl_posterior_weigh_outputs(posterior, residuals);
    weigh_states(s);
}

/* Makes every series start from its first row and the same hidden state. The constraint is stiff,
 * since an unstable mode would amplify any slack into a free unknown for each series. */
static void pin_starts(const odl_shooting *s, const double *x, size_t state) {
    const odl_scaled *scaled = &s->candidate->scaled;
    double mean = 0, count = 0;
    for (size_t w = 0; w < s->windows.count; w++)
        if (s->windows.items[w].rows.first == 0)
            mean += (x[s->shared + w * s->n + state] - mean) / ++count;
    for (size_t w = 0; count > 1 && w < s->windows.count; w++) {
        const odl_row_range rows = s->windows.items[w].rows;
        const double centre =
            state < scaled->measured ? odl_scaled_row(scaled, rows.series, 0)[state] : mean;
        if (rows.first == 0 && !isnan(centre)) {
            s->penalties[s->shared + w * s->n + state] = ODL_PINNED * s->jump_weights[state];
            s->centres[s->shared + w * s->n + state] = centre;
        }
    }
}

/* A hidden state has the prior N(0, 1) at each node, in all as strong as at one, unless the stage
 * holds it to its estimates. */
void odl_shooting_set_node_penalties(const odl_shooting *s, const double *x) {
    const double held = s->stage->state_prior_weight;
    const double weight =
        fmax(held, s->candidate->posterior.evidence.unit) / (double)s->windows.count;
    for (size_t i = 0; i < s->n; i++) {
        const bool is_hidden = !odl_model_state_is_column(s->candidate->model, i);
        for (size_t k = s->shared + i; is_hidden && k < s->size; k += s->n) {
            s->penalties[k] = weight;
            s->centres[k] = held > 0 ? x[k] : 0;
        }
        if (s->candidate->history.starts_alike)
            pin_starts(s, x, i);
    }
}
