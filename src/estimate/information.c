#include "estimate/information.h"

#include "base/error.h"
#include "estimate/tracker.h"
#include "optim/gram.h"

enum { WAITING_ROWS = 64 };

/* An innovation this many times as wide as its noise has only told of the start. */
static const double DIFFUSE = 30;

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
