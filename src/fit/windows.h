/* The windows of multiple shooting. Each starts at a node on its series' grid of steps, so that a
 * schur of them takes the very steps of one free run. */
#ifndef ODL_FIT_WINDOWS_H
#define ODL_FIT_WINDOWS_H

#include "fit/training.h"

typedef struct odl_window {
    odl_row_range rows;
    bool linked; /* to the next window, whose node is its last output */
} odl_window;

typedef struct odl_windows {
    size_t count, outputs, longest;
    odl_window *items;            /* [count] */
    odl_trajectory *trajectories; /* [count], with their outputs and adjoints but no start */
} odl_windows;

odl_status odl_windows_plan(const odl_training *training, const odl_model *model,
                            odl_row_ranges ranges, size_t rows, odl_arena *arena,
                            odl_windows *windows, odl_error *error);

/* nodes [count][graph.states], from the candidate's state estimates. */
void odl_windows_read_states(const odl_windows *windows, const odl_training *training,
                             const odl_candidate *candidate, double *nodes);

/* Writes the solved windows' outputs to the state estimates. */
void odl_windows_write_states(const odl_windows *windows, const odl_training *training,
                              odl_candidate *candidate);

#endif
