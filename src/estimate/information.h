/* What a run's measurements tell of the varied parameters.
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

#endif
