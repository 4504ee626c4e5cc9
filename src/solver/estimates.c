#include "solver/estimates.h"

#include "base/random.h"
#include "portable/step_size.h"

/* Each lane's RMS of `values`, in units of the tolerance at the present state. */
static const double *in_tolerances(odl_tile *tile, const double *values) {
    const odl_solver solver = tile->scheme->solver;
    const double *state = odl_tile_array(tile, ODL_STATE);
    double *restrict sizes = odl_tile_take(tile, sizeof(double));
    odl_fill(sizes, 0, tile->count);
    for (size_t i = 0; i < tile->bank.rows * tile->lane_count; i += tile->lane_count)
        for (size_t l = 0; l < tile->count; l++)
            sizes[l] += odl_square(odl_in_tolerances(values[i + l], state[i + l], state[i + l],
                                                     solver.rtol, solver.atol));
    for (size_t l = 0; l < tile->count; l++)
        sizes[l] = sqrt(sizes[l] / (double)tile->bank.rows);
    return sizes;
}

static double time_left(const odl_lane *lane) {
    return lane->trajectory->times[lane->trajectory->count - 1] - lane->clock.time;
}

void odl_estimate_first_steps(odl_tile *tile) {
    static const odl_sum euler = {1, {1}, {ODL_FIRST_SLOPE}};
    if (tile->started)
        return;
    tile->started = true;
    if (tile->scheme->rules.first_step > 0) {
        for (size_t l = 0; l < tile->count; l++)
            tile->lanes[l].proposal = tile->scheme->rules.first_step;
        return;
    }
    const double *sizes = in_tolerances(tile, odl_tile_array(tile, ODL_STATE));
    const double *speeds = in_tolerances(tile, odl_tile_array(tile, ODL_FIRST_SLOPE));
    const odl_steps probe = odl_tile_new_steps(tile);
    for (size_t l = 0; l < tile->lane_count; l++) {
        const odl_lane *lane = &tile->lanes[l];
        const double room = odl_smaller(lane->clock.next_break - lane->clock.time, time_left(lane));
        probe.size[l] = lane->running ? odl_probe_step(sizes[l], speeds[l], room) : 0;
        probe.end[l] = lane->clock.time + probe.size[l];
    }
    double *point = odl_tile_array(tile, ODL_STAGE), *change = odl_tile_array(tile, ODL_NEXT);
    tile->kernels->combine(&tile->bank, &euler, probe.size, odl_tile_array(tile, ODL_STATE), point);
    odl_tile_move_to(tile, &probe, 1);
    odl_tile_probe(tile, point, odl_tape_save(&tile->tape, 0), change);
    odl_add_scaled(change, -1, odl_tile_array(tile, ODL_FIRST_SLOPE), tile->bank.stride);
    const double *changes = in_tolerances(tile, change);
    for (size_t l = 0; l < tile->count; l++) {
        odl_lane *lane = &tile->lanes[l];
        if (lane->running)
            lane->proposal =
                odl_first_step(sizes[l], speeds[l], changes[l] / probe.size[l], time_left(lane),
                               tile->scheme->method->tableau->error_order);
    }
}

static double lane_norm(const odl_tile *tile, const double *values, size_t l) {
    double sum = 0;
    for (size_t i = l; i < tile->bank.rows * tile->lane_count; i += tile->lane_count)
        sum += odl_square(values[i]);
    return sqrt(sum);
}

/* Power iteration on differences of the field. Averaging the growth over several iterations also
 * serves for a complex pair, whose iterates never settle. */
double odl_estimate_spectral_radius(odl_tile *tile, size_t lane) {
    enum { SETTLING = 4, AVERAGED = 8 };
    const size_t lanes = tile->lane_count, cells = tile->bank.rows * lanes;
    const double *state = odl_tile_array(tile, ODL_STATE);
    const double *slope = odl_tile_array(tile, ODL_FIRST_SLOPE);
    double *point = odl_tile_array(tile, ODL_STAGE), *direction = odl_tile_array(tile, ODL_NEXT);
    const double nudge =
        sqrt(tile->field->rounding) *
        (lane_norm(tile, state, lane) + tile->field->typical_size + tile->scheme->solver.atol);
    odl_random random = odl_random_seeded(0, 0);
    for (size_t i = lane; i < cells; i += lanes)
        direction[i] = odl_random_normal(&random);
    odl_copy(point, state, tile->bank.stride);
    odl_tile_move_to(tile, NULL, 0);

    double log_growth = 0, length = lane_norm(tile, direction, lane);
    for (size_t k = 0; k < SETTLING + AVERAGED; k++) {
        for (size_t i = lane; i < cells; i += lanes)
            point[i] = state[i] + nudge * direction[i] / length;
        odl_tile_probe(tile, point, odl_tape_save(&tile->tape, 0), direction);
        odl_add_scaled(direction, -1, slope, tile->bank.stride);
        length = lane_norm(tile, direction, lane);
        if (!(length > 0))
            return 0;
        log_growth += k < SETTLING ? 0 : log(length / nudge);
    }
    return exp(log_growth / AVERAGED);
}
