/* A model's free runs over some segments of a data set, in scaled units. */
#ifndef ODL_MODEL_RUN_H
#define ODL_MODEL_RUN_H

#include "model/scaled.h"
#include "system/mlp.h"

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
    double *starts;               /* [count][layout.states] */
    double *outputs;              /* [rows][layout.states] */
} odl_run;

typedef struct odl_segment_plan {
    size_t warmup;  /* rows */
    double horizon; /* a new segment begins this often; may be infinite */
    bool patient;   /* lengthens a series' first warm-up until it has seen every state */
} odl_segment_plan;

/* Segments that score the rows of `ranges`, warming up on the rows before them or, at the start of
 * a series, on its first rows. Their start states are zero. */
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

/* Of the scored rows against the data, in scaled units: sums [measured] each. */
typedef struct odl_error_sums {
    double squares, magnitudes;
    size_t cells;
} odl_error_sums;

void odl_run_errors(const odl_run *run, const odl_scaled *scaled, odl_error_sums *sums);

/* Whether any row of `ranges` measures a state after its series' warm-up. */
bool odl_has_cells_to_score(const odl_scaled *scaled, odl_row_ranges ranges, size_t warmup);

/* The model's field. NULL if the arena fails. */
odl_mlp *odl_model_field(const odl_model *model, odl_precision precision, bool mirrored,
                         odl_arena *arena);

#endif
