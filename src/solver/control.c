#include "solver/control.h"

#include "portable/step_size.h"
#include "solver/estimates.h"
#include "solver/neighbour.h"
#include "solver/newton.h"

enum { STEPS_BETWEEN_STIFFNESS_CHECKS = 500, CHECKS_THAT_PROVE_STIFFNESS = 5 };

size_t odl_control_budget(const odl_solver *solver, const odl_trajectory *trajectory) {
    const size_t rows = trajectory->count + (trajectory->signal ? trajectory->signal->pieces : 0);
    return solver->max_steps > 0 ? solver->max_steps : ODL_DEFAULT_MOST_STEPS + 100 * rows;
}

static double last_time(const odl_lane *lane) {
    return lane->trajectory->times[lane->trajectory->count - 1];
}

static bool is_frozen(const odl_lane *lane) {
    const odl_step_log *log = lane->trajectory->log;
    return log && log->frozen && lane->steps < log->count;
}

/* No explicit method is stable much beyond |h lambda| = 2, and accuracy alone seldom allows 1.5. */
static bool looks_stiff(odl_tile *tile, size_t l) {
    return tile->scheme->largest_block == 0 &&
           tile->lanes[l].proposal * odl_estimate_spectral_radius(tile, l) > 1.5;
}

/* A stiff solve that is on course to overrun its budget is stopped long before it does. */
static void check_budget(odl_tile *tile, size_t l) {
    odl_lane *lane = &tile->lanes[l];
    const size_t taken = lane->steps + lane->rejections;
    const size_t budget = odl_control_budget(&tile->scheme->solver, lane->trajectory);
    const size_t between_outputs = tile->scheme->rules.steps_between_outputs;
    lane->tries_towards_it =
        lane->awaited_output == lane->next_output ? lane->tries_towards_it + 1 : 1;
    lane->awaited_output = lane->next_output;
    if (between_outputs > 0 && lane->tries_towards_it > between_outputs) {
        odl_lane_fail(lane, ODL_ERROR_BUDGET);
    } else if (taken >= budget) {
        odl_lane_fail(lane, looks_stiff(tile, l) ? ODL_ERROR_STIFF : ODL_ERROR_BUDGET);
    } else if ((taken + 1) % STEPS_BETWEEN_STIFFNESS_CHECKS == 0) {
        const double needed = (last_time(lane) - lane->clock.time) / lane->proposal;
        const bool doomed = needed > (double)(budget - taken) && looks_stiff(tile, l);
        lane->stiff_checks = doomed ? lane->stiff_checks + 1 : 0;
        if (lane->stiff_checks == CHECKS_THAT_PROVE_STIFFNESS)
            odl_lane_fail(lane, ODL_ERROR_STIFF);
    }
}

/* Why a lane's step has shrunk to nothing. */
static odl_status cause_of_underflow(const odl_tile *tile, size_t l) {
    const odl_lane *lane = &tile->lanes[l];
    const odl_solver *solver = &tile->scheme->solver;
    const double *state = odl_tile_array(tile, ODL_STATE);
    double at_start = solver->atol / solver->rtol, now = 0;
    for (size_t i = 0; i < tile->bank.rows; i++) {
        at_start = odl_larger(at_start, fabs(lane->trajectory->start[i]));
        now = odl_larger(now, fabs(state[i * tile->lane_count + l]));
    }
    return now > 1e3 * at_start    ? ODL_ERROR_BLOW_UP
           : lane->fault != ODL_OK ? lane->fault
                                   : ODL_ERROR_UNDERFLOW;
}

static double plan_adaptive(odl_tile *tile, size_t l) {
    odl_lane *lane = &tile->lanes[l];
    if (is_frozen(lane))
        return lane->trajectory->log->ends[lane->steps];
    check_budget(tile, l);
    const double time = lane->clock.time;
    const double limit = odl_smaller(lane->clock.next_break, last_time(lane));
    const double longest = tile->scheme->rules.longest_step;
    if (longest > 0 && lane->proposal > longest)
        lane->proposal = longest;
    const bool may_stretch = longest == 0 || limit - time <= longest * (1 + 1e-9);
    if (may_stretch && odl_step_reaches(time, lane->proposal, limit))
        return limit;
    if (lane->running && odl_step_underflows(time, lane->proposal, limit))
        odl_lane_fail(lane, cause_of_underflow(tile, l));
    return time + lane->proposal;
}

static double plan_fixed(const odl_lane *lane) {
    const double *grid = lane->trajectory->grid;
    return grid ? grid[lane->steps] : odl_clock_step_end(&lane->clock);
}

odl_steps odl_control_plan(odl_tile *tile) {
    const bool adaptive = tile->scheme->adaptive;
    if (adaptive)
        odl_estimate_first_steps(tile);
    const odl_steps steps = odl_tile_new_steps(tile);
    for (size_t l = 0; l < tile->lane_count; l++) {
        odl_lane *lane = &tile->lanes[l];
        if (lane->running)
            lane->end = adaptive ? plan_adaptive(tile, l) : plan_fixed(lane);
        lane->fault = ODL_OK;
        odl_steps_set(&steps, l, lane, lane->running ? lane->end : lane->clock.time);
    }
    return steps;
}

static bool judge_fixed(odl_tile *tile) {
    bool any = false;
    for (size_t l = 0; l < tile->count; l++) {
        odl_lane *lane = &tile->lanes[l];
        if (lane->running && lane->fault != ODL_OK)
            odl_lane_fail(lane, lane->fault);
        any |= lane->accepted = lane->running;
    }
    return any;
}

/* A spoilt lane may have left infinities on the tape, which a zero adjoint would not cancel. So the
 * whole tile takes the step again, and the other lanes find what they found before. */
static bool retry_if_spoilt(odl_tile *tile, const odl_steps *steps) {
    bool any = false;
    for (size_t l = 0; l < tile->count; l++) {
        odl_lane *lane = &tile->lanes[l];
        lane->accepted = false;
        if (!lane->running || lane->fault == ODL_OK)
            continue;
        if (is_frozen(lane))
            odl_lane_fail(lane, lane->fault);
        lane->proposal = ODL_LEAST_FACTOR * steps->size[l];
        lane->just_rejected = any = true;
        lane->rejections++;
    }
    return any;
}

/* The mean square of each lane's error over its tolerance, in the part that begins at row `first`.
 */
static void measure_part(const odl_tile *tile, size_t first, odl_state_part part,
                         double *restrict squares) {
    const size_t lanes = tile->lane_count;
    const double *state = odl_tile_array(tile, ODL_STATE), *next = odl_tile_array(tile, ODL_NEXT);
    const double *error = odl_tile_array(tile, ODL_STAGE), share = 1 / (double)part.size;
    odl_fill(squares, 0, lanes);
    for (size_t i = first * lanes; i < (first + part.size) * lanes; i += lanes)
        for (size_t l = 0; l < tile->count; l++)
            squares[l] += share * odl_square(odl_in_tolerances(error[i + l], state[i + l],
                                                               next[i + l], part.rtol, part.atol));
}

double *odl_control_errors(odl_tile *tile, const odl_steps *steps) {
    const odl_scheme *scheme = tile->scheme;
    const double filter = scheme->method->tableau->error_filter;
    double *error = odl_tile_array(tile, ODL_STAGE);
    tile->kernels->combine(&tile->bank, &scheme->error, steps->size, NULL, error);
    for (size_t l = 0; filter != 0 && l < tile->count; l++)
        if (tile->lanes[l].running)
            odl_newton_filter(tile, l, filter * steps->size[l], error);

    const odl_state_part whole = {tile->bank.rows, scheme->solver.rtol, scheme->solver.atol};
    const odl_state_part *parts = scheme->rules.part_count > 0 ? scheme->rules.parts : &whole;
    double *worst = odl_tile_take(tile, 2 * sizeof(double)), *squares = worst + tile->lane_count;
    measure_part(tile, 0, parts[0], worst);
    for (size_t p = 1, first = parts[0].size; p < scheme->rules.part_count;
         first += parts[p++].size) {
        measure_part(tile, first, parts[p], squares);
        for (size_t l = 0; l < tile->lane_count; l++)
            worst[l] = squares[l] > worst[l] || isnan(squares[l]) ? squares[l] : worst[l];
    }
    return worst;
}

static void log_step(const odl_lane *lane) {
    odl_step_log *log = lane->trajectory->log;
    if (log && !log->frozen && lane->steps < log->capacity) {
        log->ends[lane->steps] = lane->end;
        log->count = lane->steps + 1;
    }
}

static void judge_lane(const odl_tile *tile, odl_lane *lane, double step, double square) {
    lane->accepted = square <= 1 || is_frozen(lane);
    if (lane->accepted)
        log_step(lane);
    if (lane->accepted && lane->end == last_time(lane))
        return;
    const odl_step_trial trial = {.step = step,
                                  .proposal = lane->proposal,
                                  .square = square,
                                  .accepted = lane->accepted,
                                  .follows_rejection = lane->just_rejected,
                                  .ends_at_break = lane->end == lane->clock.next_break,
                                  .past_step =
                                      lane->past_time < lane->clock.anchor ? 0 : lane->past_step,
                                  .past_square = lane->past_square};
    lane->proposal = odl_next_step(&trial, tile->scheme->method->tableau->error_order);
    if (lane->accepted)
        lane->past_square = square;
    lane->just_rejected = !lane->accepted;
    lane->rejections += !lane->accepted;
}

bool odl_control_judge(odl_tile *tile, const odl_steps *steps) {
    if (!tile->scheme->adaptive)
        return judge_fixed(tile);
    if (retry_if_spoilt(tile, steps))
        return false;
    const size_t noted = tile->tape.noted;
    double *squares = odl_control_errors(tile, steps);
    if (tile->neighbours)
        odl_neighbours_judge(tile, steps, squares);
    bool any = false;
    for (size_t l = 0; l < tile->count; l++) {
        odl_lane *lane = &tile->lanes[l];
        if (lane->running)
            judge_lane(tile, lane, steps->size[l], squares[l]);
        any |= lane->accepted;
    }
    tile->tape.noted = noted; /* no sweep reads the errors */
    if (tile->newton)
        odl_newton_remember(tile, steps);
    return any;
}
