/* Poles and mode shapes by predictor-based subspace identification (PBSID-opt; Chiuso 2007).
 *
 * An ARX model of order p predicts each of the next p outputs, in part, from the last p rows. Those
 * parts span the state, and their principal components are the states in order of importance. A and
 * C follow by regression. Only the past predicts, so feedback does no harm. With all p m components
 * kept, the result is the ARX model itself. */
#ifndef ODL_LINEAR_SUBSPACE_H
#define ODL_LINEAR_SUBSPACE_H

#include "linear/grid.h"

typedef struct odl_subspace odl_subspace;

/* The longest horizon p up to `wanted` that the grid's rows support. May be 0. */
size_t odl_subspace_horizon(const odl_grid *grid, size_t wanted);

/* The inputs' present values are regressors if their onsets are direct. NULL on any failure. */
odl_subspace *odl_subspace_create(const odl_grid *grid, const odl_onset *onsets, size_t horizon,
                                  odl_arena *arena);

/* The modes of the model of so many states. There are none if `subspace` is NULL or has fewer. */
odl_modes odl_subspace_modes(const odl_subspace *subspace, size_t states, odl_arena *arena);

#endif
