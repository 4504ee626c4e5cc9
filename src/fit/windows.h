/* The windows of multiple shooting. Where the solver's error matters, each starts at a node on its
 * series' grid of steps, so that a chain of them takes the very steps of one free run. */
#ifndef ODL_FIT_WINDOWS_H
#define ODL_FIT_WINDOWS_H

#include "fit/candidate.h"

typedef struct odl_window {
    odl_row_range rows;
    bool linked; /* to the next window, whose node is its last output */
} odl_window;

typedef struct odl_windows {
    size_t count, outputs, longest;
    odl_window *items;            /* [count] */
    odl_trajectory *trajectories; /* [count], with their outputs and adjoints but no start */
} odl_windows;

/* Under a delay, a series' first rows depend on inputs that were never recorded, and are left out
 * unless they are most of it. */
odl_status odl_windows_plan(const odl_candidate *candidate, odl_row_ranges ranges, size_t rows,
                            odl_arena *arena, odl_windows *windows, odl_error *error);

/* nodes [count][states], from the candidate's state estimates. */
void odl_windows_read_states(const odl_windows *windows, const odl_candidate *candidate,
                             double *nodes);

/* Writes the solved windows' states to the state estimates. */
void odl_windows_write_states(const odl_windows *windows, odl_candidate *candidate);

#endif
