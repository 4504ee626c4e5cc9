/* Fits a modal model to free runs, and measures it. */
#ifndef ODL_LINEAR_REFINE_H
#define ODL_LINEAR_REFINE_H

#include "linear/timeline.h"

#include <math.h>

/* A model, and how well it does on a timeline. A deviance is -2 log likelihood less a constant, so
 * for each cell it is the logarithm of a variance. */
typedef struct odl_fitted {
    odl_modal *modal; /* NULL if there is none */
    const odl_timeline *timeline;
    const char *source;
    double loss; /* the deviance for each cell that the fit minimises; infinite if it failed */
    double
        score; /* the BIC for each cell, with whitened residuals whether the fit had them or not */
    double cells;             /* how many residuals there are */
    double independent_cells; /* the same for plain residuals, even if the fit whitened them */
    double effective_cells;   /* how many independent ones would tell as much */
    double work;              /* that the last refinement took */
    double *free_run_rms, *innovation_rms; /* [m] */
} odl_fitted;

double odl_geometric_mean(const double *values, size_t count);

/* Copies a model, to be fitted. Its `modal` is NULL if an argument is or the arena fails. */
odl_fitted odl_fitted_create(const odl_modal *modal, const odl_timeline *timeline,
                             const char *source, odl_arena *arena);

static inline bool odl_is_fitted(const odl_fitted *fitted) {
    return fitted->modal && isfinite(fitted->loss);
}

/* What the BIC adds to the loss for the model's unknowns. */
double odl_fitted_price(const odl_fitted *fitted, double effective_cells);

/* How far the challenger's BIC for each cell lies below the incumbent's. Both are whitened or
 * neither is. The fewer effective cells count for both, since modes that fit a disturbance whiten
 * the residuals, and would vouch for themselves. */
double odl_fitted_gain(const odl_fitted *challenger, const odl_fitted *incumbent);

typedef struct odl_effort {
    size_t iterations; /* with none, the poles and C stay */
    double least_gain; /* of an iteration, in the loss */
    double most_work;  /* after which no iteration begins */
} odl_effort;

/* Maximises the likelihood, by variable projection (Golub and Pereyra 1973): each iteration of
 * Levenberg-Marquardt moves the poles and C, solves for the rest, and then fits the noise. */
odl_status odl_refine(odl_fitted *fitted, const odl_effort *effort);

/* Refines a copy without the rows of `fold`, which may be NO_FOLD, and gives its residuals on all
 * rows: [points][m], with NaN where there are none. They are NULL if the model cannot be run. */
odl_status odl_free_run_residuals(const odl_fitted *fitted, size_t fold, const odl_effort *effort,
                                  odl_arena *arena, const double **residuals);

#endif
