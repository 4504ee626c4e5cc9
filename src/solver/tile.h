/* A tile: trajectories that step side by side, one in each lane, each with its own time and step.
 *
 * A lane that must stand still (finished, failed, or not concerned by what the others are doing)
 * takes a step of zero. So all lanes run the same code, and none affects another. */
#ifndef ODL_SOLVER_TILE_H
#define ODL_SOLVER_TILE_H

#include "base/watch.h"
#include "solver/clock.h"
#include "solver/driver.h"
#include "solver/tape.h"

/* The size of a lane's Jacobian, with the step and the count of steps at which it was measured. */
typedef struct odl_rate {
    double value, step;
    size_t steps;
} odl_rate;

typedef struct odl_lane {
    odl_trajectory *trajectory; /* lanes past the tile's count idle on the first one's */
    odl_clock clock;
    bool running;
    odl_status status;
    size_t next_output, steps, rejections, side_steps;

    double end;       /* of the step in hand */
    bool accepted;    /* that step stands */
    odl_status fault; /* what spoilt it, if anything did */

    bool dose_is_due;  /* the state has yet to jump at the present time */
    bool knows_slope;  /* ODL_FIRST_SLOPE is up to date */
    size_t even_steps; /* whole fixed steps since the latest break, which Adams formulas may use */
    double proposal;   /* the next adaptive step; 0 before the first */
    bool just_rejected;
    size_t stiff_checks; /* in a row that found the field stiff */
    size_t awaited_output, tries_towards_it;

    /* Of an adaptive implicit method's latest accepted step; 0 before the first. */
    double past_time, past_step;
    double past_square;  /* of its error, in tolerances */
    bool keeps_jacobian; /* Newton's method converged fast with the one that it had */

    bool has_neighbour; /* see neighbour.h */
    odl_rate rate;
} odl_lane;

/* One step for each lane, on the tape. */
typedef struct odl_steps {
    double *size; /* [lanes] */
    double *end;  /* [lanes]: time + size, but free of its rounding */
} odl_steps;

/* A field, with the tile's memory for running it. */
typedef struct odl_tile_field {
    const odl_field *field;
    void *work;
} odl_tile_field;

typedef struct odl_tile {
    const odl_field *field;     /* the slope */
    odl_tile_field start, jump; /* without a field if the system has none */
    const odl_scheme *scheme;
    const odl_array_kernels *kernels;
    size_t lane_count, saved_bytes;
    void *field_work;
    struct odl_newton *newton;         /* NULL for explicit methods */
    struct odl_neighbours *neighbours; /* NULL unless steps must suit a gradient */
    double *times, *inputs;            /* the points of the next evaluation, but for their states */
    bool points_stand;                 /* they serve at any time until some lane comes to a break */
    odl_tape tape;
    size_t count;         /* trajectories */
    bool callback_failed; /* so the field must not be called again */
    bool cancelled;       /* by a watch, so steps and sweeps end where they are */
    odl_pace pace;

    /* These are all that a snapshot needs. */
    odl_bank bank;
    odl_lane *lanes;
    bool started; /* the first adaptive steps have been chosen */
    bool in_step; /* a step has been accepted, but outputs inside it are still to be written */
} odl_tile;

static inline bool odl_tile_must_stop(odl_tile *tile) {
    return tile->cancelled = odl_must_stop_paced(&tile->pace);
}

static inline double *odl_tile_array(const odl_tile *tile, odl_array array) {
    return odl_bank_array(&tile->bank, array);
}

/* Sets ODL_STATE to the starts of the lanes' trajectories, and clears the other arrays. */
void odl_tile_take_starts(odl_tile *tile);

/* These do an operation and record it. Arrays that they are given must lie on the tape. */
static inline void odl_tile_combine(odl_tile *tile, odl_array result, odl_array source,
                                    const double *step, const odl_sum *sum) {
    tile->kernels->combine(&tile->bank, sum, step,
                           source == ODL_NO_ARRAY ? NULL : odl_tile_array(tile, source),
                           odl_tile_array(tile, result));
    odl_tape_record(&tile->tape, ODL_COMBINE, result, source, step, sum);
}
void odl_tile_copy(odl_tile *tile, odl_array result, odl_array source, const bool *mask);
void odl_tile_evaluate(odl_tile *tile, odl_array result, odl_array source);
/* Applies the system's start or its jump to ODL_STATE, in the lanes of `mask`. */
void odl_tile_jump(odl_tile *tile, bool is_start, const bool *mask);

/* What an ODL_EVALUATE or an ODL_JUMP evaluated. */
static inline odl_tile_field odl_tile_field_of(const odl_tile *tile,
                                               const odl_operation *operation) {
    if (operation->kind == ODL_EVALUATE)
        return (odl_tile_field){tile->field, tile->field_work};
    return operation->is_start ? tile->start : tile->jump;
}

void odl_tile_set_points(odl_tile *tile, const odl_steps *steps, double node);

/* Sets the times and inputs of the next evaluations, a fraction `node` along the steps. Without
 * steps, sets those of the lanes' present times. */
static inline void odl_tile_move_to(odl_tile *tile, const odl_steps *steps, double node) {
    if (!tile->points_stand && (tile->field->inputs > 0 || tile->field->reads_time))
        odl_tile_set_points(tile, steps, node);
}

/* An evaluation that is not recorded. */
void odl_tile_probe(odl_tile *tile, const double *states, void *saved, double *slopes);

/* Room on the tape for `size` bytes for each lane. */
static inline void *odl_tile_take(odl_tile *tile, size_t size) {
    return odl_tape_note(&tile->tape, size * tile->lane_count);
}

static inline odl_steps odl_tile_new_steps(odl_tile *tile) {
    double *both = odl_tile_take(tile, 2 * sizeof(double));
    return (odl_steps){both, both + tile->lane_count};
}

/* Gives a lane a step to `end`, which may be its present time. */
static inline void odl_steps_set(const odl_steps *steps, size_t l, const odl_lane *lane,
                                 double end) {
    steps->size[l] = end - lane->clock.time;
    steps->end[l] = end;
}

/* Blames a blow-up on each lane that took a step and has a value in `array` that is not finite. */
void odl_tile_check_finite(odl_tile *tile, odl_array array, const odl_steps *steps);

/* Whether the lane's time is one at which a dose is given. */
static inline bool odl_lane_is_at_dose(const odl_lane *lane) {
    const odl_clock *clock = &lane->clock;
    return clock->signal && clock->signal->jumps && clock->signal->jumps[clock->piece] &&
           clock->signal->starts[clock->piece] >= clock->time - odl_clock_slack(clock);
}

static inline void odl_lane_fail(odl_lane *lane, odl_status status) {
    lane->status = status;
    lane->running = lane->accepted = false;
}

#endif
