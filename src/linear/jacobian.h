/* The derivatives of a modal model's outputs along a free run.
 *
 * A section's response to an input is its entry of B times the input filtered by the section, and
 * its free response is its start state times exp(A t), both as products of polynomials. So one
 * filter gives the derivatives by two unknowns. Those by the poles are differences of two runs. */
#ifndef ODL_LINEAR_JACOBIAN_H
#define ODL_LINEAR_JACOBIAN_H

#include "linear/modal.h"

/* Where each kind of unknown begins in one output's row. Start states are at 0. */
typedef struct odl_row_layout {
    size_t inputs;       /* B, an input at a time */
    size_t drifts;       /* b of the first sections; for the others it only repeats c */
    size_t direct;       /* this output's D, where the onsets have one, and its c */
    size_t poles, shape; /* the poles' coefficients, and this output's C */
    size_t target;       /* the last column, which the caller fills */
    size_t drifting_sections;
} odl_row_layout;

typedef struct odl_jacobian odl_jacobian;

/* Keeps `modal`, whose numbers may change between calls of prepare. NULL if the arena fails. */
odl_jacobian *odl_jacobian_create(const odl_modal *modal, odl_arena *arena);

/* Rows will have the poles' and C's columns only if `nonlinear`. */
odl_row_layout odl_jacobian_prepare(odl_jacobian *jacobian, bool nonlinear, double resolution);

void odl_jacobian_start(odl_jacobian *jacobian, const odl_pair *state);
void odl_jacobian_advance(odl_jacobian *jacobian, double length, const double *inputs,
                          const double *slopes);

/* Fills the columns before the target, and may spoil that. */
void odl_jacobian_row(const odl_jacobian *jacobian, size_t output, const double *inputs,
                      double *row);

#endif
