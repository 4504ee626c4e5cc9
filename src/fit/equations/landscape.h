/* The deviance of fitted equations, its Gauss-Newton model and the estimates, at other values of
 * the parameters. Each series is one run. */
#ifndef ODL_FIT_EQUATIONS_LANDSCAPE_H
#define ODL_FIT_EQUATIONS_LANDSCAPE_H

#include "fit/equations/differences.h"
#include "fit/equations/likelihood.h"
#include "fit/equations/shots.h"
#include "model/probe.h"
#include "optim/schur.h"

/* Of a change by a parameter's size, in the deviance: it keeps an idle one from running off. */
static const double ODL_LANDSCAPE_DAMPING = 1e-3;

typedef struct odl_landscape {
    const odl_problem *problem;
    odl_shots shots;
    odl_likelihood *likelihood;
    odl_differences *differences; /* NULL if none are needed */
    odl_probe estimates;
    size_t declared, size, stride; /* the parameters; those and the starts; of a tangent */
    double *derivatives;
    odl_schur *filling;
} odl_landscape;

/* What is known at one point. The starts follow the parameters' step. */
typedef struct odl_landmark {
    double *x; /* the parameters, then each series' start */
    double deviance, estimate;
    double *hessian, *gradient; /* half the deviance's, with the starts eliminated */
    double *normal;             /* the estimate's derivatives */
    odl_schur *schur;
} odl_landmark;

/* It solves a copy of `fitted`, which it makes in `own`. Neither that nor it is moved. */
odl_status odl_landscape_create(const odl_calibration *fitted, odl_calibration *own,
                                odl_arena *arena, odl_landscape *landscape, odl_error *error);

/* The caller checks the arena. */
odl_landmark odl_landmark_create(const odl_landscape *landscape, odl_arena *arena);

/* Sets the deviance, which is infinite where there is no solution. */
odl_status odl_landscape_solve(odl_landscape *landscape, odl_landmark *point, odl_error *error);

/* Sets the model, of the point that was solved last. */
odl_status odl_landscape_linearise(odl_landscape *landscape, odl_landmark *point, odl_error *error);

/* Sets the estimate and the normal, both times `side`. */
void odl_landscape_estimate(const odl_landscape *landscape, size_t estimate, double side,
                            odl_landmark *point);

#endif
