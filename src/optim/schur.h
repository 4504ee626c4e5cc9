/* Normal equations of a least-squares problem with shared unknowns and a chain of small blocks.
 *
 * Each residual depends on the shared unknowns and on one block, and a link ties a block to the
 * next. The blocks' part of the matrix is then block tridiagonal, and eliminating it takes time
 * linear in their number. Residuals are folded in as they come, so the Jacobian is never held.
 *
 * A row is [stride]: a residual's derivatives by the shared unknowns, those by its block, the
 * residual itself, and zeros. */
#ifndef ODL_OPTIM_SCHUR_H
#define ODL_OPTIM_SCHUR_H

#include "base/arena.h"

typedef struct odl_schur_shape {
    size_t shared, block_size, blocks;
    size_t stride; /* a multiple of eight, above shared + block_size */
    size_t chunks; /* runs of consecutive blocks, which threads may fill at the same time */
    int threads;
} odl_schur_shape;

typedef struct odl_schur odl_schur;

odl_schur *odl_schur_create(odl_schur_shape shape, odl_arena *arena);
void odl_schur_clear(odl_schur *schur);

/* Adds weight * residual^2. The blocks of a chunk may take turns. */
void odl_schur_add(odl_schur *schur, size_t chunk, size_t block, const double *derivatives,
                   double residual, double weight);

/* Adds only the gradient of that, and leaves its curvature to a row with a residual of zero. */
void odl_schur_add_gradient(odl_schur *schur, size_t chunk, size_t block, const double *derivatives,
                            double residual, double weight);

/* As odl_schur_add(), for a residual that also has the derivative -1 by unknown `index` of the next
 * block. */
void odl_schur_add_link(odl_schur *schur, size_t chunk, size_t block, size_t index,
                        const double *derivatives, double residual, double weight);

/* After all chunks: takes in the rows that still wait. */
void odl_schur_close(odl_schur *schur);

/* After closing: adds weight * value^2 for an unknown, counted over the shared ones and the blocks.
 */
void odl_schur_add_penalty(odl_schur *schur, size_t unknown, double value, double weight);

/* After closing: adds weight * residual^2 for a residual of the shared unknowns alone. */
void odl_schur_add_shared(odl_schur *schur, const double *derivatives, double residual,
                          double weight);

/* Eliminates the blocks, with `damping` added to their diagonal. */
void odl_schur_eliminate(odl_schur *schur, double damping);

/* The step [shared + blocks * block_size] with `damping` on the shared unknowns, and the fall in
 * the sum of squares that it promises: 0 if the equations are too ill-conditioned. */
double odl_schur_solve(odl_schur *schur, double damping, double *step);

/* After elimination: the diagonal [shared] of the inverse of the shared unknowns' matrix, with
 * `penalties` [shared] added to its diagonal. In units of the residuals' variance, these are the
 * unknowns' marginal variances. False if the matrix is too ill-conditioned. Spoils the latest
 * factors. */
bool odl_schur_variances(odl_schur *schur, const double *penalties, double *variances);

/* After elimination: the shared unknowns' own equations, as [shared][stride]. The upper triangle is
 * half the Hessian of the sum of squares, and column shared + block_size half its gradient. NULL if
 * the blocks were too ill-conditioned. */
const double *odl_schur_reduced(const odl_schur *schur);

/* For a step whose shared part was found from those: fills in the blocks' part, and returns what
 * the blocks add to the fall in the sum of squares. */
double odl_schur_complete(const odl_schur *schur, double *step);

/* For another right side x [shared + blocks * block_size], in place. The first makes its shared
 * part the right side of the shared unknowns' own equations. Once their solution has been put
 * there, the second finds the blocks' part. */
void odl_schur_reduce(const odl_schur *schur, double *x);
void odl_schur_expand(const odl_schur *schur, double *x);

/* Improves a step by the latest factors, given 2 transpose(J) r for the residuals r that it really
 * led to. `gradient` is spoilt. */
void odl_schur_correct(const odl_schur *schur, double *gradient, double *step);

#endif
