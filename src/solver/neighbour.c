#include "solver/neighbour.h"

#include "base/random.h"
#include "portable/step_size.h"
#include "solver/control.h"
#include "solver/newton.h"
#include "solver/stepper.h"

/* Shares of a state's scale: the nudge that measures a rate, the farthest that a neighbour lies, a
 * motion too small to stand for the sensitivities, and one that is as good as none. */
static const double NUDGE = 1e-3, DISTANCE = 0.1, QUIET = 0.03, STILL = 1e-3;

/* Values of h |J|, in units of usual_reach(). Moving states take steps of 1 to 5. */
static const double HARMLESS = 0.1, LONG_IF_QUIET = 2, LONG = 20;
/* Past this h |J|, explicit methods begin to be unstable. */
static const double STABLE = 2;
/* A motion of this many tolerances is itself solved to three digits. */
static const double RESOLVED = 1e3;

/* The rate is measured anew after this many stages, or when the step has grown by this factor. */
enum { STAGES_BETWEEN_RATES = 56, GROWTH_BETWEEN_RATES = 4 };

struct odl_neighbours {
    double *arrays; /* a second bank */
    odl_lane *lanes;
    odl_newton *newton;
};

odl_neighbours *odl_neighbours_create(const odl_tile *tile, odl_arena *arena) {
    const size_t cells = tile->scheme->array_count * tile->bank.stride;
    const odl_neighbours made = {odl_arena_reserve(arena, cells * sizeof(double)),
                                 ODL_NEW(arena, odl_lane, tile->lane_count),
                                 tile->newton ? odl_newton_create(tile, arena) : NULL};
    return odl_arena_copy(arena, &made, 1, sizeof made);
}

/* The end of the cells whose errors count. Those after it are a sample's constant context. */
static size_t judged_cells(const odl_tile *tile) {
    const odl_step_rules *rules = &tile->scheme->rules;
    size_t rows = rules->part_count > 0 ? 0 : tile->bank.rows;
    for (size_t p = 0; p < rules->part_count; p++)
        rows += rules->parts[p].size;
    return rows * tile->lane_count;
}

static double relative_tolerance(const odl_tile *tile) {
    return odl_larger(tile->scheme->solver.rtol, tile->scheme->solver.atol);
}

/* The size to which a state's tolerance is relative. */
static double scale_of(const odl_tile *tile, double state) {
    return fabs(state) + tile->scheme->solver.atol / relative_tolerance(tile);
}

/* The h |lambda| at which (h lambda)^(order + 1) is the tolerance. */
static double usual_reach(const odl_tile *tile) {
    return pow(relative_tolerance(tile), 1.0 / (tile->scheme->method->tableau->error_order + 1));
}

static double duration_of(const odl_lane *lane) {
    return lane->trajectory->times[lane->trajectory->count - 1] - lane->trajectory->start_time;
}

/* Random, and away from 0, where many fields' domains end. */
static double displacement(odl_random *random, double state, double most) {
    return (state < 0 ? -most : most) * odl_random_uniform(random);
}

static bool rate_is_due(const odl_tile *tile, const odl_steps *steps, size_t l) {
    const odl_lane *lane = &tile->lanes[l];
    const size_t stages = (lane->steps - lane->rate.steps) * tile->scheme->method->tableau->stages;
    return lane->running && (stages >= STAGES_BETWEEN_RATES ||
                             steps->size[l] > GROWTH_BETWEEN_RATES * lane->rate.step);
}

/* Moves one lane of `point` from the state, and returns the most that a value may have moved. */
static double nudge_lane(const odl_tile *tile, size_t l, double *point) {
    const size_t lanes = tile->lane_count, cells = judged_cells(tile);
    const double *state = odl_tile_array(tile, ODL_STATE);
    double sum = 0;
    for (size_t i = l; i < cells; i += lanes)
        sum += fabs(state[i]);
    const double nudge = NUDGE * scale_of(tile, sum * (double)lanes / (double)cells);
    odl_random random = odl_random_seeded(0, tile->lanes[l].steps);
    for (size_t i = l; i < cells; i += lanes)
        point[i] += displacement(&random, state[i], nudge);
    return nudge;
}

static double change_of_slope(const odl_tile *tile, size_t cell) {
    const double change =
        tile->neighbours->arrays[cell] - odl_tile_array(tile, ODL_FIRST_SLOPE)[cell];
    return isfinite(change) ? change : 0;
}

/* In the largest value, so that no sample hides in a called batch. */
static double largest_change(const odl_tile *tile, size_t l) {
    double most = 0;
    for (size_t i = l, cells = judged_cells(tile); i < cells; i += tile->lane_count)
        most = odl_larger(most, fabs(change_of_slope(tile, i)));
    return most;
}

/* Moves one lane of `point` from the state as its slopes have changed, but never across 0. */
static void follow_change(const odl_tile *tile, size_t l, double factor, double *point) {
    const double *state = odl_tile_array(tile, ODL_STATE);
    for (size_t i = l, cells = judged_cells(tile); i < cells; i += tile->lane_count) {
        const double move = factor * change_of_slope(tile, i);
        point[i] = state[i] + (fabs(move) < fabs(state[i]) ? move
                               : state[i] < 0              ? -fabs(move)
                                                           : fabs(move));
    }
}

static void probe(odl_tile *tile, double *point) {
    odl_tile_move_to(tile, NULL, 0);
    odl_tile_probe(tile, point, odl_tape_save(&tile->tape, 0), tile->neighbours->arrays);
}

/* The larger of |J v| / |v| for a random v, and for J v in turn. The first alone misses a fast
 * exchange between two states whenever it happens to move them alike. */
static void measure_rates(odl_tile *tile, const odl_steps *steps) {
    bool any = false;
    for (size_t l = 0; l < tile->count && !any; l++)
        any = rate_is_due(tile, steps, l);
    if (!any)
        return;
    double *point = odl_tile_array(tile, ODL_STAGE), *nudges = odl_tile_take(tile, sizeof(double));
    odl_copy(point, odl_tile_array(tile, ODL_STATE), tile->bank.stride);
    for (size_t l = 0; l < tile->count; l++)
        nudges[l] = rate_is_due(tile, steps, l) ? nudge_lane(tile, l, point) : 0;
    probe(tile, point);
    for (size_t l = 0; l < tile->count; l++) {
        if (nudges[l] == 0)
            continue;
        const double most = largest_change(tile, l);
        /* The values of v are half the nudge, on average. */
        tile->lanes[l].rate =
            (odl_rate){2 * most / nudges[l], steps->size[l], tile->lanes[l].steps};
        follow_change(tile, l, most > DBL_MIN ? nudges[l] / most : 0, point);
    }
    probe(tile, point);
    for (size_t l = 0; l < tile->count; l++) {
        odl_rate *rate = &tile->lanes[l].rate;
        if (nudges[l] != 0)
            rate->value = odl_larger(rate->value, largest_change(tile, l) / nudges[l]);
    }
}

/* Of the step just tried, in scales for each unit of time. */
static double speed_of(const odl_tile *tile, const odl_steps *steps, size_t l) {
    const double *state = odl_tile_array(tile, ODL_STATE), *next = odl_tile_array(tile, ODL_NEXT);
    const size_t cells = judged_cells(tile);
    double moved = 0, scale = 0;
    for (size_t i = l; i < cells; i += tile->lane_count) {
        moved += fabs(next[i] - state[i]);
        scale += scale_of(tile, state[i]);
    }
    return moved / (scale * steps->size[l]);
}

/* Displaces each value of the neighbour further, by up to `share` of its scale. */
static void displace(odl_tile *tile, size_t l, double share) {
    const double *state = odl_tile_array(tile, ODL_STATE);
    double *offset = odl_tile_array(tile, tile->scheme->neighbour_offset);
    const size_t cells = judged_cells(tile);
    odl_random random = odl_random_seeded(1, tile->lanes[l].steps);
    for (size_t i = l; i < cells; i += tile->lane_count)
        offset[i] += displacement(&random, state[i], share * scale_of(tile, state[i]));
}

/* Tries the steps from the displaced states, on a tile of its own that borrows the tape's room. */
static odl_tile step_neighbours(odl_tile *tile, const odl_steps *steps) {
    odl_tile beside = *tile;
    beside.bank.values = tile->neighbours->arrays;
    beside.lanes = tile->neighbours->lanes;
    beside.newton = tile->neighbours->newton;
    beside.tape.on = false;
    odl_fill(beside.bank.values, 0, tile->scheme->array_count * tile->bank.stride);
    double *state = odl_tile_array(&beside, ODL_STATE);
    odl_copy(state, odl_tile_array(tile, ODL_STATE), tile->bank.stride);
    odl_add_scaled(state, 1, odl_tile_array(tile, tile->scheme->neighbour_offset),
                   tile->bank.stride);
    for (size_t l = 0; l < tile->lane_count; l++) {
        const odl_lane *lane = &tile->lanes[l];
        beside.lanes[l] = (odl_lane){.trajectory = lane->trajectory,
                                     .clock = lane->clock,
                                     .running = lane->running,
                                     .end = lane->end};
    }
    odl_stepper_prepare(&beside);
    odl_stepper_step(&beside, steps);
    return beside;
}

/* The neighbour keeps its direction, but stays within DISTANCE. One that has left the field's
 * domain tries the other side. */
static void move_on(odl_tile *tile, const odl_tile *beside, size_t l, bool is_lost) {
    const double *next = odl_tile_array(tile, ODL_NEXT), *moved = odl_tile_array(beside, ODL_NEXT);
    double *offset = odl_tile_array(tile, tile->scheme->neighbour_offset), excess = 1;
    const size_t cells = judged_cells(tile);
    for (size_t i = l; i < cells; i += tile->lane_count) {
        offset[i] = is_lost ? -offset[i] / 2 : moved[i] - next[i];
        excess = odl_larger(excess, fabs(offset[i]) / (DISTANCE * scale_of(tile, next[i])));
    }
    for (size_t i = l; i < cells; i += tile->lane_count)
        offset[i] /= excess;
}

/* Gives the lane a neighbour if it needs one, and returns the least that its error counts as. */
static double inspect(odl_tile *tile, const odl_steps *steps, size_t l, double reach) {
    odl_lane *lane = &tile->lanes[l];
    const double step = steps->size[l], rate = lane->rate.value, duration = duration_of(lane);
    const double speed = speed_of(tile, steps, l), tolerance = relative_tolerance(tile);
    const double longest = (speed < QUIET * rate ? LONG_IF_QUIET : LONG) * reach;
    if (lane->has_neighbour) {
        /* A mode that was lost in rounding could not show that it has become unstable. */
        displace(tile, l, odl_larger(DISTANCE * tolerance, 4 * tile->field->rounding));
    } else if (step * rate > odl_smaller(longest, STABLE)) {
        lane->has_neighbour = true;
        displace(tile, l, DISTANCE);
    }
    /* No state shows how a weight of 0 would act over time. So one that stands still takes the
     * steps of a state that changes a few times during the solve. */
    if (tile->scheme->are_pieces || speed * duration >= odl_smaller(STILL, RESOLVED * tolerance))
        return 0;
    return pow(2 * step / (reach * duration), 2 * (tile->scheme->method->tableau->error_order + 1));
}

void odl_neighbours_judge(odl_tile *tile, const odl_steps *steps, double *squares) {
    const double reach = usual_reach(tile);
    bool any = false;
    measure_rates(tile, steps);
    for (size_t l = 0; l < tile->count; l++) {
        if (!tile->lanes[l].running || isnan(squares[l]))
            continue;
        squares[l] = odl_larger(squares[l], inspect(tile, steps, l, reach));
        any |= tile->lanes[l].has_neighbour && squares[l] <= 1;
    }
    if (!any)
        return;
    odl_tile beside = step_neighbours(tile, steps);
    const double *theirs = odl_control_errors(&beside, steps);
    tile->callback_failed = beside.callback_failed;
    for (size_t l = 0; l < tile->count; l++) {
        const odl_lane *lane = &tile->lanes[l];
        if (!lane->running || !lane->has_neighbour || !(squares[l] <= 1))
            continue;
        const bool is_lost = beside.lanes[l].fault != ODL_OK || !isfinite(theirs[l]);
        /* What troubles a neighbour in a very short step is a kink or an edge of its own. */
        const double rate = odl_larger(lane->rate.value, 1 / duration_of(lane));
        if (steps->size[l] * rate > HARMLESS * reach)
            squares[l] = is_lost ? INFINITY : odl_larger(squares[l], theirs[l]);
        if (squares[l] <= 1)
            move_on(tile, &beside, l, is_lost);
    }
}
