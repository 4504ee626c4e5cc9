#include "fit/continuation.h"

#include "base/error.h"
#include "fit/guess.h"
#include "fit/tuning.h"

/* The weights that each stage began with, the first being zero. */
typedef ODL_LIST(double *) path;

/* Takes in the rows within `horizon` of their ranges' first ones. Returns the distance of the
 * nearest row beyond, which is infinite if there is none. */
static double cut_ranges(const odl_scaled *scaled, odl_row_ranges all, double horizon,
                         odl_row_range *cut) {
    double next = INFINITY;
    for (const odl_row_range *range = all.items; range < all.items + all.count; range++, cut++) {
        const double *times = scaled->series[range->series].source->times + range->first;
        const size_t rows = range->end - range->first;
        size_t taken = 1;
        while (taken < rows && times[taken] - times[0] <= horizon)
            taken++;
        *cut = (odl_row_range){range->series, range->first, range->first + taken};
        next = taken < rows ? fmin(next, times[taken] - times[0]) : next;
    }
    return next;
}

/* The weights of one state's slope have a deviation in proportion to the largest of them, or else
 * one that moves it little within the horizon. So a slow state cannot follow the noise of the first
 * rows by fast terms, which would blow up later. */
static void set_prior(double horizon, odl_candidate *candidate) {
    const odl_model *model = candidate->model;
    const odl_parameter_block *blocks[] = {
        odl_graph_block(&model->graph, ODL_SLOPE_CALL, ODL_LINEAR_WEIGHTS),
        odl_graph_block(&model->graph, ODL_SLOPE_CALL, ODL_RESULT_BIASES)};
    for (size_t state = 0; state < model->graph.states; state++) {
        double largest = 0;
        for (size_t b = 0; b < ODL_COUNT(blocks); b++)
            for (size_t c = 0; c < blocks[b]->columns; c++)
                largest = fmax(largest, fabs(model->parameters[odl_block_at(blocks[b], state, c)]));
        const double deviation = hypot(ODL_SHARE_OF_LARGEST_WEIGHT * largest,
                                       ODL_DRIFT_IN_HORIZON * model->time_scale / horizon);
        for (size_t b = 0; b < ODL_COUNT(blocks); b++)
            for (size_t c = 0; c < blocks[b]->columns; c++)
                candidate->posterior.precisions[odl_block_at(blocks[b], state, c)] =
                    1 / odl_square(deviation);
    }
}

/* The latest weights may have fitted their last row by a growing mode. This takes whichever of the
 * last few cost least on the new rows, and goes further back while none can be solved. */
static odl_status pick_start(const odl_stage *stage, path past, odl_candidate *candidate,
                             odl_error *error) {
    size_t best = 0;
    double least = INFINITY, cost = INFINITY;
    for (size_t k = past.count; k-- > 0 && (past.count - k <= ODL_RIVAL_STARTS || isinf(least));) {
        odl_model_set_parameters(candidate->model, past.items[k]);
        ODL_TRY(odl_shooting_cost(stage, candidate, &cost, error));
        best = cost < least ? k : best;
        least = fmin(least, cost);
    }
    odl_model_set_parameters(candidate->model, past.items[best]);
    return ODL_OK;
}

odl_status odl_continue_in_time(odl_course course, odl_candidate *candidate, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_model *model = candidate->model;
    const odl_stage stage = {
        .ranges = {course.ranges.count, ODL_NEW(&arena, odl_row_range, course.ranges.count)},
        .window = candidate->scaled.rows,
        .continuity = ODL_TIGHT_CONTINUITY,
        .state_prior_weight = ODL_LOOSE_STATE_PRIOR,
        .stopping = {ODL_CONTINUATION_ITERATIONS, ODL_SEARCH_GAIN},
        .threads = course.threads};
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    path past = {0};
    candidate->posterior.evidence.is_given = true;
    candidate->history.misfit = ODL_MOST_ASSUMED_NOISE;
    double horizon = cut_ranges(&candidate->scaled, course.ranges, 0, stage.ranges.items);
    while (isfinite(horizon)) {
        const double next =
            cut_ranges(&candidate->scaled, course.ranges, horizon, stage.ranges.items);
        double *weights = ODL_NEW(&arena, double, model->graph.parameters);
        ODL_APPEND(past, weights, &arena);
        if (arena.failed)
            return ODL_OUT_OF_MEMORY(error);
        odl_copy(weights, model->parameters, model->graph.parameters);
        set_prior(horizon, candidate);
        const double noise =
            odl_clamp(candidate->history.misfit, ODL_LEAST_ASSUMED_NOISE, ODL_MOST_ASSUMED_NOISE);
        candidate->posterior.evidence.unit =
            noise * noise / (double)(odl_rows_in(stage.ranges) * candidate->scaled.measured);
        candidate->history.damping = ODL_FIRST_DAMPING;
        odl_guess_columns(course.ranges, candidate);
        ODL_TRY(pick_start(&stage, past, candidate, error));
        ODL_TRY(odl_shoot(&stage, candidate, error));
        horizon = fmax(next, ODL_HORIZON_GROWTH * horizon);
    }
    return ODL_OK;
}
