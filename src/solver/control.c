#include "solver/control.h"

#include "portable/step_size.h"
#include "solver/estimates.h"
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
    if (taken >= budget) {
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
    if (odl_step_reaches(time, lane->proposal, limit))
        return limit;
    if (lane->running && odl_step_underflows(time, lane->proposal, limit))
        odl_lane_fail(lane, cause_of_underflow(tile, l));
    return time + lane->proposal;
}

odl_steps odl_control_plan(odl_tile *tile) {
    const bool adaptive = tile->scheme->adaptive;
    if (adaptive)
        odl_estimate_first_steps(tile);
    const odl_steps steps = odl_tile_new_steps(tile);
    for (size_t l = 0; l < tile->lane_count; l++) {
        odl_lane *lane = &tile->lanes[l];
        if (lane->running)
            lane->end = adaptive ? plan_adaptive(tile, l) : odl_clock_step_end(&lane->clock);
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

/* The mean square of each lane's error over its tolerance, in squares [lanes]. */
static void measure_errors(odl_tile *tile, const odl_steps *steps, double *restrict squares) {
    const odl_scheme *scheme = tile->scheme;
    const size_t lanes = tile->lane_count, rows = tile->bank.rows;
    const double filter = scheme->method->tableau->error_filter;
    const double rtol = scheme->solver.rtol, atol = scheme->solver.atol, share = 1 / (double)rows;
    const double *state = odl_tile_array(tile, ODL_STATE), *next = odl_tile_array(tile, ODL_NEXT);
    double *error = odl_tile_array(tile, ODL_STAGE);
    tile->kernels->combine(&tile->bank, &scheme->error, steps->size, NULL, error);
    for (size_t l = 0; filter != 0 && l < tile->count; l++)
        if (tile->lanes[l].running)
            odl_newton_filter(tile, l, filter * steps->size[l], error);
    odl_fill(squares, 0, lanes);
    for (size_t i = 0; i < rows * lanes; i += lanes)
        for (size_t l = 0; l < lanes; l++)
            squares[l] += share * odl_square(odl_in_tolerances(error[i + l], state[i + l],
                                                               next[i + l], rtol, atol));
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
    const odl_trial trial = {.step = step,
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
    double *squares = odl_tile_take(tile, sizeof(double));
    measure_errors(tile, steps, squares);
    bool any = false;
    for (size_t l = 0; l < tile->count; l++) {
        odl_lane *lane = &tile->lanes[l];
        if (lane->running)
            judge_lane(tile, lane, steps->size[l], squares[l]);
        any |= lane->accepted;
    }
    if (tile->newton)
        odl_newton_remember(tile, steps);
    return any;
}
