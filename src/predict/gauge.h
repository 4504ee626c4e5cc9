/* The unit and the tolerance in which each output's gap is judged. */
#ifndef ODL_PREDICT_GAUGE_H
#define ODL_PREDICT_GAUGE_H

#include "model/run.h"

/* Columns that are judged together as one output, such as a state in every sample of a batch. With
 * a count of 0, each column is an output. */
typedef struct odl_pools {
    size_t count;
    const size_t *of_column; /* [columns], each below `count` */
} odl_pools;

typedef struct odl_gauge {
    odl_pools pools;
    size_t outputs;
    double *columns;    /* [outputs]: how many each one pools */
    double *spreads;    /* [outputs], in scaled units */
    double *tolerances; /* [outputs], in spreads */
    double *gaps;       /* [outputs], in spreads: those of the latest odl_gap_between() */
} odl_gauge;

typedef struct odl_gauge_options {
    double tolerance; /* of every output; 0: each has its own */
    odl_pools pools;
    /* Solves the segments again, to see what they do between their rows. NULL if they do little. */
    const odl_solver *solver;
} odl_gauge_options;

/* A model that saw data has its spreads on record. Otherwise they are those of `run`, which must
 * then be solved. */
odl_status odl_gauge_create(const odl_run *run, const odl_gauge_options *options, odl_arena *arena,
                            odl_gauge *gauge, odl_error *error);

static inline size_t odl_output_of(odl_pools pools, size_t column) {
    return pools.count > 0 ? pools.of_column[column] : column;
}

static inline double odl_column_spread(const odl_gauge *gauge, size_t column) {
    return gauge->spreads[odl_output_of(gauge->pools, column)];
}

/* [states]: the gauge's spread for a state that is a column, and for any other that of the solved
 * run. NULL if the arena fails. */
double *odl_state_spreads(const odl_gauge *gauge, const odl_run *solved, odl_arena *arena);

/* Whether fixed steps are no more than the run's intervals, so that its rows show all of it. */
bool odl_rows_show_every_step(const odl_run *run, const odl_solver *solver);

#endif
