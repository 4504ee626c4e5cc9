#include "estimate/information.h"

#include "base/error.h"
#include "estimate/tracker.h"
#include "optim/gram.h"

enum { WAITING_ROWS = 64 };

/* An innovation this many times as wide as its noise has only told of the start. */
static const double DIFFUSE = 30;
/* Of a diagonal element: above what rounding leaves of a direction that has no information. */
static const double RIDGE = 1e-12;
/* Weights that the fit drew towards zero were not needed where the data are, and may be elsewhere.
 * Far less so those of an argument that it switched off, as a stage's friction ignores its
 * position. */
static const double LEAST_WEIGHT = 0.3, SWITCHED_OFF_WEIGHT = 0.03;

/* Outer products on their way into a matrix. */
typedef struct outer_sum {
    double *matrix, *rows;
    size_t count, stride;
} outer_sum;

static void flush(outer_sum *sum) {
    odl_gram_add(odl_kernels_in_use()->arrays, sum->matrix, sum->rows, sum->count, sum->stride);
    sum->count = 0;
}

static double *add_row(outer_sum *sum, double factor, const double *row) {
    if (sum->count == WAITING_ROWS)
        flush(sum);
    double *added = sum->rows + sum->count++ * sum->stride;
    for (size_t k = 0; k < sum->stride; k++)
        added[k] = factor * row[k];
    return added;
}

typedef struct gathering {
    const odl_run *run;
    const odl_scaled *scaled;
    const odl_information_plan *plan;
    odl_information *found;
    odl_tracker tracker;
    outer_sum information, spread;
    double *echoes; /* [outputs][stride]: a_k = j_k + decay a_(k-1) */
    size_t place;
} gathering;

/* The correlations decay^|k - l| sum to (1 - decay^2) sum a_k a_k' + decay^2 a_last a_last'. */
static void add_echo(gathering *g, size_t output, const double *row) {
    const odl_memory memory = g->plan->memories[output];
    double *echo = g->echoes + output * g->spread.stride;
    if (memory.share < 1)
        add_row(&g->spread, sqrt(1 - memory.share), row);
    for (size_t k = 0; k < g->spread.stride; k++)
        echo[k] = row[k] + memory.decay * echo[k];
    if (memory.share > 0)
        add_row(&g->spread, sqrt(memory.share * (1 - odl_square(memory.decay))), echo);
}

static void end_echoes(gathering *g) {
    for (size_t i = 0; g->plan->memories && i < g->scaled->measured; i++) {
        const odl_memory memory = g->plan->memories[i];
        double *echo = g->echoes + i * g->spread.stride;
        add_row(&g->spread, sqrt(memory.share) * memory.decay, echo);
        odl_fill(echo, 0, g->spread.stride);
    }
}

static const double *absorb(gathering *g, const odl_sensing *sensing, size_t result,
                            double residual, double deviation) {
    const odl_innovation news =
        odl_tracker_absorb(&g->tracker, sensing, result, residual, deviation);
    double *row = add_row(&g->information, 1 / news.spread, g->tracker.derivatives);
    row[sensing->uncertainty->varied] = news.value / news.spread;
    g->found->starts += news.spread > DIFFUSE * deviation;
    return row;
}

/* A cell also tells of a formula s for its deviation, as would a measurement of s with the error
 * s / sqrt(2). */
static void add_cell(gathering *g, const odl_sensing *sensing, size_t output, double measured) {
    const odl_sensor *sensor = &sensing->uncertainty->sensors[output];
    const double level = g->plan->process ? sensor->level : sensor->whole_level;
    const double *row = absorb(g, sensing, output, measured - sensing->values[output],
                               odl_sensed_deviation(sensing, output, level, NAN));
    g->found->cells++;
    if (g->plan->memories)
        add_echo(g, output, row);
    const size_t formula = sensing->formulas[output];
    if (formula == SIZE_MAX || sensing->values[formula] == 0)
        return;
    row = absorb(g, sensing, formula, 0, fabs(sensing->values[formula]) * M_SQRT1_2);
    if (g->plan->memories)
        add_row(&g->spread, 1, row);
}

static void add_waypoint(void *context, const odl_waypoint *point) {
    gathering *g = context;
    const size_t stride = g->information.stride;
    double *fold =
        g->found->folds + odl_fold_of(g->place++, g->run->rows, g->plan->folds) * stride * stride;
    if (fold != g->information.matrix)
        flush(&g->information);
    g->information.matrix = fold;
    if (point->output == 0) {
        end_echoes(g);
        odl_tracker_begin(&g->tracker,
                          g->plan->start_roots[g->run->segments[point->segment].rows.first == 0]);
    }
    odl_tracker_advance(&g->tracker, point, g->plan->process);
    const double *measured = odl_measured_at(g->run, g->scaled, point);
    for (size_t i = 0; i < g->scaled->measured; i++)
        if (!isnan(measured[i]))
            add_cell(g, point->sensing, i, measured[i]);
}

odl_status odl_gather_information(const odl_run *run, const odl_scaled *scaled,
                                  const odl_uncertainty *uncertainty,
                                  const odl_information_plan *plan, odl_arena *arena,
                                  odl_information *information, odl_error *error) {
    ODL_SCOPED_ARENA(scratch);
    const size_t n = run->model->graph.states;
    const size_t stride = odl_varied_stride(uncertainty->varied), square = stride * stride;
    *information = (odl_information){.folds = ODL_NEW(arena, double, (plan->folds * square)),
                                     .spread = ODL_NEW(arena, double, plan->memories ? square : 0)};
    const odl_sensing sensing = odl_sensing_create(run->model, uncertainty, true, &scratch);
    gathering g = {
        run,
        scaled,
        plan,
        information,
        plan->process ? odl_tracker_create(n, 0, stride, &scratch)
                      : odl_tracker_create_calm(n, stride, &scratch),
        {information->folds, ODL_NEW(&scratch, double, (WAITING_ROWS * stride)), 0, stride},
        {information->spread, ODL_NEW(&scratch, double, (WAITING_ROWS * stride)), 0, stride},
        ODL_NEW(&scratch, double, (scaled->measured * stride)),
        0};
    if (arena->failed || scratch.failed)
        return ODL_OUT_OF_MEMORY(error);
    g.tracker.axes = uncertainty->axes;
    ODL_TRY(odl_visit_along(run, &sensing, false, add_waypoint, &g, error));
    end_echoes(&g);
    flush(&g.information);
    flush(&g.spread);
    return ODL_OK;
}

/* Replaces a matrix by the inverse of its Cholesky factor. */
static bool invert_factor(double *matrix, size_t varied, odl_arena *arena) {
    const odl_array_kernels *kernels = odl_kernels_in_use()->arrays;
    const size_t stride = odl_varied_stride(varied);
    double *scratch = ODL_NEW(arena, double, 9 * stride);
    if (!scratch || !odl_gram_factor(kernels, matrix, varied, stride, scratch))
        return false;
    odl_gram_inverse_diagonal(kernels, matrix, varied, stride, scratch, scratch + stride);
    return true;
}

double *odl_covariance_root(const double *information, const double *prior, size_t varied,
                            odl_arena *arena) {
    const size_t stride = odl_varied_stride(varied);
    double *root = ODL_NEW(arena, double, (stride * stride));
    for (size_t r = 0; root && r < varied; r++) {
        for (size_t c = r; isfinite(prior[r]) && c < varied; c++)
            root[r * stride + c] = isinf(prior[c]) ? 0 : information[r * stride + c];
        root[r * stride + r] += isinf(prior[r]) ? 1 : prior[r] + RIDGE * root[r * stride + r];
    }
    if (!root || !invert_factor(root, varied, arena))
        return NULL;
    for (size_t r = 0; r < varied; r++)
        root[r * stride + r] *= isfinite(prior[r]);
    return root;
}

double *odl_square_product(const double *a, bool transposes_a, const double *b, size_t varied,
                           odl_arena *arena) {
    const size_t stride = odl_varied_stride(varied);
    double *product = a && b ? ODL_NEW(arena, double, (stride * stride)) : NULL;
    if (product)
        odl_kernels_in_use()->arrays->multiply_add(
            &(odl_matrix_product){.rows = varied,
                                  .columns = stride,
                                  .depth = varied,
                                  .a = a,
                                  .a_row_stride = transposes_a ? 1 : stride,
                                  .a_depth_stride = transposes_a ? stride : 1,
                                  .b = b,
                                  .b_stride = stride,
                                  .c = product,
                                  .c_stride = stride});
    return product;
}

double *odl_whitened(const double *gram, const double *prior, const double *root, size_t varied,
                     odl_arena *arena) {
    const size_t stride = odl_varied_stride(varied);
    double *whole = ODL_NEW(arena, double, (stride * stride));
    for (size_t r = 0; whole && r < varied; r++) {
        for (size_t c = r; c < varied; c++)
            whole[r * stride + c] = whole[c * stride + r] = gram[r * stride + c];
        if (prior && isfinite(prior[r]))
            whole[r * stride + r] += prior[r] + RIDGE * whole[r * stride + r];
    }
    return odl_square_product(root, true, odl_square_product(whole, false, root, varied, arena),
                              varied, arena);
}

/* The middle, C = W'(M + prior) W, is near the identity however ill-conditioned W is. Its root is
 * to be upper triangular too, and so is that of the inverse of its inverse. */
double *odl_sandwich_root(const double *root, const double *spread, const double *prior,
                          size_t varied, odl_arena *arena) {
    const size_t stride = odl_varied_stride(varied);
    double *inverse = odl_whitened(spread, prior, root, varied, arena);
    for (size_t k = 0; inverse && k < varied; k++)
        inverse[k * stride + k] += isinf(prior[k]);
    double *middle = ODL_NEW(arena, double, (stride * stride));
    if (arena->failed || !invert_factor(inverse, varied, arena))
        return NULL;
    for (size_t r = 0; r < varied; r++)
        for (size_t c = r; c < varied; c++)
            middle[r * stride + c] =
                odl_dot(inverse + r * stride + c, inverse + c * stride + c, varied - c);
    return invert_factor(middle, varied, arena)
               ? odl_square_product(root, false, middle, varied, arena)
               : NULL;
}

void odl_covariance_times(const double *root, size_t varied, const double *from, size_t stride,
                          double *scratch, double *to) {
    const size_t width = odl_varied_stride(varied);
    odl_fill(scratch, 0, varied);
    for (size_t r = 0; r < varied; r++)
        odl_add_scaled(scratch + r, from[r * stride], root + r * width + r, varied - r);
    for (size_t r = 0; r < varied; r++)
        to[r] = odl_dot(root + r * width + r, scratch + r, varied - r);
}

/* The variance of the weights in one of a block's columns. */
static double prior_variance(const odl_model *model, const odl_parameter_block *block,
                             size_t column) {
    const double *weights = model->parameters + block->first;
    const size_t size = odl_block_size(block);
    if (!odl_block_takes_arguments(block))
        return odl_dot(weights, weights, size) / (double)size + odl_square(LEAST_WEIGHT);
    double squares = 0;
    for (size_t r = 0; r < block->rows; r++)
        squares += odl_square(model->parameters[odl_block_at(block, r, column)]);
    return squares / (double)block->rows +
           odl_square(squares > 0 ? LEAST_WEIGHT : SWITCHED_OFF_WEIGHT);
}

double *odl_prior_of_weights(const odl_model *model, const odl_uncertainty *uncertainty,
                             odl_arena *arena) {
    const odl_graph *graph = &model->graph;
    double *prior = ODL_NEW(arena, double, graph->parameters);
    for (const odl_parameter_block *block = graph->blocks;
         prior && block < graph->blocks + graph->block_count; block++) {
        for (size_t c = 0; block->role != ODL_SCALAR && c < block->columns; c++) {
            const double precision = 1 / prior_variance(model, block, c);
            for (size_t r = 0; r < block->rows; r++)
                prior[odl_block_at(block, r, c)] = precision;
        }
    }
    return prior ? prior + uncertainty->first_varied : NULL;
}
