#include "estimate/assess.h"

#include "base/distributions.h"
#include "base/error.h"
#include "base/watch.h"
#include "estimate/covariance.h"
#include "estimate/doubt.h"
#include "estimate/information.h"
#include "estimate/levels.h"
#include "estimate/memory.h"
#include "estimate/start.h"
#include "estimate/tracker.h"
#include "estimate/variances.h"

enum {
    FOLDS = 4,
    MOST_ROWS = 16384, /* beyond which the weights' variance is a small part of any band */
    FEWEST_CELLS = 1024,
    FEWEST_ROWS = 256,
    SHORTEST_PIECE = 64,
    PIECES = 16,                /* that so many rows are taken in, at least */
    MOST_JUDGED_ROWS = 2048,    /* of which a twentieth is known to a tenth of itself */
    WAITING_CELLS = 48,         /* that share one pass over a covariance */
    SOME_VARIED = 512,          /* of more weights than can all vary */
    MOST_DERIVATIVES = 1 << 19, /* states times weights, that are worth their cost */
};

static const double WORK = 2e7; /* rows times states times (states + parameters) */
static const double COVERED = 0.95, MOST_STRETCH = 1e8;

/* Runs of rows that are spread evenly over the data. */
static odl_row_ranges sample(const odl_scaled *scaled, size_t rows, odl_arena *arena) {
    if (scaled->rows <= rows)
        return odl_scaled_whole(scaled, arena);
    const size_t length =
        odl_max(odl_min(odl_max(rows / PIECES, SHORTEST_PIECE), scaled->rows / scaled->count), 1);
    const size_t gap = scaled->rows / (rows / length);
    odl_row_ranges ranges = {0, ODL_NEW(arena, odl_row_range, scaled->rows / gap + 1)};
    for (size_t s = 0, next = 0, first = 0; ranges.items && s < scaled->count; s++) {
        const size_t end = first + scaled->series[s].source->rows;
        for (size_t taken = 0; next < end; next += gap) {
            const size_t from = odl_min(next, end - odl_min(length, end - first)) - first;
            if (from < taken)
                continue;
            taken = odl_min(from + length, end - first);
            ranges.items[ranges.count++] = (odl_row_range){s, from, taken};
        }
        first = end;
    }
    return ranges;
}

typedef struct held_out_cell {
    odl_variances variances; /* but for the derivatives */
    double weights;          /* the variance that those give it */
    double residual,
        miss; /* its errors under the fitted weights, and under those without its fold */
} held_out_cell;

typedef struct calibration {
    const odl_run *run;
    const odl_scaled *scaled;
    const double *roots[FOLDS], *shifts[FOLDS]; /* without each fold */
    size_t place, stride;                       /* among the run's rows; between judged ones */
    size_t varied, fold, waiting;               /* the cells that wait are of one fold */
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

/* A free run has the process noise in its sensors' levels. */
static void set_whole_levels(const calibration *c, odl_uncertainty *uncertainty, odl_arena *arena) {
    odl_error_sums *sums = ODL_NEW(arena, odl_error_sums, c->scaled->measured);
    if (sums)
        odl_run_errors(c->run, c->scaled, sums);
    for (size_t i = 0; sums && i < c->scaled->measured; i++)
        uncertainty->sensors[i].whole_level =
            fmax(sqrt(sums[i].squares / (double)sums[i].cells), uncertainty->sensors[i].level);
}

/* The weights were fitted to free runs, and so have taken up some of the slow disturbances. Only a
 * step by the same criterion gives those back to the rows that are held out. */
static odl_status find_covariances(calibration *c, odl_uncertainty *uncertainty, odl_arena *arena,
                                   odl_error *error) {
    const odl_model *model = c->run->model;
    const size_t varied = uncertainty->varied;
    const odl_information_plan plan = {
        .start_roots = {odl_start_root(model, false, arena), odl_start_root(model, true, arena)},
        .folds = FOLDS};
    set_whole_levels(c, uncertainty, arena);
    const double *prior = odl_prior_of_weights(model, uncertainty, arena);
    double *steps = ODL_NEW(arena, double, (FOLDS + 1) * varied);
    odl_information information;
    ODL_TRY(
        odl_gather_information(c->run, c->scaled, uncertainty, &plan, arena, &information, error));
    const double *root = fit_folds(&information, FOLDS, prior, varied, arena, steps);
    for (size_t f = 0; root && f < FOLDS; f++) {
        double *shift = steps + (f + 1) * varied;
        c->roots[f] = fit_folds(&information, f, prior, varied, arena, shift);
        odl_add_scaled(shift, -1, steps, varied);
        c->shifts[f] = shift;
        root = c->roots[f] ? root : NULL;
    }
    if (!root)
        return arena->failed ? ODL_OUT_OF_MEMORY(error)
                             : ODL_FAIL(error, ODL_ERROR_BLOW_UP, "the weights have no covariance");
    odl_copy(uncertainty->root, root, varied * odl_varied_stride(varied));
    return ODL_OK;
}

static odl_status calibrate(const odl_run *run, const odl_scaled *scaled,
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

static size_t count_varied(const odl_graph *graph) {
    if (graph->parameters <= ODL_MOST_VARIED)
        return graph->parameters;
    return graph->states * graph->parameters <= MOST_DERIVATIVES ? SOME_VARIED : 0;
}

/* Some weights alone would seem far better determined than all are, so they are told fewer rows.
 * With the root of their share, the bands of deep and of wide networks come nearest to 95%. */
static size_t count_rows(const odl_graph *graph, const odl_scaled *scaled, size_t varied) {
    const size_t n = graph->states, parameters = graph->parameters;
    const size_t fewest = odl_max(FEWEST_CELLS / scaled->measured, FEWEST_ROWS);
    const double rows = odl_clamp(WORK / (double)(n * (n + parameters)), (double)fewest, MOST_ROWS);
    const double share = varied > 0 ? sqrt((double)varied / (double)parameters) : 1;
    return odl_max((size_t)fmin(rows, share * (double)scaled->rows), SHORTEST_PIECE);
}

/* Of many weights, the last vary: those nearest the results. */
static odl_status assess(odl_model *model, const odl_data *data, int threads, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const size_t parameters = model->graph.parameters, varied = count_varied(&model->graph);
    odl_uncertainty *uncertainty =
        odl_uncertainty_create(model, parameters - varied, varied, &arena);
    odl_scaled scaled;
    odl_run run;
    ODL_TRY(odl_scaled_create(model, data, &arena, &scaled, error));
    const size_t rows = count_rows(&model->graph, &scaled, varied);
    ODL_TRY(odl_run_create(model, &scaled, sample(&scaled, rows, &arena),
                           (odl_segment_plan){model->warmup, model->horizon, .patient = true},
                           threads, &arena, &run, error));
    ODL_TRY(odl_run_as_trained(&run, error));
    ODL_TRY(odl_find_levels(&run, &scaled, uncertainty, &arena, error));
    ODL_TRY(calibrate(&run, &scaled, uncertainty, error));
    ODL_TRY(odl_record_doubt(&run, uncertainty, error));
    return odl_model_set_uncertainty(model, uncertainty, error);
}

void odl_announce_uncertainty(bool is_done) {
    odl_progress_report((odl_progress){"finding the uncertainty", is_done, 1, NAN});
}

odl_status odl_assess_uncertainty(odl_model *model, const odl_data *data, int threads,
                                  odl_error *error) {
    model->uncertainty = NULL;
    if (model->graph.states > ODL_MOST_UNCERTAIN_STATES)
        return ODL_OK;
    odl_announce_uncertainty(false);
    const odl_status status = assess(model, data, threads, error);
    odl_announce_uncertainty(true);
    return odl_is_numerical_failure(status) ? ODL_OK : status;
}
