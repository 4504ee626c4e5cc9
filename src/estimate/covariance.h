/* The covariance of the varied parameters, which is held as an upper triangular root, and their
 * prior. Matrices are as in optim/gram.h, of odl_varied_stride(). */
#ifndef ODL_ESTIMATE_COVARIANCE_H
#define ODL_ESTIMATE_COVARIANCE_H

#include "model/uncertainty.h"

/* The upper triangular W with W transpose(W) = inverse(H + diag(prior)). An infinite prior holds
 * its parameter. NULL if the arena fails, or H is not finite. */
double *odl_covariance_root(const double *information, const double *prior, size_t varied,
                            odl_arena *arena);

/* The upper triangle of a b for an upper triangular b, or of transpose(a) b for such an a. NULL if
 * either is, or if the arena fails. */
double *odl_upper_product(const double *a, bool transposes_a, const double *b, size_t varied,
                          odl_arena *arena);

/* W'(gram + diag(prior)) W, likewise. `prior` may be NULL. */
double *odl_whitened(const double *gram, const double *prior, const double *root, size_t varied,
                     odl_arena *arena);

/* The root of W W' (M + diag(prior)) W W', likewise. */
double *odl_sandwich_root(const double *root, const double *spread, const double *prior,
                          size_t varied, odl_arena *arena);

/* to [varied] = W W' from, where the elements of `from` lie `stride` apart. `scratch` is [varied].
 */
void odl_covariance_times(const double *root, size_t varied, const double *from, size_t stride,
                          double *scratch, double *to);

/* The precisions [varied] of the networks' weights before any data: those of a block, or of one
 * argument, are about as large as the fit found them. Scalars get 0. NULL if the arena fails. */
double *odl_prior_of_weights(const odl_model *model, const odl_uncertainty *uncertainty,
                             odl_arena *arena);

/* The variances [count] of results with derivatives [count][stride], under the upper triangular
 * root [varied][stride] of the parameters' covariance. `scratch` is as large as the derivatives. */
void odl_variances_under(const odl_array_kernels *kernels, const double *root, size_t varied,
                         const double *derivatives, size_t count, double *scratch,
                         double *variances);

#endif
