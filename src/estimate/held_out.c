#include "estimate/held_out.h"

#include "base/distributions.h"
#include "base/error.h"
#include "estimate/covariance.h"
#include "estimate/information.h"
#include "estimate/memory.h"
#include "estimate/tracker.h"
#include "estimate/variances.h"

enum {
    FOLDS = 4,
    MOST_JUDGED_ROWS = 2048, /* of which a twentieth is known to a tenth of itself */
    WAITING_CELLS = 48,      /* that share one pass over a covariance */
};

static const double COVERED = 0.95, MOST_STRETCH = 1e8;
/* A free run's errors, in its sensors' noise, from which the most of their variance is not that. */
static const double DISTURBED = M_SQRT2;

typedef struct held_out_cell {
    odl_variances variances; /* but for the derivatives */
    double weights;          /* the variance that those give it */
    double residual,
        miss; /* its errors under the fitted weights, and under those without its fold */
} held_out_cell;

typedef struct calibration {
    const odl_run *run;
    const odl_scaled *scaled;
    const double *roots[FOLDS + 1], *shifts[FOLDS]; /* without each fold; the last is with all */
    size_t place, stride;                           /* among the run's rows; between judged ones */
    size_t varied, fold, waiting;                   /* the cells that wait are of one fold */
    held_out_cell *queue[WAITING_CELLS];
    double *derivatives, *scratch; /* [WAITING_CELLS][odl_varied_stride()] */
    held_out_cell *cells;          /* [outputs][room] */
    size_t *counts, room;
} calibration;

static void weigh_waiting(calibration *c) {
    double weights[WAITING_CELLS];
    odl_variances_under(odl_kernels_in_use()->arrays, c->roots[c->fold], c->varied, c->derivatives,
                        c->waiting, c->scratch, weights);
    for (size_t k = 0; k < c->waiting; k++)
        c->queue[k]->weights = weights[k];
    c->waiting = 0;
}

static void hold_out_cell(void *context, const odl_waypoint *point, size_t output,
                          const odl_variances *variances) {
    calibration *c = context;
    const size_t place = c->place, fold = odl_fold_of(place, c->run->rows, FOLDS);
    const double measured = odl_measured_at(c->run, c->scaled, point)[output];
    c->place += output + 1 == c->scaled->measured;
    if (place % c->stride != 0 || isnan(measured) || variances->blend == 0)
        return;
    if (fold != c->fold || c->waiting == WAITING_CELLS)
        weigh_waiting(c);
    c->fold = fold;
    const double residual = measured - point->sensing->values[output];
    const double miss = residual - odl_dot(variances->derivatives, c->shifts[fold], c->varied);
    odl_copy(c->derivatives + c->waiting * point->sensing->stride, variances->derivatives,
             c->varied);
    held_out_cell *cell = &c->cells[output * c->room + c->counts[output]++];
    *cell = (held_out_cell){*variances, 0, residual, miss};
    c->queue[c->waiting++] = cell;
}

/* The least that covers one output's cells [count]. Residuals that last, as under a drift or where
 * the model is at fault, are few however many rows show them, and new ones may well be larger. So
 * what they have beyond the noise of the sensor and the start counts for as much more as Student's
 * bound is than the normal one. `scratch` is [count]. */
static double find_stretch(const held_out_cell *cells, size_t count, double *scratch) {
    for (size_t k = 0; k < count; k++)
        scratch[k] = cells[k].residual;
    const double freedom = fmax(odl_effective_count(scratch, count), FOLDS) - 1;
    const double normal = odl_student_bound(COVERED, INFINITY);
    const double widening = odl_student_bound(COVERED, freedom) / normal;
    for (size_t k = 0; k < count; k++) {
        const odl_variances *variances = &cells[k].variances;
        const double lasting =
            odl_square(cells[k].miss / normal) - odl_square(variances->level) - variances->start;
        const double needed = variances->start + odl_square(widening) * lasting;
        scratch[k] =
            fmin(fmax(odl_stretch_for(variances, cells[k].weights, needed), 0), MOST_STRETCH);
    }
    return odl_quantile(scratch, count, COVERED);
}

/* The root from all the folds but `without`, and the step to the optimum of those. */
static const double *fit_folds(const odl_information *information, size_t without,
                               const double *prior, size_t varied, odl_arena *arena, double *step) {
    const size_t stride = odl_varied_stride(varied), square = stride * stride;
    double *sum = ODL_NEW(arena, double, square), *scratch = ODL_NEW(arena, double, stride);
    for (size_t f = 0; sum && f < FOLDS; f++)
        odl_add_scaled(sum, f != without, information->folds + f * square, square);
    const double *root = arena->failed ? NULL : odl_covariance_root(sum, prior, varied, arena);
    if (root)
        odl_covariance_times(root, varied, sum + varied, stride, scratch, step);
    return root;
}

/* A free run has the process noise in its sensors' levels. Returns whether that is much of them. */
static bool set_whole_levels(const calibration *c, odl_uncertainty *uncertainty, odl_arena *arena) {
    const size_t m = c->scaled->measured;
    odl_error_sums *sums = ODL_NEW(arena, odl_error_sums, m);
    double ratio = 0;
    if (sums)
        odl_run_errors(c->run, c->scaled, sums);
    for (size_t i = 0; sums && i < m; i++) {
        odl_sensor *sensor = &uncertainty->sensors[i];
        sensor->whole_level = fmax(sqrt(sums[i].squares / (double)sums[i].cells), sensor->level);
        ratio += sensor->whole_level / sensor->level / (double)m;
    }
    return ratio > DISTURBED;
}

/* Sets the roots, and steps [FOLDS + 1][varied] to the optimum without each fold and with all. */
static odl_status fit_each(calibration *c, odl_uncertainty *uncertainty, const double *process,
                           double *steps, odl_arena *arena, odl_error *error) {
    const odl_model *model = c->run->model;
    const size_t varied = uncertainty->varied;
    const odl_information_plan plan = {
        .start_roots = {odl_start_root(model, false, arena), odl_start_root(model, true, arena)},
        .process = process,
        .folds = FOLDS};
    const double *prior = odl_prior_of_weights(model, uncertainty, arena);
    odl_information information;
    ODL_TRY(
        odl_gather_information(c->run, c->scaled, uncertainty, &plan, arena, &information, error));
    for (size_t f = 0; f <= FOLDS; f++)
        if (!(c->roots[f] = fit_folds(&information, f, prior, varied, arena, steps + f * varied)))
            return arena->failed
                       ? ODL_OUT_OF_MEMORY(error)
                       : ODL_FAIL(error, ODL_ERROR_BLOW_UP, "the weights have no covariance");
    return ODL_OK;
}

/* The weights were fitted to free runs, and so have taken up some of the slow disturbances. Only a
 * step by the same criterion gives those back to the rows that are held out. But a run's residuals
 * that last tell far less of the slow modes than white ones would, as the filter's innovations
 * show. */
static odl_status find_covariances(calibration *c, odl_uncertainty *uncertainty, odl_arena *arena,
                                   odl_error *error) {
    const size_t varied = uncertainty->varied, count = (FOLDS + 1) * varied;
    double *steps = ODL_NEW(arena, double, 2 * count);
    const bool is_disturbed = set_whole_levels(c, uncertainty, arena);
    ODL_TRY(fit_each(c, uncertainty, NULL, steps, arena, error));
    for (size_t f = 0; f < FOLDS; f++) {
        odl_add_scaled(steps + f * varied, -1, steps + FOLDS * varied, varied);
        c->shifts[f] = steps + f * varied;
    }
    if (is_disturbed && varied > 0)
        ODL_TRY(fit_each(c, uncertainty, uncertainty->process, steps + count, arena, error));
    odl_copy(uncertainty->root, c->roots[FOLDS], varied * odl_varied_stride(varied));
    return ODL_OK;
}

odl_status odl_calibrate_bands(const odl_run *run, const odl_scaled *scaled,
                               odl_uncertainty *uncertainty, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const size_t stride = odl_divide_up(run->rows, MOST_JUDGED_ROWS), room = run->rows / stride + 1;
    const size_t waiting = WAITING_CELLS * odl_varied_stride(uncertainty->varied);
    calibration c = {.run = run,
                     .scaled = scaled,
                     .stride = stride,
                     .varied = uncertainty->varied,
                     .derivatives = ODL_NEW(&arena, double, waiting),
                     .scratch = ODL_NEW(&arena, double, waiting),
                     .cells = ODL_NEW(&arena, held_out_cell, (scaled->measured * room)),
                     .counts = ODL_NEW(&arena, size_t, scaled->measured),
                     .room = room};
    double *scratch = ODL_NEW(&arena, double, room);
    ODL_TRY(find_covariances(&c, uncertainty, &arena, error));
    ODL_TRY(odl_visit_variances(run, uncertainty,
                                (odl_starts_known){.scaled = scaled, .density = 1}, hold_out_cell,
                                &c, error));
    weigh_waiting(&c);
    for (size_t i = 0; i < scaled->measured; i++)
        if (c.counts[i] > 0)
            uncertainty->sensors[i].stretch =
                find_stretch(c.cells + i * room, c.counts[i], scratch);
    return ODL_OK;
}
