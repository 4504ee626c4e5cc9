/* What a run's measurements tell of the varied parameters, and the covariance that follows.
 *
 * With j the derivatives of a standardised innovation v, the information is H = sum j j'. Under
 * residuals of the correlations c_kl, the score sum j v has the covariance M = sum j_k c_kl j_l',
 * and the estimates that of Huber's sandwich, inverse(H) M inverse(H). */
#ifndef ODL_ESTIMATE_INFORMATION_H
#define ODL_ESTIMATE_INFORMATION_H

#include "model/run.h"
#include "model/uncertainty.h"

/* One output's residuals k cells apart have the correlation share * decay^k. */
typedef struct odl_memory {
    double share, decay;
} odl_memory;

typedef struct odl_information_plan {
    /* Of a segment's start, and of one that opens its series; see odl_tracker_begin(). */
    const double *start_roots[2];
    const double *process;      /* [states], or NULL for no process noise and the whole levels */
    size_t folds;               /* runs of consecutive rows that are summed apart */
    const odl_memory *memories; /* [outputs], or NULL if M is not wanted */
} odl_information_plan;

/* Matrices are as in optim/gram.h, of odl_varied_stride(). The column after H is the score. */
typedef struct odl_information {
    double *folds;  /* H of each */
    double *spread; /* M */
    double cells;
    double starts; /* the cells that were spent on finding start states */
} odl_information;

odl_status odl_gather_information(const odl_run *run, const odl_scaled *scaled,
                                  const odl_uncertainty *uncertainty,
                                  const odl_information_plan *plan, odl_arena *arena,
                                  odl_information *information, odl_error *error);

/* The fold of the row that so many of a run's come before. */
static inline size_t odl_fold_of(size_t place, size_t rows, size_t folds) {
    return place * folds / rows;
}

/* The upper triangular W with W transpose(W) = inverse(H + diag(prior)). An infinite prior holds
 * its parameter. NULL if the arena fails, or H is not finite. */
double *odl_covariance_root(const double *information, const double *prior, size_t varied,
                            odl_arena *arena);

/* a b or transpose(a) b, of matrices [varied][odl_varied_stride()]. NULL if either is, or if the
 * arena fails. */
double *odl_square_product(const double *a, bool transposes_a, const double *b, size_t varied,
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

#endif
