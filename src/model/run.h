/* A model's free runs over some segments of a data set, in scaled units. */
#ifndef ODL_MODEL_RUN_H
#define ODL_MODEL_RUN_H

#include "model/scaled.h"
#include "solver/rows.h"

/* A segment runs over its rows from a start state that those before `scored` have set. */
typedef struct odl_segment {
    odl_row_range rows;
    size_t scored;
} odl_segment;

typedef struct odl_run {
    const odl_model *model;
    int threads;
    size_t count, rows;
    odl_segment *segments;        /* [count] */
    odl_trajectory *trajectories; /* [count], pointing into these two: */
    double *starts;               /* [count][states] */
    odl_row_store values;
} odl_run;

typedef struct odl_segment_plan {
    size_t warmup;   /* rows */
    double horizon;  /* a new segment begins this often; may be infinite */
    bool patient;    /* lengthens a series' first warm-up through replicates, and until it has seen
                        every output */
    bool was_steady; /* inputs before a series equal its first, so no delayed input is unknown */
} odl_segment_plan;

/* Segments that score the rows of `ranges`, warming up on the rows before them or, at the start of
 * a series, on its first rows. Their start states are zero.
 *
 * Under a delay a series' first rows depend on inputs that were never recorded. Where its warm-up
 * has later rows, the early ones get a segment of their own, which scores nothing. */
odl_status odl_run_plan(const odl_model *model, const odl_scaled *scaled, odl_row_ranges ranges,
                        odl_segment_plan plan, int threads, odl_arena *arena, odl_run *run,
                        odl_error *error);

/* Gives `run`, whose other members are set, its starts (zero) and outputs. */
odl_status odl_run_allocate(odl_run *run, odl_arena *arena, odl_error *error);

/* The same segments and starts, with outputs of its own. */
odl_status odl_run_copy(const odl_run *run, odl_arena *arena, odl_run *copy, odl_error *error);

/* Solves with the model's weights, in the given precision. */
odl_status odl_run_solve(const odl_run *run, const odl_solver *solver, odl_precision precision,
                         odl_error *error);

/* With the model's own solver and precision. */
odl_status odl_run_as_trained(const odl_run *run, odl_error *error);

static inline double odl_trajectory_span(const odl_trajectory *trajectory) {
    return trajectory->times[trajectory->count - 1] - trajectory->start_time;
}

/* The time that all segments cover together. */
static inline double odl_run_span(const odl_run *run) {
    double span = 0;
    for (size_t k = 0; k < run->count; k++)
        span += odl_trajectory_span(&run->trajectories[k]);
    return span;
}

/* Of one output's scored rows against the data. */
typedef struct odl_error_sums {
    double squares;                       /* in scaled units */
    double data_squares, data_magnitudes; /* in the data's */
    size_t cells;
} odl_error_sums;

/* Fills sums [measured]. */
void odl_run_errors(const odl_run *run, const odl_scaled *scaled, odl_error_sums *sums);

/* Whether any row of `ranges` measures a state after its series' warm-up. */
bool odl_has_cells_to_score(const odl_scaled *scaled, odl_row_ranges ranges, size_t warmup);

#endif
