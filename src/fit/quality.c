#include "fit/quality.h"

#include "base/error.h"
#include "fit/tuning.h"
#include "fit/variation.h"

#include <float.h>

/* The candidates to judge, each with the rows to judge it on. */
typedef struct panel {
    size_t count;
    const odl_candidate *candidates;
    odl_fit_trial trials[ODL_FOLDS];
    bool holds_out;
} panel;

static panel panel_of(const odl_plan *plan, const odl_rung *rung, size_t warmup) {
    const int threads = plan->training.options->threads;
    if (!rung || !plan->ladder.folds.holds_out)
        return (panel){1, &plan->best, {{plan->guarded, plan->best.model->warmup, threads}}, false};
    panel p = {rung->trained, rung->folds, .holds_out = true};
    for (size_t f = 0; f < p.count; f++)
        p.trials[f] = (odl_fit_trial){plan->ladder.folds.held_out[f], warmup, threads};
    return p;
}

/* Of one output's scored cells. The baselines are its mean, and the last value before a segment. */
typedef struct tally {
    double model, mean, last; /* scaled squares */
    double in_data[3];        /* likewise, in the data's units */
    double lagged;            /* products of the model's successive residuals */
    double cells, segments;
} tally;

static void tally_segment(const odl_candidate *candidate, const odl_run *run, size_t k, bool solved,
                          size_t output, tally *t) {
    const odl_segment *segment = &run->segments[k];
    const odl_targets targets = odl_scaled_targets(&candidate->scaled, segment->rows);
    const odl_column_record *record = &candidate->model->records[output];
    double last = 0, before = 0;
    t->segments += segment->scored < segment->rows.end;
    for (size_t row = segment->rows.first; row < segment->rows.end; row++) {
        const double value = odl_scaled_row(&candidate->scaled, segment->rows.series, row)[output];
        if (isnan(value) || row < segment->scored) {
            last = isnan(value) ? last : value;
            continue;
        }
        const double residuals[3] = {solved ? odl_residual(&run->trajectories[k], &targets,
                                                           row - segment->rows.first, output)
                                            : INFINITY,
                                     -value, last - value};
        t->model += odl_square(residuals[0]);
        t->mean += odl_square(residuals[1]);
        t->last += odl_square(residuals[2]);
        for (size_t j = 0; j < 3; j++)
            t->in_data[j] += odl_square(odl_residual_in_data(record, value, residuals[j]));
        t->lagged += solved ? residuals[0] * before : 0;
        before = residuals[0];
        t->cells++;
    }
}

/* tallies [outputs][ODL_FOLDS], in `arena`. */
static odl_status tally_panel(const panel *p, double horizon, odl_arena *arena, tally **tallies,
                              odl_error *error) {
    const size_t outputs = p->candidates->scaled.measured;
    if (!(*tallies = ODL_NEW(arena, tally, (outputs * ODL_FOLDS))))
        return ODL_OUT_OF_MEMORY(error);
    for (size_t f = 0; f < p->count; f++) {
        ODL_SCOPED_ARENA(scratch);
        odl_run run;
        bool solved = false;
        ODL_TRY(odl_assess_run(&p->candidates[f], p->trials[f], horizon, &scratch, &run, &solved,
                               error));
        for (size_t k = 0; k < run.count; k++)
            for (size_t i = 0; i < outputs; i++)
                tally_segment(&p->candidates[f], &run, k, solved, i,
                              &(*tallies)[i * ODL_FOLDS + f]);
    }
    return ODL_OK;
}

typedef enum measure { OF_MODEL, OF_BASELINE, OF_MODEL_SCALED } measure;

/* A quantile of the folds' RMS errors. One fold often holds the data's extreme, which no other
 * shows, so the median is the one to go by. */
static double over_folds(const tally *folds, measure what, double quantile) {
    double errors[ODL_FOLDS];
    size_t count = 0;
    for (const tally *t = folds; t < folds + ODL_FOLDS; t++)
        if (t->cells > 0)
            errors[count++] = fmin(sqrt((what == OF_MODEL      ? t->in_data[0]
                                         : what == OF_BASELINE ? fmin(t->in_data[1], t->in_data[2])
                                                               : t->model) /
                                        t->cells),
                                   DBL_MAX);
    return count > 0 ? odl_quantile(errors, count, quantile) : NAN;
}

/* Whether the model beats both baselines by more than chance would. Errors that are correlated from
 * row to row count as fewer. A fold that is far worse than the baseline counts as ODL_WORST_FOLD
 * times it. */
static bool shows_skill(const tally *folds, bool holds_out) {
    tally all = {0};
    double squares = 0;
    for (const tally *t = folds; t < folds + ODL_FOLDS; t++) {
        all.model += fmin(t->model, odl_square(ODL_WORST_FOLD) *
                                        fmax(fmin(t->mean, t->last),
                                             odl_square(ODL_SUFFICIENT_SCORE) * t->cells));
        all.mean += t->mean;
        all.last += t->last;
        all.lagged += t->lagged;
        all.cells += t->cells;
        all.segments += t->segments;
        squares += t->model;
    }
    /* Nothing beats the last value on data that stand still. */
    if (squares < odl_square(ODL_SUFFICIENT_SCORE) * all.cells)
        return true;
    const double correlation = odl_clamp(all.lagged / squares, 0, 1);
    const double independent =
        fmax(all.segments, all.cells * (1 - correlation) / (1 + correlation));
    return log(fmin(all.mean, all.last) / all.model) / 2 >
           fmax(ODL_LEAST_SKILL, holds_out ? ODL_SKILL_BY_CHANCE / sqrt(independent) : 0);
}

/* Over the model's horizon, a window or a row. Short runs are many and dear, so they come last. */
static odl_status judge_skill(const panel *p, const tally *at_horizon, odl_output_quality *quality,
                              odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_training *training = p->candidates->training;
    const size_t outputs = training->scaled.measured, rows[] = {0, training->window, 1};
    size_t unskilled = outputs;
    for (size_t k = 0; unskilled > 0 && k < ODL_COUNT(rows); k++) {
        tally *shorter = NULL;
        if (k > 0 && (rows[k] > 1 || p->holds_out))
            ODL_TRY(tally_panel(p, odl_training_span(training, rows[k]), &arena, &shorter, error));
        for (size_t i = 0; i < outputs; i++) {
            if (quality[i].told.skill == ODL_NO_SKILL &&
                shows_skill((shorter ? shorter : at_horizon) + i * ODL_FOLDS, p->holds_out)) {
                quality[i].told.skill = p->holds_out ? ODL_SKILLED : ODL_UNCHECKED;
                unskilled--;
            }
        }
    }
    return ODL_OK;
}

static odl_output_quality quality_of(const odl_plan *plan, size_t output, const tally *own,
                                     const tally *linear, bool holds_out) {
    const odl_column_record *record = &plan->best.model->records[output];
    const double unless_unchecked = holds_out ? 1 : NAN;
    const double rough = odl_column_roughness(plan->training.data, output, false, 1);
    /* Held-out runs alone err by luck, and favour whichever scale shrinks their worst stretch. */
    const double scatter = sqrt(over_folds(own, OF_MODEL_SCALED, 0.5) * record->noise);
    return (odl_output_quality){
        .told = {.skill = ODL_NO_SKILL,
                 .worst_rmse = unless_unchecked * over_folds(own, OF_MODEL, 1),
                 .linear_rmse = linear ? over_folds(linear, OF_MODEL, 0.5) : NAN,
                 .baseline_rmse = unless_unchecked * over_folds(own, OF_BASELINE, 0.5),
                 .noise = record->logarithmic ? rough : fmin(rough, record->noise * record->scale)},
        .held_out_rmse = unless_unchecked * over_folds(own, OF_MODEL, 0.5),
        .surprise = log(record->scale * (scatter + ODL_LEAST_ERROR)) +
                    (record->logarithmic ? record->offset : 0)};
}

odl_status odl_plan_quality(const odl_plan *plan, odl_output_quality *quality, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_model *model = plan->best.model;
    const odl_ladder *ladder = &plan->ladder;
    const odl_rung *best = ladder->rounds > 0 ? odl_ladder_best(ladder) : NULL;
    const panel own = panel_of(plan, best, plan->searched_warmup);
    tally *tallies = NULL, *of_linear = NULL;
    ODL_TRY(tally_panel(&own, model->horizon, &arena, &tallies, error));
    if (best == &ladder->linear && own.holds_out) {
        of_linear = tallies;
    } else if (own.holds_out && ladder->linear.trained > 0) {
        const panel linear =
            panel_of(plan, &ladder->linear, odl_ladder_trial(ladder, &ladder->linear, 0, 1).warmup);
        ODL_TRY(tally_panel(&linear, model->horizon, &arena, &of_linear, error));
    }
    for (size_t i = 0; i < model->columns.state_count; i++)
        quality[i] = quality_of(plan, i, tallies + i * ODL_FOLDS,
                                of_linear ? of_linear + i * ODL_FOLDS : NULL, own.holds_out);
    ODL_TRY(judge_skill(&own, tallies, quality, error));
    /* Folds of a few rows cannot prove skill, so a column that the model follows fairly is kept. */
    const double evident =
        plan->training.scaled.rows < ODL_FEW_ROWS ? ODL_FAIR_MISS : ODL_EVIDENT_ERROR;
    for (size_t i = 0; i < model->columns.state_count; i++)
        if (quality[i].told.skill == ODL_NO_SKILL && isinf(model->horizon) &&
            model->records[i].error * plan->training.weights[i] < evident &&
            model->records[i].has_skill)
            quality[i].told.skill = ODL_UNCHECKED;
    return ODL_OK;
}
