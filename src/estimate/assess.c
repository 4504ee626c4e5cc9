#include "estimate/assess.h"

#include "base/error.h"
#include "base/watch.h"
#include "estimate/doubt.h"
#include "estimate/held_out.h"
#include "estimate/levels.h"
#include "estimate/start.h"

enum {
    MOST_ROWS = 16384, /* beyond which the weights' variance is a small part of any band */
    FEWEST_CELLS = 1024,
    FEWEST_ROWS = 256,
    SHORTEST_PIECE = 64,
    PIECES = 16,                /* that so many rows are taken in, at least */
    SOME_VARIED = 512,          /* of more weights than can all vary */
    MOST_DERIVATIVES = 1 << 19, /* states times weights, that are worth their cost */
};

static const double WORK = 2e7; /* rows times states times (states + parameters) */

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
    ODL_TRY(odl_calibrate_bands(&run, &scaled, uncertainty, error));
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
